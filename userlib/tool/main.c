// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The ktwheel tool: its table of subcommands, --help and --version. */
#include <errno.h>
#include <locale.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tool.h"

static const struct ktw_command *const commands[] = {
	&ktw_ls_command,
	&ktw_doctor_command,
	&ktw_next_command,
	NULL,
};

static void print_usage(FILE *out)
{
	fputs("Usage: ktwheel COMMAND [ARGUMENT]...\n"
	      "       ktwheel --help | --version\n"
	      "\n"
	      "Commands:\n", out);
	for (const struct ktw_command *const *command = commands; *command; command++)
		fprintf(out, "  %-8s%s\n", (*command)->name, (*command)->summary);
	fputs("\n"
	      "Each command has its own --help.\n"
	      "Exit status: 0 on success, 1 on failure, 2 for a wrong command line or crontab.\n", out);
}

static int run(int argc, char **argv)
{
	if (argc < 1) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (!strcmp(argv[0], "--help") || !strcmp(argv[0], "-h")) {
		print_usage(stdout);
		return EXIT_SUCCESS;
	}
	if (!strcmp(argv[0], "--version") || !strcmp(argv[0], "-V")) {
		puts("ktwheel " KTWHEEL_VERSION);
		return EXIT_SUCCESS;
	}
	for (const struct ktw_command *const *command = commands; *command; command++) {
		if (!strcmp(argv[0], (*command)->name)) {
			argv[0] = ktw_name_subcommand((*command)->name);
			return (*command)->run(argc, argv);
		}
	}
	ktw_fail(EXIT_USAGE, "unknown command '%s'", argv[0]);
	return ktw_suggest_help();
}

int main(int argc, char **argv)
{
	int status;

	/* Names and commands are decoded as UTF-8, whatever the user's locale. */
	setlocale(LC_CTYPE, "C.UTF-8");
	status = run(argc - 1, argv + 1);
	if (fflush(stdout) || ferror(stdout))
		return ktw_fail(EXIT_FAILURE, "cannot write the output: %s", strerror(errno));
	return status;
}
