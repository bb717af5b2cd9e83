/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The table from ids to keyed timers, under the wheel's lock. It grows by linear
 * hashing, one bucket per insert, so no add stalls on a rehash.
 */
#ifndef KTW_IDS_H
#define KTW_IDS_H

#include "pool.h"

struct ktw_ids {
	u64 seed;		/* ids may come from the network */
	u32 count;
	u32 buckets;		/* never more than there are objects */
	u32 mask;		/* the least all-ones number that covers every bucket */
};

void ktw_ids_grow(struct ktw_ids *ids, struct ktw_pool *pool);

static inline u32 ktw_ids_hash(const struct ktw_ids *ids, u64 id)
{
	const u64 odd = 0x9e3779b97f4a7c15;
	u64 hash = (id ^ ids->seed) * odd;

	return ((hash ^ hash >> 32) * odd) >> 32;
}

static inline u32 *ktw_ids_bucket(struct ktw_pool *pool, u32 bucket)
{
	return &pool->blocks[bucket / KTW_CHUNK_TIMERS]->buckets[bucket % KTW_CHUNK_TIMERS];
}

/* There must be a bucket. One that has not been split off yet is still in its parent. */
static inline u32 *ktw_ids_chain(const struct ktw_ids *ids, struct ktw_pool *pool, u64 id)
{
	u32 bucket = ktw_ids_hash(ids, id) & ids->mask;

	if (bucket >= ids->buckets)
		bucket &= ids->mask >> 1;
	return ktw_ids_bucket(pool, bucket);
}

/* Returns the timer or NULL, and the link that leads to it or would. */
static inline struct ktwheel_timer *ktw_ids_find(const struct ktw_ids *ids, struct ktw_pool *pool,
						 u64 id, u32 **link)
{
	struct ktwheel_timer *timer;

	*link = NULL;
	if (!ids->buckets)
		return NULL;
	for (*link = ktw_ids_chain(ids, pool, id); **link; *link = &timer->next) {
		timer = ktw_pool_at(pool, **link - 1);
		if (timer->id == id)
			return timer;
	}
	return NULL;
}

/* The link that leads to the timer at @index, which is in the table under @id. */
static inline u32 *ktw_ids_link(const struct ktw_ids *ids, struct ktw_pool *pool, u64 id, u32 index)
{
	u32 *link = ktw_ids_chain(ids, pool, id);

	while (*link != index + 1)
		link = &ktw_pool_at(pool, *link - 1)->next;
	return link;
}

/* @link is from a find of this id that failed. */
static inline void ktw_ids_insert(struct ktw_ids *ids, struct ktw_pool *pool, u32 *link,
				  struct ktwheel_timer *timer)
{
	if (!link) {
		link = ktw_ids_bucket(pool, 0);
		ids->buckets = 1;
	}
	timer->next = 0;
	*link = ktw_timer_index(timer) + 1;
	if (++ids->count > ids->buckets)
		ktw_ids_grow(ids, pool);
}

static inline void ktw_ids_remove(struct ktw_ids *ids, u32 *link, struct ktwheel_timer *timer)
{
	*link = timer->next;
	ids->count--;
}

#endif
