// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Setting, clearing and finding deadlines. */
#include "post.h"

/* Sets by a call, so the engine can expire a past deadline at once, in the current tick. */
int ktw_array_set_in_engine(struct ktwheel_array *array, u32 index, u64 deadline)
{
	int err = array->engine->ops->set(array->engine, index, deadline);

	if (!err && ktw_array_has_stand_ins(array))
		ktw_word_store(ktw_array_word(array, index),
			       ktw_word_make(KTW_STATE_HELD, deadline));
	return err;
}

/* If the kick fails, a request does the same work; and if that fails, the timer is as it was. */
static noinline int kick(struct ktwheel_array *array, u32 index, u64 deadline, u64 old_word)
{
	if (likely(!ktw_array_kick_or_undo(array, index, deadline, old_word)))
		return 0;
	return ktw_array_set_in_engine(array, index, deadline);
}

static noinline int post(struct ktwheel_array *array, u32 index, u64 deadline, u64 old_word,
			 struct ktw_segment *segment)
{
	if (!ktw_post_line(array, segment, index, deadline))
		return 0;
	return kick(array, index, deadline, old_word);
}

/* Step 2 of a set, and the later ones if they are needed. */
static inline int post_if_needed(struct ktwheel_array *array, u32 index, u64 deadline, u64 old_word,
				 struct ktw_segment *segment)
{
	if (likely(!ktw_needs_post(ktw_bound_of(segment, index), deadline)))
		return 0;
	return post(array, index, deadline, old_word, segment);
}

int ktw_array_set(struct ktwheel_array *array, u32 index, u64 deadline)
{
	struct ktw_segment *segment = ktw_array_segment(array, index);
	u64 *shared = &segment->words[index % KTW_SEGMENT_TIMERS];
	u64 rounded = ktw_word_round(deadline), word;

	if (unlikely(ktw_array_has_stand_ins(array)))
		return ktw_array_set_in_engine(array, index, deadline);
	word = ktw_word_load(shared);
	do {
		if (unlikely(ktw_word_is_held(word)))
			return ktw_array_set_in_engine(array, index, deadline);
	} while (unlikely(!ktw_try_arm(shared, &word, rounded)));
	return post_if_needed(array, index, rounded, word, segment);
}

/*
 * For a deadline that is known to have passed, which must not wait for the end of the current
 * tick. So the line is posted whatever its bound, as if for the earliest of all deadlines.
 */
int ktw_array_set_past(struct ktwheel_array *array, u32 index, u64 deadline)
{
	u64 *shared = ktw_array_word(array, index), word = ktw_word_load(shared);
	u64 rounded = ktw_word_round(deadline);

	/* The manual clock may never reach the rounded deadline. */
	if (ktw_array_has_stand_ins(array) || !array->engine->time_passes ||
	    ktw_word_is_held(word) || !ktw_try_arm(shared, &word, rounded))
		return ktw_array_set_in_engine(array, index, deadline);
	if (ktw_array_post(array, index, 0, ktw_array_segment(array, index)) &&
	    ktw_array_disarm(array, index, rounded, word))
		return ktw_array_set_in_engine(array, index, deadline);
	return 0;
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

/* Whether the words of @index are mapped, shared and this process's to change. */
static inline bool is_ready(const struct ktwheel_array *array, u32 index)
{
	return likely(index < __atomic_load_n(array->ready, __ATOMIC_ACQUIRE));
}

static noinline int check_and_set(struct ktwheel_array *array, u32 index, u64 deadline)
{
	int err = ktw_array_check_index(array, index);

	return err ? err : ktw_array_set(array, index, ktw_time_clamp(deadline));
}

/* Tries the usual case once, in a way that saves no registers. */
int ktwheel_array_set(struct ktwheel_array *array, uint32_t index, uint64_t deadline_ns)
{
	struct ktw_segment *segment;
	u64 *shared, word, deadline;

	if (unlikely(!is_ready(array, index) || deadline_ns >= KTW_PLAIN_TIME_LIMIT))
		return check_and_set(array, index, deadline_ns);

	deadline = ktw_word_round(deadline_ns);
	segment = ktw_array_segment(array, index);
	shared = &segment->words[index % KTW_SEGMENT_TIMERS];
	word = ktw_word_load(shared);
	if (unlikely(ktw_word_is_held(word) || !ktw_try_arm(shared, &word, deadline)))
		return check_and_set(array, index, deadline);
	return post_if_needed(array, index, deadline, word, segment);
}

static noinline int check_and_clear(struct ktwheel_array *array, u32 index)
{
	int err = ktw_array_check_index(array, index);

	return err ? err : ktw_array_clear(array, index);
}

int ktwheel_array_clear(struct ktwheel_array *array, uint32_t index)
{
	if (is_ready(array, index)) {
		u64 *shared = ktw_array_word(array, index);

		if (ktw_try_stop(shared, ktw_word_load(shared)))
			return 0;
	}
	return check_and_clear(array, index);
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
