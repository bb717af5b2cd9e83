// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Working out an entry's next run, allowing for steps of the clock, suspend and downtime. */
#include <stdlib.h>

#include "plan.h"

/* A step back this large is taken to correct a wrong clock, so runs may then repeat. */
#define CORRECTION_NS	(3 * SEC_PER_HOUR * NSEC_PER_SEC)
/* A run counts as missed if a step, suspend or downtime delayed it by this much. */
#define MISSED_NS	NSEC_PER_SEC

static bool counts_elapsed_time(const struct ktw_plan *plan)
{
	return plan->schedule->kind == SCHEDULE_EVERY;
}

static bool is_overdue(const struct ktw_plan *plan, const struct ktw_clocks *now)
{
	return plan->has_next && plan->due <= now->boot - MISSED_NS;
}

static void derive_due(struct ktw_plan *plan, const struct ktw_clocks *now)
{
	plan->due = add_saturated(now->boot, time_between(now->wall, plan->next));
}

static void plan_after(struct ktw_plan *plan, const struct ktwheel_cron_time *after,
		       const struct ktw_clocks *now)
{
	const struct ktwheel_zone *rules = plan->zone ? current_rules(plan->zone) : NULL;
	int found = ktw_schedule_next_in(plan->schedule, rules, after, &plan->next);

	plan->after = *after;
	plan->zone_changes = plan->zone ? plan->zone->changes : 0;
	plan->has_next = found > 0;
	plan->error = found < 0 ? found : 0;
	plan->missed = false;
	if (counts_elapsed_time(plan))
		plan->due = add_saturated(now->boot + time_between(now->wall, *after),
					  plan->schedule->interval_ns);
	else
		derive_due(plan, now);
}

static void remember_clocks(struct ktw_plan *plan, const struct ktw_clocks *now)
{
	plan->wall_offset = now->wall_offset;
	plan->suspended = now->suspended;
}

void ktw_plan_begin(struct ktw_plan *plan, const struct ktwheel_cron_time *last_run,
		    const struct ktw_clocks *now)
{
	/*
	 * A last run in the future means that the clock went back while the program was down. Treat
	 * that like a step: after a large one, plan from now, unless the schedule fires only once.
	 */
	plan->from_last_run = last_run && (time_between(now->wall, *last_run) < CORRECTION_NS ||
					   plan->schedule->kind == SCHEDULE_ONCE);
	plan_after(plan, plan->from_last_run ? last_run : &now->wall, now);
	plan->missed = is_overdue(plan, now);
	remember_clocks(plan, now);
}

/*
 * Plans again if the zone's rules have changed. A run that is already due under the old rules still
 * happens, and the new rules apply from the run after it.
 */
static void follow_zone(struct ktw_plan *plan, const struct ktw_clocks *now)
{
	if (!plan->zone || plan->zone_changes == plan->zone->changes || plan_is_due(plan, now))
		return;
	/* After a small step back, planning from now would repeat a run. */
	plan_after(plan, time_before(now->wall, plan->after) ? &plan->after : &now->wall, now);
}

void ktw_plan_adjust(struct ktw_plan *plan, const struct ktw_clocks *now)
{
	int64_t step = now->wall_offset - plan->wall_offset;
	/* How far the schedule's clock has leapt ahead, by a suspend or (below) a step. */
	int64_t jumped = now->suspended - plan->suspended;

	remember_clocks(plan, now);
	if (counts_elapsed_time(plan)) {
		struct ktwheel_cron_time next = time_add(now->wall, plan->due - now->boot);

		/* @next varies a little between readings, which must not count as a change. */
		if (llabs(time_between(plan->next, next)) > CLOCK_NOISE_NS)
			plan->next = next;
	} else if (step <= -CORRECTION_NS && plan->schedule->kind != SCHEDULE_ONCE) {
		plan_after(plan, &now->wall, now);
	} else {
		/* @next stays as it is, so a small step back does not repeat a run. */
		derive_due(plan, now);
		jumped += step;
		follow_zone(plan, now);
	}
	plan->missed = is_overdue(plan, now) && (plan->missed || jumped >= MISSED_NS);
}

void ktw_plan_resume(struct ktw_plan *plan, const struct ktw_clocks *now)
{
	/*
	 * Times that passed during the pause are dropped, unless the run was missed before the
	 * pause, follows the job's last_run, or is the schedule's only run.
	 */
	bool owed = plan->missed || plan->from_last_run || plan->schedule->kind == SCHEDULE_ONCE;

	plan->from_last_run = false;
	ktw_plan_adjust(plan, now);
	if (owed)
		plan->missed = is_overdue(plan, now);
	else if (plan_is_due(plan, now))
		ktw_plan_advance(plan, now);
}

void ktw_plan_advance(struct ktw_plan *plan, const struct ktw_clocks *now)
{
	int64_t interval, passed;

	if (!counts_elapsed_time(plan)) {
		plan_after(plan, &now->wall, now);
		return;
	}

	/* Advance by whole intervals, so that a late run does not shift the later ones. */
	interval = plan->schedule->interval_ns;
	passed = (now->boot - plan->due) / interval * interval;
	plan->due = add_saturated(plan->due + passed, interval);
	plan->next = time_add(time_add(plan->next, passed), interval);
	plan->missed = false;
}
