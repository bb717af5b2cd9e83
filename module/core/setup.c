// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An empty wheel: its settings, and the memory that it needs before its first chunk. */
#include "private.h"

/* @wheel must be zeroed. */
void ktw_core_init(struct ktw_core *wheel)
{
	ktw_core_configure(wheel, 0, 0, 0);
	wheel->wake_tick = KTW_NO_TICK;
	wheel->due_tick = KTW_NO_TICK;
	wheel->look_tick = KTW_NO_TICK;
	wheel->sweep_next = KTW_CAPACITY_MAX;
	ktw_queue_join(wheel, KTW_QUEUE_HEAD, KTW_QUEUE_GATE);
	ktw_queue_join(wheel, KTW_QUEUE_GATE, KTW_QUEUE_HEAD);
}

/*
 * Only for a wheel with no base yet. Zero picks the default. It forgets the
 * time, so the host may change clocks here.
 */
int ktw_core_configure(struct ktw_core *wheel, u64 tick_ns, u32 capacity, u64 setup_flags)
{
	if (!tick_ns)
		tick_ns = KTW_TICK_DEFAULT_NS;
	if (tick_ns < KTW_TICK_MIN_NS || tick_ns > KTW_TICK_MAX_NS || capacity > KTW_CAPACITY_MAX)
		return -EINVAL;

	wheel->tick_ns = tick_ns;
	wheel->capacity = capacity ? capacity : KTW_CAPACITY_DEFAULT;
	wheel->mappable = setup_flags & KTW_SETUP_POSTS;
	wheel->queues = !(setup_flags & KTW_SETUP_NO_QUEUE);
	wheel->now = 0;
	wheel->now_tick = 0;
	wheel->cursor = 0;
	return 0;
}

static u32 segments_for_capacity(const struct ktw_core *wheel)
{
	return (wheel->capacity + KTW_SEGMENT_TIMERS - 1) / KTW_SEGMENT_TIMERS;
}

size_t ktw_core_base_size(const struct ktw_core *wheel)
{
	return sizeof(struct ktw_base) + segments_for_capacity(wheel) * sizeof(struct ktw_leaf *);
}

/* @base and @header must be zeroed. Only a mappable wheel has a @header. */
void ktw_core_set_base(struct ktw_core *wheel, struct ktw_base *base, struct ktw_header *header)
{
	wheel->base = base;
	wheel->table.leaves = base->leaves;
	wheel->table.segments = segments_for_capacity(wheel);
	wheel->header = header;
	if (header) {
		header->next_look_ns = KTW_NEVER;
		header->next_read_ns = KTW_NEVER;
	}
}
