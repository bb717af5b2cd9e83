/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The library's wheel: timers with callbacks, on top of an array. */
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
	unsigned int generation;	/* of the owning process: see engine/fork.h */

	/* Guards all below, and the array's reads. No callback runs under it. */
	struct ktw_mutex lock;
	struct ktw_ids ids;
	struct ktw_pool pool;
	u32 promised;			/* the largest reserve since the last trim */
	struct ktw_dispatch *dispatches;
	bool may_owe_release;		/* close must scan for release functions */
	struct ktw_loop loop;
	struct ktw_buffer buffer;
};

/* room.c; it needs the lock. */
int ktw_grow(struct ktwheel *wheel);

static inline void ktw_lock(struct ktwheel *wheel)
{
	ktw_mutex_lock(&wheel->lock);
}

static inline void ktw_unlock(struct ktwheel *wheel)
{
	ktw_mutex_unlock(&wheel->lock);
}

/* Takes the lock, or returns -ECHILD in a forked child, where nobody may ever unlock it. */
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
		wheel->may_owe_release = true;
}

#endif
