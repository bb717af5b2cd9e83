// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The changes of state that need the wheel's lock. */
#include "state.h"

static bool is_pending(const struct ktwheel_timer *timer, u64 word)
{
	return ktw_word_is_pending(word) || (*ktw_flags_of(timer) & KTW_DUE);
}

int ktw_start_locked(struct ktwheel *wheel, struct ktwheel_timer *timer,
		     const struct ktw_start *start)
{
	int err;

	/* A start that takes no lock may replace the timeout meanwhile: see state.h. */
	do
		err = ktw_start_no_retry(wheel, timer, start);
	while (!err && ktw_timeout_of(timer) != start->timeout);
	return err;
}

int ktw_refresh_locked(struct ktwheel *wheel, struct ktwheel_timer *timer, u64 now)
{
	u64 *shared = ktw_word_of(timer);

	/* Loop, since a call that takes no lock may change an armed word meanwhile. */
	for (;;) {
		u64 word = ktw_word_load(shared), timeout = ktw_timeout_of(timer);
		bool pending = is_pending(timer, word);
		struct ktw_start start;

		if (!pending && !(*ktw_flags_of(timer) & KTW_FIRED))
			return -ENOENT;
		if (timeout == KTW_NO_TIMEOUT)
			return -EINVAL;
		start = ktw_make_start(now, ktw_interval_in(timeout), ktw_period_in(timeout), 0);
		if (pending && start.deadline <= ktw_exact_deadline(timer, ktw_word_deadline(word)))
			return 0;
		if (!ktw_word_is_armed(word))
			return ktw_start_locked(wheel, timer, &start);
		if (ktw_try_push(shared, word, ktw_word_round(start.deadline))) {
			ktw_note_started(timer, &start);
			return 0;
		}
	}
}

int ktw_stop_locked(struct ktwheel *wheel, struct ktwheel_timer *timer)
{
	u8 *flags = ktw_flags_of(timer);
	int err = -ENOENT;

	if (ktw_word_is_pending(ktw_word_load(ktw_word_of(timer))))
		err = ktw_array_clear(wheel->array, ktw_index_of(timer));
	if (*flags & KTW_DUE)
		err = 0;
	*flags &= ~(KTW_DUE | KTW_FIRED);
	return err;
}

int ktw_deadline_locked(const struct ktwheel_timer *timer, u64 *deadline)
{
	u64 word = ktw_word_load(ktw_word_of(timer));

	if (!is_pending(timer, word))
		return -ENOENT;
	*deadline = ktw_public_time(ktw_word_deadline(word));
	return 0;
}
