// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Entering and leaving the user engine's wheel. The handler of an array's signal may set,
 * clear and read, so while a thread holds such an array's lock it takes no signal.
 */
#include "alarm.h"
#include "fork.h"
#include "user.h"

static bool handlers_may_enter(const struct user_engine *user)
{
	return __atomic_load_n(&user->handlers_may_enter, __ATOMIC_RELAXED);
}

static void lock_with_signals_blocked(struct user_engine *user)
{
	sigset_t all, saved;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &saved);
	pthread_mutex_lock(&user->lock);
	user->holder_blocks_signals = true;
	user->holders_mask = saved;
}

static void lock(struct user_engine *user)
{
	if (!handlers_may_enter(user)) {
		pthread_mutex_lock(&user->lock);
		/* The signal may have been turned on during the wait. */
		if (!handlers_may_enter(user))
			return;
		pthread_mutex_unlock(&user->lock);
	}
	lock_with_signals_blocked(user);
}

static void unlock(struct user_engine *user)
{
	sigset_t saved;

	if (!user->holder_blocks_signals) {
		pthread_mutex_unlock(&user->lock);
		return;
	}
	saved = user->holders_mask;
	user->holder_blocks_signals = false;
	pthread_mutex_unlock(&user->lock);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
}

/*
 * Locks the wheel and updates its time. Returns NULL in a forked child, which must not
 * set the timerfd or eventfd that it shares with its parent.
 */
struct ktw_core *ktw_user_enter(struct ktw_engine *engine)
{
	struct user_engine *user = to_user(engine);

	if (ktw_is_inherited(user->generation))
		return NULL;
	lock(user);
	ktw_core_enter(&user->wheel, ktw_engine_now(engine));
	return &user->wheel;
}

/* Updates the descriptor and sends the signals. Returns when the helper is next needed. */
u64 ktw_user_publish(struct user_engine *user)
{
	struct ktw_core *wheel = &user->wheel;

	if (wheel->queues)
		ktw_alarm_update(&user->base, wheel, &user->readable_ns);
	/* Only a read resets a descriptor that was set too early, so it must not be skipped. */
	ktw_core_leave(wheel, user->readable_ns);
	if (!wheel->on_expiry)
		return KTW_NEVER;
	return ktw_earlier(ktw_core_next_wake(wheel), ktw_targets_send(&user->targets, wheel->now));
}

/* Publishes, unlocks the wheel and returns @result. */
int ktw_user_leave(struct ktw_engine *engine, int result)
{
	struct user_engine *user = to_user(engine);
	u64 needed = ktw_user_publish(user);

	if (needed < user->helper_ns) {
		user->helper_ns = needed;
		ktw_helper_wake(&user->client);
	}
	unlock(user);
	return result;
}
