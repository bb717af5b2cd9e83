// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Scanning the text of specs, zone names and zone rules. */
#include <limits.h>
#include <stdint.h>
#include <string.h>

#include "text.h"

struct ktw_text ktw_text_of(const char *string)
{
	return (struct ktw_text){ string, string + strlen(string) };
}

bool ktw_text_take(struct ktw_text *text, const char *prefix)
{
	const char *at = text->at;

	for (; *prefix; prefix++, at++) {
		if (at == text->end || to_lower(*at) != to_lower(*prefix))
			return false;
	}
	text->at = at;
	return true;
}

bool ktw_text_is(struct ktw_text text, const char *word)
{
	return ktw_text_take(&text, word) && text_empty(text);
}

bool ktw_text_abbreviates(struct ktw_text text, const char *word)
{
	for (; !text_empty(text); text.at++, word++) {
		if (!*word || to_lower(*text.at) != to_lower(*word))
			return false;
	}
	return true;
}

bool ktw_text_take_suffix(struct ktw_text *text, const char *suffix)
{
	size_t length = strlen(suffix);

	if ((size_t)(text->end - text->at) < length ||
	    !ktw_text_is((struct ktw_text){ text->end - length, text->end }, suffix))
		return false;
	text->end -= length;
	return true;
}

bool ktw_text_take_number(struct ktw_text *text, int *number)
{
	const char *start = text->at;
	int64_t value = 0;

	for (; !text_empty(*text) && is_digit(*text->at); text->at++) {
		value = value * 10 + (*text->at - '0');
		if (value > INT_MAX)
			value = INT_MAX;
	}
	*number = (int)value;
	return text->at != start;
}

bool ktw_text_is_number(struct ktw_text text, int *number)
{
	return ktw_text_take_number(&text, number) && text_empty(text);
}

bool ktw_text_has(struct ktw_text text, char c)
{
	return memchr(text.at, c, text.end - text.at);
}

bool ktw_text_has_any(struct ktw_text text, const char *const *strings, size_t count)
{
	for (; !text_empty(text); text.at++) {
		for (size_t i = 0; i < count; i++) {
			if (ktw_text_take(&text, strings[i]))
				return true;
		}
	}
	return false;
}

bool ktw_text_split(struct ktw_text *text, char separator, struct ktw_text *rest)
{
	const char *found = memchr(text->at, separator, text->end - text->at);

	if (!found)
		return false;
	*rest = (struct ktw_text){ found + 1, text->end };
	text->end = found;
	return true;
}

/* The length in bytes of the blank that @text starts with, or 0. */
static inline size_t blank_length(struct ktw_text text)
{
	/* In UTF-8: the no-break space, and its narrow and figure-width forms. */
	static const char *const no_break_spaces[] = { "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x87" };

	if (text_empty(text))
		return 0;
	if (is_printable(*text.at))
		return *text.at == ' ';
	for (size_t i = 0; i < ARRAY_LENGTH(no_break_spaces); i++) {
		if (ktw_text_take(&text, no_break_spaces[i]))
			return strlen(no_break_spaces[i]);
	}
	return *text.at == '\t' || *text.at == '\r' || *text.at == '\n';
}

void ktw_text_skip_blanks(struct ktw_text *text)
{
	size_t length;

	while ((length = blank_length(*text)))
		text->at += length;
}

struct ktw_text ktw_text_take_word(struct ktw_text *text)
{
	const char *start;

	ktw_text_skip_blanks(text);
	start = text->at;
	while (!text_empty(*text) && !blank_length(*text))
		text->at++;
	return (struct ktw_text){ start, text->at };
}

struct ktw_text ktw_text_trim(struct ktw_text text)
{
	struct ktw_text trimmed = ktw_text_take_word(&text);

	while (!text_empty(ktw_text_take_word(&text)))
		trimmed.end = text.at;
	return trimmed;
}
