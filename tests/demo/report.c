// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Printing the demo's results. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "report.h"

void announce(const char *text)
{
	printf("%s\n", text);
	fflush(stdout);
}

bool report(bool right, const char *name, const char *format, ...)
{
	va_list arguments;

	printf("%44s: ", name);
	va_start(arguments, format);
	vprintf(format, arguments);
	va_end(arguments);
	puts(right ? "" : "  <-- WRONG");
	return right;
}

bool report_count(bool right, const char *name, int64_t count)
{
	return report(right, name, "%" PRId64, count);
}
