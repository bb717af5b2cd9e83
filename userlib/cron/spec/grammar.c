// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The values that each cron field takes, and the parsing of one value or range. */
#include "grammar.h"

#define SHORTEST_NAME 3

static const char *const month_names[] = {
	"January", "February", "March", "April", "May", "June",
	"July", "August", "September", "October", "November", "December",
};

static const char *const weekday_names[] = {
	"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday",
};

const struct ktw_field_rules ktw_field_rules[FIELD_COUNT] = {
	{ KTWHEEL_CRON_PART_SECOND, 0, 59, 59, NULL, "0-59" },
	{ KTWHEEL_CRON_PART_MINUTE, 0, 59, 59, NULL, "0-59" },
	{ KTWHEEL_CRON_PART_HOUR, 0, 23, 23, NULL, "0-23" },
	{ KTWHEEL_CRON_PART_DAY, 1, 31, 31, NULL, "1-31" },
	{ KTWHEEL_CRON_PART_MONTH, 1, 12, 12, month_names, "1-12 or JAN-DEC" },
	{ KTWHEEL_CRON_PART_WEEKDAY, 0, 7, 6, weekday_names, "0-7 or SUN-SAT" },
	{ KTWHEEL_CRON_PART_YEAR, FIRST_YEAR, LAST_YEAR, LAST_YEAR, NULL, "1970-9999" },
};

static bool is_wildcard(struct ktw_text text)
{
	return text.end - text.at == 1 && (*text.at == '*' || *text.at == '?');
}

bool ktw_field_is_unrestricted(struct ktw_text word)
{
	struct ktw_text step_text;
	int step;

	if (ktw_text_split(&word, '/', &step_text) &&
	    !(ktw_text_is_number(step_text, &step) && step == 1))
		return false;
	return is_wildcard(word);
}

bool ktw_crontab_needs_both_days(const struct ktw_field_words *words)
{
	struct ktw_text dates = words->of[FIELD_DAY], weekdays = words->of[FIELD_WEEKDAY];

	return (*dates.at == '*' || *weekdays.at == '*') && !ktw_field_is_unrestricted(dates) &&
	       !ktw_field_is_unrestricted(weekdays);
}

bool ktw_take_zone_prefix(struct ktw_text *text)
{
	return ktw_text_take(text, "CRON_TZ=") || ktw_text_take(text, "TZ=");
}

static bool find_name(const struct ktw_field_rules *rules, struct ktw_text text, int *value)
{
	if (!rules->names || text.end - text.at < SHORTEST_NAME)
		return false;
	for (*value = rules->min; *value <= rules->end; ++*value) {
		if (ktw_text_abbreviates(text, rules->names[*value - rules->min]))
			return true;
	}
	return false;
}

bool ktw_starts_with_weekday(struct ktw_text text)
{
	struct ktw_text name = { text.at, text.at };
	int value;

	while (name.end < text.end && is_letter(*name.end))
		name.end++;
	ktw_text_take_suffix(&name, "L");
	return find_name(&ktw_field_rules[FIELD_WEEKDAY], name, &value);
}

/* What editors and web pages put in place of a "-". */
static bool has_typographic_dash(struct ktw_text text)
{
	static const char *const dashes[] = {
		"\u2010", "\u2011", "\u2012", "\u2013", "\u2014", "\u2212",
	};

	return ktw_text_has_any(text, dashes, ARRAY_LENGTH(dashes));
}

/* Jenkins writes H, or H(0-29), for a value that it derives from the job's name. */
static bool is_jenkins_hash(struct ktw_text text)
{
	return ktw_text_take(&text, "H") && (text_empty(text) || *text.at == '(');
}

int ktw_field_parse_value(const struct ktw_field_parser *parser, struct ktw_text text, int *value)
{
	const struct ktw_field_rules *rules = parser->rules;

	if (text_empty(text))
		return refuse_field(parser, "%s lacks a value in %s", QUOTE(parser->word),
				    rules->allowed);
	if (ktw_text_is_number(text, value)) {
		if (*value < rules->min || *value > rules->max)
			return refuse_field(parser, "%s is outside %d-%d", QUOTE(text), rules->min,
					    rules->max);
		return 0;
	}
	if (find_name(rules, text, value))
		return 0;
	if (is_jenkins_hash(text))
		return refuse_field(parser, "%s; replace it with a value in %s",
				    "H is Jenkins's hash of a job's name, and jobs have none here",
				    rules->allowed);
	if (ktw_text_has(text, '~'))
		return refuse_field(parser, "the ~ in %s is %s; replace it with a value in %s",
				    QUOTE(text), "cronie's random choice", rules->allowed);
	if (has_typographic_dash(text))
		return refuse_field(parser, "%s has a typographic dash; %s", QUOTE(text),
				    "write a range with a plain -");
	return refuse_field(parser, "%s is not a value in %s", QUOTE(text), rules->allowed);
}

/* Parses the part of an item before any "/": a wildcard, a value, or a range. */
static int parse_bounds(const struct ktw_field_parser *parser, struct ktw_text text, bool stepped,
			struct ktw_range *range)
{
	struct ktw_text upper;
	bool has_upper;
	int err;

	range->first = parser->rules->min;
	range->last = parser->rules->end;
	if (is_wildcard(text))
		return 0;

	has_upper = ktw_text_split(&text, '-', &upper);
	err = ktw_field_parse_value(parser, text, &range->first);
	if (err)
		return err;
	if (has_upper)
		return ktw_field_parse_value(parser, upper, &range->last);
	/* "N/step" runs to the field's end, but a weekday of 7 is already past that. */
	if (!stepped || range->first > range->last)
		range->last = range->first;
	return 0;
}

int ktw_field_parse_range(const struct ktw_field_parser *parser, struct ktw_text item,
			  struct ktw_range *range)
{
	struct ktw_text bounds = item, step;
	bool stepped = ktw_text_split(&bounds, '/', &step);
	int err = parse_bounds(parser, bounds, stepped, range);

	if (err)
		return err;
	range->step = 1;
	if (stepped && (!ktw_text_is_number(step, &range->step) || !range->step))
		return refuse_field(parser, "the step in %s is not a number from 1 up",
				    QUOTE(item));
	/* Cap the step so that adding it cannot overflow. It still selects only @first. */
	if (range->step > LAST_YEAR)
		range->step = LAST_YEAR;

	if (range->first <= range->last)
		return 0;
	if (parser->rules == &ktw_field_rules[FIELD_YEAR])
		return refuse_field(parser, "%s runs backwards; put the earlier year first",
				    QUOTE(item));
	range->last += field_size(parser->rules);
	return 0;
}
