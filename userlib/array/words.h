/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The steps that change a word with no lock and no call. Each tries once, from the
 * value @word that the caller has loaded. module/core/posts.c has the other side.
 */
#ifndef KTW_WORDS_H
#define KTW_WORDS_H

#include "array.h"

/* Times below this, some 73 years, can be added in pairs and rounded with no clamping. */
#define KTW_PLAIN_TIME_LIMIT	(1ULL << 61)

static inline bool ktw_word_is_armed(u64 word)
{
	return ktw_word_state(word) == KTW_STATE_ARMED;
}

static inline bool ktw_word_is_held(u64 word)
{
	return ktw_word_state(word) == KTW_STATE_HELD;
}

static inline bool ktw_word_is_pending(u64 word)
{
	return ktw_word_is_armed(word) || ktw_word_is_held(word);
}

/*
 * Armed or stopped, so that no expiry of the timer is unread or was just read. Subtracting
 * first makes this a test of one bit, which saves 2% of a typical start.
 */
static inline bool ktw_word_is_settled(u64 word)
{
	return ktw_word_state(word - KTW_STATE_ARMED) <= KTW_STATE_STOPPED - KTW_STATE_ARMED;
}

/* Moves an armed word's deadline to the rounded @deadline, unless it is later already. */
static inline bool ktw_try_push(u64 *shared, u64 word, u64 deadline)
{
	u64 next = deadline | KTW_STATE_ARMED;

	return likely(ktw_word_is_armed(word)) &&
	       (next <= word || ktw_word_cas(shared, word, next));
}

static inline bool ktw_try_stop(u64 *shared, u64 word)
{
	return ktw_word_is_armed(word) &&
	       ktw_word_cas(shared, word, word + (KTW_STATE_STOPPED - KTW_STATE_ARMED));
}

/*
 * The first step of a set, if the engine shares words. *@word is not held; @deadline is rounded.
 * A failure loads *@word again.
 */
static inline bool ktw_try_arm(u64 *shared, u64 *word, u64 deadline)
{
	return __atomic_compare_exchange_n(shared, word, deadline + KTW_STATE_ARMED, false,
					   __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
}

/* Step 2 of a set (see struct ktw_segment). ktw_array_post() does steps 3 and 4. */
static inline bool ktw_needs_post(const u64 *bound, u64 deadline)
{
	return deadline < ktw_word_load(bound);
}

static inline const u64 *ktw_bound_of(const struct ktw_segment *segment, u32 index)
{
	const u64 *bounds = segment->bounds;
	size_t position = index % KTW_SEGMENT_TIMERS;

	return bounds + position / KTW_LINE_TIMERS;
}

/*
 * Undoes ktw_try_arm() after a failed kick. False if the timer has expired or been changed
 * since, which means that the set took effect after all.
 */
static inline bool ktw_array_disarm(struct ktwheel_array *array, u32 index, u64 deadline,
				    u64 old_word)
{
	return ktw_word_cas(ktw_array_word(array, index), deadline + KTW_STATE_ARMED, old_word);
}

/* For a word that is not pending and that nobody else uses, if the engine shares words. */
static inline void ktw_mark_stopped(u64 *shared)
{
	ktw_word_store(shared, KTW_STATE_STOPPED);
}

#endif
