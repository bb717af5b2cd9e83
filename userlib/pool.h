/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Timer objects and where they live. An object owns one engine index for good,
 * and its memory lasts until the wheel is closed. The wheel's lock guards the pool.
 */
#ifndef KTW_POOL_H
#define KTW_POOL_H

#include "engine/engine.h"

/* The timeout of an absolute one-shot. Adding it to a time fails any range check. */
#define KTW_NO_TIMEOUT		UINT64_MAX

#define KTW_TIMEOUT_CLASSES	64

/* What the shared word cannot tell. */
enum ktw_stage {
	KTW_INACTIVE,		/* never started, or stopped under the lock */
	KTW_SUBMITTED,		/* the engine has had it since its last start */
	KTW_BUFFERED,		/* its records in the wheel's buffer are valid */
	KTW_FIRED,		/* a one-shot whose callback was claimed */
};

/* ktwheel_timer.flags */
#define KTW_KEYED		0x1
#define KTW_PERIODIC		0x2
#define KTW_RETIRED		0x4	/* freed during a callback, whose end disposes of it */

/* One cache line. Only @word and @timeout are used without the wheel's lock. */
struct ktwheel_timer {
	u64 timeout;		/* or period; atomic */
	u64 deadline;		/* the last that the engine was told, or has told us */
	u64 id;
	u64 *word;
	ktwheel_fn *fn;
	void *arg;
	ktwheel_release_fn *release;
	u32 next;		/* a link: in its id's bucket, or among the spares */
	u16 position;		/* in its block */
	u8 stage;
	u8 flags;
};

/* The objects of one chunk of indexes. */
struct ktw_block {
	struct ktwheel_timer timers[KTW_CHUNK_TIMERS];
	struct ktwheel *wheel;
	u32 first_index;
	/* Lent to the id table, which therefore grows with the pool and cannot fail. */
	u32 buckets[KTW_CHUNK_TIMERS];
};

/* A link is an index plus one, so that zero ends a list. */
struct ktw_pool {
	struct ktw_block **blocks;
	u32 used;		/* indexes ever handed out */
	u32 reserved;		/* indexes that have a block */
	u64 *fresh_words;	/* of the newest block, or NULL */
	u64 held_word;		/* stands in where no word is shared: "ask the engine" */
	u32 idle;		/* spares that the engine does not have */
	/* Stopped spares that it still has: one with a like timeout restarts by its word. */
	u32 stopped[KTW_TIMEOUT_CLASSES];
};

int ktw_pool_init(struct ktw_pool *pool, u32 capacity);
void ktw_pool_destroy(struct ktw_pool *pool);
int ktw_pool_take_any(struct ktwheel *wheel, struct ktwheel_timer **timer);

static inline struct ktwheel_timer *ktw_pool_at(const struct ktw_pool *pool, u32 index)
{
	return &pool->blocks[index / KTW_CHUNK_TIMERS]->timers[index % KTW_CHUNK_TIMERS];
}

static inline struct ktw_block *ktw_timer_block(struct ktwheel_timer *timer)
{
	return (struct ktw_block *)(timer - timer->position);
}

static inline u32 ktw_timer_index(struct ktwheel_timer *timer)
{
	return ktw_timer_block(timer)->first_index + timer->position;
}

static inline u64 ktw_timer_timeout(const struct ktwheel_timer *timer)
{
	return __atomic_load_n(&timer->timeout, __ATOMIC_RELAXED);
}

static inline void ktw_timer_set_timeout(struct ktwheel_timer *timer, u64 timeout)
{
	__atomic_store_n(&timer->timeout, timeout, __ATOMIC_RELAXED);
}

/* Whether a take would neither grow the pool nor rob a class of timeout. */
static inline bool ktw_pool_has_idle(const struct ktw_pool *pool)
{
	return pool->idle || pool->used < pool->reserved;
}

/* One class per power of two. */
static inline u32 *ktw_pool_stopped(struct ktw_pool *pool, u64 timeout)
{
	return &pool->stopped[63 - __builtin_clzll(timeout | 1)];
}

/* @list must not be empty. */
static inline struct ktwheel_timer *ktw_pool_pop(struct ktw_pool *pool, u32 *list)
{
	struct ktwheel_timer *timer = ktw_pool_at(pool, *list - 1);

	*list = timer->next;
	return timer;
}

static inline void ktw_pool_push(u32 *list, struct ktwheel_timer *timer, u32 index)
{
	timer->release = NULL;
	timer->next = *list;
	*list = index + 1;
}

/* For a timer that the engine does not have. */
static inline void ktw_pool_put_idle(struct ktw_pool *pool, struct ktwheel_timer *timer, u32 index)
{
	timer->stage = KTW_INACTIVE;
	ktw_pool_push(&pool->idle, timer, index);
}

/* @timer must not be pending. */
static inline void ktw_pool_put(struct ktw_pool *pool, struct ktwheel_timer *timer)
{
	u32 index = ktw_timer_index(timer);

	if (ktw_word_state(ktw_word_load(timer->word)) == KTW_STATE_STOPPED)
		ktw_pool_push(ktw_pool_stopped(pool, ktw_timer_timeout(timer)), timer, index);
	else
		ktw_pool_put_idle(pool, timer, index);
}

#endif
