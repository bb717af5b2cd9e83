// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The user engine: the module's core, in this process. Its descriptor is a
 * timerfd, or on the manual clock an eventfd.
 */
#include <poll.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "core/wheel.h"
#include "engine.h"

/* Timers handled per step; one read takes one step of an early cascade. */
#define BUDGET		1024
/* A timerfd set to the past still needs an interrupt; this only bounds the wait for it. */
#define READY_WAIT_MS	100

struct user_engine {
	struct ktw_engine base;
	u64 readable_ns;	/* when the descriptor is readable from, or KTW_NEVER */
	struct ktw_wheel wheel;
};

static struct user_engine *to_user(struct ktw_engine *engine)
{
	return (struct user_engine *)engine;
}

/* Setting it also clears it. */
static void set_timerfd(struct user_engine *user, u64 time)
{
	struct itimerspec setting = {};
	struct pollfd ready = { .fd = user->base.options.fd, .events = POLLIN };
	u64 seconds = time / KTWHEEL_SEC;

	if (time != KTW_NEVER) {
		/* Waking after 68 years for nothing spares a 32-bit time_t. */
		setting.it_value.tv_sec = seconds < INT32_MAX ? (time_t)seconds : INT32_MAX;
		setting.it_value.tv_nsec = (long)(time % KTWHEEL_SEC);
	}
	timerfd_settime(ready.fd, TFD_TIMER_ABSTIME, &setting, NULL);
	user->readable_ns = time;
	if (user->wheel.unread)
		poll(&ready, 1, READY_WAIT_MS);
}

static void update_timerfd(struct user_engine *user)
{
	u64 wanted = ktw_wheel_next_read(&user->wheel), now = user->wheel.now;
	bool readable = user->readable_ns <= now;

	/* Set too soon, it costs one wake-up; moving it would cost a call per change. */
	if (readable ? wanted > now : wanted < user->readable_ns)
		set_timerfd(user, wanted);
}

static void update_eventfd(struct user_engine *user)
{
	u64 wanted = user->wheel.unread ? 0 : KTW_NEVER;
	eventfd_t count;

	if (wanted == user->readable_ns)
		return;
	if (user->wheel.unread)
		eventfd_write(user->base.options.fd, 1);
	else
		eventfd_read(user->base.options.fd, &count);
	user->readable_ns = wanted;
}

static struct ktw_wheel *enter(struct ktw_engine *engine)
{
	struct ktw_wheel *wheel = &to_user(engine)->wheel;

	ktw_wheel_set_time(wheel, ktw_engine_now(engine));
	return wheel;
}

static void leave(struct ktw_engine *engine)
{
	if (engine->time_passes)
		update_timerfd(to_user(engine));
	else
		update_eventfd(to_user(engine));
}

/* It catches up at once, so that the descriptor is exact. */
static int user_advance(struct ktw_engine *engine, u64 delta_ns)
{
	struct ktw_wheel *wheel = &to_user(engine)->wheel;

	if (engine->time_passes)
		return -EINVAL;

	ktw_wheel_set_time(wheel, ktw_time_add(wheel->now, delta_ns));
	__atomic_store_n(&engine->manual_ns, wheel->now, __ATOMIC_RELAXED);
	while (ktw_wheel_has_work(wheel))
		ktw_wheel_advance(wheel, BUDGET);
	leave(engine);
	return 0;
}

static void free_chunk(struct ktw_chunk *chunk)
{
	free(chunk->words);
	free(chunk->timers);
}

static void free_leaf(struct ktw_leaf *leaf)
{
	free(leaf);
}

static int user_reserve(struct ktw_engine *engine, u32 first, u32 count, u64 **words)
{
	struct ktw_table *table = &to_user(engine)->wheel.table;
	struct ktw_leaf **leaf = ktw_table_leaf(table, first);
	struct ktw_chunk chunk = {
		.timers = calloc(count, sizeof(*chunk.timers)),
		.words = calloc(count, sizeof(*chunk.words)),
	};

	if (!*leaf)
		*leaf = calloc(1, sizeof(**leaf));
	if (!*leaf || !chunk.timers || !chunk.words) {
		free_chunk(&chunk);
		return -ENOMEM;
	}
	*ktw_table_chunk(table, first) = chunk;
	*words = engine->options.flags & KTWHEEL_NO_SHARED_WORD ? NULL : chunk.words;
	return 0;
}

static int user_submit(struct ktw_engine *engine, struct ktw_request *requests, u32 count)
{
	u32 done;
	int err = ktw_wheel_submit(enter(engine), requests, count, &done);

	leave(engine);
	return err;
}

static void user_cancel(struct ktw_engine *engine, u32 index)
{
	struct ktw_request request = { .index = index, .op = KTW_OP_CANCEL };

	user_submit(engine, &request, 1);
}

static int user_read(struct ktw_engine *engine, struct ktw_expiry *records, u32 max)
{
	struct ktw_wheel *wheel = enter(engine);
	unsigned int count;

	while (wheel->unread < max) {
		ktw_wheel_advance(wheel, BUDGET);
		if (wheel->unread || !ktw_wheel_is_behind(wheel, wheel->now))
			break;
	}
	count = ktw_wheel_peek(wheel, records, max);
	ktw_wheel_consume(wheel, records, count);

	/* An edge-triggered caller stops at an empty read: the cascade needs a new edge. */
	if (!count && ktw_wheel_has_work(wheel))
		to_user(engine)->readable_ns = KTW_NEVER;
	leave(engine);
	return (int)count;
}

static u64 user_next_read(struct ktw_engine *engine)
{
	return ktw_wheel_next_read(&to_user(engine)->wheel);
}

static void user_close(struct ktw_engine *engine)
{
	ktw_table_destroy(&to_user(engine)->wheel.table, free_chunk, free_leaf);
	close(engine->options.fd);
	free(engine);
}

static const struct ktw_engine_ops user_ops = {
	.advance	= user_advance,
	.reserve	= user_reserve,
	.start		= user_submit,
	.cancel		= user_cancel,
	.read		= user_read,
	.next_read	= user_next_read,
	.close		= user_close,
};

static int open_descriptor(const struct ktw_engine *engine)
{
	int fd = engine->time_passes ? timerfd_create(engine->clock, TFD_NONBLOCK | TFD_CLOEXEC) :
				       eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

	return fd < 0 ? -errno : fd;
}

int ktw_user_engine_open(struct ktw_engine **engine, const struct ktwheel_options *options)
{
	struct user_engine *user = calloc(1, sizeof(*user));
	int ret;

	if (!user)
		return -ENOMEM;
	ktw_engine_init(&user->base, &user_ops, options);
	user->readable_ns = KTW_NEVER;
	ktw_wheel_init(&user->wheel);

	ret = ktw_wheel_configure(&user->wheel, options->tick_ns, options->capacity);
	if (!ret)
		ret = open_descriptor(&user->base);
	if (ret < 0) {
		free(user);
		return ret;
	}

	user->base.options.engine = KTWHEEL_ENGINE_USER;
	user->base.options.tick_ns = user->wheel.tick_ns;
	user->base.options.capacity = user->wheel.capacity;
	user->base.options.fd = ret;
	*engine = &user->base;
	return 0;
}
