// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Time limits: requests that test a flag, of which some would run for ever. */
#include <stdlib.h>

#include "jobs.h"
#include "report.h"

#define REQUESTS	5000
#define MIDDLE		50
#define RUNAWAYS	(2 * MIDDLE + 1)
#define LIMIT_NS	(500 * KTWHEEL_USEC)
#define STEPS		1000
#define MAX_MEDIAN_US	10.0

/* Returns false if the limit stopped the request. */
static bool serve(struct ktwheel_limit *limit, uint64_t steps)
{
	while (steps--) {
		if (ktwheel_limit_reached(limit))
			return false;
	}
	return true;
}

static int compare(const void *left, const void *right)
{
	int64_t a = *(const int64_t *)left, b = *(const int64_t *)right;

	return (a > b) - (a < b);
}

bool demo_limits(void)
{
	struct ktwheel_limit *limit;
	int64_t late_ns[RUNAWAYS], served = 0, early = 0;
	double median_us;
	bool right;

	announce("\n2. Time limits: 500 us for each request, and some would run for ever");
	checked(ktwheel_limit_open(&limit, NULL));
	for (int i = 0; i < REQUESTS + RUNAWAYS; i++) {
		uint64_t deadline = ktwheel_limit_now(limit) + LIMIT_NS;
		bool runaway = i >= REQUESTS;

		checked(ktwheel_limit_set(limit, deadline));
		/* A short request can reach its limit too, if the kernel's chores take its CPU. */
		if (serve(limit, runaway ? UINT64_MAX : STEPS))
			served++;
		else
			early += ktwheel_limit_now(limit) < deadline;
		if (runaway)
			late_ns[i - REQUESTS] = (int64_t)(ktwheel_limit_now(limit) - deadline);
		ktwheel_limit_clear(limit);
	}
	ktwheel_limit_close(limit);

	qsort(late_ns, RUNAWAYS, sizeof(late_ns[0]), compare);
	median_us = (double)late_ns[MIDDLE] / 1e3;
	right = report_count(served > REQUESTS * 99 / 100, "short requests served in time", served);
	right &= report_count(!early, "requests stopped early", early);
	right &= report(median_us < MAX_MEDIAN_US, "median lateness of a runaway's stop", "%.1f us",
			median_us);
	return right;
}
