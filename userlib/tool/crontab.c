// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* One line of a crontab: a comment, a variable, or a job. */
#include <stdio.h>

#include "../cron/spec/schedule.h"
#include "crontab.h"

#define CRONTAB_FIELDS 5

#define refuse_line(error, ...) refuse(error, KTWHEEL_CRON_PART_NONE, __VA_ARGS__)

static struct ktw_text unquote(struct ktw_text text)
{
	text = ktw_text_trim(text);
	if (text.end - text.at >= 2 && (*text.at == '"' || *text.at == '\'') &&
	    text.end[-1] == *text.at)
		return (struct ktw_text){ text.at + 1, text.end - 1 };
	return text;
}

/* A variable has one word before its "=". A job whose command holds an "=" has several. */
static bool parse_variable(struct crontab_line *line, struct ktw_text name)
{
	struct ktw_text value, rest;

	if (!ktw_text_split(&name, '=', &value))
		return false;
	rest = name;
	if (text_empty(ktw_text_take_word(&rest)) || !text_empty(ktw_text_trim(rest)))
		return false;
	if (ktw_text_is(unquote(name), "CRON_TZ")) {
		line->kind = CRONTAB_ZONE;
		line->text = unquote(value);
	}
	return true;
}

/*
 * False if @word must belong to the command: it is a path, or it starts with two letters and is the
 * line's first word, where a minute should be.
 */
static bool may_be_field(struct ktw_text word, bool first)
{
	if (text_empty(word) || *word.at == '/')
		return false;
	return !first || word.end - word.at < 2 || !is_letter(word.at[0]) || !is_letter(word.at[1]);
}

/* A duration may be several words, as in "1h 30m". The first is taken even if it is wrong. */
static void skip_duration(struct ktw_text *text)
{
	struct ktw_text rest = *text;
	int64_t ns;

	ktw_text_take_word(&rest);
	do
		*text = rest;
	while (!ktw_duration_parse(&ns, ktw_text_take_word(&rest), NULL));
}

/* Consumes the descriptor or the five fields that @text starts with. */
static int skip_schedule(struct ktw_text *text, struct ktwheel_cron_error *error)
{
	if (!text_empty(*text) && *text->at == '@') {
		if (ktw_text_is(ktw_text_take_word(text), "@every"))
			skip_duration(text);
		return 0;
	}
	for (int i = 0; i < CRONTAB_FIELDS; i++) {
		if (!may_be_field(ktw_text_take_word(text), !i))
			return refuse_line(error, "found %d fields, expected %s", i,
					   "minute hour day month weekday, and then a command");
	}
	return 0;
}

static int parse_schedule(struct crontab_line *line, struct ktw_text text,
			  struct ktwheel_cron_error *error)
{
	/* One byte over the limit, so that the parser refuses a spec that was cut. */
	char spec[KTWHEEL_CRON_MAX_SPEC + 2];

	if (ktw_text_is(text, "@reboot"))
		return 0;
	snprintf(spec, sizeof(spec), "%.*s", (int)(text.end - text.at), text.at);
	return ktw_schedule_parse(&line->schedule, spec, DIALECT_CRONTAB, error);
}

static int check_command(struct ktw_text command, struct ktwheel_cron_error *error)
{
	struct ktw_text first = ktw_text_take_word(&command);

	if (text_empty(first))
		return refuse_line(error, "the job has no command");
	if (*first.at == '*' || *first.at == '?')
		return refuse_line(error, "the command would start with %s; %s", QUOTE(first),
				   "a crontab has five fields, with no seconds or year");
	return 0;
}

int parse_crontab_line(struct crontab_line *line, struct ktw_text text,
		       struct ktwheel_cron_error *error)
{
	struct ktw_text rest;
	int err;

	*line = (struct crontab_line){ .kind = CRONTAB_IGNORED };
	if (ktw_text_has(text, '\0'))
		return refuse_line(error, "the line has a NUL byte; save the file as UTF-8 text");
	text = ktw_text_trim(text);
	if (text_empty(text) || *text.at == '#' || parse_variable(line, text))
		return 0;

	line->kind = CRONTAB_JOB;
	/* A leading "-" tells cronie not to log the job's runs, and is no part of the spec. */
	ktw_text_take(&text, "-");
	rest = text;
	err = skip_schedule(&rest, error);
	if (err)
		return err;
	line->text = ktw_text_trim(rest);
	text.end = rest.at;
	err = parse_schedule(line, text, error);
	return err ? err : check_command(line->text, error);
}
