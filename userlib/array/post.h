/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Posting a line: step 3 of a set (see struct ktw_segment). post.c has the kick that may follow. */
#ifndef KTW_POST_H
#define KTW_POST_H

#include "words.h"

/*
 * Kick after 1,024 posted lines, so that collecting them cannot delay a due timer. A post
 * to a line that is posted already counts a little too: until the line is collected, each
 * set in it takes this slower path.
 */
#define KTW_LINES_PER_KICK	1024
#define KTW_NEW_LINE_WEIGHT	16
#define KTW_WEIGHT_PER_KICK	(KTW_LINES_PER_KICK * KTW_NEW_LINE_WEIGHT)

static inline bool ktw_has_bit(const u64 *bits, u32 number)
{
	return ktw_word_load(bits) >> (number % 64) & 1;
}

/* Testing first leaves the cache line shared between CPUs if the bit is set already. */
static inline void ktw_raise_bit(u64 *bits, u32 number)
{
	if (unlikely(!ktw_has_bit(bits, number)))
		__atomic_fetch_or(bits, 1ULL << (number % 64), __ATOMIC_SEQ_CST);
}

static inline u32 ktw_group_of(u32 index)
{
	return index % KTW_SEGMENT_TIMERS / KTW_GROUP_TIMERS;
}

/* Another poster may have been killed at any step, so a set bit says nothing of those above it. */
static __always_inline void ktw_post_group(struct ktw_header *header, struct ktw_posts *posts,
					   u32 index)
{
	u32 segment = index / KTW_SEGMENT_TIMERS;

	ktw_raise_bit(&posts->groups, index / KTW_GROUP_TIMERS);
	ktw_raise_bit(&header->posted_segments[segment / 64], segment);
}

/* Returns true if the caller must go on to ktw_array_kick_or_undo(), which is seldom. */
static __always_inline bool ktw_post_line(struct ktwheel_array *array, struct ktw_segment *segment,
					  u32 index, u64 deadline)
{
	u32 weight = __atomic_load_n(&array->post_weight, __ATOMIC_RELAXED) + 1;
	u64 *lines = &segment->posts.lines[ktw_group_of(index)];

	if (!ktw_has_bit(lines, index / KTW_LINE_TIMERS)) {
		__atomic_fetch_or(lines, 1ULL << (index / KTW_LINE_TIMERS % 64), __ATOMIC_SEQ_CST);
		weight += KTW_NEW_LINE_WEIGHT - 1;
	}
	__atomic_store_n(&array->post_weight, weight, __ATOMIC_RELAXED);
	ktw_post_group(array->header, &segment->posts, index);
	return unlikely(weight >= KTW_WEIGHT_PER_KICK ||
			deadline < ktw_word_load(&array->header->next_look_ns));
}

#endif
