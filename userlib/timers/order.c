// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Sorting one buffer of expiries, which the engine gives in tick order. Within each tick, keyed
 * timers are sorted by deadline, and then by the order of adding. Objects keep their places.
 */
#include "buffer.h"

#define BUCKET_BITS	8

struct item {
	u64 time;
	u32 order;
	u32 index;
};

static inline bool goes_before(const struct item *a, const struct item *b)
{
	return a->time < b->time || (a->time == b->time && (int32_t)(a->order - b->order) < 0);
}

/*
 * Sorts @items, whose times lie from @earliest to @latest, into @sorted. A counting sort on the top
 * bits of the time comes first, and leaves little work for the insertion sort that follows.
 */
static void sort_items(struct item *sorted, const struct item *items, u32 count, u64 earliest,
		       u64 latest)
{
	unsigned int shift = 64 - __builtin_clzll((latest - earliest) >> BUCKET_BITS | 1);
	u16 starts[(1U << BUCKET_BITS) + 1] = {};
	struct item *item, *place;
	u32 i;

	for (i = 0; i < count; i++)
		starts[((items[i].time - earliest) >> shift) + 1]++;
	for (i = 0; i < (latest - earliest) >> shift; i++)
		starts[i + 1] += starts[i];
	for (i = 0; i < count; i++)
		sorted[starts[(items[i].time - earliest) >> shift]++] = items[i];

	for (item = sorted + 1; item < sorted + count; item++) {
		struct item moved;

		if (!goes_before(item, item - 1))
			continue;
		moved = *item;
		for (place = item; place > sorted && goes_before(&moved, place - 1); place--)
			*place = place[-1];
		*place = moved;
	}
}

/* One of the timers at least must be keyed. */
void ktw_order_keyed(u32 *indexes, u32 count, const struct ktw_pool *pool)
{
	struct item items[KTW_BUFFER_SIZE], sorted[KTW_BUFFER_SIZE];
	u64 tick_ns = ktw_array_options(pool->array)->tick_ns;
	u64 earliest = KTW_NEVER, latest = 0, tick_start = 0;	/* of the tick of @latest */
	u8 places[KTW_BUFFER_SIZE];
	u32 i, keyed = 0;

	for (i = 0; i < count; i++) {
		const struct ktw_slab *slab = pool->slabs[indexes[i] / KTW_SLAB_TIMERS];
		u32 position = indexes[i] % KTW_SLAB_TIMERS;
		u8 flags = slab->flags[position];
		u64 time;

		if (!(flags & KTW_KEYED))
			continue;
		time = ktw_word_deadline(ktw_word_load(&slab->words[position]));
		/*
		 * A timer that was set to a past deadline is ordered by when it was set, so it must
		 * not overtake the entries before it. KTW_SET_LATE marks such a timer, and so does
		 * a deadline in an earlier tick than @latest. Sort it as if its deadline were
		 * @latest.
		 */
		if (time > latest) {
			latest = time;
			if (unlikely(time > tick_start + tick_ns))
				tick_start = (time - 1) / tick_ns * tick_ns;
		} else if (unlikely((flags & KTW_SET_LATE) || time <= tick_start)) {
			time = latest;
		}
		earliest = ktw_earlier(earliest, time);
		items[keyed] = (struct item) { time, slab->keys[position].order, indexes[i] };
		places[keyed++] = i;
	}

	sort_items(sorted, items, keyed, earliest, latest);
	for (i = 0; i < keyed; i++)
		indexes[places[i]] = sorted[i].index;
}
