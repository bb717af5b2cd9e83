// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The public calls on entries: add, remove, pause, resume, run now, and snapshots. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "../../common/sized.h"
#include "scheduler.h"

static int read_job(struct ktwheel_cron_job *job, const struct ktwheel_cron_job *given)
{
	int err = ktw_sized_import(job, sizeof(*job), given, KTW_CRON_JOB_SIZE);

	if (err)
		return err;
	if (!job->fn || job->reserved || job->spare ||
	    job->overlap > KTWHEEL_CRON_OVERLAP_DELAY ||
	    job->flags & ~(KTWHEEL_CRON_NO_CATCH_UP | KTWHEEL_CRON_PAUSED))
		return -EINVAL;
	return ktw_time_check(&job->last_run);
}

/* The steps of an add that can fail. They come before the entry is visible to anyone. */
static int prepare(struct ktwheel_cron *cron, struct ktw_entry *entry, const struct ktw_clocks *now)
{
	struct ktw_plan *plan = &entry->plan;
	bool has_run = entry->prev.sec || entry->prev.nsec;
	int err = cron->closing ? -ESHUTDOWN : ktw_entries_reserve(&cron->entries);

	if (err)
		return err;
	if (plan->schedule->kind == SCHEDULE_FIELDS) {
		plan->zone = ktw_zones_follow(&cron->zones, plan->schedule->zone ?: cron->zone);
		if (!plan->zone)
			return -ENOMEM;
	}
	ktw_plan_begin(plan, has_run ? &entry->prev : NULL, now);
	if (plan->error)
		return plan->error;
	entry->id = ++cron->entries.last_id;
	err = ktwheel_timer_new(&entry->timer, cron->wheel, entry->id, NULL, NULL, NULL);
	return err ? err : ktw_entry_start_timer(cron, entry, now);
}

static int insert(struct ktwheel_cron *cron, struct ktw_entry *entry, uint64_t *id)
{
	int cancel_state, err = ktw_cron_enter(cron, &cancel_state);
	struct ktw_clocks now;

	if (err)
		return err;
	now = ktw_clocks_read(cron->wheel);
	err = prepare(cron, entry, &now);
	if (err) {
		ktwheel_timer_free(entry->timer);
		ktw_zones_unfollow(entry->plan.zone);
	} else {
		ktw_entries_insert(&cron->entries, entry);
		/* Store the id before the job can run, since the job may read *@id. */
		if (id)
			*id = entry->id;
	}
	ktw_cron_leave(cron, cancel_state);
	return err;
}

int ktwheel_cron_add_schedule(struct ktwheel_cron *cron, const struct ktwheel_schedule *schedule,
			      const struct ktwheel_cron_job *job, uint64_t *id)
{
	struct ktwheel_cron_job checked;
	struct ktw_entry *entry;
	int err = cron && schedule ? read_job(&checked, job) : -EINVAL;

	if (err)
		return err;
	entry = calloc(1, sizeof(*entry));
	if (!entry)
		return -ENOMEM;
	entry->job = checked;
	entry->prev = checked.last_run;
	entry->finished = INT64_MIN;
	entry->plan.schedule = ktw_schedule_get(schedule);

	err = insert(cron, entry, id);
	if (err) {
		ktwheel_schedule_free(entry->plan.schedule);
		free(entry);
	}
	return err;
}

int ktwheel_cron_add(struct ktwheel_cron *cron, const char *spec,
		     const struct ktwheel_cron_job *job, uint64_t *id,
		     struct ktwheel_cron_error *error)
{
	struct ktwheel_schedule *schedule;
	int err = ktwheel_schedule_parse(&schedule, spec, error);

	if (err)
		return err;
	err = ktwheel_cron_add_schedule(cron, schedule, job, id);
	if (err == -EINVAL || err == -ERANGE || err == -E2BIG)
		ktw_cron_explain(error, KTWHEEL_CRON_PART_NONE,
				 "job: it needs its size, a function, and valid other members");
	else if (err)
		ktw_cron_explain(error, KTWHEEL_CRON_PART_NONE, "%s", ktwheel_strerror(err));
	ktwheel_schedule_free(schedule);
	return err;
}

/* Runs @action on entry @id, holding the mutex and a reference to the entry. */
static int with_entry(struct ktwheel_cron *cron, uint64_t id,
		      int (*action)(struct ktwheel_cron *cron, struct ktw_entry *entry))
{
	int cancel_state, err = ktw_cron_enter(cron, &cancel_state);
	struct ktw_entry *entry;

	if (err)
		return err;
	entry = ktw_entries_find(&cron->entries, id);
	if (entry) {
		entry->references++;
		err = action(cron, entry);
		ktw_entry_put(cron, entry);
	}
	ktw_cron_leave(cron, cancel_state);
	return entry ? err : -ENOENT;
}

void ktw_entry_remove(struct ktwheel_cron *cron, struct ktw_entry *entry)
{
	ktw_entries_erase(&cron->entries, entry);
	ktw_entry_apply_state(cron, entry);
}

static int remove_entry(struct ktwheel_cron *cron, struct ktw_entry *entry)
{
	ktw_entry_remove(cron, entry);
	return 0;
}

static int pause_entry(struct ktwheel_cron *cron, struct ktw_entry *entry)
{
	entry->job.flags |= KTWHEEL_CRON_PAUSED;
	ktw_entry_apply_state(cron, entry);
	return 0;
}

static int resume_entry(struct ktwheel_cron *cron, struct ktw_entry *entry)
{
	entry->job.flags &= ~KTWHEEL_CRON_PAUSED;
	ktw_entry_apply_state(cron, entry);
	return ktw_driver_stop_on_error(cron, 0);
}

static int run_entry(struct ktwheel_cron *cron, struct ktw_entry *entry)
{
	struct ktw_clocks now = ktw_clocks_read(cron->wheel);
	struct ktw_run run = run_at(now.wall, KTWHEEL_CRON_RUN_MANUAL);
	int reason;

	if (cron->mode == MODE_STOPPED)
		return -ESHUTDOWN;
	reason = ktw_workers_submit(cron, entry, run, now.boot);
	if (reason) {
		ktw_runs_report_skip(cron, entry, run, reason);
		return -EBUSY;
	}
	return 0;
}

int ktwheel_cron_remove(struct ktwheel_cron *cron, uint64_t id)
{
	return with_entry(cron, id, remove_entry);
}

int ktwheel_cron_pause(struct ktwheel_cron *cron, uint64_t id)
{
	return with_entry(cron, id, pause_entry);
}

int ktwheel_cron_resume(struct ktwheel_cron *cron, uint64_t id)
{
	return with_entry(cron, id, resume_entry);
}

int ktwheel_cron_run_now(struct ktwheel_cron *cron, uint64_t id)
{
	return with_entry(cron, id, run_entry);
}

static void describe(const struct ktw_entry *entry, void *out, uint32_t size)
{
	struct ktwheel_cron_entry description = {
		.flags = entry->job.flags,
		.id = entry->id,
		.prev = entry->prev,
		.overlap = entry->job.overlap,
		.running = entry->running,
		.waiting = entry->waiting,
		.schedule = entry->plan.schedule,
		.fn = entry->job.fn,
		.arg = entry->job.arg,
	};

	if (!(entry->job.flags & KTWHEEL_CRON_PAUSED))
		description.next = plan_next(&entry->plan);
	ktw_sized_export(out, size, &description, sizeof(description));
}

int ktwheel_cron_get_entry(struct ktwheel_cron *cron, uint64_t id,
			   struct ktwheel_cron_entry *entry)
{
	int size = ktw_sized_check(entry, KTW_CRON_ENTRY_SIZE);
	int cancel_state, err = size < 0 ? size : ktw_cron_enter(cron, &cancel_state);
	const struct ktw_entry *found;

	if (err)
		return err;
	found = ktw_entries_find(&cron->entries, id);
	if (found)
		describe(found, entry, size);
	ktw_cron_leave(cron, cancel_state);
	return found ? 0 : -ENOENT;
}

int ktwheel_cron_get_entries(struct ktwheel_cron *cron, struct ktwheel_cron_entry *entries,
			     size_t max)
{
	int stride = max ? ktw_sized_check(entries, KTW_CRON_ENTRY_SIZE) : 0;
	int cancel_state, err = stride < 0 ? stride : ktw_cron_enter(cron, &cancel_state);
	const struct ktw_entry *entry = NULL;
	size_t stored = 0;
	int count;

	if (err)
		return err;
	while (stored < max && (entry = ktw_entries_next(&cron->entries, entry))) {
		if (!entry->removed)
			describe(entry, (char *)entries + stored++ * stride, stride);
	}
	count = (int)cron->entries.count;
	ktw_cron_leave(cron, cancel_state);
	return count;
}
