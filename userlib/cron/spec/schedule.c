// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The four kinds of schedule: their lifetime, and their next time. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "schedule.h"

int ktw_time_check(const struct ktwheel_cron_time *time)
{
	if (!time || time->nsec < 0 || time->nsec >= NSEC_PER_SEC)
		return -EINVAL;
	return sec_in_range(time->sec) ? 0 : -ERANGE;
}

int ktw_schedule_new(struct ktwheel_schedule **schedule, const struct ktwheel_schedule *value)
{
	if (!schedule)
		return -EINVAL;
	*schedule = malloc(sizeof(**schedule));
	if (!*schedule)
		return -ENOMEM;
	memcpy(*schedule, value, sizeof(*value));
	atomic_init(&(*schedule)->users, 1);
	return 0;
}

int ktwheel_schedule_every(struct ktwheel_schedule **schedule, uint64_t interval_ns)
{
	struct ktwheel_schedule every = {
		.kind = SCHEDULE_EVERY,
		.interval_ns = (int64_t)interval_ns,
	};

	return every.interval_ns > 0 ? ktw_schedule_new(schedule, &every) : -EINVAL;
}

int ktwheel_schedule_once(struct ktwheel_schedule **schedule, const struct ktwheel_cron_time *when)
{
	struct ktwheel_schedule once = { .kind = SCHEDULE_ONCE };
	int err = ktw_time_check(when);

	if (err)
		return err;
	once.once = *when;
	return ktw_schedule_new(schedule, &once);
}

int ktwheel_schedule_custom(struct ktwheel_schedule **schedule, ktwheel_schedule_fn *fn, void *arg,
			    ktwheel_cron_release_fn *release)
{
	struct ktwheel_schedule custom = {
		.kind = SCHEDULE_CUSTOM,
		.custom = { fn, arg, release },
	};

	return fn ? ktw_schedule_new(schedule, &custom) : -EINVAL;
}

struct ktwheel_schedule *ktw_schedule_get(const struct ktwheel_schedule *schedule)
{
	struct ktwheel_schedule *shared = (struct ktwheel_schedule *)schedule;

	atomic_fetch_add(&shared->users, 1);
	return shared;
}

void ktw_schedule_free_members(struct ktwheel_schedule *schedule)
{
	if (schedule->kind == SCHEDULE_FIELDS)
		free(schedule->fields.years.set);
	if (schedule->kind == SCHEDULE_CUSTOM && schedule->custom.release)
		schedule->custom.release(schedule->custom.arg);
	ktwheel_zone_close(schedule->zone);
	free(schedule->warning);
}

void ktwheel_schedule_free(struct ktwheel_schedule *schedule)
{
	if (!schedule || atomic_fetch_sub(&schedule->users, 1) != 1)
		return;
	ktw_schedule_free_members(schedule);
	free(schedule);
}

const char *ktwheel_schedule_warning(const struct ktwheel_schedule *schedule)
{
	return schedule ? schedule->warning : NULL;
}

const struct ktwheel_zone *ktwheel_schedule_zone(const struct ktwheel_schedule *schedule)
{
	return schedule->zone;
}

static int custom_next(const struct ktwheel_schedule *schedule,
		       const struct ktwheel_cron_time *after, struct ktwheel_cron_time *next)
{
	int found = schedule->custom.fn(after, next, schedule->custom.arg);

	if (found <= 0)
		return found;
	/* A time that does not advance would make the scheduler spin. */
	return time_before(*after, *next) ? 1 : -EINVAL;
}

static int find_next(const struct ktwheel_schedule *schedule, const struct ktwheel_zone *zone,
		     const struct ktwheel_cron_time *after, struct ktwheel_cron_time *next)
{
	switch (schedule->kind) {
	case SCHEDULE_FIELDS:
		if (!zone)
			return -EINVAL;
		return ktw_fields_next(&schedule->fields, zone, after->sec, &next->sec);
	case SCHEDULE_EVERY:
		*next = time_add(*after, schedule->interval_ns);
		return 1;
	case SCHEDULE_ONCE:
		*next = schedule->once;
		return time_before(*after, *next);
	default:
		return custom_next(schedule, after, next);
	}
}

int ktw_schedule_next_in(const struct ktwheel_schedule *schedule, const struct ktwheel_zone *zone,
			 const struct ktwheel_cron_time *after, struct ktwheel_cron_time *next)
{
	struct ktwheel_cron_time time = { 0 };
	int ret = next ? ktw_time_check(after) : -EINVAL;

	if (ret)
		return ret;
	ret = find_next(schedule, zone, after, &time);
	if (ret <= 0)
		return ret;
	ret = ktw_time_check(&time);
	if (ret)
		return ret;
	*next = time;
	return 1;
}

int ktwheel_schedule_next(const struct ktwheel_schedule *schedule, const struct ktwheel_zone *zone,
			  const struct ktwheel_cron_time *after, struct ktwheel_cron_time *next)
{
	if (!schedule)
		return -EINVAL;
	return ktw_schedule_next_in(schedule, schedule->zone ? schedule->zone : zone, after, next);
}
