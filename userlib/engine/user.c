// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The user engine: the module's core, in this process. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "alarm.h"
#include "fork.h"
#include "user.h"

/* How many indexes a claim stages on the stack. */
#define CLAIM_BATCH	64

static int submit(struct ktw_engine *engine, const struct ktw_request *request)
{
	struct ktw_core *wheel = ktw_user_enter(engine);
	u32 done;
	int err;

	if (!wheel)
		return -ECHILD;
	err = ktw_core_submit(wheel, request, 1, &done);
	ktw_user_catch_up(wheel);
	return ktw_user_leave(engine, err);
}

static int user_set(struct ktw_engine *engine, u32 index, u64 deadline)
{
	return submit(engine, &(struct ktw_request) {
		.index = index,
		.op = KTW_OP_ADD,
		.flags = KTW_ABSOLUTE | KTW_REPLACE,
		.time_ns = deadline,
	});
}

static int user_cancel(struct ktw_engine *engine, u32 index)
{
	return submit(engine, &(struct ktw_request) { .index = index, .op = KTW_OP_CANCEL });
}

static int user_query(struct ktw_engine *engine, struct ktw_query *query)
{
	struct ktw_core *wheel = ktw_user_enter(engine);

	return wheel ? ktw_user_leave(engine, ktw_core_query(wheel, query)) : -ECHILD;
}

static void do_all_work(struct ktw_core *wheel)
{
	while (ktw_core_has_work(wheel))
		ktw_core_advance(wheel, KTW_USER_BATCH);
}

/* Takes no lock, since a limit may be set in any signal handler. */
static int kick_for_limits(struct user_engine *user)
{
	/* On the manual clock nothing is due before the next advance, which takes the posts. */
	if (user->base.time_passes) {
		ktw_engine_count_call(&user->base);
		ktw_helper_wake(&user->client);
	}
	return 0;
}

static int user_kick(struct ktw_engine *engine)
{
	struct ktw_core *wheel;

	if (!to_user(engine)->wheel.queues)
		return kick_for_limits(to_user(engine));
	wheel = ktw_user_enter(engine);
	if (!wheel)
		return -ECHILD;
	ktw_core_kick(wheel);
	ktw_user_catch_up(wheel);
	/* The manual clock's descriptor shows expiries only, so no work may be left over. */
	if (!engine->time_passes)
		do_all_work(wheel);
	ktw_core_defer_kicks(wheel);
	return ktw_user_leave(engine, 0);
}

/* Lists up to @max expiries, and gives 0 only if nothing is due. */
static unsigned int peek_due(struct user_engine *user, u32 *indexes, u32 max)
{
	struct ktw_core *wheel = &user->wheel;
	unsigned int count;

	ktw_core_prepare_read(wheel, max, KTW_USER_BATCH);
	ktw_user_catch_up(wheel);
	while (!ktw_core_is_readable(wheel) && ktw_core_is_behind(wheel, wheel->now_tick))
		ktw_core_advance(wheel, KTW_USER_BATCH);
	count = ktw_core_peek(wheel, indexes, max);

	/*
	 * An edge-triggered caller stops at an empty read. Make ktw_user_leave() set the timerfd
	 * again, so that a new edge brings the caller back for the rest of the cascade.
	 */
	if (!count && ktw_core_has_work(wheel))
		user->readable_ns = KTW_NEVER;
	return count;
}

static int user_read(struct ktw_engine *engine, u32 *indexes, u32 max)
{
	struct ktw_core *wheel = ktw_user_enter(engine);
	unsigned int count;

	if (!wheel)
		return -ECHILD;
	count = peek_due(to_user(engine), indexes, max);
	ktw_core_consume(wheel, count);
	ktw_user_note_read(to_user(engine));
	return ktw_user_leave(engine, (int)count);
}

static int user_claim(struct ktw_engine *engine, struct ktw_lease *leases, u32 max, u64 hold_ns,
		      u64 until_ns)
{
	struct ktw_core *wheel = ktw_user_enter(engine);
	u32 indexes[CLAIM_BATCH], claimed = 0, count, i;
	u64 ticket;

	if (!wheel)
		return -ECHILD;
	ticket = ktw_core_ticket(wheel, hold_ns);
	do {
		count = peek_due(to_user(engine), indexes, ktw_earlier(max - claimed, CLAIM_BATCH));
		for (i = 0; i < count; i++)
			leases[claimed++] = (struct ktw_lease) { indexes[i], 0, ticket };
		ktw_core_claim(wheel, count, ticket);
	} while (count == CLAIM_BATCH && claimed < max);
	ktw_user_note_read(to_user(engine));
	return ktw_user_leave(engine, (int)claimed);
}

static u64 user_next_read(struct ktw_engine *engine)
{
	struct ktw_core *wheel = ktw_user_enter(engine);
	u64 next;

	if (!wheel)
		return 0;
	next = ktw_core_next_read(wheel);
	ktw_user_leave(engine, 0);
	return next;
}

static int user_status(struct ktw_engine *engine, struct ktw_status *status)
{
	struct user_engine *user = to_user(engine);
	struct ktw_core *wheel = ktw_user_enter(engine);
	u32 index;

	if (!wheel)
		return -ECHILD;
	status->extent = user->extent;
	status->pending = 0;
	for (index = 0; (status->flags & KTW_STATUS_PENDING) && index < user->extent;
	     index += KTW_CHUNK_TIMERS)
		status->pending += ktw_core_count_pending(wheel, index);
	status->fired = wheel->counters.fired;
	status->worst_late_ns = wheel->counters.worst_late_ns;
	status->memory_bytes = ktw_user_memory_bytes(user);
	return ktw_user_leave(engine, 0);
}

/* Does all due work at once, so that the eventfd is readable exactly if a timer has expired. */
static int user_advance(struct ktw_engine *engine, u64 delta_ns)
{
	struct ktw_core *wheel;

	if (engine->time_passes)
		return -EINVAL;
	wheel = ktw_user_enter(engine);
	if (!wheel)
		return -ECHILD;
	if (!wheel->queues) {
		ktw_core_kick(wheel);
		ktw_user_catch_up(wheel);
	}
	ktw_core_enter(wheel, ktw_time_add(wheel->now, delta_ns));
	__atomic_store_n(&engine->manual_ns, wheel->now, __ATOMIC_RELAXED);
	do_all_work(wheel);
	return ktw_user_leave(engine, 0);
}

/* Zero without /proc, on a kernel with no time namespaces, and on the manual clock. */
static ino_t time_namespace(const struct ktw_engine *engine)
{
	struct stat link;

	return engine->time_passes && !stat("/proc/self/ns/time", &link) ? link.st_ino : 0;
}

static int user_take_over(struct ktw_engine *engine)
{
	struct user_engine *user = to_user(engine);
	ino_t here = time_namespace(engine);

	if (here && user->time_namespace && here != user->time_namespace)
		return -EXDEV;
	if (pthread_mutex_trylock(&user->lock))
		return -EBUSY;
	user->generation = ktw_this_generation();
	return ktw_user_leave(engine, 0);
}

static void user_free(struct ktw_engine *engine)
{
	struct user_engine *user = to_user(engine);

	ktw_helper_leave(&user->client);
	ktw_targets_free(&user->targets);
	ktw_user_free_segments(&user->wheel);
	free(user->wheel.base);
	free(engine);
}

static const struct ktw_engine_ops user_ops = {
	.map		= ktw_user_map,
	.unmap		= ktw_user_unmap,
	.reserve	= ktw_user_reserve,
	.trim		= ktw_user_trim,
	.set		= user_set,
	.cancel		= user_cancel,
	.query		= user_query,
	.kick		= user_kick,
	.read		= user_read,
	.claim		= user_claim,
	.target		= ktw_user_target,
	.next_read	= user_next_read,
	.status		= user_status,
	.advance	= user_advance,
	.take_over	= user_take_over,
	.free		= user_free,
};

/* Returns the descriptor to poll, or -errno. */
static int set_up_wheel(struct user_engine *user, const struct ktwheel_options *options,
			u64 setup_flags)
{
	struct ktw_base *base;
	int err;

	ktw_core_init(&user->wheel);
	err = ktw_core_configure(&user->wheel, options->tick_ns, options->capacity,
				 KTW_SETUP_POSTS | setup_flags);
	if (err)
		return err;
	base = calloc(1, ktw_core_base_size(&user->wheel));
	if (!base)
		return -ENOMEM;
	ktw_core_set_base(&user->wheel, base, &user->header);
	return ktw_alarm_open(&user->base);
}

int ktw_user_engine_open(struct ktw_engine **engine, const struct ktwheel_options *options,
			 u64 setup_flags)
{
	struct user_engine *user = calloc(1, sizeof(*user));
	int err, fd;

	if (!user)
		return -ENOMEM;
	ktw_engine_init(&user->base, &user_ops, options);
	fd = set_up_wheel(user, options, setup_flags);
	if (fd < 0) {
		user_free(&user->base);
		return fd;
	}

	user->time_namespace = time_namespace(&user->base);
	user->generation = ktw_this_generation();
	pthread_mutex_init(&user->lock, NULL);
	user->readable_ns = KTW_NEVER;
	user->base.features = KTW_FEATURE_POSTS | KTW_FEATURE_TARGETS | KTW_FEATURE_CLAIM;
	user->base.options.engine = KTWHEEL_ENGINE_USER;
	user->base.options.tick_ns = user->wheel.tick_ns;
	user->base.options.capacity = user->wheel.capacity;
	user->base.options.fd = fd;
	if (!(options->flags & KTWHEEL_NO_SHARED_WORD))
		user->base.header = &user->header;

	err = ktw_user_init_driving(user);
	if (err) {
		user_free(&user->base);
		close(fd);
		return err;
	}
	*engine = &user->base;
	return 0;
}
