// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Works out which days the two day fields select, for each shape of month and of year. */
#include "fields.h"

struct month_shape {
	int length;
	int first_weekday;
};

static int weekday_in(struct month_shape month, int day)
{
	return (month.first_weekday + day - 1) % DAYS_PER_WEEK;
}

/* The Monday-to-Friday day that is nearest to @day without leaving the month. */
static int nearest_workday(struct month_shape month, int day)
{
	switch (weekday_in(month, day)) {
	case SATURDAY:
		return day == 1 ? day + 2 : day - 1;
	case SUNDAY:
		return day == month.length ? day - 2 : day + 1;
	default:
		return day;
	}
}

static uint64_t all_days(struct month_shape month)
{
	return BIT(month.length + 1) - BIT(1);
}

static uint64_t days_by_date(const struct ktw_day_fields *written, struct month_shape month)
{
	uint64_t days = written->dates | written->from_end >> (LONGEST_MONTH - month.length);

	for (uint64_t near = written->near_workday & all_days(month); near; near &= near - 1)
		days |= BIT(nearest_workday(month, __builtin_ctzll(near)));
	if (written->last_workday)
		days |= BIT(nearest_workday(month, month.length));
	return days;
}

static uint64_t days_by_weekday(const struct ktw_day_fields *written, struct month_shape month)
{
	uint64_t days = 0;

	for (int day = 1; day <= month.length; day++) {
		uint64_t weekdays = written->weekdays | written->nth[(day - 1) / DAYS_PER_WEEK];

		if (day + DAYS_PER_WEEK > month.length)
			weekdays |= written->last;
		if (weekdays & BIT(weekday_in(month, day)))
			days |= BIT(day);
	}
	return days;
}

/* As in POSIX crontab: when both fields are restricted, a day may match either. */
static uint32_t matching_days(const struct ktw_day_fields *written, struct month_shape month)
{
	uint64_t days = 0;

	if (!written->dates_restricted && !written->weekdays_restricted)
		return all_days(month);
	if (written->needs_both)
		return days_by_date(written, month) & days_by_weekday(written, month);
	if (written->dates_restricted)
		days |= days_by_date(written, month);
	if (written->weekdays_restricted)
		days |= days_by_weekday(written, month);
	return days & all_days(month);
}

static bool year_has_match(const struct ktw_fields *fields, bool leap_year, int first_weekday)
{
	for (int month = JANUARY; month <= DECEMBER; month++) {
		int length = ktw_month_length(month, leap_year);

		if (fields->months & BIT(month) &&
		    fields->days[length - SHORTEST_MONTH][first_weekday])
			return true;
		first_weekday = (first_weekday + length) % DAYS_PER_WEEK;
	}
	return false;
}

void ktw_fields_set_days(struct ktw_fields *fields, const struct ktw_day_fields *written)
{
	for (int length = SHORTEST_MONTH; length <= LONGEST_MONTH; length++) {
		for (int first = SUNDAY; first <= SATURDAY; first++)
			fields->days[length - SHORTEST_MONTH][first] =
				matching_days(written, (struct month_shape){ length, first });
	}
	for (int first = SUNDAY; first <= SATURDAY; first++) {
		if (year_has_match(fields, false, first))
			fields->year_shapes |= year_shape(false, first);
		if (year_has_match(fields, true, first))
			fields->year_shapes |= year_shape(true, first);
	}
}
