/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A watchdog's timer, and another process of the same user that reads a busy array. */
#ifndef KTWHEEL_TEST_BUSY_ARRAY_H
#define KTWHEEL_TEST_BUSY_ARRAY_H

#include <ktwheel.h>

#include "posting.h"
#include "spin.h"

#define WATCHDOG_NS	(10 * MSEC)

/* Returns NULL on failure. A @tick of zero is the default. */
static inline struct ktwheel_array *open_array(uint32_t count, uint64_t tick)
{
	struct ktwheel_options options = {
		.size = sizeof(options),
		.engine = KTWHEEL_ENGINE_KERNEL,
		.tick_ns = tick,
	};
	struct ktwheel_array *array;

	return ktwheel_array_open(&array, count, &options) ? NULL : array;
}

/* Reads 600,000 expiries a second at a tick of 100 us, until it is killed. Counts them. */
static inline int keep_an_array_busy(uint64_t *expiries)
{
	const uint32_t count = 6000;
	const uint64_t period = 10 * MSEC;
	struct ktwheel_array *array = open_array(count, 100 * USEC);
	uint64_t now = now_ns();
	uint32_t indexes[256];
	int err = !array;

	for (uint32_t index = 0; index < count && !err; index++)
		err = ktwheel_array_set(array, index, now + period * index / count);
	while (!err) {
		int got = ktwheel_array_read(array, indexes, ARRAY_SIZE(indexes), -1);

		err = got < 0;
		now = now_ns();
		for (int i = 0; i < got && !err; i++) {
			uint64_t phase = period * indexes[i] / count;

			err = ktwheel_array_set(array, indexes[i],
						now + period - (now - phase) % period);
		}
		__atomic_fetch_add(expiries, got, __ATOMIC_RELAXED);
	}
	return 1;
}

/* When this thread last handled SIGALRM. */
static __thread volatile uint64_t signalled_at;

static inline void note_the_time(int signo)
{
	signalled_at = now_ns();
}

/* An array that sends SIGALRM to the calling thread. */
static inline struct ktwheel_array *open_watchdog(uint32_t count, uint64_t tick)
{
	struct ktwheel_array *array = open_array(count, tick);

	signal(SIGALRM, note_the_time);
	return array && !ktwheel_array_signal(array, SIGALRM, gettid()) ? array : NULL;
}

/* Makes no call on the wheel. Returns how late the signal was, or INT64_MAX after @patience. */
static inline int64_t await_signal(uint64_t deadline, bool spins, uint64_t patience)
{
	while (!signalled_at && now_ns() < deadline + patience) {
		if (spins)
			run_instructions(20 * USEC);
		else
			poll(NULL, 0, 50);
	}
	return signalled_at ? (int64_t)(signalled_at - deadline) : INT64_MAX;
}

/* Lets timer 0 run out once. Returns as await_signal() does. */
static inline int64_t run_out(struct ktwheel_array *array, uint64_t limit, bool spins,
			      uint64_t patience)
{
	uint64_t deadline = now_ns() + limit;

	signalled_at = 0;
	return ktwheel_array_set(array, 0, deadline) ? INT64_MAX :
						       await_signal(deadline, spins, patience);
}

#endif /* KTWHEEL_TEST_BUSY_ARRAY_H */
