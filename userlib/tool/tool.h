/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the subcommands of the ktwheel tool share. */
#ifndef KTW_TOOL_H
#define KTW_TOOL_H

#include <stdbool.h>
#include <stddef.h>

/* The exit status for a wrong command line, spec, zone or crontab. */
#define EXIT_USAGE 2

#define DEVICE_PATH	"/dev/ktwheel"
#define MODULE_SYSFS	"/sys/module/ktwheel"
#define RELOAD_COMMAND	"sudo modprobe -r ktwheel && sudo modprobe ktwheel"

struct ktw_command {
	const char *name;
	const char *summary;
	/* argv[0] is "ktwheel NAME", for getopt_long()'s messages. Returns the exit status. */
	int (*run)(int argc, char **argv);
};

extern const struct ktw_command ktw_doctor_command, ktw_ls_command, ktw_next_command;

/* command_line.c */
/* Makes later messages start with "ktwheel @name", and returns that text. */
char *ktw_name_subcommand(const char *name);
/* Prints one line on stderr, after the command's name. */
__attribute__((format(printf, 1, 2)))
void ktw_warn(const char *format, ...);
/* Like ktw_warn(), and returns @status. */
__attribute__((format(printf, 2, 3)))
int ktw_fail(int status, const char *format, ...);
/* Points to --help, and returns EXIT_USAGE. */
int ktw_suggest_help(void);
/* Prints @usage if @option is 'h', or else points to --help. Returns the exit status. */
int ktw_help_or_misuse(int option, const char *usage);
/* Says that @argument is unexpected, points to --help, and returns EXIT_USAGE. */
int ktw_refuse_argument(const char *argument);
/* False unless all of @text is a number from 1 to INT_MAX. */
bool ktw_parse_positive(const char *text, int *number);

/* escape.c */
#define NAME_SIZE		64
#define ESCAPED_NAME_SIZE	(4 * NAME_SIZE)

/* Stores @name with \xNN for a backslash and all but printable ASCII, and returns @escaped. */
const char *ktw_escape_name(char escaped[ESCAPED_NAME_SIZE], const char *name);
/* Prints @text with \t for a tab, and \xNN for other controls and for bytes that are not UTF-8. */
void ktw_print_text(const char *text);
/* Prints null if @text is NULL. */
void ktw_print_json_string(const char *text);
/* A JSON array with one element a line. @rows counts them, from zero. */
void ktw_json_next_row(int *rows);
void ktw_json_end_rows(int rows);

/* read_text.c */
/* Reads a small file of /proc or /sys, without its last newline. */
bool ktw_read_text(const char *path, char *text, size_t size);
/* Whether sysfs shows that the module is not loaded. False if sysfs is not mounted. */
bool ktw_module_is_absent(void);

#endif
