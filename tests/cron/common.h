/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the native cron tests share. */
#ifndef KTW_TESTS_CRON_COMMON_H
#define KTW_TESTS_CRON_COMMON_H

#include <ktwheel-cron.h>

#include "../kselftest/machine.h"

#define ZONEINFO "/usr/share/zoneinfo"

#define NEW_ERROR { .size = sizeof(struct ktwheel_cron_error) }

#define FOR_EACH(item, array) \
	for (__typeof__(*(array)) *(item) = (array); (item) < (array) + ARRAY_SIZE(array); (item)++)

/* The next five times as a vector gives them, "1,2,3,4,5" or "never", or else the error. */
static inline const char *five_times(const char *spec, const char *zone_name, int64_t from)
{
	static struct ktwheel_cron_error error = NEW_ERROR;
	struct ktwheel_cron_time time = { .sec = from };
	struct ktwheel_schedule *schedule = NULL;
	struct ktwheel_zone *zone;
	static char text[128];
	int used = 0;

	if (ktwheel_zone_open(&zone, zone_name, &error) ||
	    ktwheel_schedule_parse(&schedule, spec, &error)) {
		ktwheel_zone_close(zone);
		return error.message;
	}
	for (int i = 0, found = 1; i < 5 && found == 1; i++) {
		found = ktwheel_schedule_next(schedule, zone, &time, &time);
		if (found == 1)
			used += sprintf(text + used, ",%" PRId64, time.sec);
		else
			used += sprintf(text + used, ",%s", found ? strerror(-found) : "never");
	}
	ktwheel_schedule_free(schedule);
	ktwheel_zone_close(zone);
	return text + 1;
}

/* Switches the C library, our reference, to another zone. */
static inline void libc_use_zone(const char *tz)
{
	setenv("TZ", tz, 1);
	tzset();
}

static inline int32_t libc_offset(time_t sec)
{
	struct tm tm;

	return localtime_r(&sec, &tm)->tm_gmtoff;
}

#endif
