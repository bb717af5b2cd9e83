// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* How late a lone short timer fires among many that are far from due. */
#include <stdlib.h>

#include "workloads.h"

#define SAMPLES		1000
#define PROBE_MS	2
#define BACKGROUND_MS	3600000
/* A coarse peer gets fewer samples where waiting takes real time. */
#define NATIVE_LIMIT_NS	(5 * SEC)

static uint32_t live, *ids, samples;
static uint64_t lateness[SAMPLES];
static struct timeout background;

static void start_background(void)
{
	apply(peer->create, ids, live + 1, &background);
	apply(peer->start, ids, live, &background);
}

static void start_probe(void)
{
	struct timeout timeout = timeout_of(PROBE_MS);

	arm(peer->start, &live, 1, &timeout);
}

static void record(uint32_t id, uint64_t late_ns)
{
	lateness[samples++] = late_ns;
}

static int compare(const void *left, const void *right)
{
	const uint64_t *a = left, *b = right;

	return *a < *b ? -1 : *a > *b;
}

static double percentile_us(uint32_t percent)
{
	uint32_t rank = (samples - 1) * percent / 100;

	return (double)lateness[rank] / USEC;
}

void run_lateness(uint32_t timers)
{
	uint64_t end;

	live = timers;
	ids = ids_in_order(live + 1);
	background = timeout_of(BACKGROUND_MS);
	loop_open((struct peer_setup) { .timers = live + 1, .usual = background, .precise = true });
	tally.observer = record;
	loop_call_at(now_ns(), start_background);

	end = counted ? UINT64_MAX : now_ns() + NATIVE_LIMIT_NS;
	while (samples < SAMPLES && now_ns() < end) {
		/* At a random phase of the peer's tick. */
		loop_call_at(now_ns() + lrand48() % (peer->tick_ns ?: MSEC), start_probe);
		loop_drain();
	}
	loop_finish();

	qsort(lateness, samples, sizeof(*lateness), compare);
	result("late-p50", percentile_us(50));
	result("late-p99", percentile_us(99));
	result("late-worst", percentile_us(100));
}
