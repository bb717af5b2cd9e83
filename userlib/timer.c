// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Timer objects. Each hot call tries the shared word once, and takes the lock if that fails. */
#include "state.h"

static struct ktwheel *wheel_of(struct ktwheel_timer *timer)
{
	return ktw_timer_block(timer)->wheel;
}

int ktwheel_timer_new(struct ktwheel_timer **timer, struct ktwheel *wheel, uint64_t id,
		      ktwheel_fn *fn, void *arg, ktwheel_release_fn *release)
{
	int err;

	ktw_lock(wheel);
	err = ktw_pool_take_any(wheel, timer);
	if (!err) {
		(*timer)->id = id;
		(*timer)->flags = 0;
		ktw_set_callbacks(wheel, *timer, fn, arg, release);
	}
	ktw_unlock(wheel);
	return err;
}

void ktwheel_timer_free(struct ktwheel_timer *timer)
{
	struct ktwheel *wheel;

	if (!timer)
		return;
	wheel = wheel_of(timer);
	ktw_lock(wheel);
	ktw_stop_locked(wheel, timer);
	ktw_unlock_and_release(wheel, ktw_retire(wheel, timer));
}

static noinline int start_slowly(struct ktwheel_timer *timer, struct ktw_start start)
{
	struct ktwheel *wheel = wheel_of(timer);
	int err;

	ktw_lock(wheel);
	err = ktw_start_locked(wheel, timer, &start);
	ktw_unlock(wheel);
	return err;
}

static noinline int start_after_slowly(struct ktwheel_timer *timer, u64 timeout, u64 now)
{
	return start_slowly(timer, ktw_start_after(now, timeout));
}

int ktwheel_timer_start_from(struct ktwheel_timer *timer, uint64_t timeout_ns, uint64_t now_ns)
{
	struct ktw_start start = { .timeout = timeout_ns };

	if (ktw_plain_sum(now_ns, timeout_ns, &start.deadline) &&
	    ktw_try_start(timer, &start, false))
		return 0;
	return start_after_slowly(timer, timeout_ns, now_ns);
}

int ktwheel_timer_start(struct ktwheel_timer *timer, uint64_t timeout_ns)
{
	return ktwheel_timer_start_from(timer, timeout_ns, ktw_now(wheel_of(timer)));
}

int ktwheel_timer_start_at(struct ktwheel_timer *timer, uint64_t deadline_ns)
{
	struct ktw_start start = ktw_start_from_flags(wheel_of(timer), deadline_ns, 0,
						      KTWHEEL_ABSOLUTE);

	return ktw_try_start(timer, &start, false) ? 0 : start_slowly(timer, start);
}

int ktwheel_timer_start_periodic(struct ktwheel_timer *timer, uint64_t first_ns,
				 uint64_t period_ns, uint32_t flags)
{
	if (!period_ns || (flags & ~KTWHEEL_ABSOLUTE))
		return -EINVAL;
	return start_slowly(timer, ktw_start_from_flags(wheel_of(timer), first_ns, period_ns, flags));
}

int ktwheel_timer_start_many(struct ktwheel *wheel, struct ktwheel_timer *const *timers,
			     const uint64_t *times_ns, size_t count, uint32_t flags)
{
	struct ktw_basis basis = ktw_basis_of(wheel, flags);
	size_t i, some;
	int err = 0;

	if (flags & ~KTWHEEL_ABSOLUTE)
		return -EINVAL;
	for (i = 0; i < count; i++) {
		if (!timers[i] || wheel_of(timers[i]) != wheel)
			return -EINVAL;
	}

	for (i = 0; i < count && !err; i += some) {
		some = count - i < KTW_ENGINE_BATCH ? count - i : KTW_ENGINE_BATCH;
		ktw_lock(wheel);
		err = ktw_start_batch(wheel, &timers[i], &times_ns[i], some, basis);
		ktw_unlock(wheel);
	}
	return err;
}

static noinline int refresh_slowly(struct ktwheel_timer *timer, u64 now)
{
	struct ktwheel *wheel = wheel_of(timer);
	int err;

	ktw_lock(wheel);
	err = ktw_refresh_locked(wheel, timer, now);
	ktw_unlock(wheel);
	return err;
}

int ktwheel_timer_refresh_from(struct ktwheel_timer *timer, uint64_t now_ns)
{
	return ktw_try_refresh(timer, now_ns) ? 0 : refresh_slowly(timer, now_ns);
}

int ktwheel_timer_refresh(struct ktwheel_timer *timer)
{
	return ktwheel_timer_refresh_from(timer, ktw_now(wheel_of(timer)));
}

static noinline int stop_slowly(struct ktwheel_timer *timer, bool sync)
{
	struct ktwheel *wheel = wheel_of(timer);
	int err = -ENOENT, waited;

	ktw_lock(wheel);
	do {
		if (!ktw_stop_locked(wheel, timer))
			err = 0;
		waited = sync ? ktw_wait_for_call(wheel, timer, 0) : 0;
	} while (waited > 0);
	ktw_unlock(wheel);
	return waited ? waited : err;
}

int ktwheel_timer_stop(struct ktwheel_timer *timer)
{
	return ktw_try_stop(timer) ? 0 : stop_slowly(timer, false);
}

int ktwheel_timer_stop_sync(struct ktwheel_timer *timer)
{
	return stop_slowly(timer, true);
}

int ktwheel_timer_deadline(struct ktwheel_timer *timer, uint64_t *deadline_ns)
{
	struct ktwheel *wheel = wheel_of(timer);
	int err;

	ktw_lock(wheel);
	err = ktw_deadline_locked(timer, deadline_ns);
	ktw_unlock(wheel);
	return err;
}
