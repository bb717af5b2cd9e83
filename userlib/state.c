// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The changes of state that need the wheel's lock. */
#include "state.h"

static bool is_pending(const struct ktwheel_timer *timer, u64 word)
{
	if (ktw_word_state(word) == KTW_STATE_ARMED || timer->stage == KTW_BUFFERED)
		return true;
	return ktw_word_state(word) == KTW_STATE_HELD && timer->stage == KTW_SUBMITTED;
}

/* An idle word, or the stand-in, has no deadline; ours is exact where the two agree. */
static u64 deadline_of(const struct ktwheel_timer *timer, u64 word)
{
	u64 deadline = ktw_word_deadline(word);

	return deadline > ktw_word_round(timer->deadline) ? deadline : timer->deadline;
}

static void fill_request(struct ktw_request *request, struct ktwheel_timer *timer,
			 const struct ktw_start *start)
{
	request->index = ktw_timer_index(timer);
	request->op = KTW_OP_ADD;
	request->flags = KTW_ABSOLUTE | KTW_REPLACE;
	request->cookie = 0;
	request->time_ns = start->deadline;
	request->period_ns = start->periodic ? start->timeout : 0;
}

/* Leaving KTW_BUFFERED is what makes a record in the buffer stale. */
static void note_submitted(struct ktwheel_timer *timer, const struct ktw_start *start)
{
	ktw_timer_set_timeout(timer, start->timeout);
	timer->deadline = start->deadline;
	timer->stage = KTW_SUBMITTED;
	timer->flags = (timer->flags & ~KTW_PERIODIC) | (start->periodic ? KTW_PERIODIC : 0);
}

int ktw_start_in_engine(struct ktwheel *wheel, struct ktwheel_timer *timer,
			const struct ktw_start *start)
{
	u64 old_timeout = ktw_timer_timeout(timer);
	struct ktw_request request;
	int err;

	fill_request(&request, timer, start);
	/* First, since a refresh may see the new word at once. */
	ktw_timer_set_timeout(timer, start->timeout);
	err = wheel->engine->ops->start(wheel->engine, &request, 1);
	if (err)
		ktw_timer_set_timeout(timer, old_timeout);
	else
		note_submitted(timer, start);
	return err;
}

/* The engine may have taken any number of these, so stopped is the one state that we can know. */
static void abandon_starts(struct ktwheel *wheel, struct ktwheel_timer *const *timers, size_t count)
{
	size_t i;

	for (i = 0; i < count; i++) {
		ktw_stop_locked(wheel, timers[i]);
		timers[i]->deadline = ktw_word_deadline(ktw_word_load(timers[i]->word));
	}
}

/*
 * Starts up to KTW_ENGINE_BATCH timers. Once one needs the engine the rest join
 * it, which keeps their order and costs no further call.
 */
int ktw_start_batch(struct ktwheel *wheel, struct ktwheel_timer *const *timers,
		    const uint64_t *times, size_t count, struct ktw_basis basis)
{
	struct ktw_request requests[KTW_ENGINE_BATCH];
	struct ktw_start start;
	size_t i;
	int err;

	for (; count; count--, timers++, times++) {
		start = ktw_start_on(basis, *times);
		if (!ktw_try_start(*timers, &start, true))
			break;
	}
	if (!count)
		return 0;

	for (i = 0; i < count; i++) {
		struct ktwheel_timer *timer = timers[i];

		start = ktw_start_on(basis, times[i]);
		fill_request(&requests[i], timer, &start);
		note_submitted(timer, &start);
	}
	err = wheel->engine->ops->start(wheel->engine, requests, count);
	if (err)
		abandon_starts(wheel, timers, count);
	return err;
}

int ktw_refresh_locked(struct ktwheel *wheel, struct ktwheel_timer *timer, u64 now)
{
	struct ktw_start start;
	u64 timeout, word;
	bool pending;

	for (;;) {
		word = ktw_word_load(timer->word);
		timeout = ktw_timer_timeout(timer);
		start = ktw_start_after(now, timeout);
		pending = is_pending(timer, word);
		if (!pending && timer->stage != KTW_FIRED)
			return -ENOENT;
		if (timeout == KTW_NO_TIMEOUT)
			return -EINVAL;
		if (ktw_word_state(word) != KTW_STATE_ARMED)
			break;
		if (ktw_try_push(timer, word, start.deadline))
			return 0;
	}

	if (pending && start.deadline <= deadline_of(timer, word))
		return 0;
	start.periodic = timer->flags & KTW_PERIODIC;
	return ktw_start_in_engine(wheel, timer, &start);
}

/* It cannot fail: should the engine keep the timer, dispatch drops its records. */
int ktw_stop_locked(struct ktwheel *wheel, struct ktwheel_timer *timer)
{
	bool pending;
	u64 word;

	do {
		if (ktw_try_stop(timer))
			return 0;
		word = ktw_word_load(timer->word);
	} while (ktw_word_state(word) == KTW_STATE_ARMED);

	/* The stage stays, since a start with no lock may arm this word again. */
	if (ktw_word_state(word) == KTW_STATE_STOPPED)
		return -ENOENT;

	pending = is_pending(timer, word);
	if (pending && ktw_word_state(word) == KTW_STATE_HELD)
		wheel->engine->ops->cancel(wheel->engine, ktw_timer_index(timer));
	timer->stage = KTW_INACTIVE;
	return pending ? 0 : -ENOENT;
}

int ktw_deadline_locked(const struct ktwheel_timer *timer, uint64_t *deadline)
{
	u64 word = ktw_word_load(timer->word);

	if (!is_pending(timer, word))
		return -ENOENT;
	*deadline = ktw_public_time(deadline_of(timer, word));
	return 0;
}
