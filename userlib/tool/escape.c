// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Printing text that others chose, so that it cannot control a terminal or break the output. */
#include <stdio.h>
#include <string.h>
#include <wchar.h>

#include "tool.h"

#define NOT_UTF8		0xffffffff
#define REPLACEMENT_CHARACTER	0xfffd

/* Stores the character that @text starts with, or NOT_UTF8. Returns its length in bytes. */
static size_t decode(const char *text, unsigned int *character)
{
	mbstate_t state = { 0 };
	wchar_t wide = 0;
	size_t length = mbrtowc(&wide, text, strnlen(text, 4), &state);

	*character = wide;
	if (length <= 4 && *character <= 0x10ffff)
		return length;
	*character = NOT_UTF8;
	return 1;
}

static bool is_plain(unsigned char byte)
{
	return byte >= ' ' && byte <= '~' && byte != '\\';
}

const char *ktw_escape_name(char escaped[ESCAPED_NAME_SIZE], const char *name)
{
	char *end = escaped;

	for (int i = 0; i < NAME_SIZE - 1 && name[i]; i++) {
		if (is_plain(name[i]))
			*end++ = name[i];
		else
			end += sprintf(end, "\\x%02x", (unsigned char)name[i]);
	}
	*end = '\0';
	return escaped;
}

static bool is_control(unsigned int character)
{
	return character < ' ' || (character >= 0x7f && character <= 0x9f);
}

void ktw_print_text(const char *text)
{
	while (*text) {
		unsigned int character;
		const char *end = text + decode(text, &character);

		for (; text < end; text++) {
			if (character == '\t')
				fputs("\\t", stdout);
			else if (character == NOT_UTF8 || is_control(character))
				printf("\\x%02x", (unsigned char)*text);
			else
				putchar(*text);
		}
	}
}

void ktw_print_json_string(const char *text)
{
	if (!text) {
		fputs("null", stdout);
		return;
	}
	putchar('"');
	while (*text) {
		unsigned int character;
		size_t length = decode(text, &character);

		if (character == NOT_UTF8)
			character = REPLACEMENT_CHARACTER;
		if (character > 0xffff)
			printf("\\u%04x\\u%04x", 0xd800 + ((character - 0x10000) >> 10),
			       0xdc00 + (character & 0x3ff));
		else if (is_plain(*text) && *text != '"')
			putchar(*text);
		else
			printf("\\u%04x", character);
		text += length;
	}
	putchar('"');
}

void ktw_json_next_row(int *rows)
{
	fputs((*rows)++ ? ",\n  " : "[\n  ", stdout);
}

void ktw_json_end_rows(int rows)
{
	fputs(rows ? "\n]" : "[]", stdout);
}
