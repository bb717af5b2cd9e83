// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The next time that cron fields match, allowing for daylight saving.
 *
 * An "instant" is a Unix time. A "local" time is what the zone's clocks show, counted in seconds as
 * if it were UTC. The search runs on local times, where every day has 24 hours, and then converts
 * the match to an instant.
 */
#include "fields.h"

#define ALL_HOURS	(BIT(24) - 1)
#define NO_MATCH	INT64_MAX

/* The least member of @set that is at least @from, or -1. */
static int next_member(uint64_t set, int from)
{
	set &= ~(BIT(from) - 1);
	return set ? __builtin_ctzll(set) : -1;
}

/* The first matching second of a day that is at least @from, or -1. */
static int next_time(const struct ktw_fields *fields, int from)
{
	int from_hour = from / 3600, from_minute = from / 60 % 60;

	for (int hour = next_member(fields->hours, from_hour); hour >= 0;
	     hour = next_member(fields->hours, hour + 1)) {
		int minute = next_member(fields->minutes, hour == from_hour ? from_minute : 0);

		for (; minute >= 0; minute = next_member(fields->minutes, minute + 1)) {
			int start = (hour * 60 + minute) * 60;
			int second = next_member(fields->seconds, start < from ? from - start : 0);

			if (second >= 0)
				return start + second;
		}
	}
	return -1;
}

/* The first matching day in @date's year that is not before @date, or NO_MATCH. */
static int64_t next_day_in_year(const struct ktw_fields *fields, struct ktw_date date)
{
	for (; date.month <= DECEMBER; date.month++, date.day = 1) {
		if (fields->months & BIT(date.month)) {
			int64_t start = ktw_month_start(date.year, date.month);
			int length = ktw_month_length(date.month, is_leap_year(date.year));
			uint32_t days = fields->days[length - SHORTEST_MONTH][weekday_of(start)];
			int day = next_member(days, date.day);

			if (day >= 0)
				return start + day - 1;
		}
	}
	return NO_MATCH;
}

static bool is_selected(const struct ktw_years *years, int year)
{
	unsigned int index = year - FIRST_YEAR;

	return !years->set || years->set[index / 64] & BIT(index % 64);
}

/*
 * The first matching day that is at least @from, or NO_MATCH. With no year field the loop still
 * ends, because every shape of year occurs within 40 years.
 */
static int64_t next_day(const struct ktw_fields *fields, int64_t from)
{
	struct ktw_date date = ktw_date_of(from);
	int new_year_weekday;

	if (date.year < fields->years.first)
		date = (struct ktw_date){ fields->years.first, JANUARY, 1 };
	new_year_weekday = weekday_of(ktw_month_start(date.year, JANUARY));

	for (; date.year <= fields->years.last;
	     date = (struct ktw_date){ date.year + 1, JANUARY, 1 }) {
		bool leap_year = is_leap_year(date.year);

		if (fields->year_shapes & year_shape(leap_year, new_year_weekday) &&
		    is_selected(&fields->years, date.year)) {
			int64_t day = next_day_in_year(fields, date);

			if (day != NO_MATCH)
				return day;
		}
		new_year_weekday = (new_year_weekday + 365 + leap_year) % DAYS_PER_WEEK;
	}
	return NO_MATCH;
}

/* The first matching local time that is at least @from, or NO_MATCH. */
static int64_t next_local(const struct ktw_fields *fields, int64_t from)
{
	int64_t today = floor_div(from, SEC_PER_DAY);
	int time = next_time(fields, (int)floor_mod(from, SEC_PER_DAY));
	int64_t day = next_day(fields, time < 0 ? today + 1 : today);

	if (day == NO_MATCH)
		return NO_MATCH;
	return day * SEC_PER_DAY + (day == today ? time : next_time(fields, 0));
}

/*
 * The latest local time that the zone's clocks have shown at or before instant @sec. Just after
 * clocks go back, this is later than the local time at @sec.
 */
static int64_t latest_local(const struct ktwheel_zone *zone, int64_t sec)
{
	int64_t latest = INT64_MIN;

	/* Walk back through the spans, until no earlier one could show a later local time. */
	while (sec + ZONE_OFFSET_LIMIT > latest) {
		struct ktw_span span = ktw_zone_span(zone, sec);

		if (sec + span.offset > latest)
			latest = sec + span.offset;
		if (span.start < sec - 2 * ZONE_OFFSET_LIMIT)
			break;
		sec = span.start - 1;
	}
	return latest;
}

/* The first instant from @sec on whose local time matches. */
static bool next_instant(const struct ktw_fields *fields, const struct ktwheel_zone *zone,
			 int64_t sec, int64_t *next)
{
	/*
	 * A zone's rule could skip the only matching day of every year. The calendar repeats after
	 * 400 years, so stop then, unless there is a year field to end the search.
	 */
	int64_t give_up = fields->years.last <= LAST_YEAR ? INT64_MAX :
			  sec + (DAYS_PER_CYCLE + 1) * SEC_PER_DAY;

	while (sec < give_up) {
		struct ktw_span span = ktw_zone_span(zone, sec);
		int64_t local = next_local(fields, sec + span.offset);
		/*
		 * If the offset changes soon, clocks may go back to local times that precede the
		 * search's start.
		 */
		bool may_go_back = span.end < sec + 2 * ZONE_OFFSET_LIMIT;

		if (local == NO_MATCH) {
			if (!may_go_back)
				return false;
			sec = span.end;
		} else if (local - span.offset < span.end) {
			*next = local - span.offset;
			return true;
		} else if (!may_go_back && span.end < local - ZONE_OFFSET_LIMIT) {
			/* Skip the spans that end too early to show the match. */
			sec = local - ZONE_OFFSET_LIMIT;
		} else {
			sec = span.end;
		}
	}
	return false;
}

bool ktw_fields_next(const struct ktw_fields *fields, const struct ktwheel_zone *zone,
		     int64_t after, int64_t *next)
{
	int64_t local;

	if (!fields->year_shapes)
		return false;
	/*
	 * A spec for all 24 hours follows the clocks: it fires in both passes of a repeated hour,
	 * and does not make up for a skipped hour. Any other spec fires once for each matching
	 * local time, when the clocks first reach or pass that time.
	 */
	if (fields->hours == ALL_HOURS)
		return next_instant(fields, zone, after + 1, next);

	local = next_local(fields, latest_local(zone, after) + 1);
	if (local == NO_MATCH)
		return false;
	*next = ktw_zone_instant(zone, local);
	return true;
}
