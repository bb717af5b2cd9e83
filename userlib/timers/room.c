// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Room for a wheel's timers: making it, reserving it ahead, and giving it back. A reserve or a
 * trim works a slab at a time, and in between yields the lock, so that dispatch goes on.
 */
#include "wheel.h"

/* The id table grows ahead of the pool, so that inserting an id cannot fail. */
int ktw_grow(struct ktwheel *wheel)
{
	int err = ktw_ids_reserve(&wheel->ids, wheel->pool.reserved + KTW_SLAB_TIMERS);

	return err ? err : ktw_pool_grow(&wheel->pool, wheel);
}

/*
 * Frees the empty slabs below index @extent. Keeps room for @keep timers, and for as many as
 * ktwheel_reserve() has asked for, which another thread may raise while the lock is yielded.
 */
static int trim_below(struct ktwheel *wheel, u32 extent, u32 keep)
{
	u32 number = (extent + KTW_SLAB_TIMERS - 1) / KTW_SLAB_TIMERS;
	int err = 0;

	while (number-- && !err) {
		err = ktw_pool_trim_slab(&wheel->pool, number,
					 keep > wheel->asked_room ? keep : wheel->asked_room);
		ktw_mutex_yield(&wheel->lock);
	}
	while (!ktw_ids_trim(&wheel->ids, &wheel->pool))
		ktw_mutex_yield(&wheel->lock);
	return err;
}

static int reserve_locked(struct ktwheel *wheel, u32 count)
{
	u32 before = wheel->pool.reserved, extent = ktw_pool_extent_for(&wheel->pool, count);
	int err = 0;

	/* Ask for the whole range first, so that a request past the user's limit fails at once. */
	if (ktw_array_options(wheel->array)->engine == KTWHEEL_ENGINE_KERNEL) {
		ktw_unlock(wheel);
		err = ktw_array_reserve(wheel->array, 0, extent);
		ktw_lock(wheel);
		if (err)
			return err;
	}
	while (!err && wheel->pool.reserved < count) {
		err = ktw_grow(wheel);
		ktw_mutex_yield(&wheel->lock);
	}
	if (err)
		trim_below(wheel, extent, before);
	return err;
}

int ktwheel_reserve(struct ktwheel *wheel, uint32_t count)
{
	int err = ktw_lock_unless_forked(wheel);

	if (err)
		return err;
	if (count > ktw_array_options(wheel->array)->capacity)
		err = -ENOSPC;
	else if (count > wheel->pool.reserved)
		err = reserve_locked(wheel, count);
	if (!err && count > wheel->asked_room)
		wheel->asked_room = count;
	ktw_unlock(wheel);
	return err;
}

int ktwheel_trim(struct ktwheel *wheel)
{
	int err = ktw_lock_unless_forked(wheel);

	if (err)
		return err;
	wheel->asked_room = 0;
	err = trim_below(wheel, wheel->pool.end * KTW_SLAB_TIMERS, 0);
	ktw_unlock(wheel);
	return err;
}
