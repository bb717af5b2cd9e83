/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The hash table from ids to keyed timers. The wheel's lock guards it.
 *
 * It grows by linear hashing, so that no add has to rehash the whole table. An insert adds at most
 * one bucket, which is "split" from its "parent": the bucket whose number lacks the new one's top
 * bit. Only the parent's ids are rehashed.
 *
 * A "link" is a bucket or a ktw_key.next. It holds a timer's index plus one, or zero at a chain's
 * end.
 */
#ifndef KTW_IDS_H
#define KTW_IDS_H

#include "pool.h"

struct ktw_ids {
	u64 seed;		/* random, since an attacker may choose the ids */
	u32 *buckets;
	u32 room;		/* buckets mapped: at least ktw_pool.reserved */
	u32 used;		/* buckets in use; at least one */
	u32 mask;		/* the least all-ones number that covers every used bucket */
	u32 count;		/* ids in the table */
	u32 next_order;		/* the ktw_key.order of the next add or set */
};

int ktw_ids_init(struct ktw_ids *ids);
void ktw_ids_destroy(struct ktw_ids *ids);
int ktw_ids_reserve(struct ktw_ids *ids, u32 count);
void ktw_ids_split(struct ktw_ids *ids, const struct ktw_pool *pool);
bool ktw_ids_trim(struct ktw_ids *ids, const struct ktw_pool *pool);

static inline u32 ktw_ids_hash(const struct ktw_ids *ids, u64 id)
{
	const u64 odd = 0x9e3779b97f4a7c15;
	u64 hash = (id ^ ids->seed) * odd;

	return ((hash ^ hash >> 32) * odd) >> 32;
}

/* A bucket that has not been split off yet is still in its parent. */
static inline u32 *ktw_ids_chain(const struct ktw_ids *ids, u64 id)
{
	u32 bucket = ktw_ids_hash(ids, id) & ids->mask;

	return &ids->buckets[bucket < ids->used ? bucket : bucket & (ids->mask >> 1)];
}

/*
 * Returns the timer, and stores the link that leads to it. If there is none, returns NULL, and
 * stores the link at the chain's end, for ktw_ids_insert().
 */
static __always_inline struct ktwheel_timer *ktw_ids_find(const struct ktw_ids *ids,
							  const struct ktw_pool *pool, u64 id,
							  u32 **link)
{
	for (*link = ktw_ids_chain(ids, id); **link;) {
		struct ktw_slab *slab = pool->slabs[(**link - 1) / KTW_SLAB_TIMERS];
		u32 position = (**link - 1) % KTW_SLAB_TIMERS;

		if (slab->callbacks[position].id == id)
			return &slab->timers[position];
		*link = &slab->keys[position].next;
	}
	return NULL;
}

/* The link that leads to @timer, which is in the table. */
static inline u32 *ktw_ids_link(const struct ktw_ids *ids, const struct ktw_pool *pool,
				const struct ktwheel_timer *timer)
{
	u32 *link = ktw_ids_chain(ids, ktw_callback_of(timer)->id);

	while (*link != ktw_index_of(timer) + 1) {
		u32 index = *link - 1;

		link = &pool->slabs[index / KTW_SLAB_TIMERS]->keys[index % KTW_SLAB_TIMERS].next;
	}
	return link;
}

/* @link is from a failed find of this id, with no ktw_ids_reserve() since. */
static inline void ktw_ids_insert(struct ktw_ids *ids, const struct ktw_pool *pool, u32 *link,
				  struct ktwheel_timer *timer)
{
	*ktw_key_of(timer) = (struct ktw_key) { .order = ids->next_order++ };
	*link = ktw_index_of(timer) + 1;
	if (++ids->count > ids->used)
		ktw_ids_split(ids, pool);
}

static inline void ktw_ids_remove(struct ktw_ids *ids, u32 *link, struct ktwheel_timer *timer)
{
	*link = ktw_key_of(timer)->next;
	ids->count--;
}

#endif
