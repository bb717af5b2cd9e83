// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Common mistakes: other schedulers' order of fields, weekday numbers and rule for days, and fields
 * that select more or less than they seem to. Nothing here changes what a spec means.
 */
#include <stdio.h>
#include <string.h>

#include "fields.h"
#include "mistakes.h"

/*
 * AWS's six fields are minute, hour, day, month, weekday and year. The parser takes the first for
 * the second, so each AWS field is stored under the name of the field before it.
 */
#define AWS_WEEKDAY	FIELD_MONTH
#define AWS_YEAR	FIELD_WEEKDAY

/* Room for a weekday field with its numbers spelled out. A longer one is not shown. */
#define NAMED_SIZE	96

/*
 * Consumes a weekday field up to the end of its next weekday number, and stores the text before
 * that number. Steps and the n of "d#n" are not weekday numbers. If there is none, returns false
 * with all the text in @before.
 */
static bool take_weekday_number(struct ktw_text *text, struct ktw_text *before, int *number)
{
	bool starts_value = true;

	for (before->at = text->at; !text_empty(*text); text->at++) {
		before->end = text->at;
		if (starts_value && ktw_text_take_number(text, number))
			return true;
		starts_value = *text->at == ',' || *text->at == '-';
	}
	before->end = text->at;
	return false;
}

/* Quartz and AWS number the weekdays from 1 to 7, so a field with a 0 is not from them. */
static bool has_quartz_numbers(struct ktw_text weekdays)
{
	struct ktw_text before;
	bool found = false;
	int number;

	while (take_weekday_number(&weekdays, &before, &number)) {
		if (!number)
			return false;
		found = true;
	}
	return found;
}

/*
 * Copies the valid field @weekdays to @named with each number replaced by its day's name. @sunday
 * is the number that means Sunday. Returns false if the result does not fit.
 */
static bool name_weekdays(char named[NAMED_SIZE], struct ktw_text weekdays, int sunday)
{
	const char *const *names = ktw_field_rules[FIELD_WEEKDAY].names;
	int used = 0;

	while (!text_empty(weekdays) && used < NAMED_SIZE) {
		struct ktw_text before;
		const char *name = "";
		int number;

		if (take_weekday_number(&weekdays, &before, &number))
			name = names[(number - sunday) % DAYS_PER_WEEK];
		used += snprintf(named + used, NAMED_SIZE - used, "%.*s%s",
				 (int)(before.end - before.at), before.at, name);
	}
	return used < NAMED_SIZE;
}

static bool warn_of_quartz(char warning[WARNING_SIZE], const struct ktw_field_words *words)
{
	struct ktw_text weekdays = words->of[FIELD_WEEKDAY];
	char here[NAMED_SIZE], in_quartz[NAMED_SIZE];

	if (words->count == 5 || !ktw_text_is(words->of[FIELD_DAY], "?") ||
	    !has_quartz_numbers(weekdays))
		return false;
	if (!name_weekdays(here, weekdays, 0) || !name_weekdays(in_quartz, weekdays, 1)) {
		strcpy(here, "one day later");
		strcpy(in_quartz, "the days' names");
	}
	snprintf(warning, WARNING_SIZE,
		 "weekday: %s is %s here; if the spec is from Quartz, where Sunday is 1, write %s",
		 QUOTE(weekdays), here, in_quartz);
	return true;
}

/* AWS requires a "?" in one of its day fields, which this parser reads as hour and month. */
static bool has_misplaced_question_mark(const struct ktw_field_words *words)
{
	for (int i = FIELD_SECOND; i <= FIELD_MONTH; i++) {
		if (i != FIELD_DAY && ktw_text_has(words->of[i], '?'))
			return true;
	}
	return false;
}

/* Stores how to convert AWS's six fields, and returns @advice. */
static const char *advise_on_aws(char advice[WARNING_SIZE / 2], const struct ktw_field_words *words)
{
	const struct ktw_text *of = words->of;

	snprintf(advice, WARNING_SIZE / 2, "write \"0 %s %s %s %s %s %s\"%s",
		 QUOTE_UP_TO(24, of[0]), QUOTE_UP_TO(24, of[1]), QUOTE_UP_TO(24, of[2]),
		 QUOTE_UP_TO(24, of[3]), QUOTE_UP_TO(24, of[4]), QUOTE_UP_TO(24, of[5]),
		 has_quartz_numbers(of[AWS_WEEKDAY]) ? " and name the weekdays (AWS's 1 is SUN)" :
						       "");
	return advice;
}

static bool warn_of_aws(char warning[WARNING_SIZE], const struct ktw_field_words *words)
{
	char advice[WARNING_SIZE / 2];

	if (words->count != 6 || !has_misplaced_question_mark(words))
		return false;
	snprintf(warning, WARNING_SIZE, "%s, so %s counts seconds, not minutes; %s, %s",
		 "six fields start with the second here", QUOTE(words->of[FIELD_SECOND]),
		 "if the spec is from AWS, which ends with the year", advise_on_aws(advice, words));
	return true;
}

void ktw_explain_if_shifted(struct ktwheel_cron_error *error, const struct ktw_field_words *words)
{
	struct ktw_text last = words->of[AWS_YEAR];
	char advice[WARNING_SIZE / 2];
	int year;

	if (words->count != 6)
		return;
	if (has_misplaced_question_mark(words) ||
	    (ktw_text_take_number(&last, &year) && year >= FIRST_YEAR && year <= LAST_YEAR))
		ktw_cron_explain_more(error, "; %s, %s",
				      "six fields start with the second here; if they are from AWS, which ends with the year",
				      advise_on_aws(advice, words));
	else if (ktw_starts_with_weekday(words->of[FIELD_MONTH]))
		ktw_cron_explain_more(error, "; %s, so the weekday is the sixth",
				      "six fields start with the seconds here");
}

/*
 * Finds an item with a step above @size. A step of exactly @size, such as 60 in the minutes, also
 * selects only one value, but is no mistake: the spec fires at that interval.
 */
static bool find_large_step(struct ktw_text list, int size, struct ktw_text *item, int *step)
{
	bool more;

	do {
		struct ktw_text bounds, digits;

		*item = list;
		more = ktw_text_split(item, ',', &list);
		bounds = *item;
		if (ktw_text_split(&bounds, '/', &digits) && ktw_text_is_number(digits, step) &&
		    *step > size)
			return true;
	} while (more);
	return false;
}

static bool warn_of_large_step(char warning[WARNING_SIZE], const struct ktw_field_words *words)
{
	static const struct {
		const char *recurs;	/* how often one value of the field recurs */
		char unit;		/* the field's unit in @every, if it has one */
		const char *advice;
	} fields[FIELD_COUNT] = {
		{ "once a minute", 's', "put a step in the minute field" },
		{ "hourly", 'm', "put a step in the hour field" },
		{ "daily", 'h', "put a step in the day field" },
		{ "monthly", 'd', "put a step in the month field" },
		{ "yearly", 0, "put a step in the year field, the last of seven" },
		{ "weekly", 'd', "pick weeks of the month, as in MON#1,MON#3" },
		{ "in one year", 0, "list the years" },
	};

	for (int i = 0; i < FIELD_COUNT; i++) {
		const struct ktw_field_rules *rules = &ktw_field_rules[i];
		char every[sizeof("write @every 2147483647m, or ")] = "";
		struct ktw_text item;
		int step;

		if (!ktw_text_has(words->of[i], '/') ||
		    !find_large_step(words->of[i], field_size(rules), &item, &step))
			continue;
		if (fields[i].unit)
			snprintf(every, sizeof(every), "write @every %u%c, or ", step,
				 fields[i].unit);
		snprintf(warning, WARNING_SIZE,
			 "%s: the step in %s is larger than the field, so only its first value matches, %s; for a longer gap, %s%s",
			 ktw_cron_part_name(rules->part), QUOTE(item), fields[i].recurs, every,
			 fields[i].advice);
		return true;
	}
	return false;
}

static bool has_one_member(uint64_t set)
{
	return set && !(set & (set - 1));
}

/* Stores how to select the one @weekday among the seven days from @first on. */
static void advise_on_week(char advice[WARNING_SIZE / 2], int first, int weekday)
{
	static const char *const names[] = { "SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT" };
	static const char *const weeks[LONGEST_MONTH] = {
		[1] = "#1", [8] = "#2", [15] = "#3", [22] = "#4", [25] = "L",
	};

	if (weeks[first])
		snprintf(advice, WARNING_SIZE / 2,
			 "write * for the day of the month and %s%s for the weekday",
			 names[weekday], weeks[first]);
	else
		snprintf(advice, WARNING_SIZE / 2, "write * for the weekday and test it in the job");
}

/*
 * Seven days in a row and one weekday, as in "1-7 * SAT", are probably meant as the first Saturday.
 * But a day fires if it matches either field.
 */
static bool warn_of_week(char warning[WARNING_SIZE], const struct ktw_field_words *words)
{
	uint64_t dates = ktw_field_values(words, FIELD_DAY), weekdays;
	int first = dates ? __builtin_ctzll(dates) : 0, weekday;
	char advice[WARNING_SIZE / 2];

	if (dates >> first != BIT(DAYS_PER_WEEK) - 1)
		return false;
	weekdays = ktw_field_values(words, FIELD_WEEKDAY);
	if (!has_one_member(weekdays))
		return false;
	weekday = __builtin_ctzll(weekdays);
	advise_on_week(advice, first, weekday);
	snprintf(warning, WARNING_SIZE,
		 "%s, so this is each of the days %d-%d and also every %s; for the one day that is both, %s",
		 "a day fires if it matches either day field", first, first + DAYS_PER_WEEK - 1,
		 ktw_field_rules[FIELD_WEEKDAY].names[weekday], advice);
	return true;
}

static bool warn_of_crontab_days(char warning[WARNING_SIZE], const struct ktw_field_words *words)
{
	if (words->count != 5 || words->dialect == DIALECT_CRONTAB ||
	    !ktw_crontab_needs_both_days(words))
		return false;
	snprintf(warning, WARNING_SIZE, "a day fires here if it matches either %s or %s, %s",
		 QUOTE(words->of[FIELD_DAY]), QUOTE(words->of[FIELD_WEEKDAY]),
		 "but in a crontab it must match both, since one starts with *");
	return true;
}

static bool warn_of_every_minute(char warning[WARNING_SIZE], const struct ktw_field_words *words)
{
	const struct ktw_text *of = words->of;
	uint64_t hours;

	if (!ktw_text_is(of[FIELD_MINUTE], "*"))
		return false;
	hours = ktw_field_values(words, FIELD_HOUR);
	if (!has_one_member(hours))
		return false;
	snprintf(warning, WARNING_SIZE,
		 "minute: * fires in every minute of hour %d; to fire once, write \"%s0 %d %s %s %s%s%s\"",
		 __builtin_ctzll(hours), words->count == 5 ? "" : "0 ", __builtin_ctzll(hours),
		 QUOTE(of[FIELD_DAY]), QUOTE(of[FIELD_MONTH]), QUOTE(of[FIELD_WEEKDAY]),
		 words->count == 7 ? " " : "", QUOTE(of[FIELD_YEAR]));
	return true;
}

/* Check for AWS's order first: with the fields misplaced, the other warnings would mislead. */
bool ktw_find_warning(char warning[WARNING_SIZE], const struct ktw_field_words *words)
{
	return warn_of_aws(warning, words) || warn_of_quartz(warning, words) ||
	       warn_of_large_step(warning, words) || warn_of_crontab_days(warning, words) ||
	       warn_of_week(warning, words) || warn_of_every_minute(warning, words);
}
