/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The "times" of a spec: all but its zone, so its cron fields, descriptor or interval. */
#ifndef KTW_CRON_TIMES_H
#define KTW_CRON_TIMES_H

#include "schedule.h"

/* times.c: fills in the zeroed @schedule. Free its members afterwards, even on failure. */
int ktw_times_parse(struct ktwheel_schedule *schedule, struct ktw_text text,
		    enum ktw_dialect dialect, struct ktwheel_cron_error *error);
bool ktw_times_are_valid(struct ktw_text text);

/* refusals.c: for refused @text. Improves @error if the cause is not the field that it names. */
void ktw_explain_refusal(struct ktwheel_cron_error *error, struct ktw_text text);

#endif
