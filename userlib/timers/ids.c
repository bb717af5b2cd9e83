// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Growing and shrinking the id table. */
#include <unistd.h>

#include "engine/pages.h"
#include "ids.h"

int ktw_ids_init(struct ktw_ids *ids)
{
	if (getentropy(&ids->seed, sizeof(ids->seed)))
		return -errno;
	ids->buckets = ktw_map_pages(KTW_SLAB_TIMERS * sizeof(*ids->buckets));
	if (!ids->buckets)
		return -ENOMEM;
	ids->room = KTW_SLAB_TIMERS;
	ids->used = 1;
	return 0;
}

void ktw_ids_destroy(struct ktw_ids *ids)
{
	if (ids->buckets)
		munmap(ids->buckets, ids->room * sizeof(*ids->buckets));
}

static u32 room_for(u32 count)
{
	u32 room = KTW_SLAB_TIMERS;

	while (room < count)
		room *= 2;
	return room;
}

static int set_room(struct ktw_ids *ids, u32 room)
{
	u32 *buckets = mremap(ids->buckets, ids->room * sizeof(*buckets), room * sizeof(*buckets),
			      MREMAP_MAYMOVE);

	if (buckets == MAP_FAILED)
		return -ENOMEM;
	ids->buckets = buckets;
	ids->room = room;
	return 0;
}

/* The buckets may move. Room that no id uses is never touched, and so takes no memory. */
int ktw_ids_reserve(struct ktw_ids *ids, u32 count)
{
	return count > ids->room ? set_room(ids, room_for(count)) : 0;
}

/* Adds one bucket, which takes its share of its parent's chain. */
void ktw_ids_split(struct ktw_ids *ids, const struct ktw_pool *pool)
{
	u32 bucket = ids->used++;
	u32 *link, *split = &ids->buckets[bucket];

	if (bucket > ids->mask)
		ids->mask = ids->mask << 1 | 1;
	link = &ids->buckets[bucket & (ids->mask >> 1)];

	while (*link) {
		struct ktwheel_timer *timer = ktw_pool_at(pool, *link - 1);
		u32 *next = &ktw_key_of(timer)->next;

		if ((ktw_ids_hash(ids, ktw_callback_of(timer)->id) & ids->mask) == bucket) {
			*split = *link;
			*link = *next;
			split = next;
		} else {
			link = next;
		}
	}
	*split = 0;
}

/* Undoes the last split. */
static void merge(struct ktw_ids *ids, const struct ktw_pool *pool)
{
	u32 bucket = --ids->used;
	u32 *link = &ids->buckets[bucket & (ids->mask >> 1)];

	while (*link)
		link = &ktw_key_of(ktw_pool_at(pool, *link - 1))->next;
	*link = ids->buckets[bucket];
	if (bucket == (ids->mask >> 1) + 1)
		ids->mask >>= 1;
}

/* Shrinks the table to fit its ids, by a limited number of buckets. Returns true when done. */
bool ktw_ids_trim(struct ktw_ids *ids, const struct ktw_pool *pool)
{
	u32 merges;

	for (merges = 0; ids->used > ids->count && ids->used > 1; merges++) {
		if (merges == KTW_SLAB_TIMERS)
			return false;
		merge(ids, pool);
	}
	if (room_for(pool->reserved) < ids->room)
		set_room(ids, room_for(pool->reserved));
	return true;
}
