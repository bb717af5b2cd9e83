/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The library's wheel, and what its files share. */
#ifndef KTW_PRIVATE_H
#define KTW_PRIVATE_H

#include <pthread.h>
#include <sys/types.h>

#include "ids.h"
#include "lock.h"

/* The most records that one dispatch reads, and so the most callbacks that it runs. */
#define KTW_BUFFER_RECORDS	256U

/* A dispatch in progress, on its thread's stack. */
struct ktw_call {
	struct ktw_call *next;
	pthread_t thread;
	struct ktwheel_timer *timer;	/* whose callback runs, unless it is gone already */
	bool keyed;			/* a callback runs for the keyed timer @id */
	u64 id;
	unsigned int waiters;		/* synchronous stops */
	const struct ktw_call *waits_for;	/* while its own thread is in one */
};

/* Records read from the engine and not yet claimed. */
struct ktw_buffer {
	const struct ktw_expiry *next;
	const struct ktw_expiry *end;
	u32 fills;
	struct ktw_expiry records[KTW_BUFFER_RECORDS];
};

struct ktw_loop {
	int break_fd;		/* atomic: an eventfd once a loop has run, else one of: */
#define KTW_NO_BREAK		(-1)
#define KTW_EARLY_BREAK		(-2)
	bool running;
	bool has_thread;
	pthread_t thread;
	int thread_result;
};

struct ktwheel {
	struct ktw_engine *engine;
	pid_t owner;			/* any other process is a forked child */

	/* Guards all below, and calls into the engine. No callback runs under it. */
	struct ktw_mutex lock;
	struct ktw_ids ids;
	struct ktw_pool pool;
	struct ktw_call *calls;
	bool may_owe_release;
	struct ktw_loop loop;
	struct ktw_buffer buffer;
};

/* A release that is owed, to be made once the lock is dropped. */
struct ktw_release {
	ktwheel_release_fn *fn;
	void *arg;
};

/* dispatch.c */
int ktw_deliver_due(struct ktwheel *wheel, struct ktwheel_expiry *expiries, size_t max);

/* calls.c */
int ktw_wait_for_call(struct ktwheel *wheel, const struct ktwheel_timer *timer, u64 id);
bool ktw_is_doomed(const struct ktwheel *wheel, const struct ktwheel_timer *timer);
void ktw_finish_retired(struct ktwheel *wheel, struct ktw_call *call);
void ktw_yield_to_waiters(struct ktwheel *wheel, const struct ktw_call *call);

static inline bool ktw_is_running(const struct ktwheel *wheel, const struct ktwheel_timer *timer)
{
	const struct ktw_call *call;

	for (call = wheel->calls; call; call = call->next) {
		if (call->timer == timer)
			return true;
	}
	return false;
}

static inline void ktw_lock(struct ktwheel *wheel)
{
	ktw_mutex_lock(&wheel->lock);
}

static inline void ktw_unlock(struct ktwheel *wheel)
{
	ktw_mutex_unlock(&wheel->lock);
}

static inline void ktw_unlock_and_release(struct ktwheel *wheel, struct ktw_release release)
{
	ktw_unlock(wheel);
	if (release.fn)
		release.fn(release.arg);
}

static inline u64 ktw_now(const struct ktwheel *wheel)
{
	return ktw_engine_now(wheel->engine);
}

static inline void ktw_set_callbacks(struct ktwheel *wheel, struct ktwheel_timer *timer,
				     ktwheel_fn *fn, void *arg, ktwheel_release_fn *release)
{
	timer->fn = fn;
	timer->arg = arg;
	timer->release = release;
	if (release)
		wheel->may_owe_release = true;
}

/* Gives up a timer that is not pending. If its callback is running, the end of that does. */
static inline struct ktw_release ktw_retire(struct ktwheel *wheel, struct ktwheel_timer *timer)
{
	struct ktw_release release = { timer->release, timer->arg };

	if (ktw_is_running(wheel, timer)) {
		timer->flags |= KTW_RETIRED;
		return (struct ktw_release) {};
	}
	ktw_pool_put(&wheel->pool, timer);
	return release;
}

#endif
