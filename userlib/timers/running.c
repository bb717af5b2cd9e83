// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Frees and synchronous stops that meet a running callback. All of this needs the wheel's lock. */
#include "running.h"

/* Whether @dispatch is in a callback, and not between two. */
static bool is_active(const struct ktw_dispatch *dispatch)
{
	return dispatch->timer || dispatch->keyed;
}

static bool is_mine(const struct ktw_dispatch *dispatch)
{
	return pthread_equal(dispatch->thread, pthread_self());
}

/* Whether @dispatch is running the callback of @timer or, if that is NULL, of the keyed @id. */
static bool runs_callback_of(const struct ktw_dispatch *dispatch, const struct ktwheel_timer *timer,
			     u64 id)
{
	return timer ? dispatch->timer == timer : dispatch->keyed && dispatch->id == id;
}

/* Follows the chain of synchronous stops from @dispatch. Reaching this thread means a deadlock. */
static bool waits_for_me(const struct ktw_dispatch *dispatch)
{
	for (; dispatch && is_active(dispatch); dispatch = dispatch->waits_for) {
		if (is_mine(dispatch))
			return true;
	}
	return false;
}

/* A callback may dispatch too, so this thread may have several dispatches. */
static void note_wait(struct ktwheel *wheel, const struct ktw_dispatch *target)
{
	struct ktw_dispatch *dispatch;

	for (dispatch = wheel->dispatches; dispatch; dispatch = dispatch->next) {
		if (is_mine(dispatch))
			dispatch->waits_for = target;
	}
}

/*
 * If another thread runs a callback of @timer (or, for NULL, of the keyed @id),
 * waits for it to end and returns 1. Else 0, or -EDEADLK if that callback
 * waits for one of this thread's.
 */
int ktw_wait_for_callback(struct ktwheel *wheel, const struct ktwheel_timer *timer, u64 id)
{
	struct ktw_dispatch *dispatch = wheel->dispatches;

	while (dispatch && (is_mine(dispatch) || !runs_callback_of(dispatch, timer, id)))
		dispatch = dispatch->next;
	if (!dispatch)
		return 0;
	if (waits_for_me(dispatch))
		return -EDEADLK;

	note_wait(wheel, dispatch);
	dispatch->waiters++;
	while (is_active(dispatch))
		ktw_mutex_wait(&wheel->lock);
	if (!--dispatch->waiters)
		ktw_mutex_notify_all(&wheel->lock);
	note_wait(wheel, NULL);
	return 1;
}

/* Whether a free or synchronous stop will stop @timer when its running callback ends. */
bool ktw_stop_is_waiting(const struct ktwheel *wheel, const struct ktwheel_timer *timer)
{
	const struct ktwheel_timer *object = *ktw_flags_of(timer) & KTW_KEYED ? NULL : timer;
	const struct ktw_dispatch *dispatch;

	for (dispatch = wheel->dispatches; dispatch; dispatch = dispatch->next) {
		if (dispatch->waiters &&
		    runs_callback_of(dispatch, object, ktw_callback_of(timer)->id))
			return true;
	}
	return *ktw_flags_of(timer) & KTW_RETIRED;
}

/*
 * Frees a timer that was retired during the callback that has just ended. Drops the lock to call
 * the release function. If that forks, the child gets -ECHILD and does not hold the lock.
 */
int ktw_finish_retired(struct ktwheel *wheel, struct ktw_dispatch *dispatch)
{
	struct ktwheel_timer *timer = dispatch->timer;

	dispatch->timer = NULL;
	/* The callback may have restarted it, not knowing of a free on another thread. */
	ktw_stop_locked(wheel, timer);
	ktw_unlock_and_release(wheel, ktw_retire(wheel, timer));
	return ktw_lock_unless_forked(wheel);
}

/* Lets synchronous stops go first, or a callback that restarts its timer could starve them. */
void ktw_yield_to_waiters(struct ktwheel *wheel, const struct ktw_dispatch *dispatch)
{
	while (dispatch->waiters) {
		ktw_mutex_notify_all(&wheel->lock);
		ktw_mutex_wait(&wheel->lock);
	}
}
