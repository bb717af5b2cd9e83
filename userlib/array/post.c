// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Asking the engine to look at a line sooner than it has promised to. */
#include "words.h"

/*
 * Kick after 1,024 posted lines, so that collecting them cannot delay a due timer. A post
 * to a line that is posted already counts a little too: until the line is collected, each
 * set in it takes this slower path.
 */
#define LINES_PER_KICK	1024
#define NEW_LINE_WEIGHT	16
#define WEIGHT_PER_KICK	(LINES_PER_KICK * NEW_LINE_WEIGHT)

static inline bool has_bit(const u64 *bits, u32 number)
{
	return ktw_word_load(bits) >> (number % 64) & 1;
}

/* Testing first leaves the cache line shared between CPUs if the bit is set already. */
static inline void raise_bit(u64 *bits, u32 number)
{
	if (unlikely(!has_bit(bits, number)))
		__atomic_fetch_or(bits, 1ULL << (number % 64), __ATOMIC_SEQ_CST);
}

static inline u32 group_of(u32 index)
{
	return index % KTW_SEGMENT_TIMERS / KTW_GROUP_TIMERS;
}

/* Another poster may have been killed at any step, so a set bit says nothing of those above it. */
static __always_inline void raise_upper_bits(struct ktw_header *header, struct ktw_posts *posts,
					     u32 index)
{
	u32 segment = index / KTW_SEGMENT_TIMERS;

	raise_bit(&posts->groups, index / KTW_GROUP_TIMERS);
	raise_bit(&header->posted_segments[segment / 64], segment);
}

static noinline int kick(struct ktwheel_array *array)
{
	__atomic_store_n(&array->post_weight, 0, __ATOMIC_RELAXED);
	return array->engine->ops->kick(array->engine);
}

/* For a posted @deadline that is before @next_look. */
static noinline int kick_unless_collected_in_time(struct ktwheel_array *array, u64 deadline,
						  u64 next_look)
{
	struct ktw_engine *engine = array->engine;
	bool read_collects = ktw_word_load(&array->header->read_collects);
	bool in_tick_of_look = next_look < KTW_NEVER &&
			       next_look - deadline < engine->options.tick_ns;

	if (!read_collects && !in_tick_of_look)
		return kick(array);
	/* The next look is soon enough for a future deadline, and the next read for a past one. */
	if (deadline > ktw_engine_now(engine) ? in_tick_of_look : read_collects)
		return 0;
	return kick(array);
}

/* Steps 3 and 4 of a set (see struct ktw_segment): posts the line, and kicks if need be. */
int ktw_array_post(struct ktwheel_array *array, u32 index, u64 deadline,
		   struct ktw_segment *segment)
{
	u64 *lines = &segment->posts.lines[group_of(index)], next_look;
	u32 weight = __atomic_load_n(&array->post_weight, __ATOMIC_RELAXED) + 1;
	struct ktw_header *header = array->header;

	if (!has_bit(lines, index / KTW_LINE_TIMERS)) {
		__atomic_fetch_or(lines, 1ULL << (index / KTW_LINE_TIMERS % 64), __ATOMIC_SEQ_CST);
		weight += NEW_LINE_WEIGHT - 1;
	}
	__atomic_store_n(&array->post_weight, weight, __ATOMIC_RELAXED);
	raise_upper_bits(header, &segment->posts, index);
	if (unlikely(weight >= WEIGHT_PER_KICK))
		return kick(array);

	next_look = ktw_word_load(&header->next_look_ns);
	if (likely(deadline >= next_look))
		return 0;
	return kick_unless_collected_in_time(array, deadline, next_look);
}

/*
 * As ktw_array_post(), for a word that the caller has just changed from @old_word. An error means
 * that the word is @old_word again.
 */
int ktw_array_post_or_undo(struct ktwheel_array *array, u32 index, u64 deadline, u64 old_word)
{
	int err = ktw_array_post(array, index, deadline, ktw_array_segment(array, index));

	return unlikely(err) && ktw_array_disarm(array, index, deadline, old_word) ? err : 0;
}

/*
 * Posts every line of a reserved range, in case a process or thread died between arming
 * a word and posting it. @first must start a group. Due timers wait while the engine
 * collects, so this posts a little at a time.
 */
int ktw_array_post_range(struct ktwheel_array *array, u32 first, u32 count)
{
	const u32 piece = LINES_PER_KICK * KTW_LINE_TIMERS;
	u32 index = first, end = first + count;
	int err = 0;

	while (array->header && index < end && !err) {
		struct ktw_posts *posts = &ktw_array_segment(array, index)->posts;

		ktw_word_swap(&posts->lines[group_of(index)], UINT64_MAX);
		raise_upper_bits(array->header, posts, index);
		index += KTW_GROUP_TIMERS;
		if (index % piece == 0 || index >= end)
			err = kick(array);
	}
	return err;
}
