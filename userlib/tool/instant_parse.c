// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reading an instant: Unix seconds, or an ISO 8601 date with as much of the time as was given. */
#include "../cron/spec/schedule.h"
#include "instant.h"

#define MALFORMED	"is not like 2030-01-31, 2030-01-31T09:30:00+01:00 or @1896078600"
#define OUT_OF_RANGE	"is outside the years 1-9999"
/* A shorter bare number may be meant as a year, or as a date such as 20300131. */
#define LEAST_BARE_SECONDS	100000000

static bool starts_with_digit(struct ktw_text text)
{
	return !text_empty(text) && is_digit(*text.at);
}

static bool take_digits(struct ktw_text *text, int digits, int max, int *number)
{
	if (text->end - text->at < digits ||
	    !ktw_text_is_number((struct ktw_text){ text->at, text->at + digits }, number))
		return false;
	text->at += digits;
	return *number <= max;
}

/* Returns nanoseconds, or 0 if @text starts with no fraction. */
static int64_t take_fraction(struct ktw_text *text)
{
	int64_t nsec = 0;

	if (!ktw_text_take(text, "."))
		return 0;
	for (int64_t unit = NSEC_PER_SEC / 10; starts_with_digit(*text); unit /= 10)
		nsec += (*text->at++ - '0') * unit;
	return nsec;
}

static bool parse_unix(struct ktwheel_cron_time *time, struct ktw_text text)
{
	int64_t sign = ktw_text_take(&text, "-") ? -1 : 1, sec = 0;

	if (!starts_with_digit(text))
		return false;
	for (; starts_with_digit(text); text.at++) {
		/* Ignore further digits once @sec is out of range, so that it cannot overflow. */
		if (sec <= KTWHEEL_CRON_MAX_SEC)
			sec = sec * 10 + (*text.at - '0');
	}
	*time = time_add((struct ktwheel_cron_time){ sign * sec, 0 }, sign * take_fraction(&text));
	return text_empty(text);
}

static bool take_date(struct ktw_text *text, struct ktw_date *date)
{
	return take_digits(text, 4, LAST_YEAR, &date->year) && ktw_text_take(text, "-") &&
	       take_digits(text, 2, 99, &date->month) && ktw_text_take(text, "-") &&
	       take_digits(text, 2, 99, &date->day);
}

static bool exists(struct ktw_date date)
{
	return date.month >= JANUARY && date.month <= DECEMBER && date.day >= 1 &&
	       date.day <= ktw_month_length(date.month, is_leap_year(date.year));
}

/* hh[:mm[:ss]], where the colons are optional: a time of day, or an offset without its sign. */
static bool take_clock(struct ktw_text *text, int64_t *seconds)
{
	int part;

	if (!take_digits(text, 2, 23, &part))
		return false;
	*seconds = part * SEC_PER_HOUR;
	for (int64_t unit = SEC_PER_MINUTE; unit; unit /= 60) {
		if (!ktw_text_take(text, ":") && !starts_with_digit(*text))
			break;
		if (!take_digits(text, 2, 59, &part))
			return false;
		*seconds += part * unit;
	}
	return true;
}

/* Consumes the "T" or the blanks between a date and its time. False if no time follows. */
static bool take_time_separator(struct ktw_text *text)
{
	struct ktw_text rest = *text;

	if (!ktw_text_take(&rest, "T"))
		ktw_text_skip_blanks(&rest);
	if (rest.at == text->at || !starts_with_digit(rest))
		return false;
	*text = rest;
	return true;
}

/* Turns the local time *@sec into an instant, by the offset in @text or else by @zone. */
static bool take_offset(struct ktw_text *text, const struct ktwheel_zone *zone, int64_t *sec)
{
	bool west = ktw_text_take(text, "-");
	int64_t offset;

	if (west || ktw_text_take(text, "+")) {
		if (!take_clock(text, &offset))
			return false;
		*sec += west ? offset : -offset;
	} else if (!ktw_text_take(text, "Z")) {
		*sec = ktw_zone_instant(zone, *sec);
	}
	return true;
}

static const char *parse_iso(struct ktwheel_cron_time *time, struct ktw_text text,
			     const struct ktwheel_zone *zone)
{
	const struct ktw_field_parser weekdays = { &ktw_field_rules[FIELD_WEEKDAY], text, NULL };
	int64_t day, seconds = 0;
	struct ktw_date date;
	int weekday;

	if (!take_date(&text, &date))
		return MALFORMED;
	if (!exists(date))
		return "is not a day of the calendar";
	if (take_time_separator(&text) && !take_clock(&text, &seconds))
		return "has no valid time of day";
	day = ktw_month_start(date.year, date.month) + date.day - 1;
	*time = (struct ktwheel_cron_time){ day * SEC_PER_DAY + seconds, take_fraction(&text) };
	ktw_text_skip_blanks(&text);
	if (!take_offset(&text, zone, &time->sec))
		return "has no valid offset from UTC";

	ktw_text_skip_blanks(&text);
	if (text_empty(text))
		return NULL;
	if (starts_with_digit(text) || ktw_field_parse_value(&weekdays, text, &weekday))
		return MALFORMED;
	return weekday == weekday_of(day) ? NULL : "names the wrong weekday for its date";
}

const char *parse_instant(struct ktwheel_cron_time *time, const char *text,
			  const struct ktwheel_zone *zone, bool unix_seconds)
{
	struct ktw_text rest = ktw_text_trim(ktw_text_of(text));
	bool marked = ktw_text_take(&rest, "@");
	const char *cause = NULL;

	if (!parse_unix(time, rest))
		cause = marked ? MALFORMED : parse_iso(time, rest, zone);
	else if (!marked && !unix_seconds && time->sec < LEAST_BARE_SECONDS)
		cause = MALFORMED;
	return cause ?: ktw_time_check(time) ? OUT_OF_RANGE : NULL;
}
