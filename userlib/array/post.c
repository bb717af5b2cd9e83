// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Asking the engine to look at a line sooner than it has promised to. */
#include "post.h"

static int kick(struct ktwheel_array *array)
{
	__atomic_store_n(&array->post_weight, 0, __ATOMIC_RELAXED);
	return array->engine->ops->kick(array->engine);
}

/* Step 4 of a set, for a @deadline whose line has been posted. */
static int kick_unless_collected_in_time(struct ktwheel_array *array, u64 deadline)
{
	u64 next_look = ktw_word_load(&array->header->next_look_ns);
	bool read_collects = ktw_word_load(&array->header->read_collects), in_tick_of_look;
	struct ktw_engine *engine = array->engine;

	if (__atomic_load_n(&array->post_weight, __ATOMIC_RELAXED) >= KTW_WEIGHT_PER_KICK)
		return kick(array);
	if (deadline >= next_look)
		return 0;
	in_tick_of_look = next_look < KTW_NEVER && next_look - deadline < engine->options.tick_ns;
	if (!read_collects && !in_tick_of_look)
		return kick(array);
	/* The next look is soon enough for a future deadline, and the next read for a past one. */
	if (deadline > ktw_engine_now(engine) ? in_tick_of_look : read_collects)
		return 0;
	return kick(array);
}

/* Steps 3 and 4 of a set. After an error the word is armed, and the engine may not know. */
int ktw_array_post(struct ktwheel_array *array, u32 index, u64 deadline,
		   struct ktw_segment *segment)
{
	if (!ktw_post_line(array, segment, index, deadline))
		return 0;
	return kick_unless_collected_in_time(array, deadline);
}

/* Step 4 for a word that was armed over @old_word. An error means that it is @old_word again. */
int ktw_array_kick_or_undo(struct ktwheel_array *array, u32 index, u64 deadline, u64 old_word)
{
	int err = kick_unless_collected_in_time(array, deadline);

	return err && ktw_array_disarm(array, index, deadline, old_word) ? err : 0;
}

/*
 * Posts every line of a reserved range, in case a process or thread died between arming
 * a word and posting it. @first must start a group. Due timers wait while the engine
 * collects, so this posts a little at a time.
 */
int ktw_array_post_range(struct ktwheel_array *array, u32 first, u32 count)
{
	const u32 piece = KTW_LINES_PER_KICK * KTW_LINE_TIMERS;
	u32 index = first, end = first + count;
	int err = 0;

	while (array->header && index < end && !err) {
		struct ktw_posts *posts = &ktw_array_segment(array, index)->posts;

		ktw_word_swap(&posts->lines[ktw_group_of(index)], UINT64_MAX);
		ktw_post_group(array->header, posts, index);
		index += KTW_GROUP_TIMERS;
		if (index % piece == 0 || index >= end)
			err = kick(array);
	}
	return err;
}
