// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Setting each entry's timer from its plan, and handling the timers' expiries. */
#include "scheduler.h"

/* The least time between an entry's runs. Without it, "@every 1ns" would spin the driver. */
#define MIN_GAP_NS (100 * (int64_t)KTWHEEL_USEC)
/* How often to look for the changes that the kernel gives no notice of. */
#define CHECK_NS (30 * KTWHEEL_SEC)

static bool should_be_active(const struct ktwheel_cron *cron, const struct ktw_entry *entry)
{
	return cron->mode != MODE_STOPPED && !entry->removed &&
	       !(entry->job.flags & KTWHEEL_CRON_PAUSED);
}

static void keep_timer_error(struct ktwheel_cron *cron, int err)
{
	if (!cron->timer_error)
		cron->timer_error = err;
}

/*
 * Sets the timer for the plan's next run, but not before @earliest, or stops it if there is none. A
 * failure to stop is harmless, since ktw_entry_check_due() ignores the expiry.
 */
static int set_timer(struct ktw_entry *entry, int64_t earliest)
{
	int64_t due = entry->plan.due;

	if (entry->active && entry->plan.has_next)
		return ktwheel_timer_start_at(entry->timer, due > earliest ? due : earliest);
	ktwheel_timer_stop(entry->timer);
	return 0;
}

static int set_check_timer(struct ktwheel_cron *cron)
{
	int err = 0;

	if (cron->mode == MODE_STOPPED) {
		ktwheel_timer_stop(cron->check_timer);
		cron->checking = false;
	} else if (!cron->checking && (cron->clock_fd < 0 || ktw_zones_can_change(&cron->zones))) {
		err = ktwheel_timer_start_at(cron->check_timer,
					     ktwheel_now(cron->wheel) + CHECK_NS);
		cron->checking = !err;
	}
	return err;
}

void ktw_update_check_timer(struct ktwheel_cron *cron)
{
	keep_timer_error(cron, set_check_timer(cron));
}

/* Reports to the hook any error from the schedule, and a next time that differs from @before. */
static void report_plan(struct ktwheel_cron *cron, struct ktw_entry *entry,
			struct ktwheel_cron_time before)
{
	struct ktwheel_cron_event moved = ktw_event_for(entry, KTWHEEL_CRON_EVENT_RESCHEDULE);
	struct ktwheel_cron_event failed = ktw_event_for(entry, KTWHEEL_CRON_EVENT_ERROR);

	moved.time = plan_next(&entry->plan);
	failed.error = entry->plan.error;
	entry->plan.error = 0;
	if (failed.error)
		ktw_event_report(cron, &failed);
	if (moved.time.sec != before.sec || moved.time.nsec != before.nsec)
		ktw_event_report(cron, &moved);
}

static int activate(struct ktw_entry *entry, const struct ktw_clocks *now)
{
	ktw_plan_resume(&entry->plan, now);
	entry->active = true;
	return set_timer(entry, 0);
}

int ktw_entry_start_timer(struct ktwheel_cron *cron, struct ktw_entry *entry,
			  const struct ktw_clocks *now)
{
	/* If this is the first entry whose zone has a file, the check timer must start. */
	int err = cron->mode == MODE_STOPPED ? 0 : set_check_timer(cron);

	return !err && should_be_active(cron, entry) ? activate(entry, now) : err;
}

void ktw_entry_apply_state(struct ktwheel_cron *cron, struct ktw_entry *entry)
{
	if (!should_be_active(cron, entry)) {
		/*
		 * An entry that was already paused can only have runs from ktwheel_cron_run_now()
		 * waiting. Starting the scheduler must not cancel those.
		 */
		bool cancel = entry->active || entry->removed || cron->mode == MODE_STOPPED;

		entry->active = false;
		set_timer(entry, 0);
		if (cancel)
			ktw_runs_cancel(cron, entry);
	} else if (!entry->active) {
		struct ktwheel_cron_time before = plan_next(&entry->plan);
		struct ktw_clocks now = ktw_clocks_read(cron->wheel);

		keep_timer_error(cron, activate(entry, &now));
		report_plan(cron, entry, before);
	}
}

/* Stores the due run in @run and submits it. Returns 0, or an enum ktwheel_cron_skip_reason. */
static int submit_due_run(struct ktwheel_cron *cron, struct ktw_entry *entry,
			  const struct ktw_clocks *now, struct ktw_run *run)
{
	const struct ktw_plan *plan = &entry->plan;

	if (!plan->missed) {
		/* For an interval, @next is an estimate. Never report a time in the future. */
		*run = run_at(time_before(now->wall, plan->next) ? now->wall : plan->next, 0);
		return ktw_workers_submit(cron, entry, *run, plan->due);
	}
	/*
	 * A catch-up run gets the present time. If the program saves that time as last_run, no
	 * missed run is caught up a second time.
	 */
	*run = run_at(now->wall, KTWHEEL_CRON_RUN_CATCH_UP);
	if (entry->job.flags & KTWHEEL_CRON_NO_CATCH_UP)
		return KTWHEEL_CRON_SKIP_MISSED;
	return ktw_workers_submit(cron, entry, *run, now->boot);
}

void ktw_entry_check_due(struct ktwheel_cron *cron, struct ktw_entry *entry)
{
	struct ktwheel_cron_time before = plan_next(&entry->plan);
	struct ktw_clocks now;
	struct ktw_run run;
	int skipped = 0;

	/*
	 * Either a start or stop is still walking the entries and has not reached this one, or the
	 * entry was paused or stopped after its timer expired.
	 */
	if (!entry->active || !should_be_active(cron, entry)) {
		ktw_entry_apply_state(cron, entry);
		return;
	}

	/* An expiry does not prove that a run is due: the wall clock may have been set. */
	now = ktw_clocks_read(cron->wheel);
	ktw_plan_adjust(&entry->plan, &now);
	if (plan_is_due(&entry->plan, &now)) {
		skipped = submit_due_run(cron, entry, &now, &run);
		ktw_plan_advance(&entry->plan, &now);
		keep_timer_error(cron, set_timer(entry, now.boot + MIN_GAP_NS));
	} else {
		keep_timer_error(cron, set_timer(entry, 0));
	}

	if (skipped)
		ktw_runs_report_skip(cron, entry, run, skipped);
	report_plan(cron, entry, before);
}

static void check_for_changes(struct ktwheel_cron *cron)
{
	cron->checking = false;
	ktw_update_check_timer(cron);
	if (ktw_zones_refresh(&cron->zones) || cron->clock_fd < 0)
		ktw_entries_walk(cron, ktw_entry_check_due);
}

int ktw_handle_expiries(struct ktwheel_cron *cron)
{
	struct ktwheel_expiry expiries[DRIVER_BATCH];
	int count;

	expiries[0].size = sizeof(expiries[0]);
	count = ktwheel_read(cron->wheel, expiries, DRIVER_BATCH, 0);
	for (int i = 0; i < count; i++) {
		/* Look the entry up, since a hook for an earlier expiry may have removed it. */
		struct ktw_entry *entry = ktw_entries_find(&cron->entries, expiries[i].id);

		if (entry) {
			entry->references++;
			ktw_entry_check_due(cron, entry);
			ktw_entry_put(cron, entry);
		} else if (expiries[i].id == CHECK_TIMER_ID) {
			check_for_changes(cron);
		}
	}
	return count < 0 ? count : 0;
}
