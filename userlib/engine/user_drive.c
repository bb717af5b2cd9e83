// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A driven wheel of the user engine: its turns on the helper thread, and its signal targets. */
#include "fork.h"
#include "user.h"

/* The longest that a target may take between two reads of a crowd, and get no signal. */
#define DRAINING_NS	(250 * KTWHEEL_MSEC)

#define user_of(pointer, member) \
	((struct user_engine *)((char *)(pointer) - offsetof(struct user_engine, member)))

static void note_expiry(struct ktw_core *wheel, u32 index)
{
	ktw_targets_note_expiry(&user_of(wheel, wheel)->targets, index);
}

/*
 * A signal for each batch of a crowd would nest the handlers. So a backlog sends one each
 * millisecond, and none while the target is still reading what has expired so far.
 */
static void pace_signals(struct user_engine *user)
{
	struct ktw_core *wheel = &user->wheel;

	if (!ktw_core_is_behind(wheel, wheel->now_tick)) {
		user->draining_until = 0;
		return;
	}
	if (wheel->now >= user->draining_until) {
		if (!user->targets.first_owed || wheel->now < user->targets.not_before)
			return;
		ktw_targets_send(&user->targets, wheel->now);
	}
	ktw_targets_put_off(&user->targets, wheel->now);
}

/* One batch at a time, so that a crowd on one wheel holds up neither readers nor other wheels. */
static u64 drive(struct ktw_helper_client *client)
{
	struct user_engine *user = user_of(client, client);
	struct ktw_core *wheel = &user->wheel;
	u64 next;

	/* The helper thread has its signals blocked already. */
	pthread_mutex_lock(&user->lock);
	ktw_core_enter(wheel, ktw_engine_now(&user->base));
	if (!wheel->queues)
		ktw_core_kick(wheel);
	ktw_core_advance(wheel, KTW_USER_BATCH);
	if (wheel->queues)
		pace_signals(user);
	next = ktw_user_publish(user);
	if (wheel->on_expiry)
		user->helper_ns = next;
	pthread_mutex_unlock(&user->lock);
	return next;
}

/* Needs the lock, and on a clock that moves by itself the helper thread. */
static void start_driving(struct user_engine *user)
{
	user->helper_ns = user->base.time_passes ? KTW_NEVER : 0;
	user->wheel.on_expiry = note_expiry;
	ktw_core_end_deferral(&user->wheel);
}

static int join_helper(struct user_engine *user)
{
	return user->base.time_passes ? ktw_helper_join(&user->client) : 0;
}

/* A wheel of limits is driven from the start. */
int ktw_user_init_driving(struct user_engine *user)
{
	user->client.drive = drive;
	user->client.clock = user->base.clock;
	if (user->wheel.queues)
		return 0;
	user->targets.per_line = true;
	start_driving(user);
	return join_helper(user);
}

static void note_unread(struct user_engine *user, const struct ktw_target *target)
{
	u32 index = target->first, end = ktw_earlier(target->first + target->count, user->extent);

	while (index < end) {
		if (ktw_core_find_expired(&user->wheel, &index, end)) {
			ktw_targets_note_expiry(&user->targets, index);
			return;
		}
	}
}

int ktw_user_target(struct ktw_engine *engine, const struct ktw_target *target)
{
	struct user_engine *user = to_user(engine);
	struct ktw_core *wheel = &user->wheel;
	int err;

	if (ktw_is_inherited(user->generation))
		return -ECHILD;
	if (target->signo && wheel->queues) {
		err = join_helper(user);
		if (err)
			return err;
		__atomic_store_n(&user->handlers_may_enter, true, __ATOMIC_RELAXED);
	}

	ktw_user_enter(engine);
	err = ktw_targets_set(&user->targets, target);
	if (err || !target->signo)
		return ktw_user_leave(engine, err);
	if (!wheel->on_expiry)
		start_driving(user);
	ktw_user_catch_up(wheel);
	note_unread(user, target);
	return ktw_user_leave(engine, 0);
}

/* While the target drains a crowd, the expiries that its own reads cause must not signal it. */
void ktw_user_note_read(struct user_engine *user)
{
	struct ktw_core *wheel = &user->wheel;
	bool left_unread, behind;

	if (!wheel->on_expiry || !user->base.time_passes ||
	    !ktw_targets_include_caller(&user->targets))
		return;
	left_unread = ktw_core_is_readable(wheel);
	behind = ktw_core_is_behind(wheel, wheel->now_tick);
	user->draining_until = left_unread && behind ? ktw_time_add(wheel->now, DRAINING_NS) : 0;
	if (left_unread || behind)
		ktw_targets_put_off(&user->targets, wheel->now);
	else
		user->targets.not_before = 0;
}
