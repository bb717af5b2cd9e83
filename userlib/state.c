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

int ktw_start_in_engine(struct ktwheel *wheel, struct ktwheel_timer *timer,
			const struct ktw_start *start)
{
	struct ktw_request request = ktw_start_request(timer, start);
	u64 old_timeout = ktw_timer_timeout(timer);
	int err;

	/* First, since a refresh may see the new word at once. */
	ktw_timer_set_timeout(timer, start->timeout);
	err = wheel->engine->ops->start(wheel->engine, &request, 1);
	if (err)
		ktw_timer_set_timeout(timer, old_timeout);
	else
		ktw_note_submitted(timer, start);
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
