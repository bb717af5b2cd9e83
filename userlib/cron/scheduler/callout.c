// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Calls into the user's code. Each call is on a list while it lasts. From the list,
 * ktwheel_cron_wait() and ktwheel_cron_free() learn when all callbacks have returned. They also
 * learn whether a callback called them, and then fail rather than deadlock.
 *
 * The scheduler's threads block signals, but a program that a callback starts would inherit that
 * mask and ignore SIGTERM. system() runs no fork handlers, so the callback itself has to run with
 * the right mask.
 */
#include "scheduler.h"

/* The scheduler that created this thread, if any did. */
static __thread const struct ktwheel_cron *thread_owner;

void ktw_callout_adopt_thread(const struct ktwheel_cron *cron, const char *name)
{
	pthread_setname_np(pthread_self(), name);
	thread_owner = cron;
}

void ktw_callout_begin(struct ktwheel_cron *cron, struct ktw_callout *callout)
{
	callout->thread = pthread_self();
	list_append(&cron->callouts, &callout->link);
	pthread_mutex_unlock(&cron->lock);
	callout->unmasked = thread_owner == cron;
	if (callout->unmasked)
		pthread_sigmask(SIG_SETMASK, &cron->creator_mask, &callout->mask);
}

void ktw_callout_end(struct ktwheel_cron *cron, struct ktw_callout *callout)
{
	if (callout->unmasked)
		pthread_sigmask(SIG_SETMASK, &callout->mask, NULL);
	pthread_mutex_lock(&cron->lock);
	list_remove(&callout->link);
	if (list_is_empty(&cron->callouts))
		pthread_cond_broadcast(&cron->changed);
}

bool ktw_in_callout(const struct ktwheel_cron *cron)
{
	const struct ktw_cron_list *link;

	for (link = cron->callouts.next; link != &cron->callouts; link = link->next) {
		if (pthread_equal(list_item(link, struct ktw_callout, link)->thread,
				  pthread_self()))
			return true;
	}
	return false;
}

struct ktwheel_cron_event ktw_event_for(const struct ktw_entry *entry,
					enum ktwheel_cron_event_type type)
{
	return (struct ktwheel_cron_event){
		.size = sizeof(struct ktwheel_cron_event),
		.type = type,
		.id = entry ? entry->id : 0,
		.arg = entry ? entry->job.arg : NULL,
	};
}

void ktw_event_report(struct ktwheel_cron *cron, const struct ktwheel_cron_event *event)
{
	struct ktw_callout callout;

	if (!cron->hook)
		return;
	ktw_callout_begin(cron, &callout);
	cron->hook(cron, event, cron->hook_arg);
	ktw_callout_end(cron, &callout);
}
