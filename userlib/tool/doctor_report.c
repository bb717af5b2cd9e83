// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* `ktwheel doctor`: printing its findings, as lines or as JSON. */

#include <stdarg.h>
#include <stdio.h>

#include "doctor.h"

static bool as_json;
static int json_rows;

void begin_report(bool json)
{
	as_json = json;
	if (json)
		fputs("{\"findings\": ", stdout);
}

void say(enum finding kind, const char *format, ...)
{
	static const char *const labels[] = {
		[OK] = "ok", [PROBLEM] = "problem", [WARNING] = "warning", [NOTE] = "note",
		[FIX] = "fix",
	};
	char text[1024];
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	if (!as_json) {
		printf("%s: %s\n", labels[kind], text);
		return;
	}
	ktw_json_next_row(&json_rows);
	printf("{\"kind\": \"%s\", \"text\": ", labels[kind]);
	ktw_print_json_string(text);
	putchar('}');
}

void end_report(bool usable)
{
	if (!as_json)
		return;
	ktw_json_end_rows(json_rows);
	printf(", \"ok\": %s}\n", usable ? "true" : "false");
}
