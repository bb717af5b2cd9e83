// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Giving each process a generation. */
#include <pthread.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fork.h"

struct ktw_fork_mark ktw_fork_mark;

static void forget_generation(void)
{
	ktw_fork_mark.generation = 0;
}

/* Two threads may both get past the test, which is harmless. */
int ktw_watch_forks(void)
{
	static bool watching;
	char *mark = (char *)&ktw_fork_mark.generation;
	size_t page = getpagesize();
	int err = 0;

	if (__atomic_load_n(&watching, __ATOMIC_ACQUIRE))
		return 0;
	/* The user engine also runs in sandboxes that refuse this advice. */
	if (madvise(mark - (uintptr_t)mark % page, page, MADV_WIPEONFORK))
		err = pthread_atfork(NULL, NULL, forget_generation);
	if (!err)
		__atomic_store_n(&watching, true, __ATOMIC_RELEASE);
	return -err;
}

unsigned int ktw_this_generation(void)
{
	/* A child inherits this count, and so goes on from its ancestors' generations. */
	static unsigned int issued;
	unsigned int next, current = __atomic_load_n(&ktw_fork_mark.generation, __ATOMIC_RELAXED);

	if (current)
		return current;
	next = __atomic_add_fetch(&issued, 1, __ATOMIC_SEQ_CST);
	if (__atomic_compare_exchange_n(&ktw_fork_mark.generation, &current, next, false,
					__ATOMIC_SEQ_CST, __ATOMIC_RELAXED))
		return next;
	return current;
}
