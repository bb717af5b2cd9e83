/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A pointer and its lock that the threads of one process share. A forked child starts with
 * an empty registry, even if a thread of its parent held the lock at the fork.
 */
#ifndef KTW_REGISTRY_H
#define KTW_REGISTRY_H

#include <pthread.h>

struct ktw_registry {
	void *content;
	pthread_mutex_t lock;
	int cancel_state;		/* of the lock's holder */
	unsigned int generation;
	struct ktw_registry *parents;	/* never used, but a leak checker must find it */
};

/*
 * Locks this process's registry, and holds off the thread's cancellation. *@slot is a static
 * variable that starts as NULL. Returns NULL if the process's first call finds no memory.
 */
struct ktw_registry *ktw_registry_lock(struct ktw_registry **slot);
void ktw_registry_unlock(struct ktw_registry *registry);

#endif
