/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The cron fields of a spec, as bit sets, and the search for the next time that they match. */
#ifndef KTW_CRON_FIELDS_H
#define KTW_CRON_FIELDS_H

#include "../zone/zone.h"
#include "grammar.h"

#define SHORTEST_MONTH	28
#define LONGEST_MONTH	31
#define WEEKS_PER_MONTH	5	/* days 29 to 31 are a fifth week */

struct ktw_years {
	/* The least and greatest year selected. With no year field, INT_MIN and INT_MAX. */
	int first;
	int last;
	/* On the heap, with bit 0 for FIRST_YEAR. NULL if all from @first to @last are selected. */
	uint64_t *set;
};

/* In each set, bit n stands for the value n. */
struct ktw_fields {
	uint64_t seconds;
	uint64_t minutes;
	uint64_t hours;
	uint64_t months;
	/*
	 * Which days match depends only on a month's "shape": its length, and the weekday of its
	 * first day. So both day fields, with their L, W and #, reduce to one set for each shape.
	 */
	uint32_t days[LONGEST_MONTH - SHORTEST_MONTH + 1][DAYS_PER_WEEK];
	/* The year_shape() bits of years that have a matching date. If none, no time matches. */
	uint32_t year_shapes;
	struct ktw_years years;
};

/*
 * The two day fields as they were written, with a set for each form that an item can have. L is the
 * month's last day, nW the workday nearest to day n, d#n the month's nth weekday d, and dL its last
 * weekday d.
 */
struct ktw_day_fields {
	bool needs_both;		/* a day must match both fields, not either */

	bool dates_restricted;
	uint64_t dates;
	uint64_t from_end;		/* L and L-n, as dates of a 31-day month */
	uint64_t near_workday;		/* the n of each nW */
	bool last_workday;		/* LW */

	bool weekdays_restricted;
	uint64_t weekdays;
	uint64_t nth[WEEKS_PER_MONTH];	/* the d of each d#n, at index n - 1 */
	uint64_t last;			/* the d of each dL */
};

/*
 * A year's "shape" is whether it is a leap year, and the weekday of 1 January. Returns a different
 * bit for each of the 14 shapes.
 */
static inline uint32_t year_shape(bool leap_year, int first_weekday)
{
	return BIT(leap_year * DAYS_PER_WEEK + first_weekday);
}

/* The caller zeroes @fields first, and later frees @fields->years.set. */
int ktw_fields_parse(struct ktw_fields *fields, const struct ktw_field_words *words,
		     struct ktwheel_cron_error *error);
/* The values of a valid field other than the year, or 0 if it has an L, a W or a #. */
uint64_t ktw_field_values(const struct ktw_field_words *words, int field);
/* Fills in @fields->days and @fields->year_shapes. @fields->months must be set already. */
void ktw_fields_set_days(struct ktw_fields *fields, const struct ktw_day_fields *written);
/* Stores the first fire time after Unix second @after, or returns false for never. */
bool ktw_fields_next(const struct ktw_fields *fields, const struct ktwheel_zone *zone,
		     int64_t after, int64_t *next);

#endif
