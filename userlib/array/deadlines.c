// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Setting, clearing and finding deadlines. */
#include "words.h"

/* Sets by a call, so the engine can expire a past deadline at once, in the current tick. */
int ktw_array_set_in_engine(struct ktwheel_array *array, u32 index, u64 deadline)
{
	int err = array->engine->ops->set(array->engine, index, deadline);

	if (!err && ktw_array_has_stand_ins(array))
		ktw_word_store(ktw_array_word(array, index),
			       ktw_word_make(KTW_STATE_HELD, deadline));
	return err;
}

int ktw_array_set(struct ktwheel_array *array, u32 index, u64 deadline)
{
	struct ktw_segment *segment = ktw_array_segment(array, index);
	u64 *shared = &segment->words[index % KTW_SEGMENT_TIMERS];
	u64 rounded = ktw_word_round(deadline), word;

	if (unlikely(ktw_array_has_stand_ins(array)))
		return ktw_array_set_in_engine(array, index, deadline);
	do {
		word = ktw_word_load(shared);
		if (unlikely(ktw_word_is_held(word)))
			return ktw_array_set_in_engine(array, index, deadline);
	} while (unlikely(!ktw_try_arm(shared, word, rounded)));
	return ktw_post_if_needed(array, segment, index, rounded);
}

int ktw_array_clear(struct ktwheel_array *array, u32 index)
{
	u64 *shared = ktw_array_word(array, index), word;

	if (ktw_array_has_stand_ins(array)) {
		ktw_word_store(shared, KTW_STATE_IDLE);
		return array->engine->ops->cancel(array->engine, index);
	}
	do {
		word = ktw_word_load(shared);
		if (ktw_try_stop(shared, word))
			return 0;
	} while (ktw_word_is_armed(word));
	if (!ktw_word_is_held(word))
		return -ENOENT;
	return array->engine->ops->cancel(array->engine, index);
}

static noinline int set_slowly(struct ktwheel_array *array, u32 index, u64 deadline)
{
	int err = ktw_array_check_index(array, index);

	return err ? err : ktw_array_set(array, index, ktw_time_clamp(deadline));
}

int ktwheel_array_set(struct ktwheel_array *array, uint32_t index, uint64_t deadline_ns)
{
	struct ktw_segment *segment;
	u64 *shared, word, deadline;

	if (unlikely(index >= __atomic_load_n(&array->postable, __ATOMIC_ACQUIRE) ||
		     deadline_ns >> 62))
		return set_slowly(array, index, deadline_ns);

	deadline = ktw_word_round(deadline_ns);
	segment = ktw_array_segment(array, index);
	shared = &segment->words[index % KTW_SEGMENT_TIMERS];
	word = ktw_word_load(shared);
	if (unlikely(ktw_word_is_held(word) || !ktw_try_arm(shared, word, deadline)))
		return set_slowly(array, index, deadline);
	return ktw_post_if_needed(array, segment, index, deadline);
}

static noinline int clear_slowly(struct ktwheel_array *array, u32 index)
{
	int err = ktw_array_check_index(array, index);

	return err ? err : ktw_array_clear(array, index);
}

int ktwheel_array_clear(struct ktwheel_array *array, uint32_t index)
{
	if (likely(index < ktw_array_known_count(array))) {
		u64 *shared = ktw_array_word(array, index);

		if (ktw_try_stop(shared, ktw_word_load(shared)))
			return 0;
	}
	return clear_slowly(array, index);
}

int ktwheel_array_deadline(struct ktwheel_array *array, uint32_t index, uint64_t *deadline_ns)
{
	struct ktw_query query = { .index = index };
	int err = ktw_array_check_index(array, index);

	if (err)
		return err;
	if (ktw_array_has_stand_ins(array)) {
		err = array->engine->ops->query(array->engine, &query);
	} else {
		u64 word = ktw_word_load(ktw_array_word(array, index));

		err = ktw_word_is_pending(word) ? 0 : -ENOENT;
		query.deadline_ns = ktw_word_deadline(word);
	}
	if (!err)
		*deadline_ns = ktw_public_time(query.deadline_ns);
	return err;
}

int ktwheel_array_find(struct ktwheel_array *array, uint32_t *index, uint64_t *deadline_ns)
{
	u32 next = *index;
	int err;

	while ((err = ktwheel_array_deadline(array, next, deadline_ns)) == -ENOENT)
		next++;
	if (err)
		return err == -ERANGE ? 0 : err;
	*index = next;
	return 1;
}
