// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The user engine: the module's core, in this process. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "alarm.h"
#include "fork.h"
#include "pages.h"

/* The budget of one ktw_core_advance(). A read with nothing due does one batch of cascade. */
#define BATCH		1024
/* How many indexes a claim stages on the stack. */
#define CLAIM_BATCH	64

#define SEGMENT_LINES	(KTW_SEGMENT_TIMERS / KTW_LINE_TIMERS)

/* All that the core needs for one segment. Only the pages of reserved chunks get touched. */
struct user_segment {
	struct ktw_link links[KTW_SEGMENT_TIMERS];
	struct ktw_line lines[SEGMENT_LINES];
	struct ktw_segment shared;
	struct ktw_leaf leaf;
};

struct user_engine {
	struct ktw_engine base;
	unsigned int generation;
	pthread_mutex_t lock;	/* guards all below, but for the header */
	u64 readable_ns;
	u32 chunks;
	u32 extent;
	struct ktw_core wheel;
	struct ktw_header header;
};

static struct user_engine *to_user(struct ktw_engine *engine)
{
	return (struct user_engine *)engine;
}

/*
 * Locks the wheel and updates its time. Returns NULL in a forked child, which must not
 * set the timerfd or eventfd that it shares with its parent.
 */
static struct ktw_core *enter(struct ktw_engine *engine)
{
	struct user_engine *user = to_user(engine);

	if (ktw_is_inherited(user->generation))
		return NULL;
	pthread_mutex_lock(&user->lock);
	ktw_core_enter(&user->wheel, ktw_engine_now(engine));
	return &user->wheel;
}

/* Updates the descriptor, unlocks the wheel and returns @result. */
static int leave(struct ktw_engine *engine, int result)
{
	struct user_engine *user = to_user(engine);

	ktw_alarm_update(engine, &user->wheel, &user->readable_ns);
	/* Only a read resets a descriptor that was set too early, so that read must not be skipped. */
	ktw_core_leave(&user->wheel, user->readable_ns);
	pthread_mutex_unlock(&user->lock);
	return result;
}

static struct user_segment *find_segment(const struct ktw_core *wheel, u32 number)
{
	char *leaf = (char *)wheel->table.leaves[number];

	return leaf ? (struct user_segment *)(leaf - offsetof(struct user_segment, leaf)) : NULL;
}

static struct user_segment *need_segment(struct ktw_core *wheel, u32 number)
{
	struct user_segment *segment = find_segment(wheel, number);

	if (segment)
		return segment;
	segment = ktw_map_pages(sizeof(*segment));
	if (!segment)
		return NULL;
	segment->leaf.posts = &segment->shared.posts;
	wheel->table.leaves[number] = &segment->leaf;
	return segment;
}

static int user_map(struct ktw_engine *engine, u32 number, struct ktw_segment **shared)
{
	struct ktw_core *wheel = enter(engine);
	struct user_segment *segment;

	if (!wheel)
		return -ECHILD;
	segment = need_segment(wheel, number);
	if (segment)
		*shared = &segment->shared;
	return leave(engine, segment ? 0 : -ENOMEM);
}

/* A segment stays until the engine is freed. */
static void user_unmap(struct ktw_engine *engine, u32 number, struct ktw_segment *segment)
{
}

static int add_chunk(struct user_engine *user, u32 index)
{
	struct user_segment *segment = need_segment(&user->wheel, index / KTW_SEGMENT_TIMERS);
	u32 timer = index % KTW_SEGMENT_TIMERS, line = timer / KTW_LINE_TIMERS;

	if (!segment)
		return -ENOMEM;
	memset(&segment->shared.words[timer], 0, KTW_CHUNK_TIMERS * sizeof(u64));
	ktw_core_add_chunk(&user->wheel, index, &(struct ktw_chunk) {
		.words = &segment->shared.words[timer],
		.lines = &segment->lines[line],
		.links = &segment->links[timer],
		.bounds = &segment->shared.bounds[line],
	});
	user->chunks++;
	return 0;
}

static int user_reserve(struct ktw_engine *engine, u32 first, u32 count)
{
	u32 index = first - first % KTW_CHUNK_TIMERS;
	struct user_engine *user = to_user(engine);
	int err = 0;

	if (!enter(engine))
		return -ECHILD;
	for (; index < first + count && !err; index += KTW_CHUNK_TIMERS) {
		if (!ktw_table_find(&user->wheel.table, index))
			err = add_chunk(user, index);
	}
	if (!err && first + count > user->extent)
		user->extent = first + count;
	return leave(engine, err);
}

static void drop_whole_pages(void *start, void *end)
{
	uintptr_t page = getpagesize();
	char *first = (char *)start + -(uintptr_t)start % page;
	char *last = (char *)end - (uintptr_t)end % page;

	if (first < last)
		madvise(first, last - first, MADV_DONTNEED);
}

/* Drops the pages of the timers from @first up to @end, whose chunks have gone. */
static void drop_timers(struct user_segment *segment, u32 first, u32 end)
{
	u32 first_line = first / KTW_LINE_TIMERS, end_line = end / KTW_LINE_TIMERS;

	drop_whole_pages(segment->links + first, segment->links + end);
	drop_whole_pages(segment->lines + first_line, segment->lines + end_line);
	drop_whole_pages(segment->shared.words + first, segment->shared.words + end);
	drop_whole_pages(segment->shared.bounds + first_line, segment->shared.bounds + end_line);
}

static void drop_missing_chunks(struct user_segment *segment)
{
	u32 chunk, first = 0;

	for (chunk = 0; chunk <= KTW_LEAF_CHUNKS; chunk++) {
		if (chunk < KTW_LEAF_CHUNKS && !segment->leaf.chunks[chunk].words)
			continue;
		drop_timers(segment, first * KTW_CHUNK_TIMERS, chunk * KTW_CHUNK_TIMERS);
		first = chunk + 1;
	}
}

/* The range must consist of whole chunks, or end at the capacity. */
static int user_trim(struct ktw_engine *engine, u32 first, u32 count)
{
	struct ktw_core *wheel = enter(engine);
	struct ktw_chunk removed;
	u32 index, number;

	if (!wheel)
		return -ECHILD;
	for (index = first; index < first + count; index += KTW_CHUNK_TIMERS)
		to_user(engine)->chunks -= ktw_core_remove_chunk(wheel, index, &removed);
	for (number = first / KTW_SEGMENT_TIMERS; number * KTW_SEGMENT_TIMERS < index; number++) {
		if (find_segment(wheel, number))
			drop_missing_chunks(find_segment(wheel, number));
	}
	return leave(engine, 0);
}

static void catch_up(struct ktw_core *wheel)
{
	while (ktw_core_must_catch_up(wheel, wheel->now_tick))
		ktw_core_advance(wheel, BATCH);
}

static int submit(struct ktw_engine *engine, const struct ktw_request *request)
{
	struct ktw_core *wheel = enter(engine);
	u32 done;
	int err;

	if (!wheel)
		return -ECHILD;
	err = ktw_core_submit(wheel, request, 1, &done);
	catch_up(wheel);
	return leave(engine, err);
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
	struct ktw_core *wheel = enter(engine);

	return wheel ? leave(engine, ktw_core_query(wheel, query)) : -ECHILD;
}

static void do_all_work(struct ktw_core *wheel)
{
	while (ktw_core_has_work(wheel))
		ktw_core_advance(wheel, BATCH);
}

static int user_kick(struct ktw_engine *engine)
{
	struct ktw_core *wheel = enter(engine);

	if (!wheel)
		return -ECHILD;
	ktw_core_kick(wheel);
	catch_up(wheel);
	/* The manual clock's descriptor shows expiries only, so no work may be left over. */
	if (!engine->time_passes)
		do_all_work(wheel);
	ktw_core_defer_kicks(wheel);
	return leave(engine, 0);
}

/* Lists up to @max expiries, and gives 0 only if nothing is due. */
static unsigned int peek_due(struct user_engine *user, u32 *indexes, u32 max)
{
	struct ktw_core *wheel = &user->wheel;
	unsigned int count;

	ktw_core_prepare_read(wheel, max, BATCH);
	catch_up(wheel);
	while (!ktw_core_is_readable(wheel) && ktw_core_is_behind(wheel, wheel->now_tick))
		ktw_core_advance(wheel, BATCH);
	count = ktw_core_peek(wheel, indexes, max);

	/*
	 * An edge-triggered caller stops at an empty read. Make leave() set the timerfd
	 * again, so that a new edge brings the caller back for the rest of the cascade.
	 */
	if (!count && ktw_core_has_work(wheel))
		user->readable_ns = KTW_NEVER;
	return count;
}

static int user_read(struct ktw_engine *engine, u32 *indexes, u32 max)
{
	struct ktw_core *wheel = enter(engine);
	unsigned int count;

	if (!wheel)
		return -ECHILD;
	count = peek_due(to_user(engine), indexes, max);
	ktw_core_consume(wheel, count);
	return leave(engine, (int)count);
}

static int user_claim(struct ktw_engine *engine, struct ktw_lease *leases, u32 max, u64 hold_ns,
		      u64 until_ns)
{
	struct ktw_core *wheel = enter(engine);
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
	return leave(engine, (int)claimed);
}

static u64 user_next_read(struct ktw_engine *engine)
{
	struct ktw_core *wheel = enter(engine);
	u64 next;

	if (!wheel)
		return 0;
	next = ktw_core_next_read(wheel);
	leave(engine, 0);
	return next;
}

static int user_status(struct ktw_engine *engine, struct ktw_status *status)
{
	const size_t chunk_bytes = KTW_CHUNK_TIMERS * (sizeof(u64) + sizeof(struct ktw_link)) +
				   KTW_CHUNK_LINES * (sizeof(u64) + sizeof(struct ktw_line));
	struct user_engine *user = to_user(engine);
	struct ktw_core *wheel = enter(engine);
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
	status->memory_bytes =
		sizeof(*user) + ktw_core_base_size(wheel) + user->chunks * chunk_bytes;
	return leave(engine, 0);
}

/* Does all due work at once, so that the eventfd is readable exactly if a timer has expired. */
static int user_advance(struct ktw_engine *engine, u64 delta_ns)
{
	struct ktw_core *wheel;

	if (engine->time_passes)
		return -EINVAL;
	wheel = enter(engine);
	if (!wheel)
		return -ECHILD;
	ktw_core_enter(wheel, ktw_time_add(wheel->now, delta_ns));
	__atomic_store_n(&engine->manual_ns, wheel->now, __ATOMIC_RELAXED);
	do_all_work(wheel);
	return leave(engine, 0);
}

static int user_target(struct ktw_engine *engine, const struct ktw_target *target)
{
	return -EOPNOTSUPP;
}

static int user_take_over(struct ktw_engine *engine)
{
	struct user_engine *user = to_user(engine);

	if (pthread_mutex_trylock(&user->lock))
		return -EBUSY;
	user->generation = ktw_this_generation();
	return leave(engine, 0);
}

static void user_free(struct ktw_engine *engine)
{
	struct ktw_core *wheel = &to_user(engine)->wheel;
	u32 number;

	for (number = 0; number < wheel->table.segments; number++) {
		if (find_segment(wheel, number))
			munmap(find_segment(wheel, number), sizeof(struct user_segment));
	}
	free(wheel->base);
	free(engine);
}

static const struct ktw_engine_ops user_ops = {
	.map		= user_map,
	.unmap		= user_unmap,
	.reserve	= user_reserve,
	.trim		= user_trim,
	.set		= user_set,
	.cancel		= user_cancel,
	.query		= user_query,
	.kick		= user_kick,
	.read		= user_read,
	.claim		= user_claim,
	.next_read	= user_next_read,
	.status		= user_status,
	.advance	= user_advance,
	.target		= user_target,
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
	int fd;

	if (!user)
		return -ENOMEM;
	ktw_engine_init(&user->base, &user_ops, options);
	fd = set_up_wheel(user, options, setup_flags);
	if (fd < 0) {
		user_free(&user->base);
		return fd;
	}

	user->generation = ktw_this_generation();
	pthread_mutex_init(&user->lock, NULL);
	user->readable_ns = KTW_NEVER;
	user->base.features = KTW_FEATURE_POSTS | KTW_FEATURE_CLAIM;
	user->base.options.engine = KTWHEEL_ENGINE_USER;
	user->base.options.tick_ns = user->wheel.tick_ns;
	user->base.options.capacity = user->wheel.capacity;
	user->base.options.fd = fd;
	if (!(options->flags & KTWHEEL_NO_SHARED_WORD))
		user->base.header = &user->header;
	*engine = &user->base;
	return 0;
}
