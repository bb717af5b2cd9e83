// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* No timer at all: each test reads the clock. */
#include "../limiter.h"
#include "../peer.h"

static _Thread_local uint64_t wanted_ns;

static void open_limiter(uint64_t shortest_ns)
{
}

static inline void set(void *handle, uint64_t deadline_ns)
{
	wanted_ns = deadline_ns;
}

static inline bool reached(void *handle)
{
	return now_ns() >= wanted_ns;
}

static inline void clear(void *handle)
{
}

DEFINE_LIMITER_LOOPS(NULL)

const struct peer clock_peer = {
	.name = "clock",
	.limiter = &(struct limiter) { .open = open_limiter, .serve = serve, .overrun = overrun },
};
