/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The core: a hierarchical timing wheel. It schedules timers by the "line" of eight. To "file"
 * a line is to link it into the slot for a tick, and to "look" at it is to read its words,
 * expire those that are due, and file it again. Ticks in which no line is filed cost nothing.
 *
 * The core takes no lock, allocates nothing and reads no clock, so the module, the user engine
 * and the tests compile the same files. Each of those "hosts" brings a <core_port.h>,
 * serialises its calls, and puts those that change timers between ktw_core_enter() and
 * ktw_core_leave(). Only shared memory may change during a call: posts.c explains how.
 */
#ifndef KTW_CORE_WHEEL_H
#define KTW_CORE_WHEEL_H

#include "table.h"
#include "word.h"

/*
 * A slot is 256 times as wide as one on the level below, and a level has 512 slots, so a level
 * spans two slots of the level above. To "cascade" a slot is to move its lines down a level.
 * The level below has room for them a whole slot's width before they can be due, so the wheel
 * does this "early cascade" while nothing else is due. Seven levels reach the end of the clock
 * at the smallest tick.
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
	u64 refiled;		/* lines looked at and filed again, with nothing due */
	u64 cascaded;		/* lines moved down a level without a look */
	u64 worst_late_ns;	/* from a deadline to its expiry */
	u64 worst_read_ns;	/* from a deadline to its read */
};

/*
 * A collection: the posts that have been taken from shared memory, and whose lines have not yet
 * been looked at. It can last for several calls, so it records how far it has come.
 */
struct ktw_collection {
	bool active;
	u64 segments[KTW_SEGMENTS_MAX / 64];	/* a bit for each segment not yet begun */
	u32 segment;		/* the segment being collected */
	u64 groups;		/* a bit for each of its groups not yet begun */
	u32 group;		/* the group being collected */
	u64 lines;		/* a bit for each of its lines not yet looked at */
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
	bool read_collects;	/* the next read collects the posts: a copy of the header's flag */
	u64 now;		/* as of the last ktw_core_enter() */
	u64 now_tick;
	u64 cursor;		/* the tick being worked on: min(now_tick, due_tick) */
	u64 wake_tick;		/* there is no work of any kind before this tick */
	u64 due_tick;		/* the same, leaving out what can wait: early cascades, a sweep */
	u64 look_tick;		/* the tick of the header's next_look_ns */
	u64 gate_tick;		/* gated timers become readable once this tick is done */
	u64 unread_since;	/* about when the queue was last empty */
	u32 sweep_next;		/* the next index to sweep, or KTW_CAPACITY_MAX for no sweep */
	bool sweep_again;	/* another whole sweep follows this one */
	u32 unread;		/* how many timers are in the queue, gated ones included */
	struct ktw_link queue[2];	/* of KTW_QUEUE_HEAD and KTW_QUEUE_GATE */
	struct ktw_base *base;
	struct ktw_header *header;	/* shared; NULL unless @mappable */
	/* If the host sets this, it is called for each timer that expires. */
	void (*on_expiry)(struct ktw_core *wheel, u32 index);
	struct ktw_table table;
	struct ktw_counters counters;
	struct ktw_collection collection;
	u64 occupied_words;	/* bit N is set if occupied[N] is not zero */
	u64 occupied[KTW_SLOTS / 64];	/* a bit for each slot that holds a line */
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

/* advance.c. A unit of work is a line looked at or moved, or a timer expired. */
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

/* Whether work that was due by @tick is still undone. @tick must not be after now_tick. */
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
 * A kick, or a request with a past deadline, must leave its expiries readable. So the host then
 * advances the wheel while this is true, that is, while posts or gated timers wait behind work
 * that was due by @tick. @tick is now_tick at the time of the kick or request.
 */
static inline bool ktw_core_must_catch_up(const struct ktw_core *wheel, u64 tick)
{
	return ktw_core_is_behind(wheel, tick) &&
	       (wheel->collection.active || ktw_core_has_gated(wheel));
}

/*
 * The ticket: the word that a claim writes now. Earlier tickets of the timer have expired, so
 * their deadlines are not after now, and none of them equals this one.
 */
static inline u64 ktw_core_ticket(const struct ktw_core *wheel, u64 hold_ns)
{
	return ktw_word_make(KTW_STATE_ARMED, ktw_time_add(wheel->now, hold_ns));
}

/* Tells the wheel the time. The wheel ignores a step back, and keeps its time below KTW_NEVER. */
static inline void ktw_core_enter(struct ktw_core *wheel, u64 now)
{
	/*
	 * Withdraw next_read_ns until ktw_core_leave(). The host may now file a line earlier,
	 * and a process that saw the new bound with the old next_read_ns would skip a read that
	 * it needs.
	 */
	if (wheel->header)
		ktw_word_store(&wheel->header->next_read_ns, 0);
	if (now <= wheel->now)
		return;
	wheel->now = ktw_earlier(now, KTW_NEVER - 1);
	wheel->now_tick = div_u64(wheel->now, wheel->tick_ns);
	/*
	 * Move the cursor over empty ticks, since a line's level depends on its distance from
	 * it.
	 */
	wheel->cursor = ktw_earlier(wheel->now_tick, wheel->due_tick);
}

/* Publishes next_read_ns, before which a read would find nothing. The host caps it at @latest. */
static inline void ktw_core_leave(struct ktw_core *wheel, u64 latest)
{
	if (wheel->header && !ktw_core_is_readable(wheel))
		ktw_word_store(&wheel->header->next_read_ns,
			       ktw_earlier(ktw_core_next_wake(wheel), latest));
}

#endif
