/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Slices of text, and the steps from which the parsers are built. */
#ifndef KTW_CRON_TEXT_H
#define KTW_CRON_TEXT_H

#include <stdbool.h>
#include <stddef.h>

#define ARRAY_LENGTH(array) (sizeof(array) / sizeof((array)[0]))

/* The bytes from @at up to, but not including, @end. */
struct ktw_text {
	const char *at;
	const char *end;
};

static inline bool text_empty(struct ktw_text text)
{
	return text.at == text.end;
}

/* These replace <ctype.h>, whose answers depend on the locale. */
static inline bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static inline bool is_printable(char c)
{
	return c >= ' ' && c <= '~';
}

static inline int to_lower(char c)
{
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static inline bool is_letter(char c)
{
	return to_lower(c) >= 'a' && to_lower(c) <= 'z';
}

struct ktw_text ktw_text_of(const char *string);

/* Comparisons ignore letter case. A "take" call consumes what it matches, or else nothing. */
bool ktw_text_is(struct ktw_text text, const char *word);
/* Whether @word begins with @text. */
bool ktw_text_abbreviates(struct ktw_text text, const char *word);
bool ktw_text_take(struct ktw_text *text, const char *prefix);
bool ktw_text_take_suffix(struct ktw_text *text, const char *suffix);
/* Decimal digits. A number past INT_MAX gives INT_MAX. */
bool ktw_text_take_number(struct ktw_text *text, int *number);
/* Like ktw_text_take_number(), but the digits must be all of @text. */
bool ktw_text_is_number(struct ktw_text text, int *number);
bool ktw_text_has(struct ktw_text text, char c);
/* Whether @text contains one of the @count @strings. */
bool ktw_text_has_any(struct ktw_text text, const char *const *strings, size_t count);
/* Cuts @text before its first @separator and stores what follows in @rest, or returns false. */
bool ktw_text_split(struct ktw_text *text, char separator, struct ktw_text *rest);

/* A blank is a space, a tab, CR, LF or a no-break space. */
void ktw_text_skip_blanks(struct ktw_text *text);
/* The next run of non-blanks, which is empty at the end of @text. */
struct ktw_text ktw_text_take_word(struct ktw_text *text);
/* @text without the blanks at either end. */
struct ktw_text ktw_text_trim(struct ktw_text text);

#endif
