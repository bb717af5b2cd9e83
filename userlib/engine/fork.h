/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Telling a forked child from its parent, at the cost of one load.
 *
 * Each process that uses the library has a generation, which differs from those of all its
 * ancestors. It lives in a page that the kernel zeroes in a child, so a child knows from its
 * first instruction: in a fork handler, and after _Fork() or clone().
 */
#ifndef KTW_FORK_H
#define KTW_FORK_H

#include <stdbool.h>

#define KTW_LARGEST_PAGE	65536

/* The margins keep everything else off the generation's page. They are never touched. */
struct ktw_fork_mark {
	char before[KTW_LARGEST_PAGE];
	unsigned int generation;	/* atomic; zero until ktw_this_generation() */
	char after[KTW_LARGEST_PAGE];
};

extern struct ktw_fork_mark ktw_fork_mark __attribute__((__visibility__("hidden")));

/* Must succeed before the first ktw_this_generation(). Creating an engine calls it. */
int ktw_watch_forks(void);

/* A stamp for something that this process owns; never zero. Safe in a signal handler. */
unsigned int ktw_this_generation(void);

/* Whether something that was stamped with @generation came to this process by a fork. */
static inline bool ktw_is_inherited(unsigned int generation)
{
	unsigned int current = __atomic_load_n(&ktw_fork_mark.generation, __ATOMIC_RELAXED);

	return __builtin_expect(generation != current, false);
}

#endif
