// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Keyed timers: objects that the library owns, found by id. An id in the table is pending. */
#include "common/sized.h"
#include "state.h"

/* A busy wheel stocks this many spares at a time, for timeouts of this many ticks or more. */
#define STOCK_TIMERS		32
#define STOCK_MIN_TICKS		16
#define STOCK_MIN_IDS		KTW_CHUNK_TIMERS

/*
 * Files idle spares at this add's deadline in one call, and stops them. The next
 * adds with a like timeout then start by the word, so growth shares its system calls.
 */
static noinline void stock_spares(struct ktwheel *wheel, u64 deadline, u64 timeout)
{
	struct ktwheel_timer *timers[STOCK_TIMERS];
	struct ktw_pool *pool = &wheel->pool;
	uint64_t timeouts[STOCK_TIMERS];
	size_t count;

	if (!pool->fresh_words || wheel->ids.count < STOCK_MIN_IDS ||
	    timeout == KTW_NO_TIMEOUT || timeout < STOCK_MIN_TICKS * wheel->engine->options.tick_ns)
		return;

	for (count = 0; count < STOCK_TIMERS && ktw_pool_has_idle(pool); count++) {
		ktw_pool_take_any(wheel, &timers[count]);
		timeouts[count] = timeout;
	}
	ktw_start_batch(wheel, timers, timeouts, count,
			(struct ktw_basis) { .origin = deadline - timeout });
	while (count--) {
		if (!ktw_try_stop(timers[count]))
			ktw_stop_locked(wheel, timers[count]);
		ktw_pool_put(pool, timers[count]);
	}
}

/* Starts a spare timer for @id, outside the table. */
static __always_inline int start_new(struct ktwheel *wheel, u64 id, const struct ktw_start *start,
				     struct ktwheel_timer **timer)
{
	u32 *alike = ktw_pool_stopped(&wheel->pool, start->timeout);
	int err;

	if (!*alike && !start->periodic)
		stock_spares(wheel, start->deadline, start->timeout);
	if (*alike) {
		*timer = ktw_pool_pop(&wheel->pool, alike);
	} else {
		err = ktw_pool_take_any(wheel, timer);
		if (err)
			return err;
	}

	(*timer)->id = id;
	(*timer)->flags = KTW_KEYED;
	err = ktw_start_locked(wheel, *timer, start);
	if (err)
		ktw_pool_put(&wheel->pool, *timer);
	return err;
}

static __always_inline int add_locked(struct ktwheel *wheel, u64 id, u32 *link,
				      const struct ktw_start *start, ktwheel_fn *fn, void *arg,
				      ktwheel_release_fn *release)
{
	struct ktwheel_timer *timer;
	int err = start_new(wheel, id, start, &timer);

	if (err)
		return err;
	ktw_set_callbacks(wheel, timer, fn, arg, release);
	ktw_ids_insert(&wheel->ids, &wheel->pool, link, timer);
	return 0;
}

int ktwheel_add(struct ktwheel *wheel, uint64_t id, uint64_t timeout_ns, ktwheel_fn *fn, void *arg)
{
	struct ktw_start start = ktw_start_after(ktw_now(wheel), timeout_ns);
	int err = -EEXIST;
	u32 *link;

	ktw_lock(wheel);
	if (!ktw_ids_find(&wheel->ids, &wheel->pool, id, &link))
		err = add_locked(wheel, id, link, &start, fn, arg, NULL);
	ktw_unlock(wheel);
	return err;
}

static int replace_locked(struct ktwheel *wheel, u32 *link, struct ktwheel_timer *old,
			  const struct ktw_start *start, const struct ktwheel_setting *setting,
			  struct ktw_release *release)
{
	struct ktwheel_timer *timer = old;
	int err;

	if (ktw_is_running(wheel, old)) {
		/* The old object has to keep its release until that callback returns. */
		err = start_new(wheel, old->id, start, &timer);
		if (err)
			return err;
		timer->next = old->next;
		*link = ktw_timer_index(timer) + 1;
		ktw_stop_locked(wheel, old);
		*release = ktw_retire(wheel, old);
	} else {
		err = ktw_start_locked(wheel, old, start);
		if (err)
			return err;
		*release = (struct ktw_release) { old->release, old->arg };
	}
	ktw_set_callbacks(wheel, timer, setting->fn, setting->arg, setting->release);
	return 0;
}

int ktwheel_set(struct ktwheel *wheel, uint64_t id, const struct ktwheel_setting *setting)
{
	struct ktw_release release = {};
	struct ktwheel_setting known;
	struct ktwheel_timer *old;
	struct ktw_start start;
	u32 *link;
	int err;

	err = ktw_sized_import(&known, sizeof(known), setting, KTW_SETTING_SIZE);
	if (err)
		return err;
	if ((known.flags & ~(KTWHEEL_ABSOLUTE | KTWHEEL_EXCLUSIVE)) || known.reserved)
		return -EINVAL;
	start = ktw_start_from_flags(wheel, known.time_ns, known.period_ns, known.flags);

	ktw_lock(wheel);
	old = ktw_ids_find(&wheel->ids, &wheel->pool, id, &link);
	if (!old)
		err = add_locked(wheel, id, link, &start, known.fn, known.arg, known.release);
	else if (known.flags & KTWHEEL_EXCLUSIVE)
		err = -EEXIST;
	else
		err = replace_locked(wheel, link, old, &start, &known, &release);
	ktw_unlock_and_release(wheel, release);
	return err;
}

int ktwheel_refresh(struct ktwheel *wheel, uint64_t id)
{
	u64 now = ktw_now(wheel);
	struct ktwheel_timer *timer;
	int err = -ENOENT;
	u32 *link;

	ktw_lock(wheel);
	timer = ktw_ids_find(&wheel->ids, &wheel->pool, id, &link);
	if (timer)
		err = ktw_try_refresh(timer, now) ? 0 : ktw_refresh_locked(wheel, timer, now);
	ktw_unlock(wheel);
	return err;
}

static __always_inline int cancel_locked(struct ktwheel *wheel, u64 id, struct ktw_release *release)
{
	u32 *link;
	struct ktwheel_timer *timer = ktw_ids_find(&wheel->ids, &wheel->pool, id, &link);

	if (!timer)
		return -ENOENT;
	ktw_ids_remove(&wheel->ids, link, timer);
	if (!ktw_try_stop(timer))
		ktw_stop_locked(wheel, timer);
	*release = ktw_retire(wheel, timer);
	return 0;
}

int ktwheel_cancel(struct ktwheel *wheel, uint64_t id)
{
	struct ktw_release release = {};
	int err;

	ktw_lock(wheel);
	err = cancel_locked(wheel, id, &release);
	ktw_unlock_and_release(wheel, release);
	return err;
}

/* It goes round again after a wait, since the callback may have added its id anew. */
int ktwheel_cancel_sync(struct ktwheel *wheel, uint64_t id)
{
	int err = -ENOENT, again = 1;

	ktw_lock(wheel);
	while (again > 0) {
		struct ktw_release release = {};

		if (!cancel_locked(wheel, id, &release))
			err = 0;
		if (release.fn) {
			ktw_unlock_and_release(wheel, release);
			ktw_lock(wheel);
		} else {
			again = ktw_wait_for_call(wheel, NULL, id);
		}
	}
	ktw_unlock(wheel);
	return again ? again : err;
}

int ktwheel_query(struct ktwheel *wheel, uint64_t id, struct ktwheel_status *status)
{
	int size = status ? ktw_sized_check(status, KTW_STATUS_SIZE) : 0;
	struct ktwheel_status known = {};
	struct ktwheel_timer *timer;
	u32 *link;

	if (size < 0)
		return size;

	ktw_lock(wheel);
	timer = ktw_ids_find(&wheel->ids, &wheel->pool, id, &link);
	if (timer) {
		u64 timeout = ktw_timer_timeout(timer);

		ktw_deadline_locked(timer, &known.deadline_ns);
		known.timeout_ns = timeout == KTW_NO_TIMEOUT ? 0 : ktw_public_time(timeout);
		known.period_ns = timer->flags & KTW_PERIODIC ? known.timeout_ns : 0;
		known.arg = timer->arg;
	}
	ktw_unlock(wheel);

	if (!timer)
		return -ENOENT;
	if (status)
		ktw_sized_export(status, size, &known, sizeof(known));
	return 0;
}
