// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Growing and trimming the pool of timers. */
#include <stdlib.h>
#include <unistd.h>

#include "engine/fork.h"
#include "engine/pages.h"
#include "leak_roots.h"
#include "pool.h"

/* The kernel allocates timers, and charges them to the user's limit, at least this many at once. */
#define SMALLEST_STEP	512U

/* MADV_POPULATE_WRITE is new in Linux 5.14. Before that madvise() fails, which does no harm. */
#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE	23
#endif

_Static_assert(sizeof(struct ktw_slab) <= KTW_SLAB_ALIGN, "a slab must fit its alignment");

static u32 capacity_of(const struct ktw_pool *pool)
{
	return ktw_array_options(pool->array)->capacity;
}

int ktw_pool_init(struct ktw_pool *pool, struct ktwheel_array *array)
{
	size_t slabs;

	pool->array = array;
	slabs = capacity_of(pool) / KTW_SLAB_TIMERS + 1;
	pool->slabs = calloc(slabs, sizeof(struct ktw_slab *));
	pool->has_room = calloc(slabs / 64 + 1, sizeof(*pool->has_room));
	return pool->slabs && pool->has_room ? 0 : -ENOMEM;
}

void ktw_pool_note_room(struct ktw_pool *pool, struct ktw_slab *slab)
{
	u32 number = slab->first_index / KTW_SLAB_TIMERS;

	pool->has_room[number / 64] |= 1ULL << (number % 64);
	if (!pool->lowest || slab->first_index < pool->lowest->first_index)
		pool->lowest = slab;
}

/* Called when @pool->lowest has no room left, to find the next slab that has some. */
void ktw_pool_note_full(struct ktw_pool *pool)
{
	u32 number = pool->lowest->first_index / KTW_SLAB_TIMERS, word = number / 64;

	pool->has_room[word] &= ~(1ULL << (number % 64));
	pool->lowest = NULL;
	for (; word * 64 < pool->end && !pool->lowest; word++) {
		if (pool->has_room[word])
			pool->lowest =
				pool->slabs[word * 64 + ktw_lowest_bit(pool->has_room[word])];
	}
}

static void unmap_slab(struct ktw_slab *slab)
{
	if (__lsan_unregister_root_region)
		__lsan_unregister_root_region(slab, sizeof(*slab));
	munmap(slab, sizeof(*slab));
}

void ktw_pool_destroy(struct ktw_pool *pool)
{
	u32 number;

	for (number = 0; number < pool->end; number++) {
		if (pool->slabs[number])
			unmap_slab(pool->slabs[number]);
	}
	free(pool->has_room);
	free(pool->slabs);
}

/* Maps more than it needs, and gives back what lies before and after the aligned part. */
static struct ktw_slab *map_slab(void)
{
	size_t page = getpagesize(), size = (sizeof(struct ktw_slab) + page - 1) / page * page;
	char *start = ktw_map_pages(size + KTW_SLAB_ALIGN);
	size_t before = -(uintptr_t)start % KTW_SLAB_ALIGN;

	if (!start)
		return NULL;
	if (before)
		munmap(start, before);
	munmap(start + before + size, KTW_SLAB_ALIGN - before);
	if (__lsan_register_root_region)
		__lsan_register_root_region(start + before, sizeof(struct ktw_slab));
	return (struct ktw_slab *)(start + before);
}

/*
 * Reserves more of @slab in the engine: as many timers as the pool has already, so that growth
 * needs few calls. If the user's limit refuses that, tries the smallest step.
 */
static int reserve_in_slab(struct ktw_pool *pool, struct ktw_slab *slab)
{
	u32 first = slab->first_index + slab->reserved;
	u32 count = pool->reserved > SMALLEST_STEP ? pool->reserved : SMALLEST_STEP;
	int err;

	if (count > KTW_SLAB_TIMERS - slab->reserved)
		count = KTW_SLAB_TIMERS - slab->reserved;
	if (count > capacity_of(pool) - first)
		count = capacity_of(pool) - first;
	err = ktw_array_reserve(pool->array, first, count);
	if (err == -EDQUOT && count > SMALLEST_STEP) {
		count = SMALLEST_STEP;
		err = ktw_array_reserve(pool->array, first, count);
	}
	if (err)
		return err;
	slab->reserved += count;
	pool->reserved += count;
	return 0;
}

static int add_slab(struct ktw_pool *pool, struct ktwheel *wheel, u32 number)
{
	struct ktw_slab *slab = map_slab();
	int err;

	if (!slab)
		return -ENOMEM;
	slab->first_index = number * KTW_SLAB_TIMERS;
	err = reserve_in_slab(pool, slab);
	if (err) {
		unmap_slab(slab);
		return err;
	}

	/*
	 * A large pool will probably fill this slab, and one call is cheaper than a fault on each
	 * page. The keys are left out, since timer objects never use them.
	 */
	if (slab->reserved == KTW_SLAB_TIMERS)
		madvise(slab, offsetof(struct ktw_slab, keys), MADV_POPULATE_WRITE);
	slab->segment = ktw_array_segment(pool->array, slab->first_index);
	slab->words = ktw_array_word(pool->array, slab->first_index);
	if (pool->array->header)
		slab->bounds = slab->segment->bounds +
			       slab->first_index % KTW_SEGMENT_TIMERS / KTW_LINE_TIMERS;
	slab->wheel = wheel;
	slab->array = pool->array;
	slab->generation = ktw_this_generation();
	pool->slabs[number] = slab;
	if (pool->end <= number)
		pool->end = number + 1;
	return 0;
}

/* Makes room for one more timer at least, and for a slab of them at most. */
int ktw_pool_grow(struct ktw_pool *pool, struct ktwheel *wheel)
{
	struct ktw_slab *slab;
	int err;

	if (pool->reserved == capacity_of(pool))
		return -ENOSPC;
	while ((slab = pool->slabs[pool->next_to_grow]) && slab->reserved == KTW_SLAB_TIMERS)
		pool->next_to_grow++;

	err = slab ? reserve_in_slab(pool, slab) : add_slab(pool, wheel, pool->next_to_grow);
	if (!err)
		ktw_pool_note_room(pool, pool->slabs[pool->next_to_grow]);
	return err;
}

/*
 * Returns how many indexes, from 0 up, must be reserved for the pool to hold @count timers. That is
 * less than @count if a trim has left slabs above those indexes.
 */
u32 ktw_pool_extent_for(const struct ktw_pool *pool, u32 count)
{
	u32 number, extent = count;

	/* Growth fills the lowest slabs, so only the slabs above those make a difference. */
	for (number = pool->end; number-- && number * KTW_SLAB_TIMERS >= extent;) {
		const struct ktw_slab *slab = pool->slabs[number];

		if (slab)
			extent -= slab->reserved < extent ? slab->reserved : extent;
	}
	return extent;
}

static void remove_slab(struct ktw_pool *pool, u32 number)
{
	struct ktw_slab *slab = pool->slabs[number];

	if (pool->lowest == slab)
		ktw_pool_note_full(pool);
	pool->has_room[number / 64] &= ~(1ULL << (number % 64));
	pool->reserved -= slab->reserved;
	pool->slabs[number] = NULL;
	unmap_slab(slab);
	if (pool->next_to_grow > number)
		pool->next_to_grow = number;
	while (pool->end && !pool->slabs[pool->end - 1])
		pool->end--;
}

static bool is_missing(const struct ktw_pool *pool, u32 number)
{
	return !ktw_pool_find_slab(pool, number * KTW_SLAB_TIMERS);
}

/*
 * Frees slab @number, and the engine's memory for its indexes. Leaves the slab if one of its timers
 * is in use, or if the pool would then have room for fewer than @keep.
 */
int ktw_pool_trim_slab(struct ktw_pool *pool, u32 number, u32 keep)
{
	const u32 per_segment = KTW_SEGMENT_TIMERS / KTW_SLAB_TIMERS;
	struct ktw_slab *slab = ktw_pool_find_slab(pool, number * KTW_SLAB_TIMERS);
	u32 low = number, high = number + 1, end;

	if (pool->spare)
		ktw_pool_put_in_slab(pool, pool->spare);
	pool->spare = NULL;
	if (slab && (slab->live || pool->reserved - slab->reserved < keep))
		return 0;
	if (slab)
		remove_slab(pool, number);

	/*
	 * The engine frees only whole pages of words, and a large page covers several slabs. So
	 * widen the range over the neighbouring slabs that have been freed already.
	 */
	while (low % per_segment && is_missing(pool, low - 1))
		low--;
	while (high % per_segment && is_missing(pool, high))
		high++;
	end = high * KTW_SLAB_TIMERS;
	if (end > capacity_of(pool))
		end = capacity_of(pool);
	return ktw_array_trim(pool->array, low * KTW_SLAB_TIMERS, end - low * KTW_SLAB_TIMERS);
}
