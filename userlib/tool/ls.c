// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* `ktwheel ls`: its command line, and which of the wheels in use it lists. */

#include <errno.h>
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "ls.h"

static const char usage[] =
	"Usage: ktwheel ls [--json] [PID]\n"
	"List the kernel's wheels, one row for each descriptor that a process holds,\n"
	"and then each user's totals against the module's caps.\n"
	"\n"
	"  -j, --json  print every counter, as a JSON array\n"
	"  -h, --help  print this help\n"
	"\n"
	"PENDING counts the timers that will fire or are unread.\n"
	"LATE is the longest time from a deadline to its expiry in the kernel.\n"
	"READ is the longest time that an expiry waited to be read.\n"
	"OLDEST is how long the oldest unread expiry has waited so far.\n"
	"HELD is the total time for which the user's CPU budget held due timers back.\n";

static int check_process(int pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	if (!access(path, R_OK))
		return 0;
	if (errno == ENOENT)
		return ktw_fail(EXIT_FAILURE, "there is no process %d", pid);
	return ktw_fail(EXIT_FAILURE, "cannot inspect process %d: %s", pid, strerror(errno));
}

/* Drops the rows of other processes, unless @pid is 0, and marks the users of the rest. */
static void select_rows(struct wheel_list *list, struct user_totals *totals, int pid)
{
	size_t kept = 0;

	for (size_t i = 0; i < list->count; i++) {
		if (pid && list->uses[i].pid != pid)
			continue;
		user_of(totals, &list->uses[i])->listed = true;
		list->uses[kept++] = list->uses[i];
	}
	list->count = kept;
}

/* The module cannot be unloaded while it is in use, so name the processes that use it. */
static int ask_for_reload(const struct wheel_list *list)
{
	char name[ESCAPED_NAME_SIZE];

	ktw_fail(EXIT_FAILURE, "the loaded module is older than this tool; %s",
		 "stop these processes, and reload it with: " RELOAD_COMMAND);
	for (size_t i = 0; i < list->count; i++) {
		const struct wheel_use *use = &list->uses[i];

		if (!i || use->pid != use[-1].pid)
			fprintf(stderr, "%7d %s\n", use->pid, ktw_escape_name(name, use->command));
	}
	return EXIT_FAILURE;
}

static int print_list(struct wheel_list *list, int pid, bool json)
{
	struct user_totals totals;

	if (list->module_is_old)
		return ask_for_reload(list);
	if (pid && check_process(pid))
		return EXIT_FAILURE;
	/* A user's totals include the wheels of processes that are not listed. */
	if (total_users(&totals, list))
		return ktw_fail(EXIT_FAILURE, "%s", strerror(ENOMEM));
	select_rows(list, &totals, pid);
	if (json)
		print_wheel_json(list, &totals);
	else
		print_wheel_table(list, &totals);
	free(totals.users);

	fflush(stdout);
	if (ktw_module_is_absent())
		ktw_warn("the module is not loaded; `ktwheel doctor` says why");
	else if (list->denied && !pid)
		ktw_warn("%d processes were not inspected; root can see them all", list->denied);
	return EXIT_SUCCESS;
}

static int run_ls(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option, err, status, pid = 0;
	struct wheel_list list;
	bool json = false;

	while ((option = getopt_long(argc, argv, "jh", options, NULL)) != -1) {
		if (option != 'j')
			return ktw_help_or_misuse(option, usage);
		json = true;
	}
	if (optind < argc && ktw_parse_positive(argv[optind], &pid))
		optind++;
	if (optind < argc)
		return ktw_refuse_argument(argv[optind]);

	err = find_wheels(&list);
	if (err)
		status = ktw_fail(EXIT_FAILURE, "cannot read /proc: %s", strerror(-err));
	else
		status = print_list(&list, pid, json);
	free(list.uses);
	return status;
}

const struct ktw_command ktw_ls_command = {
	.name = "ls",
	.summary = "list the wheels in use",
	.run = run_ls,
};
