/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Filing lines in the wheel's slots. Private to the core. */
#ifndef KTW_CORE_SLOTS_H
#define KTW_CORE_SLOTS_H

#include "wheel.h"

static inline struct ktw_link *ktw_slot_link(struct ktw_core *wheel, u32 node)
{
	if (node >= KTW_FIRST_HEAD)
		return &wheel->base->slots[node - KTW_FIRST_HEAD];
	return &ktw_ref_line(ktw_table_get(&wheel->table, node))->link;
}

/* Unlinks the lines between @prev and @next. If both are the head, marks the slot empty. */
static inline void ktw_slot_join(struct ktw_core *wheel, u32 prev, u32 next)
{
	u32 list = prev - KTW_FIRST_HEAD;

	if (prev == next) {
		wheel->occupied[list / 64] &= ~(1ULL << (list % 64));
		if (!wheel->occupied[list / 64])
			wheel->occupied_words &= ~(1ULL << (list / 64));
		return;
	}
	ktw_slot_link(wheel, prev)->next = next;
	ktw_slot_link(wheel, next)->prev = prev;
}

/*
 * A slot number is a tick divided by the level's slot width, and only ever grows. This gives
 * the slot's "list": its index in ktw_base.slots, which wraps around on each level.
 */
static inline u32 ktw_slot_list(unsigned int level, u64 slot)
{
	return level * KTW_LEVEL_SLOTS + (u32)slot % KTW_LEVEL_SLOTS;
}

static inline u64 ktw_slot_start(unsigned int level, u64 slot)
{
	return slot << (level * KTW_LEVEL_SHIFT);
}

/* The tick from which a slot's lines may be taken out: above level 0, one slot's width early. */
static inline u64 ktw_slot_wake(unsigned int level, u64 slot)
{
	return level ? ktw_slot_start(level, slot - 1) : slot;
}

/* Links a line on the lowest level that reaches @tick, which must not be before the cursor. */
static __always_inline void ktw_slot_append(struct ktw_core *wheel, struct ktw_ref line, u64 tick)
{
	struct ktw_link *link = &ktw_ref_line(line)->link, *head;
	u64 slot = tick, cursor = wheel->cursor;
	unsigned int level = 0;
	u32 list;

	while (slot - cursor >= KTW_LEVEL_SLOTS) {
		slot >>= KTW_LEVEL_SHIFT;
		cursor >>= KTW_LEVEL_SHIFT;
		level++;
	}
	list = ktw_slot_list(level, slot);
	head = &wheel->base->slots[list];
	link->next = KTW_FIRST_HEAD + list;

	/* The links in an empty slot's head are stale, so test the bitmap. */
	if (likely(wheel->occupied[list / 64] >> (list % 64) & 1)) {
		link->prev = head->prev;
		ktw_ref_line(ktw_table_get(&wheel->table, head->prev))->link.next = line.index;
	} else {
		link->prev = link->next;
		head->next = line.index;
		wheel->occupied[list / 64] |= 1ULL << (list % 64);
		wheel->occupied_words |= 1ULL << (list / 64);
		wheel->wake_tick = ktw_earlier(wheel->wake_tick, ktw_slot_wake(level, slot));
		wheel->due_tick = ktw_earlier(wheel->due_tick, ktw_slot_start(level, slot));
	}
	head->prev = line.index;
}

static inline void ktw_unfile(struct ktw_core *wheel, struct ktw_line *line)
{
	if (line->tick != KTW_NO_TICK)
		ktw_slot_join(wheel, line->link.prev, line->link.next);
	line->tick = KTW_NO_TICK;
}

/* The tick at which a rounded deadline is due. */
static inline u64 ktw_due_tick(const struct ktw_core *wheel, u64 deadline)
{
	return div_u64(deadline + wheel->tick_ns - 1, wheel->tick_ns);
}

/* The earliest deadline that is due in the cursor's tick. */
static inline u64 ktw_start_of_cursor_tick(const struct ktw_core *wheel)
{
	return wheel->cursor ? (wheel->cursor - 1) * wheel->tick_ns + 1 : 0;
}

/* The earliest deadline that is due after the cursor's tick. */
static inline u64 ktw_end_of_cursor_tick(const struct ktw_core *wheel)
{
	return wheel->cursor * wheel->tick_ns + 1;
}

/* Files a line for @tick, and publishes that as its bound. The line must be in no slot. */
static __always_inline void ktw_file(struct ktw_core *wheel, struct ktw_ref line, u64 tick)
{
	ktw_ref_line(line)->tick = tick;
	ktw_word_store(ktw_ref_bound(line), tick * wheel->tick_ns);
	ktw_slot_append(wheel, line, tick);
}

/*
 * Files a line for the tick of @deadline, unless it is filed for that tick or an
 * earlier one. @deadline must be rounded, and not due before the cursor.
 */
static __always_inline void ktw_file_by(struct ktw_core *wheel, struct ktw_ref line, u64 deadline)
{
	u64 tick = ktw_due_tick(wheel, deadline);

	if (deadline >= KTW_NEVER || tick >= ktw_ref_line(line)->tick)
		return;
	ktw_unfile(wheel, ktw_ref_line(line));
	ktw_file(wheel, line, tick);
}

/*
 * Returns the line at @node and steps @node on, without unlinking the line. The caller
 * unlinks all that it took with one ktw_slot_join().
 */
static inline struct ktw_ref ktw_slot_take(const struct ktw_core *wheel, u32 *node)
{
	struct ktw_ref line = ktw_table_get(&wheel->table, *node);

	*node = ktw_ref_line(line)->link.next;
	return line;
}

#endif
