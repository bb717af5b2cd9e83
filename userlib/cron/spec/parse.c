// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A whole spec: an optional zone, then cron fields or a "descriptor" such as @daily. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "times.h"

/* Consumes a zone prefix, if @text has one. */
static int take_zone(struct ktwheel_zone **zone, struct ktw_text *text,
		     struct ktwheel_cron_error *error)
{
	struct ktw_text rest = *text;
	struct ktw_text word = ktw_text_take_word(&rest);
	char name[KTWHEEL_CRON_MAX_SPEC];

	if (!ktw_take_zone_prefix(&word))
		return 0;
	*text = rest;
	snprintf(name, sizeof(name), "%.*s", (int)(word.end - word.at), word.at);
	return ktwheel_zone_open(zone, name, error);
}

int ktw_schedule_parse(struct ktwheel_schedule **schedule, const char *spec,
		       enum ktw_dialect dialect, struct ktwheel_cron_error *error)
{
	struct ktwheel_schedule parsed = { 0 };
	struct ktw_text text;
	int err;

	if (!schedule || !spec)
		return refuse(error, KTWHEEL_CRON_PART_NONE, "the schedule or the spec is NULL");
	*schedule = NULL;
	if (strnlen(spec, KTWHEEL_CRON_MAX_SPEC + 1) > KTWHEEL_CRON_MAX_SPEC)
		return refuse(error, KTWHEEL_CRON_PART_LENGTH,
			      "the spec is over the limit of %d bytes", KTWHEEL_CRON_MAX_SPEC);

	text = ktw_text_of(spec);
	err = take_zone(&parsed.zone, &text, error);
	if (err)
		return err;
	err = ktw_times_parse(&parsed, text, dialect, error);
	if (err == -EINVAL)
		ktw_explain_refusal(error, text);
	if (!err && ktw_schedule_new(schedule, &parsed))
		err = ktw_cron_explain_errno(error, -ENOMEM);
	if (err)
		ktw_schedule_free_members(&parsed);
	return err;
}

int ktwheel_schedule_parse(struct ktwheel_schedule **schedule, const char *spec,
			   struct ktwheel_cron_error *error)
{
	return ktw_schedule_parse(schedule, spec, DIALECT_SPEC, error);
}
