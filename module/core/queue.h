/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The queue of expired timers, in the order of their ticks. Private to the core.
 *
 * It is one circular list: HEAD -> readable timers -> GATE -> gated timers -> HEAD.
 * A timer that is set to a past deadline expires at once, but must be read after the timers
 * that were due by the time at which it was set. If the wheel is behind, some of those have not
 * expired yet. So the timer is "gated": it waits after GATE until the wheel has caught up.
 */
#ifndef KTW_CORE_QUEUE_H
#define KTW_CORE_QUEUE_H

#include "slots.h"

static inline struct ktw_link *ktw_queue_link(struct ktw_core *wheel, u32 node)
{
	if (node >= KTW_FIRST_HEAD)
		return &wheel->queue[node - KTW_FIRST_HEAD];
	return ktw_ref_link(ktw_table_get(&wheel->table, node));
}

/* Drops whatever lies between two nodes. */
static inline void ktw_queue_join(struct ktw_core *wheel, u32 prev, u32 next)
{
	ktw_queue_link(wheel, prev)->next = next;
	ktw_queue_link(wheel, next)->prev = prev;
}

/*
 * Appends several timers before HEAD or GATE, and closes the list only once, in
 * ktw_append_end(). Until then the list is broken after @tail, the link of node @last.
 */
struct ktw_appender {
	struct ktw_link *tail;
	u32 last;
	u32 count;
};

static inline struct ktw_appender ktw_append_begin(struct ktw_core *wheel, u32 head)
{
	u32 last = ktw_queue_link(wheel, head)->prev;

	return (struct ktw_appender) { ktw_queue_link(wheel, last), last, 0 };
}

/* The caller marks the timer as unread in its line. */
static __always_inline void ktw_append_link(struct ktw_appender *appender, struct ktw_link *link,
					    u32 index)
{
	appender->tail->next = index;
	link->prev = appender->last;
	appender->tail = link;
	appender->last = index;
	appender->count++;
}

static inline void ktw_append_end(struct ktw_core *wheel, u32 head, struct ktw_appender appender)
{
	appender.tail->next = head;
	ktw_queue_link(wheel, head)->prev = appender.last;
	if (!wheel->unread)
		wheel->unread_since = ktw_start_of_cursor_tick(wheel);
	wheel->unread += appender.count;
}

/* Traces, counts and reports one expiry. look() does the same for a whole line by itself. */
static __always_inline void ktw_report_expiry(struct ktw_core *wheel, u32 index, u64 deadline)
{
	trace_ktwheel_expire(wheel->id, index, deadline);
	wheel->counters.fired++;
	if (unlikely(wheel->on_expiry))
		wheel->on_expiry(wheel, index);
}

/* Queues a timer that was set to a past deadline. Call ktw_release_gated() afterwards. */
static inline void ktw_enqueue_gated(struct ktw_core *wheel, struct ktw_ref timer)
{
	struct ktw_appender appender;

	if (!wheel->queues)
		return;
	if (!ktw_core_has_gated(wheel))
		wheel->gate_tick = wheel->now_tick;
	appender = ktw_append_begin(wheel, KTW_QUEUE_HEAD);
	ktw_ref_line(timer)->unread |= ktw_ref_bit(timer);
	ktw_append_link(&appender, ktw_ref_link(timer), timer.index);
	ktw_append_end(wheel, KTW_QUEUE_HEAD, appender);
}

static inline bool ktw_is_unread(struct ktw_ref timer)
{
	return ktw_ref_line(timer)->unread & ktw_ref_bit(timer);
}

/* If the wheel has caught up, makes the gated timers readable by moving the gate behind them. */
static inline void ktw_release_gated(struct ktw_core *wheel)
{
	struct ktw_link *gate = ktw_queue_link(wheel, KTW_QUEUE_GATE);

	if (!ktw_core_has_gated(wheel) || ktw_core_is_behind(wheel, wheel->gate_tick))
		return;
	ktw_queue_join(wheel, gate->prev, gate->next);
	ktw_queue_join(wheel, ktw_queue_link(wheel, KTW_QUEUE_HEAD)->prev, KTW_QUEUE_GATE);
	ktw_queue_join(wheel, KTW_QUEUE_GATE, KTW_QUEUE_HEAD);
}

/* Takes a timer out of the queue, if it is there. */
static inline void ktw_withdraw(struct ktw_core *wheel, struct ktw_ref timer)
{
	if (!ktw_is_unread(timer))
		return;
	ktw_queue_join(wheel, ktw_ref_link(timer)->prev, ktw_ref_link(timer)->next);
	ktw_ref_line(timer)->unread &= ~ktw_ref_bit(timer);
	wheel->unread--;
}

#endif
