/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The wheel's lock. Uncontended, locking and unlocking are one inlined atomic instruction each.
 * glibc's mutex costs about 55 instructions more, which every keyed call and every expiry would
 * pay.
 */
#ifndef KTW_LOCK_H
#define KTW_LOCK_H

#include <core_port.h>

enum { KTW_UNLOCKED, KTW_LOCKED, KTW_CONTENDED };

/* All zeroes is unlocked. */
struct ktw_mutex {
	u32 state;
	u32 notices;	/* counts ktw_mutex_notify_all(); the futex of ktw_mutex_wait() */
	u32 waiting;	/* atomic: threads in ktw_mutex_lock_contended() */
	u32 yielding;	/* threads in ktw_mutex_yield() */
};

void ktw_mutex_lock_contended(struct ktw_mutex *mutex);
void ktw_mutex_wake_one(struct ktw_mutex *mutex);

/* For long work under the lock: hands the lock to a waiting thread, if any, and takes it back. */
void ktw_mutex_yield(struct ktw_mutex *mutex);

/* A condition variable. Call these with the lock held. A wait may end without a notify. */
void ktw_mutex_wait(struct ktw_mutex *mutex);
void ktw_mutex_notify_all(struct ktw_mutex *mutex);

static inline bool ktw_mutex_is_locked(const struct ktw_mutex *mutex)
{
	return __atomic_load_n(&mutex->state, __ATOMIC_RELAXED) != KTW_UNLOCKED;
}

static inline bool ktw_mutex_trylock(struct ktw_mutex *mutex)
{
	u32 state = KTW_UNLOCKED;

	return likely(__atomic_compare_exchange_n(&mutex->state, &state, KTW_LOCKED, false,
						  __ATOMIC_ACQUIRE, __ATOMIC_RELAXED));
}

static inline void ktw_mutex_lock(struct ktw_mutex *mutex)
{
	if (!ktw_mutex_trylock(mutex))
		ktw_mutex_lock_contended(mutex);
}

static inline void ktw_mutex_unlock(struct ktw_mutex *mutex)
{
	if (unlikely(__atomic_exchange_n(&mutex->state, KTW_UNLOCKED, __ATOMIC_RELEASE) ==
		     KTW_CONTENDED))
		ktw_mutex_wake_one(mutex);
}

#endif
