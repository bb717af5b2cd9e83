/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Where a timer waits: in a slot, or on the unread list. Private to the core.
 *
 * Lists are circular and doubly linked by node number. Node 0 means unlinked,
 * the list heads come next, and the timers follow in index order.
 */
#ifndef KTW_CORE_LISTS_H
#define KTW_CORE_LISTS_H

#include "wheel.h"

#define KTW_FIRST_HEAD		1U
#define KTW_FIRST_TIMER		(KTW_FIRST_HEAD + KTW_LISTS)

static inline bool ktw_node_is_timer(u32 node)
{
	return node >= KTW_FIRST_TIMER;
}

static inline struct ktw_ref ktw_node_timer(struct ktw_wheel *wheel, u32 node)
{
	return ktw_table_get(&wheel->table, node - KTW_FIRST_TIMER);
}

static inline struct ktw_link *ktw_node_link(struct ktw_wheel *wheel, u32 node)
{
	if (ktw_node_is_timer(node))
		return &ktw_node_timer(wheel, node).timer->link;
	return &wheel->lists[node - KTW_FIRST_HEAD];
}

static inline bool ktw_timer_is_linked(const struct ktw_timer *timer)
{
	return timer->link.next;
}

/* For a timer whose list is about to be joined around it. */
static inline void ktw_timer_mark_unlinked(struct ktw_timer *timer)
{
	timer->link.next = 0;
}

/* The slot that @timer is the last of; any other timer gives KTW_SLOTS or more. */
static inline u32 ktw_slot_ended_by(const struct ktw_timer *timer)
{
	return timer->link.next - KTW_FIRST_HEAD;
}

static __always_inline void ktw_list_append(struct ktw_wheel *wheel, u32 list, struct ktw_ref ref)
{
	struct ktw_link *head = &wheel->lists[list];
	u32 node = KTW_FIRST_TIMER + ref.index;
	u32 last = head->prev;

	ref.timer->link.next = KTW_FIRST_HEAD + list;
	ref.timer->link.prev = last;
	if (likely(last == wheel->recent_node))
		wheel->recent->link.next = node;
	else
		ktw_node_link(wheel, last)->next = node;
	head->prev = node;
	wheel->recent_node = node;
	wheel->recent = ref.timer;
}

/* Drops whatever lies between two nodes of one list. */
static inline void ktw_list_join(struct ktw_wheel *wheel, u32 prev, u32 next)
{
	u32 list = prev - KTW_FIRST_HEAD;

	ktw_node_link(wheel, prev)->next = next;
	ktw_node_link(wheel, next)->prev = prev;
	if (prev == next && list < KTW_SLOTS)
		wheel->occupied[list / 64] &= ~(1ULL << (list % 64));
}

/* @slot counts from time zero, in the level's own width. */
static inline u32 ktw_slot_list(unsigned int level, u64 slot)
{
	return level * KTW_LEVEL_SLOTS + (u32)slot % KTW_LEVEL_SLOTS;
}

static inline u64 ktw_slot_start(unsigned int level, u64 slot)
{
	return slot << (level * KTW_LEVEL_SHIFT);
}

/* The early cascade: an upper slot is opened one slot's width ahead. */
static inline u64 ktw_slot_wake(unsigned int level, u64 slot)
{
	return level ? ktw_slot_start(level, slot - 1) : slot;
}

static inline u64 ktw_due_tick(const struct ktw_wheel *wheel, u64 deadline)
{
	return div_u64(deadline + wheel->tick_ns - 1, wheel->tick_ns);
}

/* Files on the lowest level that reaches @tick, which must lie after the cursor. */
static __always_inline void ktw_file(struct ktw_wheel *wheel, struct ktw_ref ref, u64 tick)
{
	u64 slot = tick, cursor = wheel->cursor, wake;
	unsigned int level = 0;
	u32 list;

	while (slot - cursor >= KTW_LEVEL_SLOTS) {
		slot >>= KTW_LEVEL_SHIFT;
		cursor >>= KTW_LEVEL_SHIFT;
		level++;
	}
	list = ktw_slot_list(level, slot);

	/* An occupied slot is in the bitmap and in wake_tick already. */
	if (!ktw_node_is_timer(wheel->lists[list].prev)) {
		wheel->occupied[list / 64] |= 1ULL << (list % 64);
		wake = ktw_slot_wake(level, slot);
		if (wake < wheel->wake_tick)
			wheel->wake_tick = wake;
	}
	ktw_list_append(wheel, list, ref);
	wheel->armed++;
}

/* Files by the timer's own deadline, which must lie after now. */
static __always_inline void ktw_arm(struct ktw_wheel *wheel, struct ktw_ref ref, u64 deadline)
{
	const struct ktw_timer *recent = wheel->recent;

	/* Starts from one cached time share a deadline, and so a slot: that saves a division. */
	if (wheel->recent_node && recent->deadline == deadline &&
	    ktw_slot_ended_by(recent) < KTW_SLOTS) {
		ktw_list_append(wheel, ktw_slot_ended_by(recent), ref);
		wheel->armed++;
		return;
	}
	ktw_file(wheel, ref, ktw_due_tick(wheel, ktw_word_round(deadline)));
}

static __always_inline void ktw_expire(struct ktw_wheel *wheel, struct ktw_ref ref)
{
	trace_ktwheel_expire(wheel->id, ref.index, ref.timer->deadline);
	ref.timer->unread = true;
	ktw_list_append(wheel, KTW_UNREAD_LIST, ref);
	wheel->unread++;
	wheel->counters.fired++;
}

static inline void ktw_unlink(struct ktw_wheel *wheel, struct ktw_timer *timer)
{
	ktw_list_join(wheel, timer->link.prev, timer->link.next);
	ktw_timer_mark_unlinked(timer);
	if (timer->unread)
		wheel->unread--;
	else if (!--wheel->armed)
		wheel->wake_tick = KTW_NO_TICK;
}

#endif
