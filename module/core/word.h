/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The shared word's encoding, and arithmetic on the times that it holds. */
#ifndef KTW_CORE_WORD_H
#define KTW_CORE_WORD_H

#include <core_port.h>
#include <linux/ktwheel.h>

static inline u64 ktw_earlier(u64 a, u64 b)
{
	return a < b ? a : b;
}

static inline u64 ktw_later(u64 a, u64 b)
{
	return a > b ? a : b;
}

static inline u64 ktw_time_clamp(u64 ns)
{
	return ktw_earlier(ns, KTW_NEVER);
}

/* @base must be clamped already, so that the sum cannot wrap. */
static inline u64 ktw_time_add(u64 base, u64 ns)
{
	return ktw_time_clamp(base + ktw_time_clamp(ns));
}

/* Rounds a clamped @deadline to a multiple of 4: upwards, so that no timer fires early. */
static inline u64 ktw_word_round(u64 deadline)
{
	return (deadline + KTW_WORD_STATE) & ~KTW_WORD_STATE;
}

static inline u64 ktw_word_make(unsigned int state, u64 deadline)
{
	return ktw_word_round(deadline) | state;
}

static inline unsigned int ktw_word_state(u64 word)
{
	return word & KTW_WORD_STATE;
}

static inline u64 ktw_word_deadline(u64 word)
{
	return word & KTW_WORD_DEADLINE;
}

#endif
