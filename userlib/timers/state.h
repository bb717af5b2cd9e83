/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Starting, refreshing and stopping a timer, object or keyed.
 *
 * While a timer's word is armed or stopped, any thread may change the word with no
 * lock. Once the timer has expired, a change takes the wheel's lock,
 * which keeps the word in step with the flags KTW_DUE and KTW_FIRED.
 *
 * A start writes the timeout, arms the word, and reads the timeout back. If a racing start
 * has replaced it, the first start begins again. So whichever start arms the word last has
 * its own timeout too.
 */
#ifndef KTW_STATE_H
#define KTW_STATE_H

#include "wheel.h"

/* The arguments of a start, clamped to KTW_NEVER. */
struct ktw_start {
	u64 deadline;
	u64 timeout;	/* as in struct ktwheel_timer */
	bool late;	/* the deadline is known to have passed */
};

/* These need the wheel's lock. */
int ktw_start_locked(struct ktwheel *wheel, struct ktwheel_timer *timer,
		     const struct ktw_start *start);
int ktw_refresh_locked(struct ktwheel *wheel, struct ktwheel_timer *timer, u64 now);
int ktw_stop_locked(struct ktwheel *wheel, struct ktwheel_timer *timer);
int ktw_deadline_locked(const struct ktwheel_timer *timer, u64 *deadline);

/* @flags: KTWHEEL_ABSOLUTE. @period is zero for a one-shot. */
static inline struct ktw_start ktw_make_start(u64 now, u64 time, u64 period, u32 flags)
{
	struct ktw_start start;

	now = ktw_time_clamp(now);
	start.deadline = ktw_time_add(flags & KTWHEEL_ABSOLUTE ? 0 : now, time);
	start.late = start.deadline <= now;
	if (period)
		start.timeout = KTW_PERIODIC | ktw_time_clamp(period);
	else
		start.timeout = flags & KTWHEEL_ABSOLUTE ? KTW_NO_TIMEOUT : ktw_time_clamp(time);
	return start;
}

/* The period in a ktwheel_timer.timeout value, or zero for a one-shot. */
static inline u64 ktw_period_in(u64 timeout)
{
	if (likely(!(timeout & KTW_PERIODIC)) || timeout == KTW_NO_TIMEOUT)
		return 0;
	return timeout & ~KTW_PERIODIC;
}

/* What a refresh adds to now: the timeout or period. @timeout must not be KTW_NO_TIMEOUT. */
static inline u64 ktw_interval_in(u64 timeout)
{
	return timeout & ~KTW_PERIODIC;
}

/*
 * Gives a rounded deadline. False if it might overflow, and for a @timeout of zero, which must
 * expire at once: the caller then takes the locked path.
 */
static inline bool ktw_plain_sum(u64 now, u64 timeout, u64 *deadline)
{
	*deadline = ktw_word_round(now + timeout);
	return likely((now | (timeout - 1)) < KTW_PLAIN_TIME_LIMIT);
}

static inline void ktw_note_started(struct ktwheel_timer *timer, const struct ktw_start *start)
{
	u8 *flags = ktw_flags_of(timer);

	*flags = (*flags & (KTW_OBJECT | KTW_KEYED | KTW_RETIRED)) |
		 (start->late ? KTW_SET_LATE : 0) |
		 (ktw_word_round(start->deadline) - start->deadline) << KTW_ROUNDING_SHIFT;
}

/* Undoes the rounding of a periodic timer's deadline, which would make its phase drift. */
static inline u64 ktw_exact_deadline(const struct ktwheel_timer *timer, u64 rounded)
{
	if (!ktw_period_in(ktw_timeout_of(timer)))
		return rounded;
	return rounded - (*ktw_flags_of(timer) >> KTW_ROUNDING_SHIFT);
}

/* It needs the wheel's lock. Enough for a keyed timer, which no start reaches without the lock. */
static __always_inline int ktw_start_once(struct ktwheel *wheel, struct ktwheel_timer *timer,
					  const struct ktw_start *start)
{
	u64 old_timeout = ktw_timeout_of(timer);
	u32 index = ktw_index_of(timer);
	int err;

	/* Write the timeout before the word: a lock-free refresh reads them in reverse. */
	ktw_set_timeout(timer, start->timeout);
	if (unlikely(start->late))
		err = ktw_array_set_past(wheel->array, index, start->deadline);
	else
		err = ktw_array_set(wheel->array, index, start->deadline);
	if (err)
		ktw_set_timeout(timer, old_timeout);
	else
		ktw_note_started(timer, start);
	return err;
}

/* One try, with no lock. A start writes the timeout and then the word, so this reads in reverse. */
static inline bool ktw_try_refresh(struct ktwheel_timer *timer, u64 now)
{
	u64 *shared = ktw_word_of(timer), word = ktw_word_load(shared), deadline;

	return ktw_plain_sum(now, ktw_timeout_of(timer), &deadline) &&
	       ktw_try_push(shared, word, deadline);
}

/* One try, with no lock. */
static inline bool ktw_try_stop_timer(struct ktwheel_timer *timer)
{
	return ktw_try_stop(ktw_word_of(timer), ktw_word_load(ktw_word_of(timer)));
}

#endif
