// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Timer objects. A start, refresh or stop first tries one compare-and-swap on the timer's word, and
 * takes the lock only if that fails. The slow paths are noinline, to keep the fast ones short.
 */
#include "array/post.h"
#include "running.h"

static inline bool is_inherited(const struct ktwheel_timer *timer)
{
	return ktw_is_inherited(ktw_slab_of(timer)->generation);
}

struct ktwheel *ktwheel_timer_wheel(const struct ktwheel_timer *timer)
{
	return ktw_slab_of(timer)->wheel;
}

uint64_t ktwheel_timer_id(const struct ktwheel_timer *timer)
{
	return ktw_callback_of(timer)->id;
}

void *ktwheel_timer_arg(const struct ktwheel_timer *timer)
{
	return ktw_callback_of(timer)->arg;
}

int ktwheel_timer_new(struct ktwheel_timer **timer, struct ktwheel *wheel, uint64_t id,
		      ktwheel_fn *fn, void *arg, ktwheel_release_fn *release)
{
	int err = ktw_lock_unless_forked(wheel);

	if (err)
		return err;
	if (unlikely(!ktw_pool_has_room(&wheel->pool)))
		err = ktw_grow(wheel);
	if (!err) {
		struct ktwheel_timer *new = ktw_pool_take(&wheel->pool, KTW_OBJECT);

		ktw_set_callback(wheel, new, (struct ktw_callback) { id, fn, arg, release });
		/* So that the first start needs no lock. */
		if (likely(ktw_slab_of(new)->bounds))
			ktw_mark_stopped(ktw_word_of(new));
		*timer = new;
	}
	ktw_unlock(wheel);
	return err;
}

static noinline void free_and_unlock(struct ktwheel *wheel, struct ktwheel_timer *timer)
{
	ktw_stop_locked(wheel, timer);
	ktw_unlock_and_release(wheel, ktw_retire(wheel, timer));
}

static noinline void lock_and_free(struct ktwheel *wheel, struct ktwheel_timer *timer)
{
	if (!ktw_lock_unless_forked(wheel))
		free_and_unlock(wheel, timer);
}

/*
 * The middle branch frees an armed timer with no function call. Sending that case through
 * free_and_unlock() makes replacing a timer cost 8% more.
 */
void ktwheel_timer_free(struct ktwheel_timer *timer)
{
	struct ktwheel *wheel;

	if (unlikely(!timer))
		return;
	/* Each atomic operation below waits for the misses before it, so start these together. */
	prefetch(timer);
	prefetch(ktw_flags_of(timer));
	wheel = ktwheel_timer_wheel(timer);
	if (ktw_is_inherited(wheel->generation) || !ktw_mutex_trylock(&wheel->lock))
		lock_and_free(wheel, timer);
	else if (likely(!wheel->dispatches && !ktw_callback_of(timer)->release &&
			ktw_try_stop_timer(timer) && ktw_pool_try_spare(&wheel->pool, timer)))
		ktw_unlock(wheel);
	else
		free_and_unlock(wheel, timer);
}

static int start_under_lock(struct ktwheel_timer *timer, struct ktw_start start)
{
	struct ktwheel *wheel = ktwheel_timer_wheel(timer);
	int err = ktw_lock_unless_forked(wheel);

	if (err)
		return err;
	err = ktw_start_locked(wheel, timer, &start);
	ktw_unlock(wheel);
	return err;
}

/* The general start, which also takes a time that may overflow or has passed, and a period. */
static noinline int start_any(struct ktwheel_timer *timer, u64 time, u64 now, u64 period, u32 flags)
{
	return start_under_lock(timer, ktw_make_start(now, time, period, flags));
}

static noinline int retry_under_lock(struct ktwheel_timer *timer, u64 timeout, u64 deadline)
{
	return start_under_lock(timer, (struct ktw_start) { deadline, timeout, false });
}

/*
 * Tells the engine of a deadline that is earlier than its next look. If that fails, undoes the
 * start and tries again under the lock, so that a second failure leaves the timer unchanged.
 */
static noinline int kick(struct ktwheel_timer *timer, u64 deadline, u64 old_word, u64 old_timeout)
{
	u64 timeout = ktw_timeout_of(timer);

	if (likely(!ktw_array_kick_or_undo(ktw_slab_of(timer)->array, ktw_index_of(timer), deadline,
					   old_word)))
		return 0;
	ktw_set_timeout(timer, old_timeout);
	return retry_under_lock(timer, timeout, deadline);
}

/* Posts the timer's line, since @deadline is earlier than the line's bound. */
static noinline int post(struct ktwheel_timer *timer, u64 deadline, u64 old_word, u64 old_timeout)
{
	struct ktw_slab *slab = ktw_slab_of(timer);

	if (!ktw_post_line(slab->array, slab->segment, ktw_index_of(timer), deadline))
		return 0;
	return kick(timer, deadline, old_word, old_timeout);
}

/* @deadline must be rounded, and is taken to be in the future. */
static __always_inline int start_one_shot(struct ktwheel_timer *timer, u64 timeout, u64 deadline)
{
	u64 *shared = ktw_word_of(timer), word, old_timeout;
	const u64 *bound;

	if (is_inherited(timer))
		return retry_under_lock(timer, timeout, deadline);
	word = ktw_word_load(shared);
	/*
	 * Only an armed or stopped word may be changed with no lock. If the engine shares no words,
	 * the array's private words are never in those states, so past this test @bounds is not
	 * NULL.
	 */
	if (unlikely(!ktw_word_is_settled(word)))
		return retry_under_lock(timer, timeout, deadline);
	/* The bound is read after the compare-and-swap, but its cache miss can begin now. */
	bound = &ktw_slab_of(timer)->bounds[ktw_position(timer) / KTW_LINE_TIMERS];
	prefetch(bound);
	old_timeout = ktw_timeout_of(timer);
	ktw_set_timeout(timer, timeout);
	if (unlikely(!ktw_try_arm(shared, &word, deadline) || ktw_timeout_of(timer) != timeout))
		return retry_under_lock(timer, timeout, deadline);
	if (likely(!ktw_needs_post(bound, deadline)))
		return 0;
	return post(timer, deadline, word, old_timeout);
}

int ktwheel_timer_start_from(struct ktwheel_timer *timer, uint64_t timeout_ns, uint64_t now_ns)
{
	u64 deadline;

	if (ktw_plain_sum(now_ns, timeout_ns, &deadline))
		return start_one_shot(timer, timeout_ns, deadline);
	return start_any(timer, timeout_ns, now_ns, 0, 0);
}

int ktwheel_timer_start(struct ktwheel_timer *timer, uint64_t timeout_ns)
{
	return ktwheel_timer_start_from(timer, timeout_ns, ktw_now(ktwheel_timer_wheel(timer)));
}

/* @now is zero if the clock has not been read. A past deadline is then left to the engine. */
static inline int start_at(struct ktwheel_timer *timer, u64 deadline_ns, u64 now)
{
	u64 deadline = ktw_word_round(ktw_time_clamp(deadline_ns));

	if (deadline_ns > now)
		return start_one_shot(timer, KTW_NO_TIMEOUT, deadline);
	return start_any(timer, deadline_ns, now, 0, KTWHEEL_ABSOLUTE);
}

/*
 * A past deadline must expire at once. The kernel's next look moves on with the clock, so a past
 * deadline is earlier than the next look and causes a kick, with no need to read the clock here.
 * The user engine's next look moves only during calls, so that engine does need the clock.
 */
int ktwheel_timer_start_at(struct ktwheel_timer *timer, uint64_t deadline_ns)
{
	const struct ktw_engine *engine = ktw_slab_of(timer)->array->engine;

	if (engine->options.engine == KTWHEEL_ENGINE_USER)
		return start_at(timer, deadline_ns, ktw_engine_now(engine));
	return start_at(timer, deadline_ns, 0);
}

int ktwheel_timer_start_periodic(struct ktwheel_timer *timer, uint64_t first_ns,
				 uint64_t period_ns, uint32_t flags)
{
	if (!period_ns || (flags & ~KTWHEEL_ABSOLUTE))
		return -EINVAL;
	return start_any(timer, first_ns, ktw_now(ktwheel_timer_wheel(timer)), period_ns, flags);
}

int ktwheel_timer_start_many(struct ktwheel *wheel, struct ktwheel_timer *const *timers,
			     const uint64_t *times_ns, size_t count, uint32_t flags)
{
	int err = ktw_is_inherited(wheel->generation) ? -ECHILD : 0;
	u64 now = ktw_now(wheel);
	size_t i;

	if (flags & ~KTWHEEL_ABSOLUTE)
		return -EINVAL;
	for (i = 0; i < count; i++) {
		if (!timers[i] || ktwheel_timer_wheel(timers[i]) != wheel)
			return -EINVAL;
	}
	for (i = 0; i < count && !err; i++)
		err = flags ? start_at(timers[i], times_ns[i], now) :
			      ktwheel_timer_start_from(timers[i], times_ns[i], now);
	return err;
}

static noinline int refresh_under_lock(struct ktwheel_timer *timer, u64 now)
{
	struct ktwheel *wheel = ktwheel_timer_wheel(timer);
	int err = ktw_lock_unless_forked(wheel);

	if (err)
		return err;
	err = ktw_refresh_locked(wheel, timer, now);
	ktw_unlock(wheel);
	return err;
}

int ktwheel_timer_refresh_from(struct ktwheel_timer *timer, uint64_t now_ns)
{
	if (!is_inherited(timer) && ktw_try_refresh(timer, now_ns))
		return 0;
	return refresh_under_lock(timer, now_ns);
}

int ktwheel_timer_refresh(struct ktwheel_timer *timer)
{
	return ktwheel_timer_refresh_from(timer, ktw_now(ktwheel_timer_wheel(timer)));
}

static noinline int stop_under_lock(struct ktwheel_timer *timer, bool sync)
{
	struct ktwheel *wheel = ktwheel_timer_wheel(timer);
	int waited, err = ktw_lock_unless_forked(wheel);

	if (err)
		return err;
	err = -ENOENT;
	do {
		if (!ktw_stop_locked(wheel, timer))
			err = 0;
		waited = sync ? ktw_wait_for_callback(wheel, timer, 0) : 0;
	} while (waited > 0);
	ktw_unlock(wheel);
	return waited ? waited : err;
}

int ktwheel_timer_stop(struct ktwheel_timer *timer)
{
	if (!is_inherited(timer) && ktw_try_stop_timer(timer))
		return 0;
	return stop_under_lock(timer, false);
}

int ktwheel_timer_stop_sync(struct ktwheel_timer *timer)
{
	return stop_under_lock(timer, true);
}

int ktwheel_timer_deadline(struct ktwheel_timer *timer, uint64_t *deadline_ns)
{
	struct ktwheel *wheel = ktwheel_timer_wheel(timer);
	int err = ktw_lock_unless_forked(wheel);
	u64 deadline;

	if (err)
		return err;
	err = ktw_deadline_locked(timer, &deadline);
	ktw_unlock(wheel);
	if (!err)
		*deadline_ns = deadline;
	return err;
}

int ktwheel_timer_pending(struct ktwheel_timer *timer)
{
	uint64_t deadline;
	int err = ktwheel_timer_deadline(timer, &deadline);

	return err == -ECHILD ? err : !err;
}
