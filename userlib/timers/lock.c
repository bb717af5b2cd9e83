// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The lock's sleeping and waking. */
#include <limits.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lock.h"

static void futex(u32 *address, int operation, u32 value)
{
	syscall(SYS_futex, address, operation, value, NULL);
}

/* Takes the lock as KTW_CONTENDED, since other threads may still be asleep on it. */
void ktw_mutex_lock_contended(struct ktw_mutex *mutex)
{
	__atomic_fetch_add(&mutex->waiting, 1, __ATOMIC_RELAXED);
	while (__atomic_exchange_n(&mutex->state, KTW_CONTENDED, __ATOMIC_ACQUIRE) != KTW_UNLOCKED)
		futex(&mutex->state, FUTEX_WAIT_PRIVATE, KTW_CONTENDED);
	__atomic_fetch_sub(&mutex->waiting, 1, __ATOMIC_RELAXED);
	if (mutex->yielding)
		ktw_mutex_notify_all(mutex);
}

/*
 * After a plain unlock, this thread would lock again before the woken thread had run. So wait for
 * the notify that ktw_mutex_lock_contended() sends once that thread has the lock.
 */
void ktw_mutex_yield(struct ktw_mutex *mutex)
{
	if (!__atomic_load_n(&mutex->waiting, __ATOMIC_RELAXED))
		return;
	mutex->yielding++;
	ktw_mutex_wait(mutex);
	mutex->yielding--;
}

void ktw_mutex_wake_one(struct ktw_mutex *mutex)
{
	futex(&mutex->state, FUTEX_WAKE_PRIVATE, 1);
}

void ktw_mutex_wait(struct ktw_mutex *mutex)
{
	u32 seen = mutex->notices;

	ktw_mutex_unlock(mutex);
	futex(&mutex->notices, FUTEX_WAIT_PRIVATE, seen);
	ktw_mutex_lock(mutex);
}

void ktw_mutex_notify_all(struct ktw_mutex *mutex)
{
	mutex->notices++;
	futex(&mutex->notices, FUTEX_WAKE_PRIVATE, INT_MAX);
}
