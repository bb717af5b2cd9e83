/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A time limit is one word of an array that queues nothing (KTW_SETUP_NO_QUEUE). An expiry
 * only makes the word held, and that is the flag. So every change is a plain write to the
 * word, from any state, and the inline functions in <ktwheel.h> make most of them. A clear
 * makes the word idle, never stopped, so that one bit tells a held word from the others.
 *
 * The word also says which kind of limit is set, so that one write changes both the kind
 * and the deadline: see KTW_LIMIT_ON_CPU.
 */
#ifndef KTW_LIMIT_H
#define KTW_LIMIT_H

#include "engine/identity.h"
#include "pool.h"

/* Set in the word of a limit on CPU time. ktwheel_limit_round() never sets it. */
#define KTW_LIMIT_ON_CPU	4U

struct ktw_limit {
	struct ktwheel_limit head;
	struct ktw_limit_line line;
	struct ktw_identity *opener;
	clockid_t cpu_clock;	/* the opener's */
	int signo;		/* atomic */
	u64 cpu_end_ns;		/* atomic; on @cpu_clock, or zero once that time has come */
};

/*
 * Does what remains of a set, once @armed is in the word. If the engine cannot be told, the
 * word becomes @fallback. Leaves errno alone.
 */
int ktw_limit_finish_set(struct ktw_limit *self, u64 armed, u64 deadline, u64 fallback);

static inline struct ktw_limit *ktw_limit_of(const struct ktwheel_limit *limit)
{
	return (struct ktw_limit *)limit;
}

static inline u64 *ktw_limit_word(const struct ktw_limit *self)
{
	return self->head.word;
}

static inline bool ktw_limit_is_set(u64 word)
{
	return word != KTW_STATE_IDLE;
}

static inline bool ktw_limit_is_on_cpu(u64 word)
{
	return word & KTW_LIMIT_ON_CPU;
}

#endif
