// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Checks that a wheel's private lists and counts agree, whatever its shared memory holds. */
#include <stdio.h>
#include <stdlib.h>

#include "core/private.h"
#include "host.h"

struct census {
	u32 filed;
	u32 unread;
};

void require(bool condition, const char *text, const char *file, int line)
{
	if (condition)
		return;
	fprintf(stderr, "# %s:%d: does not hold: %s\n", file, line, text);
	abort();
}

static void count_leaf(const struct ktw_leaf *leaf, struct census *census)
{
	const struct ktw_chunk *chunk;
	unsigned int i;

	for (chunk = leaf->chunks; chunk < leaf->chunks + KTW_LEAF_CHUNKS; chunk++) {
		for (i = 0; chunk->words && i < KTW_CHUNK_LINES; i++) {
			census->filed += chunk->lines[i].tick != KTW_NO_TICK;
			census->unread += __builtin_popcount(chunk->lines[i].unread);
		}
	}
}

/* Returns how many lines the slot holds. */
static u32 audit_slot(struct ktw_core *wheel, u32 list)
{
	u32 head = KTW_FIRST_HEAD + list, prev = head, node, count = 0;
	unsigned int level = list / KTW_LEVEL_SLOTS, shift = level * KTW_LEVEL_SHIFT;

	for (; (node = ktw_slot_link(wheel, prev)->next) != head; prev = node, count++) {
		const struct ktw_line *line;
		u64 tick;

		REQUIRE(ktw_table_find(&wheel->table, node));
		line = ktw_ref_line(ktw_table_get(&wheel->table, node));
		tick = line->tick;
		REQUIRE(line->link.prev == prev && ktw_slot_list(level, tick >> shift) == list);
		REQUIRE(tick >= wheel->due_tick && wheel->due_tick >= wheel->cursor);
		REQUIRE((tick >> shift) - (wheel->cursor >> shift) < KTW_LEVEL_SLOTS);
	}
	REQUIRE(count && ktw_slot_link(wheel, head)->prev == prev);
	return count;
}

/* Returns how many timers the queue holds. */
static u32 audit_queue(struct ktw_core *wheel)
{
	u32 prev = KTW_QUEUE_HEAD, node, count = 0, gates = 0;

	for (; (node = ktw_queue_link(wheel, prev)->next) != KTW_QUEUE_HEAD; prev = node) {
		if (node == KTW_QUEUE_GATE) {
			gates++;
		} else {
			struct ktw_ref timer = { ktw_table_find(&wheel->table, node), node };

			REQUIRE(timer.chunk && (ktw_ref_line(timer)->unread & ktw_ref_bit(timer)));
			count++;
		}
		REQUIRE(ktw_queue_link(wheel, node)->prev == prev);
	}
	REQUIRE(gates == 1 && ktw_queue_link(wheel, KTW_QUEUE_HEAD)->prev == prev);
	return count;
}

void audit_wheel(struct ktw_core *wheel)
{
	struct census census = {};
	u32 i, filed = 0;
	u64 bits;

	for (i = 0; i < wheel->table.segments; i++) {
		if (wheel->table.leaves[i])
			count_leaf(wheel->table.leaves[i], &census);
	}
	for (i = 0; i < KTW_SLOTS / 64; i++) {
		for (bits = wheel->occupied[i]; bits; bits &= bits - 1)
			filed += audit_slot(wheel, i * 64 + ktw_lowest_bit(bits));
	}
	REQUIRE(filed == census.filed);
	REQUIRE(wheel->unread == census.unread && audit_queue(wheel) == census.unread);
}
