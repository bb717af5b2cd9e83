/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the core's files share. A function that takes units of work returns how many are left. */
#ifndef KTW_CORE_PRIVATE_H
#define KTW_CORE_PRIVATE_H

#include "queue.h"
#include "slots.h"

/* look.c */
int ktw_look_at_slot(struct ktw_core *wheel, u32 *node, int units);
int ktw_look_at_posted(struct ktw_core *wheel, struct ktw_leaf *leaf, int units);
int ktw_sweep(struct ktw_core *wheel, int units);

/* posts.c */
bool ktw_publish_next_look(struct ktw_core *wheel, u64 tick);
int ktw_collect(struct ktw_core *wheel, int units);

/* Clears the lowest bit that is set, and returns its number. */
static inline unsigned int ktw_pop_bit(u64 *bits)
{
	unsigned int bit = ktw_lowest_bit(*bits);

	*bits &= *bits - 1;
	return bit;
}

static inline struct ktw_ref ktw_line_of(struct ktw_ref timer)
{
	return (struct ktw_ref) { timer.chunk, timer.index & ~(KTW_LINE_TIMERS - 1) };
}

/* Pending means armed or unread. A process can forge a held @word, so ask the queue instead. */
static inline bool ktw_is_pending(struct ktw_ref timer, u64 word)
{
	return ktw_word_state(word) == KTW_STATE_ARMED || ktw_is_unread(timer);
}

/* The deadline in @word, with the rounding undone if a request wrote it. @details may be NULL. */
static inline u64 ktw_requested_deadline(const struct ktw_details *details, u64 word)
{
	if (details && ktw_word_round(details->deadline) == ktw_word_deadline(word))
		return details->deadline;
	return ktw_word_deadline(word);
}

#endif
