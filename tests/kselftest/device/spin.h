/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Keeping a CPU busy, at little cost to the machine that emulates it. */
#ifndef KTWHEEL_TEST_SPIN_H
#define KTWHEEL_TEST_SPIN_H

#include <sys/param.h>

#include "../machine.h"

/* In counted time each no-op takes a nanosecond, and QEMU translates it to nothing. */
static inline void run_instructions(uint64_t count)
{
	for (uint64_t done = 0; done < count; done += 400)
		__asm__ volatile(".rept 396; nop; .endr");
}

static inline int spin_until(uint64_t end)
{
	for (uint64_t now = now_ns(); now < end; now = now_ns())
		run_instructions(MIN(end - now, 20 * USEC));
	return 0;
}

static inline int spin_between(uint64_t start, uint64_t end)
{
	sleep_until(start);
	return spin_until(end);
}

#endif /* KTWHEEL_TEST_SPIN_H */
