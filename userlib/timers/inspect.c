// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a wheel holds: its counters, and a walk over its pending timers. */
#include "common/sized.h"
#include "state.h"

static u64 memory_in_process(const struct ktwheel *wheel)
{
	const size_t per_timer = sizeof(struct ktwheel_timer) + sizeof(u8) /* flags */ +
				 sizeof(struct ktw_callback);
	const size_t per_bucket = sizeof(*wheel->ids.buckets) + sizeof(struct ktw_key);

	return sizeof(*wheel) + (u64)wheel->pool.reserved * per_timer +
	       (u64)wheel->ids.used * per_bucket;
}

int ktwheel_get_stats(struct ktwheel *wheel, struct ktwheel_stats *stats)
{
	u64 buffered, expired_twice, memory;
	int err = ktw_lock_unless_forked(wheel);

	if (err)
		return err;
	buffered = ktw_buffer_count_due(&wheel->buffer, &wheel->pool);
	expired_twice = wheel->buffer.expired_twice;
	memory = memory_in_process(wheel);
	ktw_unlock(wheel);

	/* Not under the lock, since counting a million timers takes milliseconds. */
	err = ktwheel_array_get_stats(wheel->array, stats);
	if (err)
		return err;
	stats->pending += buffered;
	stats->fired -= expired_twice;
	stats->memory_bytes += memory;
	return 0;
}

static bool describe_if_pending(const struct ktwheel *wheel, u32 index,
				struct ktwheel_pending *pending)
{
	struct ktwheel_timer *timer = ktw_pool_find(&wheel->pool, index, KTW_OBJECT | KTW_KEYED);
	u64 deadline;

	if (!timer || (*ktw_flags_of(timer) & KTW_RETIRED) ||
	    ktw_deadline_locked(timer, &deadline))
		return false;
	*pending = (struct ktwheel_pending) {
		.id = ktw_callback_of(timer)->id,
		.deadline_ns = deadline,
		.period_ns = ktw_public_time(ktw_period_in(ktw_timeout_of(timer))),
		.arg = ktw_callback_of(timer)->arg,
		.timer = *ktw_flags_of(timer) & KTW_KEYED ? NULL : timer,
	};
	return true;
}

int ktwheel_walk(struct ktwheel *wheel, uint32_t *cursor, struct ktwheel_pending *pending)
{
	int size = ktw_sized_check(pending, KTW_PENDING_SIZE);
	int err = size < 0 ? size : ktw_lock_unless_forked(wheel);
	struct ktwheel_pending known;
	bool found = false;

	if (err)
		return err;
	while (!found && *cursor < wheel->pool.end * KTW_SLAB_TIMERS)
		found = describe_if_pending(wheel, (*cursor)++, &known);
	ktw_unlock(wheel);
	if (found)
		ktw_sized_export(pending, size, &known, sizeof(known));
	return found;
}
