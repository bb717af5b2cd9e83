/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A limiter: one way of putting a time limit on a thread's work. Its state is per thread. The
 * loops are compiled once for each limiter, so that none pays for a call through a pointer.
 */
#ifndef KTWHEEL_BENCH_LIMITER_H
#define KTWHEEL_BENCH_LIMITER_H

#include "meter.h"

struct limiter {
	/* Once in each thread. No limit will be much shorter than @shortest_ns. */
	void (*open)(uint64_t shortest_ns);
	/* Serves @count requests of @steps each. Exits if one is stopped early. */
	void (*serve)(uint32_t count, uint32_t steps, uint64_t limit_ns);
	/* Spins until the limit is reached, and returns the time. */
	uint64_t (*overrun)(uint64_t deadline_ns);
	/* Optional: sets a limit on CPU time, calls @pause, and spins until it is reached. */
	void (*overrun_cpu)(uint64_t cpu_ns, void (*pause)(void));
};

/* Tests a plain flag that nothing sets: the least that a loop which can be stopped must do. */
extern const struct limiter no_limiter;

/* About a thousand instructions. */
void work_a_step(void);

/* Returns the time, or exits if that is before @deadline_ns. */
uint64_t require_passed(uint64_t deadline_ns);

/*
 * Defines serve() and overrun(), from the file's set(), reached() and clear(). Those get
 * @threads_handle, which is NULL for a limiter that uses thread-local variables directly.
 */
#define DEFINE_LIMITER_LOOPS(threads_handle)					\
static void serve(uint32_t count, uint32_t steps, uint64_t limit_ns)		\
{										\
	void *handle = (threads_handle);					\
										\
	while (count--) {							\
		uint64_t deadline = now_ns() + limit_ns;			\
										\
		set(handle, deadline);						\
		for (uint32_t step = 0; step < steps; step++) {			\
			if (__builtin_expect(reached(handle), false)) {		\
				require_passed(deadline);			\
				break;						\
			}							\
			work_a_step();						\
		}								\
		clear(handle);							\
	}									\
}										\
										\
static uint64_t overrun(uint64_t deadline_ns)					\
{										\
	void *handle = (threads_handle);					\
	uint64_t stopped;							\
										\
	set(handle, deadline_ns);						\
	while (!reached(handle))						\
		;								\
	stopped = require_passed(deadline_ns);					\
	clear(handle);								\
	return stopped;								\
}

#endif /* KTWHEEL_BENCH_LIMITER_H */
