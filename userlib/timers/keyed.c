// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Keyed timers: timers that the library owns, found by id. An id in the table is pending. */
#include "common/sized.h"
#include "running.h"

static __always_inline struct ktwheel_timer *find(struct ktwheel *wheel, u64 id, u32 **link)
{
	return ktw_ids_find(&wheel->ids, &wheel->pool, id, link);
}

/* Starts a timer that is not yet in the table. Growth may move the table, so @link is renewed. */
static __always_inline int start_new(struct ktwheel *wheel, u32 **link,
				     const struct ktw_start *start, struct ktw_callback callback,
				     struct ktwheel_timer **timer)
{
	int err;

	if (unlikely(!ktw_pool_has_room(&wheel->pool))) {
		err = ktw_grow(wheel);
		if (err)
			return err;
		find(wheel, callback.id, link);
	}
	*timer = ktw_pool_take(&wheel->pool, KTW_KEYED);
	err = ktw_start_no_retry(wheel, *timer, start);
	if (unlikely(err)) {
		ktw_stop_locked(wheel, *timer);
		ktw_pool_put(&wheel->pool, *timer);
		return err;
	}
	ktw_set_callback(wheel, *timer, callback);
	return 0;
}

static __always_inline int add_locked(struct ktwheel *wheel, u32 *link,
				      const struct ktw_start *start, struct ktw_callback callback)
{
	struct ktwheel_timer *timer;
	int err = start_new(wheel, &link, start, callback, &timer);

	if (!err)
		ktw_ids_insert(&wheel->ids, &wheel->pool, link, timer);
	return err;
}

int ktwheel_add(struct ktwheel *wheel, uint64_t id, uint64_t timeout_ns, ktwheel_fn *fn, void *arg)
{
	struct ktw_start start = ktw_make_start(ktw_now(wheel), timeout_ns, 0, 0);
	int err = ktw_lock_unless_forked(wheel);
	u32 *link;

	if (err)
		return err;
	if (unlikely(find(wheel, id, &link)))
		err = -EEXIST;
	else
		err = add_locked(wheel, link, &start, (struct ktw_callback) { id, fn, arg, NULL });
	ktw_unlock(wheel);
	return err;
}

static int replace_locked(struct ktwheel *wheel, u32 *link, struct ktwheel_timer *old,
			  const struct ktw_start *start, struct ktw_callback callback,
			  struct ktw_release *release)
{
	struct ktwheel_timer *timer = old;
	int err;

	if (ktw_is_running(wheel, old)) {
		/*
		 * The old timer's release function must not run before its callback returns, so the
		 * old timer cannot be reused. A new one takes its place in the table.
		 */
		err = start_new(wheel, &link, start, callback, &timer);
		if (err)
			return err;
		ktw_key_of(timer)->next = ktw_key_of(old)->next;
		*link = ktw_index_of(timer) + 1;
		ktw_stop_locked(wheel, old);
		*release = ktw_retire(wheel, old);
	} else {
		err = ktw_start_no_retry(wheel, old, start);
		if (err)
			return err;
		*release = ktw_release_of(old);
		ktw_set_callback(wheel, old, callback);
	}
	ktw_key_of(timer)->order = wheel->ids.next_order++;
	return 0;
}

int ktwheel_set(struct ktwheel *wheel, uint64_t id, const struct ktwheel_setting *setting)
{
	struct ktw_release release = {};
	struct ktw_callback callback;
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
	start = ktw_make_start(ktw_now(wheel), known.time_ns, known.period_ns, known.flags);
	callback = (struct ktw_callback) { id, known.fn, known.arg, known.release };

	err = ktw_lock_unless_forked(wheel);
	if (err)
		return err;
	old = find(wheel, id, &link);
	if (!old)
		err = add_locked(wheel, link, &start, callback);
	else if (known.flags & KTWHEEL_EXCLUSIVE)
		err = -EEXIST;
	else
		err = replace_locked(wheel, link, old, &start, callback, &release);
	ktw_unlock_and_release(wheel, release);
	return err;
}

int ktwheel_refresh(struct ktwheel *wheel, uint64_t id)
{
	u64 now = ktw_now(wheel);
	int err = ktw_lock_unless_forked(wheel);
	struct ktwheel_timer *timer;
	u32 *link;

	if (err)
		return err;
	timer = find(wheel, id, &link);
	if (unlikely(!timer))
		err = -ENOENT;
	else if (unlikely(!ktw_try_refresh(timer, now)))
		err = ktw_refresh_locked(wheel, timer, now);
	ktw_unlock(wheel);
	return err;
}

static __always_inline int cancel_locked(struct ktwheel *wheel, u64 id, struct ktw_release *release)
{
	u32 *link;
	struct ktwheel_timer *timer = find(wheel, id, &link);

	if (unlikely(!timer))
		return -ENOENT;
	ktw_ids_remove(&wheel->ids, link, timer);
	if (unlikely(!ktw_try_stop_timer(timer)))
		ktw_stop_locked(wheel, timer);
	*release = ktw_retire(wheel, timer);
	return 0;
}

int ktwheel_cancel(struct ktwheel *wheel, uint64_t id)
{
	struct ktw_release release = {};
	int err = ktw_lock_unless_forked(wheel);

	if (err)
		return err;
	err = cancel_locked(wheel, id, &release);
	ktw_unlock_and_release(wheel, release);
	return err;
}

/* Cancels again after each wait, since the callback may have added its id anew. */
int ktwheel_cancel_sync(struct ktwheel *wheel, uint64_t id)
{
	int again = 1, err = ktw_lock_unless_forked(wheel);

	if (err)
		return err;
	err = -ENOENT;
	while (again > 0) {
		struct ktw_release release = {};

		if (!cancel_locked(wheel, id, &release))
			err = 0;
		if (release.fn) {
			/* The id may be added while the lock is dropped, so loop again. */
			ktw_unlock_and_release(wheel, release);
			if (ktw_lock_unless_forked(wheel))
				return -ECHILD;
		} else {
			again = ktw_wait_for_callback(wheel, NULL, id);
		}
	}
	ktw_unlock(wheel);
	return again ? again : err;
}

static struct ktwheel_status status_of(const struct ktwheel_timer *timer)
{
	u64 timeout = ktw_timeout_of(timer), deadline = 0;

	ktw_deadline_locked(timer, &deadline);
	return (struct ktwheel_status) {
		.deadline_ns = deadline,
		.timeout_ns =
			timeout == KTW_NO_TIMEOUT ? 0 : ktw_public_time(ktw_interval_in(timeout)),
		.period_ns = ktw_public_time(ktw_period_in(timeout)),
		.arg = ktw_callback_of(timer)->arg,
	};
}

int ktwheel_query(struct ktwheel *wheel, uint64_t id, struct ktwheel_status *status)
{
	int size = status ? ktw_sized_check(status, KTW_STATUS_SIZE) : 0;
	int err = size < 0 ? size : ktw_lock_unless_forked(wheel);
	struct ktwheel_timer *timer;
	u32 *link;

	if (err)
		return err;
	timer = find(wheel, id, &link);
	if (timer && status) {
		struct ktwheel_status known = status_of(timer);

		ktw_sized_export(status, size, &known, sizeof(known));
	}
	ktw_unlock(wheel);
	return timer ? 0 : -ENOENT;
}
