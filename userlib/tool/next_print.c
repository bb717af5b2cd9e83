// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* `ktwheel next`: printing the times of one spec or job, as text or as JSON. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "instant.h"
#include "next.h"
#include "tool.h"

static void begin_row(const struct next_job *job)
{
	if (job->command)
		printf("%d\t", job->line);
}

static void end_row(const struct next_job *job)
{
	if (job->command) {
		putchar('\t');
		ktw_print_text(job->command);
	}
	putchar('\n');
}

static void print_word_row(const struct next_job *job, const char *word)
{
	begin_row(job);
	fputs(word, stdout);
	end_row(job);
}

static void print_time_row(const struct next_request *request, const struct next_job *job,
			   struct ktwheel_cron_time time)
{
	begin_row(job);
	if (request->unix_seconds)
		print_unix(time);
	else
		printf(" %s", print_iso(time, job->zone));
	end_row(job);
}

static void print_json_time(const struct next_job *job, struct ktwheel_cron_time time, bool first)
{
	printf("%s{\"time\": \"", first ? "" : ", ");
	print_iso(time, job->zone);
	fputs("\", \"unix\": ", stdout);
	print_unix(time);
	putchar('}');
}

/* Returns 1, or 0 if the schedule ran out of times, or -errno. */
static int print_times(const struct next_request *request, const struct next_job *job)
{
	struct ktwheel_cron_time time = request->from;

	for (int i = 0; i < request->count && !ferror(stdout); i++) {
		int found;

		do
			found = ktwheel_schedule_next(job->schedule, job->zone, &time, &time);
		while (found > 0 && time.sec == request->from.sec &&
		       time.nsec < request->passed_ns);
		if (found <= 0)
			return found;
		if (request->json)
			print_json_time(job, time, !i);
		else
			print_time_row(request, job, time);
	}
	return 1;
}

static void begin_json(const struct next_job *job)
{
	putchar('{');
	if (job->command) {
		printf("\"line\": %d, \"command\": ", job->line);
		ktw_print_json_string(job->command);
		printf(", \"reboot\": %s, ", job->schedule ? "false" : "true");
	}
	fputs("\"zone\": ", stdout);
	ktw_print_json_string(ktwheel_zone_name(job->zone));
	fputs(", \"warning\": ", stdout);
	ktw_print_json_string(ktwheel_schedule_warning(job->schedule));
	fputs(", \"times\": [", stdout);
}

const char *print_job(const struct next_request *request, const struct next_job *job)
{
	int found;

	if (request->json)
		begin_json(job);
	found = job->schedule ? print_times(request, job) : 0;
	if (request->json)
		fputs("]}", stdout);
	else if (!found)
		print_word_row(job, job->schedule ? "never" : "reboot");

	if (found >= 0)
		return NULL;
	return found == -ERANGE ? "the next time is after the year 9999" : strerror(-found);
}
