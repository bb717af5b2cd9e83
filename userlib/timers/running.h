/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The list of running callbacks, through which a free or a synchronous stop defers to them. Call
 * these functions with the wheel's lock held.
 */
#ifndef KTW_RUNNING_H
#define KTW_RUNNING_H

#include "state.h"

/* A dispatch in progress, on its thread's stack. */
struct ktw_dispatch {
	struct ktw_dispatch *next;
	pthread_t thread;
	struct ktwheel_timer *timer;	/* whose callback runs; NULL for a keyed one-shot */
	bool keyed;			/* a callback runs for the keyed timer @id */
	u64 id;
	unsigned int waiters;		/* synchronous stops that wait for the callback */
	const struct ktw_dispatch *waits_for;	/* set while @thread is in a synchronous stop */
};

/* A release function and its argument, to be called once the lock is dropped. @fn may be NULL. */
struct ktw_release {
	ktwheel_release_fn *fn;
	void *arg;
};

int ktw_wait_for_callback(struct ktwheel *wheel, const struct ktwheel_timer *timer, u64 id);
bool ktw_stop_is_waiting(const struct ktwheel *wheel, const struct ktwheel_timer *timer);
int ktw_finish_retired(struct ktwheel *wheel, struct ktw_dispatch *dispatch);
void ktw_yield_to_waiters(struct ktwheel *wheel, const struct ktw_dispatch *dispatch);

static inline bool ktw_is_running(const struct ktwheel *wheel, const struct ktwheel_timer *timer)
{
	const struct ktw_dispatch *dispatch;

	for (dispatch = wheel->dispatches; dispatch; dispatch = dispatch->next) {
		if (dispatch->timer == timer)
			return true;
	}
	return false;
}

static inline struct ktw_release ktw_release_of(const struct ktwheel_timer *timer)
{
	return (struct ktw_release){ ktw_callback_of(timer)->release, ktw_callback_of(timer)->arg };
}

static inline void ktw_unlock_and_release(struct ktwheel *wheel, struct ktw_release release)
{
	ktw_unlock(wheel);
	if (release.fn)
		release.fn(release.arg);
}

/*
 * Frees a stopped timer, and returns the release function for the caller to call. If the timer's
 * callback is running, only marks the timer, and dispatch does both when the callback ends.
 */
static __always_inline struct ktw_release ktw_retire(struct ktwheel *wheel,
						     struct ktwheel_timer *timer)
{
	if (unlikely(ktw_is_running(wheel, timer))) {
		*ktw_flags_of(timer) |= KTW_RETIRED;
		return (struct ktw_release) {};
	}
	ktw_pool_put(&wheel->pool, timer);
	return ktw_release_of(timer);
}

#endif
