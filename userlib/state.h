/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A timer's changes of state, for objects and keyed timers alike: through the
 * shared word where the protocol allows, else through the engine.
 *
 * An armed or stopped word belongs to whoever wins the compare-and-swap. An idle
 * or held one only changes hands in calls to the engine, under the wheel's lock.
 */
#ifndef KTW_STATE_H
#define KTW_STATE_H

#include "private.h"

/* A start, with its times clamped. */
struct ktw_start {
	u64 deadline;
	u64 timeout;	/* the period if periodic, or KTW_NO_TIMEOUT */
	bool periodic;
};

/* What a caller's time counts from. Timeouts and deadlines then take the same steps. */
struct ktw_basis {
	u64 origin;	/* clamped; zero for deadlines */
	u64 no_timeout;	/* zero, or KTW_NO_TIMEOUT for deadlines */
};

/* These need the wheel's lock. */
int ktw_start_in_engine(struct ktwheel *wheel, struct ktwheel_timer *timer,
			const struct ktw_start *start);
int ktw_start_batch(struct ktwheel *wheel, struct ktwheel_timer *const *timers,
		    const uint64_t *times, size_t count, struct ktw_basis basis);
int ktw_refresh_locked(struct ktwheel *wheel, struct ktwheel_timer *timer, u64 now);
int ktw_stop_locked(struct ktwheel *wheel, struct ktwheel_timer *timer);
int ktw_deadline_locked(const struct ktwheel_timer *timer, uint64_t *deadline);

static inline struct ktw_basis ktw_basis_of(struct ktwheel *wheel, u32 flags)
{
	if (flags & KTWHEEL_ABSOLUTE)
		return (struct ktw_basis) { .no_timeout = KTW_NO_TIMEOUT };
	return (struct ktw_basis) { .origin = ktw_now(wheel) };
}

static inline struct ktw_start ktw_start_on(struct ktw_basis basis, u64 time)
{
	return (struct ktw_start) {
		.deadline = ktw_time_add(basis.origin, time),
		.timeout = ktw_time_clamp(time) | basis.no_timeout,
	};
}

static inline struct ktw_start ktw_start_after(u64 now, u64 timeout)
{
	return ktw_start_on((struct ktw_basis) { .origin = ktw_time_clamp(now) }, timeout);
}

/* @period is zero for a one-shot. */
static inline struct ktw_start ktw_start_from_flags(struct ktwheel *wheel, u64 time, u64 period,
						    u32 flags)
{
	struct ktw_start start = ktw_start_on(ktw_basis_of(wheel, flags), time);

	if (period) {
		start.timeout = ktw_time_clamp(period);
		start.periodic = true;
	}
	return start;
}

/* The end of the clock goes out as it came in. */
static inline u64 ktw_public_time(u64 time)
{
	return time == KTW_NEVER ? KTWHEEL_NEVER : time;
}

/* The one test that the lock-free paths make; what fails it saturates under the lock. */
static inline bool ktw_plain_sum(u64 now, u64 timeout, u64 *deadline)
{
	*deadline = now + timeout;
	return !((now | timeout) >> 61);
}

static inline bool ktw_word_is_ours(u64 word)
{
	return ktw_word_state(word) == KTW_STATE_ARMED || ktw_word_state(word) == KTW_STATE_STOPPED;
}

static inline u64 ktw_word_rearmed(u64 word, u64 deadline)
{
	return ktw_word_make(KTW_STATE_ARMED, deadline) | (word & KTW_WORD_MOVED);
}

/* One try at moving an armed @word's deadline to @deadline, unless it is later already. */
static inline bool ktw_try_push(struct ktwheel_timer *timer, u64 word, u64 deadline)
{
	u64 next = ktw_word_rearmed(word, deadline);

	return ktw_word_state(word) == KTW_STATE_ARMED &&
	       (next <= word || ktw_word_cas(timer->word, word, next));
}

/* A start writes the timeout and then the word, so reading them the other way pairs them. */
static inline bool ktw_try_refresh(struct ktwheel_timer *timer, u64 now)
{
	u64 word = ktw_word_load(timer->word), deadline;

	return ktw_plain_sum(now, ktw_timer_timeout(timer), &deadline) &&
	       ktw_try_push(timer, word, deadline);
}

/* One try, with no lock, at stopping an armed timer. */
static inline bool ktw_try_stop(struct ktwheel_timer *timer)
{
	u64 word = ktw_word_load(timer->word);

	return ktw_word_state(word) == KTW_STATE_ARMED &&
	       ktw_word_cas(timer->word, word, word + (KTW_STATE_STOPPED - KTW_STATE_ARMED));
}

/*
 * One try at a start through the word. Going earlier needs the lock: only that
 * keeps timer->deadline, the limit, in step with the word.
 */
static __always_inline bool ktw_try_start(struct ktwheel_timer *timer,
					  const struct ktw_start *start, bool locked)
{
	u64 word = ktw_word_load(timer->word);

	/* A timeout of zero goes to the engine, which expires it at once. */
	if (!ktw_word_is_ours(word) || start->periodic || !start->timeout)
		return false;
	if (ktw_word_round(start->deadline) < ktw_word_deadline(word) &&
	    (!locked || (word & KTW_WORD_MOVED) || start->deadline < timer->deadline))
		return false;

	ktw_timer_set_timeout(timer, start->timeout);
	return ktw_word_cas(timer->word, word, ktw_word_rearmed(word, start->deadline));
}

static inline int ktw_start_locked(struct ktwheel *wheel, struct ktwheel_timer *timer,
				   const struct ktw_start *start)
{
	return ktw_try_start(timer, start, true) ? 0 : ktw_start_in_engine(wheel, timer, start);
}

#endif
