/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A schedule: anything that can say when it next fires. */
#ifndef KTW_CRON_SCHEDULE_H
#define KTW_CRON_SCHEDULE_H

#include <stdatomic.h>

#include "fields.h"

enum ktw_schedule_kind { SCHEDULE_FIELDS, SCHEDULE_EVERY, SCHEDULE_ONCE, SCHEDULE_CUSTOM };

struct ktwheel_schedule {
	atomic_size_t users;
	enum ktw_schedule_kind kind;
	struct ktwheel_zone *zone;	/* from CRON_TZ=, or NULL */
	char *warning;			/* on the heap, or NULL */
	union {
		struct ktw_fields fields;
		int64_t interval_ns;
		struct ktwheel_cron_time once;
		struct {
			ktwheel_schedule_fn *fn;
			void *arg;
			ktwheel_cron_release_fn *release;
		} custom;
	};
};

/*
 * Copies @value to the heap, with one user. The copy owns @value's zone, warning and year set; on
 * failure the caller still does.
 */
int ktw_schedule_new(struct ktwheel_schedule **schedule, const struct ktwheel_schedule *value);
void ktw_schedule_free_members(struct ktwheel_schedule *schedule);
/* Adds a user, who later calls ktwheel_schedule_free(). */
struct ktwheel_schedule *ktw_schedule_get(const struct ktwheel_schedule *schedule);
/* ktwheel_schedule_parse(), with a choice of rule for the day fields. */
int ktw_schedule_parse(struct ktwheel_schedule **schedule, const char *spec,
		       enum ktw_dialect dialect, struct ktwheel_cron_error *error);
/* ktwheel_schedule_next(), in @zone even if the spec names one. */
int ktw_schedule_next_in(const struct ktwheel_schedule *schedule, const struct ktwheel_zone *zone,
			 const struct ktwheel_cron_time *after, struct ktwheel_cron_time *next);
int ktw_duration_parse(int64_t *ns, struct ktw_text text, struct ktwheel_cron_error *error);
/* -EINVAL for a malformed time, -ERANGE for one outside the years 1 to 9999. */
int ktw_time_check(const struct ktwheel_cron_time *time);

static inline bool time_before(struct ktwheel_cron_time a, struct ktwheel_cron_time b)
{
	return a.sec < b.sec || (a.sec == b.sec && a.nsec < b.nsec);
}

static inline struct ktwheel_cron_time time_add(struct ktwheel_cron_time time, int64_t ns)
{
	int64_t nsec = time.nsec + floor_mod(ns, NSEC_PER_SEC);

	time.sec += floor_div(ns, NSEC_PER_SEC) + nsec / NSEC_PER_SEC;
	time.nsec = nsec % NSEC_PER_SEC;
	return time;
}

#endif
