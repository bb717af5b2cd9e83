// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Waiting for a scheduler's callbacks to end. */
#include <errno.h>
#include <time.h>

#include "scheduler.h"

/* Waiting inline runs do not count, since the caller may be the thread that must run them. */
static bool is_busy(const struct ktwheel_cron *cron)
{
	return !list_is_empty(&cron->callouts) ||
	       (!runs_inline(cron) && ktw_runs_can_start(cron));
}

/* @until is NULL for no limit. */
static int wait_while_busy(struct ktwheel_cron *cron, const struct timespec *until)
{
	int err = ktw_in_callout(cron) ? EDEADLK : 0;

	while (!err && is_busy(cron)) {
		if (until)
			err = pthread_cond_timedwait(&cron->changed, &cron->lock, until);
		else
			pthread_cond_wait(&cron->changed, &cron->lock);
	}
	return is_busy(cron) ? -err : 0;
}

static void unlock(void *cron)
{
	pthread_mutex_unlock(&((struct ktwheel_cron *)cron)->lock);
}

int ktwheel_cron_wait(struct ktwheel_cron *cron, int timeout_ms)
{
	struct ktwheel_cron_time end;
	struct timespec until;
	int cancel_state, err;

	if (timeout_ms < -1)
		return -EINVAL;
	clock_gettime(CLOCK_MONOTONIC, &until);
	end = time_add((struct ktwheel_cron_time){ until.tv_sec, until.tv_nsec },
		       timeout_ms * (NSEC_PER_SEC / 1000));
	until = (struct timespec){ .tv_sec = end.sec, .tv_nsec = end.nsec };

	err = ktw_cron_enter(cron, &cancel_state);
	if (err)
		return err;
	pthread_cleanup_push(unlock, cron);
	pthread_setcancelstate(cancel_state, NULL);
	err = wait_while_busy(cron, timeout_ms < 0 ? NULL : &until);
	pthread_cleanup_pop(true);
	return err;
}
