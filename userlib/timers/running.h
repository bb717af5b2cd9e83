/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Callbacks that are running, and what they mean for a free. All of this needs the wheel's lock. */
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

/* A release that is owed, to be made once the lock is dropped. */
struct ktw_release {
	ktwheel_release_fn *fn;
	void *arg;
};

int ktw_wait_for_callback(struct ktwheel *wheel, const struct ktwheel_timer *timer, u64 id);
bool ktw_is_doomed(const struct ktwheel *wheel, const struct ktwheel_timer *timer);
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

/* Frees a stopped timer. If its callback is running, dispatch frees it afterwards. */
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
