/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * struct ktwheel: timers with callbacks, on top of an array of deadlines. The timing wheel itself
 * is in the array's engine.
 *
 * A timer is either an "object", which the program holds a pointer to (timer.c), or "keyed", which
 * the library finds by id (keyed.c). Its "word" holds its deadline and state, in the array. Its
 * "release function" is the program's clean-up for the callback's argument. To "claim" an expiry is
 * to commit to delivering it, after which no stop can withdraw it.
 *
 * docs/architecture.md has a timer's states, and explains posts and kicks.
 */
#ifndef KTW_WHEEL_H
#define KTW_WHEEL_H

#include <pthread.h>

#include "buffer.h"
#include "engine/fork.h"
#include "ids.h"
#include "lock.h"

struct ktw_dispatch;

struct ktw_loop {
	int break_fd;		/* atomic: an eventfd once a loop has run, else one of: */
#define KTW_NO_BREAK		(-1)
#define KTW_EARLY_BREAK		(-2)	/* ktwheel_break() came before the first loop */
	bool running;
	bool has_thread;
	pthread_t thread;
	int thread_result;
};

struct ktwheel {
	struct ktwheel_array *array;
	unsigned int generation;	/* differs in a forked child: see engine/fork.h */

	/* Guards the fields below, and reading expiries from @array. No callback runs under it. */
	struct ktw_mutex lock;
	struct ktw_ids ids;
	struct ktw_pool pool;
	u32 asked_room;			/* the largest ktwheel_reserve() since the last trim */
	struct ktw_dispatch *dispatches;	/* a list of those that are running callbacks */
	bool may_have_release;		/* close must scan for release functions */
	struct ktw_loop loop;
	struct ktw_buffer buffer;
};

/* room.c: makes room for more timers. The caller holds the lock. */
int ktw_grow(struct ktwheel *wheel);

static inline void ktw_lock(struct ktwheel *wheel)
{
	ktw_mutex_lock(&wheel->lock);
}

static inline void ktw_unlock(struct ktwheel *wheel)
{
	ktw_mutex_unlock(&wheel->lock);
}

/*
 * Takes the lock, or returns -ECHILD in a forked child. The lock may have been held at the fork, by
 * a thread that the child does not have.
 */
static inline int ktw_lock_unless_forked(struct ktwheel *wheel)
{
	if (ktw_is_inherited(wheel->generation))
		return -ECHILD;
	ktw_lock(wheel);
	return 0;
}

static inline u64 ktw_now(const struct ktwheel *wheel)
{
	return ktw_engine_now(wheel->array->engine);
}

static inline void ktw_set_callback(struct ktwheel *wheel, struct ktwheel_timer *timer,
				    struct ktw_callback callback)
{
	*ktw_callback_of(timer) = callback;
	if (unlikely(callback.release))
		wheel->may_have_release = true;
}

#endif
