/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The parts of `ktwheel next`. */
#ifndef KTW_NEXT_H
#define KTW_NEXT_H

#include <stdbool.h>

#include <ktwheel-cron.h>

/* Which times to print, and how. */
struct next_request {
	struct ktwheel_cron_time from;
	long passed_ns;		/* how much of the second at @from is already over */
	int count;
	bool unix_seconds;
	bool json;
};

/* A spec, or a job of a crontab. */
struct next_job {
	int line;					/* 0 for a spec */
	const char *command;				/* NULL for a spec */
	const struct ktwheel_schedule *schedule;	/* NULL for @reboot */
	const struct ktwheel_zone *zone;
};

/*
 * next_print.c: prints lines, or one JSON object with no newline. Returns NULL, or the error that
 * prevented a time from being worked out.
 */
const char *print_job(const struct next_request *request, const struct next_job *job);

/* next_crontab.c: @zone applies where no CRON_TZ does. Returns the exit status. */
int check_crontab(const struct next_request *request, const char *path,
		  const struct ktwheel_zone *zone);

#endif
