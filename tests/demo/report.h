/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Printing the demo's results. */
#ifndef KTWHEEL_DEMO_REPORT_H
#define KTWHEEL_DEMO_REPORT_H

#include <stdbool.h>
#include <stdint.h>

/* Prints a line at once, since the work that follows it may take a while. */
void announce(const char *text);

/* These print one result, marked unless it is @right, and return @right. */
bool report(bool right, const char *name, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
bool report_count(bool right, const char *name, int64_t count);

#endif
