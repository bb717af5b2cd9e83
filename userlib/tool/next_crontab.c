// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* `ktwheel next --crontab`: each job's next time, and what is wrong with the other lines. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "../cron/base/error.h"
#include "crontab.h"
#include "next.h"
#include "tool.h"

#define MAX_FILE_SIZE	(1 << 20)
#define BYTE_ORDER_MARK	"\xef\xbb\xbf"

struct check {
	const struct next_request *request;
	const char *path;
	char *contents;
	const struct ktwheel_zone *default_zone;
	struct ktwheel_zone *named_zone;	/* by the last CRON_TZ, or NULL */
	int line;
	int json_rows;
	int status;
};

/* Reads one byte past the limit, to tell a file that is over it. Returns the size or -errno. */
static long read_file(char *contents, const char *path)
{
	FILE *file = strcmp(path, "-") ? fopen(path, "re") : stdin;
	long size;

	if (!file)
		return -errno;
	size = (long)fread(contents, 1, MAX_FILE_SIZE + 1, file);
	if (ferror(file))
		size = -errno;
	fclose(file);
	return size;
}

static void tell(const struct check *check, const char *label, const char *message)
{
	/* Keep the lines in order when both streams go to one place. */
	fflush(stdout);
	fprintf(stderr, "%s:%d: %s%s\n", check->path, check->line, label, message);
}

static void report_bad_line(struct check *check, const char *cause)
{
	tell(check, "", cause);
	check->status = EXIT_USAGE;
	if (!check->request->json)
		return;
	ktw_json_next_row(&check->json_rows);
	printf("{\"line\": %d, \"error\": ", check->line);
	ktw_print_json_string(cause);
	putchar('}');
}

static const struct ktwheel_zone *current_zone(const struct check *check)
{
	return check->named_zone ? check->named_zone : check->default_zone;
}

/* Makes @text a C string, by writing a NUL over the byte after it in the file's contents. */
static const char *as_string(const struct check *check, struct ktw_text text)
{
	check->contents[text.end - check->contents] = '\0';
	return text.at;
}

static int set_zone(struct check *check, const char *name, struct ktwheel_cron_error *error)
{
	struct ktwheel_zone *zone = NULL;
	int err = *name ? ktwheel_zone_open(&zone, name, error) : 0;

	if (err) {
		ktw_cron_explain_more(error, "; the jobs below are shown in %s",
				      QUOTE(ktw_text_of(ktwheel_zone_name(current_zone(check)))));
		return err;
	}
	ktwheel_zone_close(check->named_zone);
	check->named_zone = zone;
	return 0;
}

static void show_job(struct check *check, const struct crontab_line *line)
{
	const struct next_job job = {
		.line = check->line,
		.command = as_string(check, line->text),
		.schedule = line->schedule,
		.zone = current_zone(check),
	};
	const char *cause;

	if (ktwheel_schedule_warning(job.schedule))
		tell(check, "warning: ", ktwheel_schedule_warning(job.schedule));
	if (check->request->json)
		ktw_json_next_row(&check->json_rows);
	cause = print_job(check->request, &job);
	if (cause)
		report_bad_line(check, cause);
}

static void check_line(struct check *check, struct ktw_text text)
{
	struct ktwheel_cron_error error = { .size = sizeof(error) };
	struct crontab_line line;
	int err = parse_crontab_line(&line, text, &error);

	if (!err && line.kind == CRONTAB_ZONE)
		err = set_zone(check, as_string(check, line.text), &error);
	if (err)
		report_bad_line(check, error.message);
	else if (line.kind == CRONTAB_JOB)
		show_job(check, &line);
	ktwheel_schedule_free(line.schedule);
}

static void check_lines(struct check *check, struct ktw_text rest)
{
	/* Lines end in LF, and a CR before that counts as a blank. A file with no LF uses CR. */
	char line_end = ktw_text_has(rest, '\n') ? '\n' : '\r';
	bool more;

	ktw_text_take(&rest, BYTE_ORDER_MARK);
	do {
		struct ktw_text text = rest;

		more = ktw_text_split(&text, line_end, &rest);
		check->line++;
		check_line(check, text);
	} while (more);

	if (check->request->json) {
		ktw_json_end_rows(check->json_rows);
		putchar('\n');
	}
}

int check_crontab(const struct next_request *request, const char *path,
		  const struct ktwheel_zone *zone)
{
	static char contents[MAX_FILE_SIZE + 1];
	struct check check = {
		.request = request, .path = path, .contents = contents, .default_zone = zone,
	};
	long size = read_file(contents, path);

	if (size < 0)
		return ktw_fail(EXIT_USAGE, "%s: %s", path, strerror((int)-size));
	if (size > MAX_FILE_SIZE)
		return ktw_fail(EXIT_USAGE, "%s: the file is over the limit of 1 MiB", path);
	check_lines(&check, (struct ktw_text){ contents, contents + size });
	ktwheel_zone_close(check.named_zone);
	return check.status;
}
