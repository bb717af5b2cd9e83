// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The work that limiters limit, and the loop with no limit whose cost is subtracted. */
#include <err.h>
#include <signal.h>

#include "limiter.h"

static _Thread_local volatile sig_atomic_t never_set;

__attribute__((noinline)) void work_a_step(void)
{
	for (int i = 0; i < 500; i++)
		__asm__ volatile("");
}

uint64_t require_passed(uint64_t deadline_ns)
{
	uint64_t now = now_ns();

	if (now < deadline_ns)
		errx(1, "a limit was reached early");
	return now;
}

static void open_nothing(uint64_t shortest_ns)
{
}

static inline void set(void *handle, uint64_t deadline_ns)
{
}

static inline bool reached(void *handle)
{
	return never_set;
}

static inline void clear(void *handle)
{
}

DEFINE_LIMITER_LOOPS(NULL)

const struct limiter no_limiter = { .open = open_nothing, .serve = serve, .overrun = overrun };
