// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A thread that publishes the time, four times in the shortest limit. A test compares with that. */
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/prctl.h>

#include "../limiter.h"
#include "../peer.h"

#define TICKS_PER_LIMIT	4

static _Atomic uint64_t published_ns, period_ns;
static _Thread_local uint64_t wanted_ns;

static void *tick(void *unused)
{
	/* The default slack of 50 us would stretch the period. */
	prctl(PR_SET_TIMERSLACK, 1);
	for (;;) {
		uint64_t now = now_ns();

		atomic_store_explicit(&published_ns, now, memory_order_relaxed);
		sleep_until(now + period_ns);
	}
	return NULL;
}

static void open_limiter(uint64_t shortest_ns)
{
	pthread_t ticker;

	if (!atomic_exchange(&period_ns, shortest_ns / TICKS_PER_LIMIT) &&
	    pthread_create(&ticker, NULL, tick, NULL))
		errx(1, "cannot start the ticker");
}

static inline void set(void *handle, uint64_t deadline_ns)
{
	wanted_ns = deadline_ns;
}

static inline bool reached(void *handle)
{
	return atomic_load_explicit(&published_ns, memory_order_relaxed) >= wanted_ns;
}

static inline void clear(void *handle)
{
}

DEFINE_LIMITER_LOOPS(NULL)

const struct peer ticker_peer = {
	.name = "ticker",
	.limiter = &(struct limiter) { .open = open_limiter, .serve = serve, .overrun = overrun },
};
