/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The core: a hierarchical, tickless timing wheel.
 *
 * It takes no lock, allocates nothing and reads no clock, so the kernel, the
 * user engine and the tests compile the same files. Each of those hosts brings a
 * <core_port.h>, serialises its calls, and tells the time before each group of
 * them. Only the shared words may change underneath.
 */
#ifndef KTW_CORE_WHEEL_H
#define KTW_CORE_WHEEL_H

#include "table.h"
#include "word.h"

/*
 * A slot is 256 times as wide as one on the level below, and a level holds two
 * laps of them. So a slot fits on the level below one slot's width before its
 * time, and can move down at leisure. Six levels reach the end of the clock at
 * the smallest tick.
 */
#define KTW_LEVELS		6U
#define KTW_LEVEL_SHIFT		8U
#define KTW_LEVEL_SLOTS		(2U << KTW_LEVEL_SHIFT)
#define KTW_SLOTS		(KTW_LEVELS * KTW_LEVEL_SLOTS)

/* Lists below this are slots; this one holds the expired timers. */
#define KTW_UNREAD_LIST		KTW_SLOTS
#define KTW_LISTS		(KTW_UNREAD_LIST + 1)

#define KTW_NO_TICK		(~0ULL)

/* From ktw_wheel_submit(): the request is valid, but its chunk is missing. */
#define KTW_NEEDS_CHUNK		1

struct ktw_counters {
	u64 fired;
	u64 refiled;		/* reached, but the word had moved on */
	u64 cascaded;		/* moved down a level */
	u64 worst_late_ns;
};

struct ktw_wheel {
	u64 id;			/* the host's name for it, in traces */
	u32 tick_ns;
	u32 capacity;
	u64 now;
	u64 now_tick;
	u64 cursor;		/* at most now_tick; no occupied slot starts before it */
	u64 wake_tick;		/* there is no work before this */
	u32 armed;		/* timers in slots */
	u32 unread;		/* timers on the unread list */
	/* The last timer appended: with equal timeouts the next goes right after it. */
	u32 recent_node;	/* zero until there is one */
	struct ktw_timer *recent;
	struct ktw_counters counters;
	u64 occupied[KTW_SLOTS / 64];
	struct ktw_link lists[KTW_LISTS];
	struct ktw_table table;
};

/* wheel.c */
void ktw_wheel_init(struct ktw_wheel *wheel);
int ktw_wheel_configure(struct ktw_wheel *wheel, u64 tick_ns, u32 capacity);
void ktw_wheel_advance(struct ktw_wheel *wheel, unsigned int budget);
u64 ktw_wheel_next_due(const struct ktw_wheel *wheel);

/* request.c */
int ktw_wheel_submit(struct ktw_wheel *wheel, const struct ktw_request *requests, u32 count,
		     u32 *done);
int ktw_wheel_query(struct ktw_wheel *wheel, struct ktw_query *query);

/* expiry.c */
unsigned int ktw_wheel_peek(struct ktw_wheel *wheel, struct ktw_expiry *records, unsigned int max);
void ktw_wheel_consume(struct ktw_wheel *wheel, const struct ktw_expiry *records,
		       unsigned int count);

/* Time never goes back, and stops short of KTW_NEVER. */
static inline void ktw_wheel_set_time(struct ktw_wheel *wheel, u64 now)
{
	if (now <= wheel->now)
		return;
	wheel->now = now < KTW_NEVER ? now : KTW_NEVER - 1;
	wheel->now_tick = div_u64(wheel->now, wheel->tick_ns);
	/* Skip idle time, so that a new timer is filed by its true distance. */
	if (wheel->now_tick < wheel->wake_tick)
		wheel->cursor = wheel->now_tick;
}

static inline u64 ktw_wheel_tick_time(const struct ktw_wheel *wheel, u64 tick)
{
	return tick == KTW_NO_TICK ? KTW_NEVER : ktw_time_clamp(tick * wheel->tick_ns);
}

/* Whether ktw_wheel_advance() may have work now: due timers, or an early cascade. */
static inline bool ktw_wheel_has_work(const struct ktw_wheel *wheel)
{
	return wheel->wake_tick <= wheel->now_tick;
}

/* When it may next have work. A cancel can leave this early, but nothing leaves it late. */
static inline u64 ktw_wheel_next_wake(const struct ktw_wheel *wheel)
{
	return ktw_wheel_tick_time(wheel, wheel->wake_tick);
}

/* A time before which there is nothing to read. */
static inline u64 ktw_wheel_next_read(const struct ktw_wheel *wheel)
{
	return wheel->unread ? wheel->now : ktw_wheel_next_wake(wheel);
}

/* Whether the wheel has yet to reach a slot that was due at @time, which is not after now. */
static inline bool ktw_wheel_is_behind(const struct ktw_wheel *wheel, u64 time)
{
	return ktw_wheel_has_work(wheel) && ktw_wheel_next_due(wheel) <= time;
}

#endif
