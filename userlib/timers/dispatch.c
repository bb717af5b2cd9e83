// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Delivering expiries: ktwheel_dispatch() runs their callbacks, and ktwheel_read() stores them. */
#include "common/sized.h"
#include "common/unwind.h"
#include "running.h"

/* The callbacks of one dispatch. */
struct run {
	struct ktw_dispatch dispatch;
	struct ktwheel *wheel;
	/* .fn is to be called after the callback, if set. Both of them get .arg. */
	struct ktw_release release;
};

/* Where ktwheel_read() stores expiries. For ktwheel_dispatch(), @expiries is NULL. */
struct storage {
	struct ktwheel *wheel;
	struct ktwheel_expiry *expiries;
	size_t max;
};

/*
 * A timer may be restarted, and expire again, while its callback is still running. If a free or a
 * synchronous stop is waiting for that callback, the new expiry must not start another.
 */
static void drop_expiries_being_stopped(struct ktwheel *wheel)
{
	const u32 *index;

	for (index = wheel->buffer.next; index != wheel->buffer.end; index++) {
		struct ktwheel_timer *timer = ktw_pool_at(&wheel->pool, *index);

		if (ktw_stop_is_waiting(wheel, timer))
			*ktw_flags_of(timer) &= ~KTW_DUE;
	}
}

/*
 * Returns 0 if nothing is due, or -errno. A positive result means that there were expiries, though
 * all of them may be stale, so the caller must be ready to try again.
 */
static int fill_if_empty(struct ktwheel *wheel, size_t max)
{
	int count;

	if (!ktw_buffer_is_empty(&wheel->buffer))
		return 1;
	if (!ktw_array_has_had_timers(wheel->array) || ktw_array_nothing_is_due(wheel->array))
		return 0;
	count = ktw_buffer_fill(&wheel->buffer, &wheel->pool,
				max < KTW_BUFFER_SIZE ? max : KTW_BUFFER_SIZE);
	if (count > 0 && wheel->dispatches)
		drop_expiries_being_stopped(wheel);
	return count;
}

/* The deadline at which a due timer expired; for a periodic timer, the first one missed. */
static u64 deadline_passed(const struct ktwheel_timer *timer)
{
	return ktw_exact_deadline(timer, ktw_word_deadline(ktw_word_load(ktw_word_of(timer))));
}

/* Counts from the old deadline, so that the timer does not drift. Returns the periods elapsed. */
static noinline u64 start_next_period(struct ktwheel *wheel, struct ktwheel_timer *timer,
				      u64 period)
{
	u64 deadline = deadline_passed(timer), now = ktw_now(wheel);
	u64 count = 1 + (now > deadline ? now - deadline : 0) / period;
	struct ktw_start start = {
		.deadline = ktw_time_clamp(deadline + count * period),
		.timeout = KTW_PERIODIC | period,
	};

	ktw_start_locked(wheel, timer, &start);
	return count;
}

/*
 * Claims a due timer's expiry, so that no start or stop can withdraw it, and stores the number of
 * periods elapsed in @count. Returns true for a keyed one-shot, which this frees. The freed timer's
 * struct ktw_callback stays valid until the unlock.
 */
static __always_inline bool claim(struct ktwheel *wheel, struct ktwheel_timer *timer, u64 *count)
{
	u64 period = ktw_period_in(ktw_timeout_of(timer));
	u8 *flags = ktw_flags_of(timer);

	*count = 1;
	if (unlikely(period)) {
		*flags &= ~KTW_DUE;
		*count = start_next_period(wheel, timer, period);
		return false;
	}
	if (!(*flags & KTW_KEYED)) {
		*flags = (*flags & ~KTW_DUE) | KTW_FIRED;
		return false;
	}
	ktw_ids_remove(&wheel->ids, ktw_ids_link(&wheel->ids, &wheel->pool, timer), timer);
	ktw_pool_put(&wheel->pool, timer);
	return true;
}

/* Clears .fn first, so that abandon_run() does not call a release function again if it throws. */
static inline void call_release(struct run *run)
{
	ktwheel_release_fn *release = run->release.fn;

	if (!release || ktw_is_inherited(run->wheel->generation))
		return;
	run->release.fn = NULL;
	release(run->release.arg);
}

/*
 * Takes the lock again after a callback, and lets the frees and stops that waited for it go on. If
 * the callback or a release function forked, the child gets -ECHILD and does not take the lock.
 */
static __always_inline int end_callback(struct ktwheel *wheel, struct ktw_dispatch *dispatch)
{
	if (ktw_lock_unless_forked(wheel))
		return -ECHILD;
	if (dispatch->timer && unlikely(*ktw_flags_of(dispatch->timer) & KTW_RETIRED) &&
	    ktw_finish_retired(wheel, dispatch))
		return -ECHILD;
	dispatch->timer = NULL;
	dispatch->keyed = false;
	if (unlikely(dispatch->waiters))
		ktw_yield_to_waiters(wheel, dispatch);
	return 0;
}

static void unlist_dispatch(struct ktwheel *wheel, const struct ktw_dispatch *dispatch)
{
	struct ktw_dispatch **link = &wheel->dispatches;

	while (*link != dispatch)
		link = &(*link)->next;
	*link = dispatch->next;
}

/*
 * Runs callbacks until the buffer is empty, and returns how many ran. If another dispatch refills
 * the buffer while the lock is dropped, this one stops and leaves the new expiries to that one. In
 * the child of a callback that forked, returns -ECHILD without the lock.
 */
static int run_callbacks(void *arg)
{
	struct run *run = arg;
	struct ktwheel *wheel = run->wheel;
	u32 fill = wheel->buffer.fills;
	struct ktwheel_timer *timer;
	int ran = 0;

	while (fill == wheel->buffer.fills &&
	       (timer = ktw_buffer_take(&wheel->buffer, &wheel->pool))) {
		const struct ktw_callback *callback = ktw_callback_of(timer);
		ktwheel_fn *fn = callback->fn;
		u64 count;

		run->dispatch.id = callback->id;
		run->dispatch.keyed = *ktw_flags_of(timer) & KTW_KEYED;
		run->release.arg = callback->arg;
		if (claim(wheel, timer, &count))
			run->release.fn = callback->release;
		else
			run->dispatch.timer = timer;
		ktw_unlock(wheel);

		if (fn)
			fn(wheel, run->dispatch.id, count, run->release.arg);
		call_release(run);
		ran++;

		if (end_callback(wheel, &run->dispatch))
			return -ECHILD;
	}
	return ran;
}

/*
 * Cleans up when a callback or release function throws, or its thread is cancelled in one. The lock
 * is not held then.
 */
static void abandon_run(void *arg)
{
	struct run *run = arg;
	struct ktwheel *wheel = run->wheel;

	call_release(run);
	if (end_callback(wheel, &run->dispatch))
		return;
	unlist_dispatch(wheel, &run->dispatch);
	ktw_buffer_return(&wheel->buffer, &wheel->pool);
	ktw_unlock(wheel);
}

static int run_buffer(struct ktwheel *wheel)
{
	struct run run = { .dispatch = { .next = wheel->dispatches, .thread = pthread_self() },
			   .wheel = wheel };
	int ran;

	wheel->dispatches = &run.dispatch;
	ran = ktw_run_guarded(run_callbacks, abandon_run, &run);
	if (ran != -ECHILD)
		unlist_dispatch(wheel, &run.dispatch);
	return ran;
}

static int store_buffer(const struct storage *storage)
{
	struct ktwheel *wheel = storage->wheel;
	u32 stride = storage->expiries->size;
	struct ktwheel_timer *timer;
	size_t count;

	for (count = 0; count < storage->max &&
	     (timer = ktw_buffer_take(&wheel->buffer, &wheel->pool)); count++) {
		const struct ktw_callback *callback = ktw_callback_of(timer);
		struct ktwheel_expiry expiry = {
			.id = callback->id,
			.deadline_ns = deadline_passed(timer),
			.arg = callback->arg,
			.timer = *ktw_flags_of(timer) & KTW_KEYED ? NULL : timer,
		};
		u64 periods;

		if (claim(wheel, timer, &periods))
			expiry.release = callback->release;
		expiry.count = periods;
		ktw_sized_export((char *)storage->expiries + count * stride, stride, &expiry,
				 sizeof(expiry));
	}
	return (int)count;
}

/* Stores what is due, or runs its callbacks if there is nowhere to store it. */
static int deliver_due(void *arg)
{
	const struct storage *storage = arg;
	struct ktwheel *wheel = storage->wheel;
	int ret = ktw_lock_unless_forked(wheel);

	if (ret)
		return ret;
	while ((ret = fill_if_empty(wheel, storage->max)) > 0) {
		ret = storage->expiries ? store_buffer(storage) : run_buffer(wheel);
		if (ret == -ECHILD)
			return ret;
		if (ret)
			break;
	}
	ktw_unlock(wheel);
	return ret;
}

int ktwheel_dispatch(struct ktwheel *wheel, int timeout_ms)
{
	struct storage none = { wheel, NULL, KTW_BUFFER_SIZE };

	if (!timeout_ms)
		return deliver_due(&none);
	return ktw_array_wait(wheel->array, timeout_ms, deliver_due, &none);
}

int ktwheel_read(struct ktwheel *wheel, struct ktwheel_expiry *expiries, size_t max, int timeout_ms)
{
	int size = max ? ktw_sized_check(expiries, KTW_EXPIRY_SIZE) : -EINVAL;
	struct storage storage = { wheel, expiries, max };

	if (size < 0)
		return size;
	if (size % __alignof__(*expiries))
		return -EINVAL;
	return ktw_array_wait(wheel->array, timeout_ms, deliver_due, &storage);
}

uint64_t ktwheel_next_timeout_ns(struct ktwheel *wheel)
{
	u64 next = 0, now;

	/* In a forked child, zero makes the caller dispatch, which reports why. */
	if (ktw_lock_unless_forked(wheel))
		return 0;
	if (!ktw_array_has_had_timers(wheel->array))
		next = KTW_NEVER;
	else if (!ktw_buffer_count_due(&wheel->buffer, &wheel->pool))
		next = ktw_array_next_read(wheel->array);
	ktw_unlock(wheel);

	if (next == KTW_NEVER)
		return KTWHEEL_NEVER;
	now = ktw_now(wheel);
	return next > now ? next - now : 0;
}

int ktwheel_next_timeout_ms(struct ktwheel *wheel)
{
	u64 ns = ktwheel_next_timeout_ns(wheel);

	return ns == KTWHEEL_NEVER ? -1 : ktw_to_poll_timeout(ns);
}
