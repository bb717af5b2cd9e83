// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The user engine's memory: its segments, and the chunks that are reserved in them. */
#include <string.h>
#include <unistd.h>

#include "pages.h"
#include "user.h"

#define SEGMENT_LINES	(KTW_SEGMENT_TIMERS / KTW_LINE_TIMERS)

/* All that the core needs for one segment. Only the pages of reserved chunks get touched. */
struct user_segment {
	struct ktw_link links[KTW_SEGMENT_TIMERS];
	struct ktw_line lines[SEGMENT_LINES];
	struct ktw_segment shared;
	struct ktw_leaf leaf;
	u32 maps;		/* by ktw_user_map(), and not yet undone */
};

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

static void free_segment_if_unused(struct ktw_core *wheel, u32 number)
{
	struct user_segment *segment = find_segment(wheel, number);
	u32 chunk;

	if (!segment || segment->maps)
		return;
	for (chunk = 0; chunk < KTW_LEAF_CHUNKS; chunk++) {
		if (segment->leaf.chunks[chunk].words)
			return;
	}
	wheel->table.leaves[number] = NULL;
	munmap(segment, sizeof(*segment));
}

int ktw_user_map(struct ktw_engine *engine, u32 number, struct ktw_segment **shared)
{
	struct ktw_core *wheel = ktw_user_enter(engine);
	struct user_segment *segment;

	if (!wheel)
		return -ECHILD;
	segment = need_segment(wheel, number);
	if (segment) {
		segment->maps++;
		*shared = &segment->shared;
	}
	return ktw_user_leave(engine, segment ? 0 : -ENOMEM);
}

/* A segment with chunks stays until the engine is freed. */
void ktw_user_unmap(struct ktw_engine *engine, u32 number, struct ktw_segment *segment)
{
	struct ktw_core *wheel = ktw_user_enter(engine);

	if (!wheel)
		return;
	find_segment(wheel, number)->maps--;
	free_segment_if_unused(wheel, number);
	ktw_user_leave(engine, 0);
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

/* Takes all the address space first, so that a failure keeps none. */
static int need_segments(struct ktw_core *wheel, u32 first, u32 end)
{
	u32 lowest = first / KTW_SEGMENT_TIMERS, number = lowest;

	while (number * KTW_SEGMENT_TIMERS < end && need_segment(wheel, number))
		number++;
	if (number * KTW_SEGMENT_TIMERS >= end)
		return 0;
	while (number-- > lowest)
		free_segment_if_unused(wheel, number);
	return -ENOMEM;
}

int ktw_user_reserve(struct ktw_engine *engine, u32 first, u32 count)
{
	u32 index = first - first % KTW_CHUNK_TIMERS;
	struct user_engine *user = to_user(engine);
	int err;

	if (!ktw_user_enter(engine))
		return -ECHILD;
	err = need_segments(&user->wheel, first, first + count);
	for (; index < first + count && !err; index += KTW_CHUNK_TIMERS) {
		/* Lets the wheel's other users in during a large growth. */
		if (index > first && index % KTW_SEGMENT_TIMERS == 0) {
			ktw_user_leave(engine, 0);
			ktw_user_enter(engine);
		}
		if (!ktw_table_find(&user->wheel.table, index))
			err = add_chunk(user, index);
	}
	if (!err && first + count > user->extent)
		user->extent = first + count;
	return ktw_user_leave(engine, err);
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
int ktw_user_trim(struct ktw_engine *engine, u32 first, u32 count)
{
	struct ktw_core *wheel = ktw_user_enter(engine);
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
	return ktw_user_leave(engine, 0);
}

size_t ktw_user_memory_bytes(const struct user_engine *user)
{
	const size_t chunk_bytes = KTW_CHUNK_TIMERS * (sizeof(u64) + sizeof(struct ktw_link)) +
				   KTW_CHUNK_LINES * (sizeof(u64) + sizeof(struct ktw_line));

	return sizeof(*user) + ktw_core_base_size(&user->wheel) + user->chunks * chunk_bytes;
}

void ktw_user_free_segments(struct ktw_core *wheel)
{
	u32 number;

	for (number = 0; number < wheel->table.segments; number++) {
		if (find_segment(wheel, number))
			munmap(find_segment(wheel, number), sizeof(struct user_segment));
	}
}
