// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The part of a spec that follows its zone: cron fields, a descriptor or an interval. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "mistakes.h"
#include "times.h"

/* A character that only looks like a blank joins two fields, and may be why the count is wrong. */
static void point_out_unprintable(struct ktw_text text, struct ktwheel_cron_error *error)
{
	while (!text_empty(text)) {
		struct ktw_text word = ktw_text_take_word(&text);

		for (const char *c = word.at; c < word.end; c++) {
			if (!is_printable(*c)) {
				ktw_cron_explain_more(error, "; %s is read as one field",
						      QUOTE(word));
				return;
			}
		}
	}
}

static int split_words(struct ktw_field_words *words, struct ktw_text text,
		       struct ktwheel_cron_error *error)
{
	struct ktw_text rest = text;
	int first;

	words->count = 0;
	while (!text_empty(ktw_text_take_word(&rest)))
		words->count++;
	if (words->count < 5 || words->count > 7) {
		ktw_cron_explain(error, KTWHEEL_CRON_PART_COUNT, "found %d, expected 5 to 7: %s",
				 words->count, "[second] minute hour day month weekday [year]");
		point_out_unprintable(text, error);
		return -EINVAL;
	}

	words->of[FIELD_SECOND] = ktw_text_of("0");
	first = words->count == 5 ? FIELD_MINUTE : FIELD_SECOND;
	for (int i = first; i < FIELD_COUNT; i++)
		words->of[i] = ktw_text_take_word(&text);
	return 0;
}

static int keep_warning(struct ktwheel_schedule *schedule, const struct ktw_field_words *words,
			struct ktwheel_cron_error *error)
{
	char warning[WARNING_SIZE];
	size_t size;

	if (!ktw_find_warning(warning, words))
		return 0;
	size = strlen(warning) + 1;
	schedule->warning = malloc(size);
	if (!schedule->warning)
		return ktw_cron_explain_errno(error, -ENOMEM);
	memcpy(schedule->warning, warning, size);
	return 0;
}

static int parse_fields(struct ktwheel_schedule *schedule, struct ktw_text text,
			enum ktw_dialect dialect, struct ktwheel_cron_error *error)
{
	struct ktw_field_words words = { .dialect = dialect };
	int err = split_words(&words, text, error);

	if (err)
		return err;
	schedule->kind = SCHEDULE_FIELDS;
	err = ktw_fields_parse(&schedule->fields, &words, error);
	if (err == -EINVAL)
		ktw_explain_if_shifted(error, &words);
	return err ? err : keep_warning(schedule, &words, error);
}

static int parse_every(struct ktwheel_schedule *schedule, struct ktw_text text,
		       struct ktwheel_cron_error *error)
{
	struct ktw_text duration = ktw_text_trim(text);

	if (text_empty(duration))
		return refuse(error, KTWHEEL_CRON_PART_DURATION, "@every needs one, such as 1h30m");
	schedule->kind = SCHEDULE_EVERY;
	return ktw_duration_parse(&schedule->interval_ns, duration, error);
}

static int parse_descriptor(struct ktwheel_schedule *schedule, struct ktw_text name,
			    struct ktw_text rest, struct ktwheel_cron_error *error)
{
	static const struct {
		const char *name;
		const char *fields;
	} descriptors[] = {
		{ "@yearly", "0 0 1 1 *" },
		{ "@annually", "0 0 1 1 *" },
		{ "@monthly", "0 0 1 * *" },
		{ "@weekly", "0 0 * * 0" },
		{ "@daily", "0 0 * * *" },
		{ "@midnight", "0 0 * * *" },
		{ "@hourly", "0 * * * *" },
	};
	struct ktw_text extra = ktw_text_take_word(&rest);

	if (ktw_text_is(name, "@reboot"))
		return refuse(error, KTWHEEL_CRON_PART_DESCRIPTOR, "@reboot names no time; %s",
			      "call the job when the program starts, or use ktwheel_cron_run_now()");
	for (size_t i = 0; i < ARRAY_LENGTH(descriptors); i++) {
		if (!ktw_text_is(name, descriptors[i].name))
			continue;
		if (!text_empty(extra))
			return refuse(error, KTWHEEL_CRON_PART_DESCRIPTOR,
				      "%s follows %s, which stands alone", QUOTE(extra),
				      QUOTE(name));
		return parse_fields(schedule, ktw_text_of(descriptors[i].fields), DIALECT_SPEC,
				    error);
	}
	return refuse(error, KTWHEEL_CRON_PART_DESCRIPTOR, "%s is not one of %s", QUOTE(name),
		      "@yearly, @annually, @monthly, @weekly, @daily, @midnight, @hourly, @every");
}

int ktw_times_parse(struct ktwheel_schedule *schedule, struct ktw_text text,
		    enum ktw_dialect dialect, struct ktwheel_cron_error *error)
{
	struct ktw_text rest = text;
	struct ktw_text first = ktw_text_take_word(&rest);

	if (ktw_text_is(first, "@every"))
		return parse_every(schedule, rest, error);
	if (!text_empty(first) && *first.at == '@')
		return parse_descriptor(schedule, first, rest, error);
	if (ktw_text_take(&first, "cron("))
		return refuse(error, KTWHEEL_CRON_PART_COUNT, "cron(...) is AWS's notation; %s",
			      "write only its fields, after a 0 for the second");
	if (ktw_text_take(&first, "rate("))
		return refuse(error, KTWHEEL_CRON_PART_COUNT, "rate(...) is AWS's notation; %s",
			      "write @every and a duration, such as @every 5m");
	return parse_fields(schedule, text, dialect, error);
}

bool ktw_times_are_valid(struct ktw_text text)
{
	struct ktwheel_schedule trial = { 0 };
	int err = ktw_times_parse(&trial, text, DIALECT_SPEC, NULL);

	ktw_schedule_free_members(&trial);
	return !err;
}
