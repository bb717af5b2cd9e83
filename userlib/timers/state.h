/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Starting, refreshing and stopping a timer, object or keyed.
 *
 * While a timer's word is armed or stopped, any thread may change the word with no lock. Once the
 * timer has expired, a change takes the wheel's lock, which keeps the word in step with the flags
 * KTW_DUE and KTW_FIRED.
 *
 * A start writes two things, the timeout and then the word, so racing starts could leave one's
 * timeout with the other's deadline. To prevent that, a start reads the timeout back after it has
 * armed the word, and begins again if another start has replaced the timeout.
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

	if (likely((now | time) < KTW_PLAIN_TIME_LIMIT)) {
		start.deadline = flags & KTWHEEL_ABSOLUTE ? time : now + time;
	} else {
		now = ktw_time_clamp(now);
		time = ktw_time_clamp(time);
		start.deadline = flags & KTWHEEL_ABSOLUTE ? time : ktw_time_add(now, time);
	}
	start.late = start.deadline <= now;
	if (period)
		start.timeout = KTW_PERIODIC | ktw_time_clamp(period);
	else
		start.timeout = flags & KTWHEEL_ABSOLUTE ? KTW_NO_TIMEOUT : time;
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
 * Stores @now + @timeout, rounded as a word needs. Returns false if the sum might overflow, or if
 * @timeout is zero (which wraps in the test below) and so must expire at once. The caller then
 * takes the lock, and uses ktw_make_start().
 */
static inline bool ktw_plain_sum(u64 now, u64 timeout, u64 *deadline)
{
	*deadline = ktw_word_round(now + timeout);
	return likely((now | (timeout - 1)) < KTW_PLAIN_TIME_LIMIT);
}

/* Clears KTW_DUE and KTW_FIRED, which withdraws a buffered expiry, and records @start's flags. */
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

/*
 * A start that does not read the timeout back. The caller holds the wheel's lock. That is enough
 * for a keyed timer, since every start of one holds the lock, and so none can race this one.
 */
static __always_inline int ktw_start_no_retry(struct ktwheel *wheel, struct ktwheel_timer *timer,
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
	if (unlikely(err))
		ktw_set_timeout(timer, old_timeout);
	else
		ktw_note_started(timer, start);
	return err;
}

/*
 * Refreshes an armed one-shot with no lock. On false, call ktw_refresh_locked(). The word is read
 * before the timeout, since a start writes them in the other order.
 */
static inline bool ktw_try_refresh(struct ktwheel_timer *timer, u64 now)
{
	u64 *shared = ktw_word_of(timer), word = ktw_word_load(shared), deadline;

	return ktw_plain_sum(now, ktw_timeout_of(timer), &deadline) &&
	       ktw_try_push(shared, word, deadline);
}

/* Stops an armed timer with no lock. On false, call ktw_stop_locked(). */
static inline bool ktw_try_stop_timer(struct ktwheel_timer *timer)
{
	u64 *shared = ktw_word_of(timer);

	return ktw_try_stop(shared, ktw_word_load(shared));
}

#endif
