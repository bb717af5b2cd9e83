// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* From the buffer of expiries to callbacks, or to the caller's array. */
#include "common/sized.h"
#include "common/unwind.h"
#include "running.h"

/* The callbacks of one dispatch. */
struct run {
	struct ktw_dispatch dispatch;
	struct ktwheel *wheel;
	struct ktw_release owed;	/* to call after the callback; .arg is the callback's too */
};

/* Where ktwheel_read() stores expiries. */
struct storage {
	struct ktwheel *wheel;
	struct ktwheel_expiry *expiries;
	size_t max;
};

/*
 * Drops the expiries of timers that were restarted during a callback, if a free or a
 * synchronous stop is waiting for that callback to end.
 */
static void drop_doomed(struct ktwheel *wheel)
{
	const u32 *index;

	for (index = wheel->buffer.next; index != wheel->buffer.end; index++) {
		struct ktwheel_timer *timer = ktw_pool_at(&wheel->pool, *index);

		if (ktw_is_doomed(wheel, timer))
			*ktw_flags_of(timer) &= ~KTW_DUE;
	}
}

/* Returns 0 only if nothing is due. After a positive result, every entry may still be stale. */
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
		drop_doomed(wheel);
	return count;
}

/* The deadline at which a due timer expired; for a periodic timer, the first one missed. */
static u64 deadline_passed(const struct ktwheel_timer *timer)
{
	return ktw_exact_deadline(timer, ktw_word_deadline(ktw_word_load(ktw_word_of(timer))));
}

/* Counting from the old deadline keeps the phase. Returns the periods that have elapsed. */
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
 * After this, no start or stop can withdraw the expiry. Returns true if it freed the
 * timer, a keyed one-shot, whose struct ktw_callback stays valid until the unlock.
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

static inline void pay_release(struct run *run)
{
	ktwheel_release_fn *release = run->owed.fn;

	if (!release || ktw_is_inherited(run->wheel->generation))
		return;
	run->owed.fn = NULL;
	release(run->owed.arg);
}

/* Takes the lock, unless it gives -ECHILD: the callback or its release forked. */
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
 * Runs the callbacks of one fill of the buffer; whoever refills it runs the next.
 * In the child of a callback that forked, it gives -ECHILD and leaves the lock alone.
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
		run->owed.arg = callback->arg;
		if (claim(wheel, timer, &count))
			run->owed.fn = callback->release;
		else
			run->dispatch.timer = timer;
		ktw_unlock(wheel);

		if (fn)
			fn(wheel, run->dispatch.id, count, run->owed.arg);
		pay_release(run);
		ran++;

		if (end_callback(wheel, &run->dispatch))
			return -ECHILD;
	}
	return ran;
}

/* An exception or a cancellation has left a callback or a release, so the lock is not held. */
static void abandon_run(void *arg)
{
	struct run *run = arg;
	struct ktwheel *wheel = run->wheel;

	pay_release(run);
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
