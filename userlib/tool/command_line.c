// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What every subcommand needs to check its arguments, and to report errors under its own name. */
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tool.h"

static char program[32] = "ktwheel";

char *ktw_name_subcommand(const char *name)
{
	snprintf(program, sizeof(program), "ktwheel %s", name);
	return program;
}

__attribute__((format(printf, 1, 0)))
static void print_message(const char *format, va_list args)
{
	fprintf(stderr, "%s: ", program);
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
}

void ktw_warn(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message(format, args);
	va_end(args);
}

int ktw_fail(int status, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_message(format, args);
	va_end(args);
	return status;
}

int ktw_suggest_help(void)
{
	fprintf(stderr, "Try '%s --help'.\n", program);
	return EXIT_USAGE;
}

int ktw_help_or_misuse(int option, const char *usage)
{
	if (option != 'h')
		return ktw_suggest_help();
	fputs(usage, stdout);
	return EXIT_SUCCESS;
}

int ktw_refuse_argument(const char *argument)
{
	ktw_fail(EXIT_USAGE, "unexpected argument '%s'", argument);
	return ktw_suggest_help();
}

bool ktw_parse_positive(const char *text, int *number)
{
	char *end;
	long long value = strtoll(text, &end, 10);

	*number = (int)value;
	return !end[strspn(end, " \t\r\n")] && value >= 1 && value <= INT_MAX;
}
