// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Printing an instant, as Unix seconds or in ISO 8601. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "../cron/zone/zone.h"
#include "instant.h"

/* Only a sub-second @every has a fraction. */
static void print_fraction(int64_t nsec)
{
	int digits = 9;

	if (!nsec)
		return;
	for (; nsec % 10 == 0; nsec /= 10)
		digits--;
	printf(".%0*" PRId64, digits, nsec);
}

void print_unix(struct ktwheel_cron_time time)
{
	/* Before 1970, { -1 s, 0.75 s } has to be printed as -0.25. */
	if (time.sec < 0 && time.nsec) {
		printf("-%" PRId64, -(time.sec + 1));
		print_fraction(NSEC_PER_SEC - time.nsec);
	} else {
		printf("%" PRId64, time.sec);
		print_fraction(time.nsec);
	}
}

const char *print_iso(struct ktwheel_cron_time time, const struct ktwheel_zone *zone)
{
	static const char *const weekdays[] = { "Sun", "Mon", "Tue", "Wed", "Thu", "Fri", "Sat" };
	int32_t offset = ktw_zone_span(zone, time.sec).offset;
	int64_t day = floor_div(time.sec + offset, SEC_PER_DAY);
	int second = (int)floor_mod(time.sec + offset, SEC_PER_DAY);
	struct ktw_date date = ktw_date_of(day);

	printf("%04d-%02d-%02dT%02d:%02d:%02d", date.year, date.month, date.day, second / 3600,
	       second / 60 % 60, second % 60);
	print_fraction(time.nsec);
	printf("%c%02d:%02d", offset < 0 ? '-' : '+', abs(offset) / 3600, abs(offset) / 60 % 60);
	if (offset % 60)
		printf(":%02d", abs(offset) % 60);
	return weekdays[weekday_of(day)];
}
