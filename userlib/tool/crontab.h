/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The syntax of a crontab file. */
#ifndef KTW_CRONTAB_H
#define KTW_CRONTAB_H

#include <ktwheel-cron.h>

#include "../cron/base/text.h"

struct crontab_line {
	enum {
		CRONTAB_IGNORED,	/* blank, a comment, or a variable that is for the jobs */
		CRONTAB_ZONE,		/* @text is the value of CRON_TZ */
		CRONTAB_JOB,		/* @text is the rest of the line */
	} kind;
	struct ktw_text text;
	struct ktwheel_schedule *schedule;	/* the caller frees it; NULL for @reboot */
};

/* @text is one line, without its end. */
int parse_crontab_line(struct crontab_line *line, struct ktw_text text,
		       struct ktwheel_cron_error *error);

#endif
