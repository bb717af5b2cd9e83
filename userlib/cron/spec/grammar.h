/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What all cron fields have in common: values, ranges and steps. */
#ifndef KTW_CRON_GRAMMAR_H
#define KTW_CRON_GRAMMAR_H

#include "../base/calendar.h"
#include "../base/error.h"

#define BIT(n)		(UINT64_C(1) << (n))
#define FIRST_YEAR	1970
#define LAST_YEAR	9999

enum {
	FIELD_SECOND,
	FIELD_MINUTE,
	FIELD_HOUR,
	FIELD_DAY,
	FIELD_MONTH,
	FIELD_WEEKDAY,
	FIELD_YEAR,
	FIELD_COUNT
};

/* What it means when both day fields are restricted. */
enum ktw_dialect {
	DIALECT_SPEC,			/* a day may match either */
	DIALECT_CRONTAB,		/* the same, but it must match both if one starts with "*" */
};

/* A spec's fields as text. A second that was left out is "0", and a year left out is empty. */
struct ktw_field_words {
	enum ktw_dialect dialect;
	int count;			/* how many were written: 5, 6 or 7 */
	struct ktw_text of[FIELD_COUNT];
};

struct ktw_field_rules {
	unsigned int part;		/* KTWHEEL_CRON_PART_* */
	int min;
	int max;			/* the largest value that may be written */
	int end;			/* where "*" and "N/step" stop, and a range wraps */
	const char *const *names;	/* for the values @min to @end; may be NULL */
	const char *allowed;		/* the valid values, for error messages */
};

extern const struct ktw_field_rules ktw_field_rules[FIELD_COUNT];

/* How many different values the field has. */
static inline int field_size(const struct ktw_field_rules *rules)
{
	return rules->end - rules->min + 1;
}

/* One field being parsed. */
struct ktw_field_parser {
	const struct ktw_field_rules *rules;
	struct ktw_text word;
	struct ktwheel_cron_error *error;
};

#define refuse_field(parser, ...) refuse((parser)->error, (parser)->rules->part, __VA_ARGS__)

/*
 * The values @first, @first + @step and so on, up to @last. In a range that wraps, they count on
 * past the field's end: 22-2 in the hours has a @last of 26.
 */
struct ktw_range {
	int first;
	int last;
	int step;
};

/* Whether @word is "*" or "?", with no step or a step of 1. */
bool ktw_field_is_unrestricted(struct ktw_text word);
/* Whether a crontab would need a day to match both day fields, where a spec needs either. */
bool ktw_crontab_needs_both_days(const struct ktw_field_words *words);
/* Whether the letters that @text starts with name a weekday, with or without an L after it. */
bool ktw_starts_with_weekday(struct ktw_text text);
/* Consumes "CRON_TZ=" or "TZ=". */
bool ktw_take_zone_prefix(struct ktw_text *text);
/* A number or a name. */
int ktw_field_parse_value(const struct ktw_field_parser *parser, struct ktw_text text, int *value);
/* One item of a list: a wildcard, a value or a range, with or without a step. */
int ktw_field_parse_range(const struct ktw_field_parser *parser, struct ktw_text item,
			  struct ktw_range *range);

#endif
