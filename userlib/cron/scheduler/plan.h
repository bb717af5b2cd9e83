/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A "plan" says when an entry runs next, allowing for steps of the clock, suspend and "downtime",
 * when the program was not running. The caller passes the time in, so there is no lock, timer or
 * system call here.
 */
#ifndef KTW_CRON_PLAN_H
#define KTW_CRON_PLAN_H

#include "clock.h"
#include "zones.h"

struct ktw_plan {
	struct ktwheel_schedule *schedule;
	struct ktw_followed_zone *zone;		/* NULL unless the schedule is of cron fields */
	struct ktwheel_cron_time after;		/* @next is the schedule's first time after this */
	/*
	 * The next run: @next on the wall clock, and @due on the wheel's. An interval counts
	 * elapsed time, so its @next is derived from @due. For every other kind of schedule, @due
	 * is derived from @next.
	 */
	struct ktwheel_cron_time next;
	int64_t due;
	/* Copied from struct ktw_clocks when the plan was last adjusted, to detect a change. */
	int64_t wall_offset;
	int64_t suspended;
	unsigned int zone_changes;	/* @zone->changes when @next was worked out */
	int error;		/* from the schedule; cleared once reported to the hook */
	bool has_next;
	bool missed;		/* @next went by in a step, suspend or downtime */
	bool from_last_run;	/* @next follows job.last_run; cleared by ktw_plan_resume() */
};

/* Plans the first run after @last_run, or after @now if @last_run is NULL. */
void ktw_plan_begin(struct ktw_plan *plan, const struct ktwheel_cron_time *last_run,
		    const struct ktw_clocks *now);
/* Adjusts the plan for any step, suspend or change of the zone's rules since the last call. */
void ktw_plan_adjust(struct ktw_plan *plan, const struct ktw_clocks *now);
/* Like ktw_plan_adjust(), but drops the runs that fell due during a pause or stop. */
void ktw_plan_resume(struct ktw_plan *plan, const struct ktw_clocks *now);
/* Moves a plan that is due to its first time after @now. */
void ktw_plan_advance(struct ktw_plan *plan, const struct ktw_clocks *now);

static inline bool plan_is_due(const struct ktw_plan *plan, const struct ktw_clocks *now)
{
	return plan->has_next && plan->due <= now->boot;
}

/* The next time in the form that the public structs use: zero for never. */
static inline struct ktwheel_cron_time plan_next(const struct ktw_plan *plan)
{
	return plan->has_next ? plan->next : (struct ktwheel_cron_time){ 0 };
}

#endif
