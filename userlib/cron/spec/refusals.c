// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Why a spec was refused, when no one field is to blame. The parser names the first field that it
 * cannot read, but often the real cause is a command or comment after the spec, quotes around it, a
 * blank inside a field, or systemd's syntax.
 */
#include <string.h>

#include "times.h"

/* No valid spec has more words, except an @every whose duration has needlessly many terms. */
#define MAX_WORDS 8

static int count_words(struct ktw_text text)
{
	int count = 0;

	while (!text_empty(ktw_text_take_word(&text)))
		count++;
	return count;
}

/* What follows the longest valid spec that @text starts with. Empty if it starts with none. */
static struct ktw_text after_valid_spec(struct ktw_text text)
{
	struct ktw_text rest = text, found = { text.end, text.end };

	for (int i = 0; i < MAX_WORDS && !text_empty(ktw_text_take_word(&rest)); i++) {
		if (ktw_times_are_valid((struct ktw_text){ text.at, rest.at }))
			found = rest;
	}
	return ktw_text_trim(found);
}

static bool has_only_field_characters(struct ktw_text text)
{
	for (; !text_empty(text); text.at++) {
		if (!is_letter(*text.at) && !is_digit(*text.at) && !strchr("*?,-/# \t", *text.at))
			return false;
	}
	return true;
}

/* Whether @text starts as a weekday or a year would, or as the tail of a field that was split. */
static bool starts_like_field(struct ktw_text text)
{
	return is_digit(*text.at) || strchr("*?,-", *text.at) ||
	       (has_only_field_characters(text) && ktw_starts_with_weekday(text));
}

static bool explain_rest(struct ktwheel_cron_error *error, struct ktw_text rest)
{
	struct ktw_text zone = rest;
	const char *advice;

	if (text_empty(rest) || starts_like_field(rest))
		return false;
	/*
	 * The parts from the weekday on are those that can end a spec. If the parser refused one of
	 * them, plain words in @rest may be a misspelt field and not a command, so keep its
	 * message.
	 */
	if (error->part >= KTWHEEL_CRON_PART_WEEKDAY && is_letter(*rest.at) &&
	    has_only_field_characters(rest)) {
		ktw_cron_explain_more(error, "; %s",
				      "if this is a line of a crontab, leave out the command");
		return true;
	}
	if (*rest.at == '#')
		advice = "leave out the comment";
	else if (ktw_take_zone_prefix(&zone))
		advice = "the zone goes first";
	else
		advice = "leave out the command";
	ktw_cron_explain_whole(error, "%s follows a complete spec; %s", QUOTE(rest), advice);
	return true;
}

static bool explain_quotes(struct ktwheel_cron_error *error, struct ktw_text text)
{
	static const char *const quotes[] = {
		"\"", "'", "`", "\u2018", "\u2019", "\u201c", "\u201d", "\u201e", "\u00ab",
	};

	if (!ktw_text_has_any(text, quotes, ARRAY_LENGTH(quotes)))
		return false;
	ktw_cron_explain_whole(error, "the spec has quotes in it; leave them out");
	return true;
}

static bool explain_systemd(struct ktwheel_cron_error *error, struct ktw_text text)
{
	static const char *const marks[] = { "..", "*-*", "OnCalendar" };

	if (!ktw_text_has_any(text, marks, ARRAY_LENGTH(marks)) &&
	    !(ktw_text_has(text, ':') && count_words(text) < 5))
		return false;
	ktw_cron_explain_whole(error, "this is systemd's calendar syntax; %s, %s",
			       "write cron's fields, minute hour day month weekday",
			       "with - for a range");
	return true;
}

static bool joins_values(char c)
{
	return c == ',' || c == '-' || c == '/';
}

static bool explain_split_field(struct ktwheel_cron_error *error, struct ktw_text text)
{
	char buffer[KTWHEEL_CRON_MAX_SPEC], *end = buffer;
	struct ktw_text word, joined;

	while (!text_empty(word = ktw_text_take_word(&text))) {
		if (end != buffer && !joins_values(end[-1]) && !joins_values(*word.at))
			*end++ = ' ';
		end = mempcpy(end, word.at, word.end - word.at);
	}
	joined = (struct ktw_text){ buffer, end };
	if (!ktw_times_are_valid(joined))
		return false;
	ktw_cron_explain_whole(error, "%s; write \"%s\"",
			       "a blank splits a list, a range or a step into two fields",
			       QUOTE(joined));
	return true;
}

void ktw_explain_refusal(struct ktwheel_cron_error *error, struct ktw_text text)
{
	if (!ktw_cron_error_is_wanted(error))
		return;
	/* A command may hold quotes, dots and colons, so check for a command first. */
	if (explain_split_field(error, text) || explain_rest(error, after_valid_spec(text)))
		return;
	if (!explain_quotes(error, text) && error->part < KTWHEEL_CRON_PART_DESCRIPTOR)
		explain_systemd(error, text);
}
