/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Instants as text: what `ktwheel next` prints, and reads back. */
#ifndef KTW_INSTANT_H
#define KTW_INSTANT_H

#include <stdbool.h>

#include <ktwheel-cron.h>

/* instant_print.c; @time is within the years 1 to 9999 */
void print_unix(struct ktwheel_cron_time time);
/* ISO 8601, as the clocks of @zone show it. Returns the name of the weekday there. */
const char *print_iso(struct ktwheel_cron_time time, const struct ktwheel_zone *zone);

/*
 * instant_parse.c: a time with no offset is in @zone. With @unix_seconds, any bare number is a Unix
 * time. Returns what is wrong with @text, or NULL.
 */
const char *parse_instant(struct ktwheel_cron_time *time, const char *text,
			  const struct ktwheel_zone *zone, bool unix_seconds);

#endif
