// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* From the text of each cron field, which is a list of items, to its set of values. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "fields.h"

#define YEAR_WORDS ((LAST_YEAR - FIRST_YEAR) / 64 + 1)

/* Adds one item of a list to @result, whose type depends on the field. */
typedef int add_item_fn(const struct ktw_field_parser *parser, struct ktw_text item, void *result);

static int add_plain_item(const struct ktw_field_parser *parser, struct ktw_text item, void *result)
{
	struct ktw_range range;
	uint64_t set = 0;
	int value, end, err = ktw_field_parse_range(parser, item, &range);

	if (err)
		return err;
	end = range.last < parser->rules->end ? range.last : parser->rules->end;
	for (value = range.first; value <= end; value += range.step)
		set |= BIT(value);
	/* Values past the field's end wrap round. That also turns weekday 7 into 0. */
	for (; value <= range.last; value += range.step)
		set |= BIT(value - field_size(parser->rules));
	*(uint64_t *)result |= set;
	return 0;
}

/* The n of "L-n" or "d#n". */
static int parse_item_suffix(const struct ktw_field_parser *parser, struct ktw_text item,
			     struct ktw_text digits, int min, int max, int *n)
{
	if (!ktw_text_is_number(digits, n) || *n < min || *n > max)
		return refuse_field(parser, "%s must end in a number in %d-%d", QUOTE(item), min,
				    max);
	return 0;
}

static int add_date_item(const struct ktw_field_parser *parser, struct ktw_text item, void *result)
{
	struct ktw_day_fields *days = result;
	struct ktw_text rest = item;
	int n = 0, err = 0;

	if (ktw_text_is(item, "LW")) {
		days->last_workday = true;
	} else if (ktw_text_is(item, "L")) {
		days->from_end |= BIT(LONGEST_MONTH);
	} else if (ktw_text_take(&rest, "L-")) {
		err = parse_item_suffix(parser, item, rest, 0, LONGEST_MONTH - 1, &n);
		if (!err)
			days->from_end |= BIT(LONGEST_MONTH - n);
	} else if (ktw_text_take_suffix(&rest, "W") && ktw_text_is_number(rest, &n)) {
		err = ktw_field_parse_value(parser, rest, &n);
		if (!err)
			days->near_workday |= BIT(n);
	} else {
		err = add_plain_item(parser, item, &days->dates);
	}
	return err;
}

static int add_weekday_item(const struct ktw_field_parser *parser, struct ktw_text item,
			    void *result)
{
	struct ktw_day_fields *days = result;
	struct ktw_text weekday = item, nth;
	uint64_t *set;
	int value, n;

	if (ktw_text_split(&weekday, '#', &nth)) {
		if (parse_item_suffix(parser, item, nth, 1, WEEKS_PER_MONTH, &n))
			return -EINVAL;
		set = &days->nth[n - 1];
	} else if (ktw_text_take_suffix(&weekday, "L")) {
		set = &days->last;
	} else {
		return add_plain_item(parser, item, &days->weekdays);
	}

	if (ktw_field_parse_value(parser, weekday, &value))
		return refuse_field(parser, "%s must start with one value in %s", QUOTE(item),
				    parser->rules->allowed);
	*set |= BIT(value % DAYS_PER_WEEK);
	return 0;
}

/* A list may have hundreds of items of 8,030 years each, so this sets 64 years at a time. */
static int add_year_item(const struct ktw_field_parser *parser, struct ktw_text item, void *result)
{
	struct ktw_years *years = result;
	unsigned int index, last, step;
	struct ktw_range range;
	uint64_t pattern = 1;
	int err = ktw_field_parse_range(parser, item, &range);

	if (err)
		return err;
	range.last -= (range.last - range.first) % range.step;
	if (range.first < years->first)
		years->first = range.first;
	if (range.last > years->last)
		years->last = range.last;

	/* @pattern gets the bits 0, step, 2 * step and so on. */
	step = range.step;
	for (unsigned int width = step; width < 64; width *= 2)
		pattern |= pattern << width;
	index = range.first - FIRST_YEAR;
	last = range.last - FIRST_YEAR;
	/* A fast path for "*", which is the shortest item and so can be repeated most often. */
	if (!index && step == 1) {
		index = last / 64 * 64;
		memset(years->set, 0xff, index / CHAR_BIT);
	}
	/* Fill each word before the last. @index is the next year to select. */
	for (unsigned int word = index / 64; word < last / 64; word = index / 64) {
		uint64_t bits = pattern << index % 64;

		years->set[word] |= bits;
		index = word * 64 + (63 - __builtin_clzll(bits)) + step;
	}
	years->set[last / 64] |= pattern << index % 64 & UINT64_MAX >> (63 - last % 64);
	return 0;
}

static int parse_list(const struct ktw_field_words *words, int field, add_item_fn *add_item,
		      void *result, struct ktwheel_cron_error *error)
{
	const struct ktw_field_parser parser = { &ktw_field_rules[field], words->of[field], error };
	struct ktw_text rest = parser.word;
	bool more;
	int err;

	do {
		struct ktw_text item = rest;

		more = ktw_text_split(&item, ',', &rest);
		err = add_item(&parser, item, result);
	} while (more && !err);
	return err;
}

uint64_t ktw_field_values(const struct ktw_field_words *words, int field)
{
	uint64_t values = 0;

	return parse_list(words, field, add_plain_item, &values, NULL) ? 0 : values;
}

static int parse_years(struct ktw_years *years, const struct ktw_field_words *words,
		       struct ktwheel_cron_error *error)
{
	uint64_t set[YEAR_WORDS] = { 0 };
	struct ktw_years parsed = { LAST_YEAR, FIRST_YEAR, set };
	int count = 0, err = parse_list(words, FIELD_YEAR, add_year_item, &parsed, error);

	if (err)
		return err;
	*years = (struct ktw_years){ parsed.first, parsed.last, NULL };

	/* The set takes a kilobyte, so keep it only if the years have gaps. */
	for (int i = 0; i < YEAR_WORDS; i++)
		count += __builtin_popcountll(set[i]);
	if (count == years->last - years->first + 1)
		return 0;
	years->set = malloc(sizeof(set));
	if (!years->set)
		return ktw_cron_explain_errno(error, -ENOMEM);
	memcpy(years->set, set, sizeof(set));
	return 0;
}

int ktw_fields_parse(struct ktw_fields *fields, const struct ktw_field_words *words,
		     struct ktwheel_cron_error *error)
{
	struct ktw_day_fields days = {
		.needs_both = words->dialect == DIALECT_CRONTAB &&
			      ktw_crontab_needs_both_days(words),
		.dates_restricted = !ktw_field_is_unrestricted(words->of[FIELD_DAY]),
		.weekdays_restricted = !ktw_field_is_unrestricted(words->of[FIELD_WEEKDAY]),
	};

	if (parse_list(words, FIELD_SECOND, add_plain_item, &fields->seconds, error) ||
	    parse_list(words, FIELD_MINUTE, add_plain_item, &fields->minutes, error) ||
	    parse_list(words, FIELD_HOUR, add_plain_item, &fields->hours, error) ||
	    parse_list(words, FIELD_DAY, add_date_item, &days, error) ||
	    parse_list(words, FIELD_MONTH, add_plain_item, &fields->months, error) ||
	    parse_list(words, FIELD_WEEKDAY, add_weekday_item, &days, error))
		return -EINVAL;
	ktw_fields_set_days(fields, &days);

	if (!text_empty(words->of[FIELD_YEAR]))
		return parse_years(&fields->years, words, error);
	fields->years = (struct ktw_years){ INT_MIN, INT_MAX, NULL };
	return 0;
}
