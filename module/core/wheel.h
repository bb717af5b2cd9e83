/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The core: a hierarchical, tickless timing wheel that files lines of timers.
 *
 * It takes no lock, allocates nothing and reads no clock, so the kernel, the
 * user engine and the tests compile the same files. Each of those hosts brings a
 * <core_port.h>, serialises its calls, and puts each group of them between
 * ktw_core_enter() and ktw_core_leave(). Only shared memory may change during a
 * call: posts.c explains how.
 */
#ifndef KTW_CORE_WHEEL_H
#define KTW_CORE_WHEEL_H

#include "table.h"
#include "word.h"

/*
 * A slot is 256 times as wide as one on the level below, and a level has 512 slots. So
 * the level below can take a slot's lines one slot's width early, while nothing else is
 * due: this is the "early cascade". Seven levels reach the end of the clock at the
 * smallest tick.
 *
 *	level	a slot, at a tick of 1 us	at a tick of 1 ms
 *	0	1 us				1 ms
 *	1	256 us				256 ms
 *	2	66 ms				66 s
 *	3	17 s				4.7 hours
 *	4	72 minutes			50 days
 *	5	13 days				35 years
 *	6	8.9 years			not used
 */
#define KTW_LEVELS		7U
#define KTW_LEVEL_SHIFT		8U
#define KTW_LEVEL_SLOTS		(2U << KTW_LEVEL_SHIFT)
#define KTW_SLOTS		(KTW_LEVELS * KTW_LEVEL_SLOTS)

/* The two heads in the queue of expired timers: see queue.h. */
#define KTW_QUEUE_HEAD		KTW_FIRST_HEAD
#define KTW_QUEUE_GATE		(KTW_FIRST_HEAD + 1)

/* From ktw_core_submit(): the request is valid, but the host must first add memory. */
#define KTW_NEEDS_CHUNK		1
#define KTW_NEEDS_DETAILS	2	/* and the chunk too, if that is missing */

struct ktw_counters {
	u64 fired;
	u64 refiled;		/* lines looked at, in which nothing was due */
	u64 cascaded;		/* lines moved down a level */
	u64 worst_late_ns;	/* from a deadline to its expiry */
	u64 worst_read_ns;	/* from a deadline to its read */
};

/* The posts that have been taken from shared memory, and not yet looked at. */
struct ktw_collection {
	bool active;
	u64 segments[KTW_SEGMENTS_MAX / 64];
	u32 segment;
	u64 groups;		/* of @segment */
	u32 group;
	u64 lines;		/* of @group */
	u64 due_before;		/* a posted deadline before this expires at once */
};

/* The large part of a wheel, which the host supplies zeroed along with the first chunk. */
struct ktw_base {
	struct ktw_link slots[KTW_SLOTS];
	struct ktw_leaf *leaves[];
};

struct ktw_core {
	u64 id;			/* identifies the wheel in traces */
	u32 tick_ns;
	u32 capacity;
	bool mappable;		/* processes may write to the words: KTW_SETUP_POSTS */
	bool queues;		/* expiries wait to be read: no KTW_SETUP_NO_QUEUE */
	bool read_collects;	/* as published in the header */
	u64 now;
	u64 now_tick;
	u64 cursor;		/* the tick being worked on: min(now_tick, due_tick) */
	u64 wake_tick;		/* no work before this */
	u64 due_tick;		/* no work before this, except early cascades and a sweep */
	u64 look_tick;		/* the next look, as promised to posters */
	u64 gate_tick;		/* the timers behind the gate count as due at this */
	u64 unread_since;	/* about when the queue was last empty */
	u32 sweep_next;		/* the next index to sweep, or KTW_CAPACITY_MAX for no sweep */
	bool sweep_again;	/* another whole sweep follows this one */
	u32 unread;		/* bits set in all ktw_line.unread masks */
	struct ktw_link queue[2];
	struct ktw_base *base;
	struct ktw_header *header;	/* shared; NULL unless @mappable */
	/* If the host sets this, it is called for each timer that expires. */
	void (*on_expiry)(struct ktw_core *wheel, u32 index);
	struct ktw_table table;
	struct ktw_counters counters;
	struct ktw_collection collection;
	u64 occupied_words;	/* bit N is set if occupied[N] is not zero */
	u64 occupied[KTW_SLOTS / 64];
};

/* setup.c */
void ktw_core_init(struct ktw_core *wheel);
int ktw_core_configure(struct ktw_core *wheel, u64 tick_ns, u32 capacity, u64 setup_flags);
size_t ktw_core_base_size(const struct ktw_core *wheel);
void ktw_core_set_base(struct ktw_core *wheel, struct ktw_base *base, struct ktw_header *header);

/* chunks.c */
void ktw_core_add_chunk(struct ktw_core *wheel, u32 index, const struct ktw_chunk *chunk);
bool ktw_core_remove_chunk(struct ktw_core *wheel, u32 index, struct ktw_chunk *removed);
u32 ktw_core_count_pending(const struct ktw_core *wheel, u32 index);
bool ktw_core_find_expired(const struct ktw_core *wheel, u32 *index, u32 end);

/* turn.c. A unit of work is a line looked at or moved, or a timer expired. */
void ktw_core_advance(struct ktw_core *wheel, int units);
void ktw_core_start_sweep(struct ktw_core *wheel);

/* posts.c */
void ktw_core_kick(struct ktw_core *wheel);
void ktw_core_defer_kicks(struct ktw_core *wheel);
void ktw_core_end_deferral(struct ktw_core *wheel);

/* request.c */
int ktw_core_submit(struct ktw_core *wheel, const struct ktw_request *requests, u32 count,
		    u32 *done);
int ktw_core_query(struct ktw_core *wheel, struct ktw_query *query);

/* expiry.c */
void ktw_core_prepare_read(struct ktw_core *wheel, unsigned int wanted, int units);
unsigned int ktw_core_peek(struct ktw_core *wheel, u32 *indexes, unsigned int max);
struct ktw_expiry ktw_core_describe(const struct ktw_core *wheel, u32 index);
void ktw_core_consume(struct ktw_core *wheel, unsigned int count);
void ktw_core_claim(struct ktw_core *wheel, unsigned int count, u64 ticket);
u64 ktw_core_oldest_unread_ns(struct ktw_core *wheel, u64 now);

static inline u64 ktw_core_tick_time(const struct ktw_core *wheel, u64 tick)
{
	return tick == KTW_NO_TICK ? KTW_NEVER : ktw_time_clamp(tick * wheel->tick_ns);
}

/* Whether ktw_core_advance() may have work now: due timers, posts, a cascade or a sweep. */
static inline bool ktw_core_has_work(const struct ktw_core *wheel)
{
	return wheel->wake_tick <= wheel->now_tick;
}

/* Whether the wheel has yet to do what was due at @tick, which is not after now. */
static inline bool ktw_core_is_behind(const struct ktw_core *wheel, u64 tick)
{
	return wheel->due_tick <= tick;
}

/* When the wheel may next have work. After a cancel this may be too early, never too late. */
static inline u64 ktw_core_next_wake(const struct ktw_core *wheel)
{
	return ktw_core_tick_time(wheel, wheel->wake_tick);
}

static inline bool ktw_core_is_readable(const struct ktw_core *wheel)
{
	return wheel->queue[0].next != KTW_QUEUE_GATE;
}

/* A time before which there is nothing to read. */
static inline u64 ktw_core_next_read(const struct ktw_core *wheel)
{
	return ktw_core_is_readable(wheel) ? wheel->now : ktw_core_next_wake(wheel);
}

static inline bool ktw_core_has_gated(const struct ktw_core *wheel)
{
	return wheel->queue[1].next != KTW_QUEUE_HEAD;
}

/*
 * Whether the wheel is behind @tick, with posts to collect or timers at the gate. After
 * a kick or a request, the host advances the wheel until this is false. @tick is the
 * tick of that call.
 */
static inline bool ktw_core_must_catch_up(const struct ktw_core *wheel, u64 tick)
{
	return ktw_core_is_behind(wheel, tick) &&
	       (wheel->collection.active || ktw_core_has_gated(wheel));
}

/* The word that a claim writes now. Its deadline is after that of every earlier owner. */
static inline u64 ktw_core_ticket(const struct ktw_core *wheel, u64 hold_ns)
{
	return ktw_word_make(KTW_STATE_ARMED, ktw_time_add(wheel->now, hold_ns));
}

/* Tells the wheel the time, which never goes back, and stops short of KTW_NEVER. */
static inline void ktw_core_enter(struct ktw_core *wheel, u64 now)
{
	/* A process that sees an earlier bound must not skip a read for the old promise. */
	if (wheel->header)
		ktw_word_store(&wheel->header->next_read_ns, 0);
	if (now <= wheel->now)
		return;
	wheel->now = ktw_earlier(now, KTW_NEVER - 1);
	wheel->now_tick = div_u64(wheel->now, wheel->tick_ns);
	/* Skip idle time, so that a new timer is filed by its true distance. */
	wheel->cursor = ktw_earlier(wheel->now_tick, wheel->due_tick);
}

/* Publishes a time before which a read would find nothing, and which is @latest at most. */
static inline void ktw_core_leave(struct ktw_core *wheel, u64 latest)
{
	if (wheel->header && !ktw_core_is_readable(wheel))
		ktw_word_store(&wheel->header->next_read_ns,
			       ktw_earlier(ktw_core_next_wake(wheel), latest));
}

#endif
