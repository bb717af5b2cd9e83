// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* `ktwheel ls`: the wheels in use, as a table or as JSON. */

#include <err.h>
#include <getopt.h>
#include <inttypes.h>
#include <locale.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "ls.h"
#include "tool.h"

static void print_json_row(const struct wheel_use *use, void *arg)
{
	bool *any = arg;

	printf("%s\n  {\"pid\": %d, \"fd\": %d, \"command\": ", *any ? "," : "", use->pid, use->fd);
	ktw_print_json_string(use->command);
	printf(", \"clock\": \"%s\"", use->clock);
	for (int i = 0; i < FIELD_COUNT; i++) {
		if (use->has[i])
			printf(", \"%s\": %" PRIu64, field_names[i].json, use->field[i]);
		else
			printf(", \"%s\": null", field_names[i].json);
	}
	putchar('}');
	*any = true;
}

static int print_json(void)
{
	bool any = false;
	int result;

	putchar('[');
	result = scan_wheels(print_json_row, &any);
	puts(any ? "\n]" : "]");
	return result;
}

static void print_table_row(const struct wheel_use *use, void *arg)
{
	const uint64_t *field = use->field;

	printf("%7d %4d %5" PRIu64 " %-9s %5gms ", use->pid, use->fd, field[FIELD_ID], use->clock,
	       (double)field[FIELD_TICK] / 1e6);
	if (use->has[FIELD_PENDING])
		printf("%8" PRIu64, field[FIELD_PENDING]);
	else
		printf("%8s", "-");
	printf(" %8" PRIu64 " %6" PRIu64 " %9" PRIu64 " %6.1fms %7" PRIu64 "K ",
	       field[FIELD_ARMED], field[FIELD_UNREAD], field[FIELD_FIRED],
	       (double)field[FIELD_WORST_LATE] / 1e6, (field[FIELD_MEMORY] + 1023) / 1024);
	fputs(ktw_escape_name((char[ESCAPED_NAME_SIZE]){ 0 }, use->command), stdout);
	putchar('\n');
}

static int print_table(void)
{
	puts("    PID   FD WHEEL CLOCK        TICK  PENDING    ARMED UNREAD     FIRED     LATE   MEMORY COMMAND");
	return scan_wheels(print_table_row, NULL);
}

static const char usage[] =
	"Usage: ktwheel ls [--json]\n"
	"List the kernel's wheels, one row for each descriptor that a process holds.\n"
	"\n"
	"  -j, --json  print every counter, as a JSON array\n"
	"  -h, --help  print this help\n"
	"\n"
	"PENDING counts the timers that will fire or are unread.\n"
	"LATE is the longest time from a deadline to its expiry in the kernel.\n";

static int run_ls(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int (*print)(void) = print_table;
	int option, denied;

	while ((option = getopt_long(argc, argv, "jh", options, NULL)) != -1) {
		if (option != 'j')
			return ktw_help_or_misuse(option, usage);
		print = print_json;
	}
	if (optind < argc)
		return ktw_refuse_argument(argv[optind]);

	denied = print();
	fflush(stdout);
	if (denied < 0)
		return ktw_fail(EXIT_FAILURE, "cannot read /proc: %s", strerror(-denied));
	if (denied)
		warnx("%d processes were not inspected; root can see them all", denied);
	return EXIT_SUCCESS;
}

const struct ktw_command ktw_ls_command = {
	.name = "ls",
	.summary = "list the wheels in use",
	.run = run_ls,
};
