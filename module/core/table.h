/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The timer table: a two-level directory of chunks. Nothing in it ever moves,
 * so growth costs the same at any size. Its host supplies zeroed memory.
 */
#ifndef KTW_CORE_TABLE_H
#define KTW_CORE_TABLE_H

#include <core_port.h>
#include <linux/ktwheel.h>

#define KTW_CHUNK_TIMERS	(1U << KTW_CHUNK_SHIFT)
#define KTW_LEAF_CHUNKS		256U
#define KTW_TABLE_LEAVES	(KTW_CAPACITY_MAX / KTW_CHUNK_TIMERS / KTW_LEAF_CHUNKS)

/* Links are node numbers (see lists.h): half the size of pointers. */
struct ktw_link {
	u32 next;
	u32 prev;
};

/* What the process cannot touch. All zeroes is an idle timer. */
struct ktw_timer {
	struct ktw_link link;
	u64 cookie;
	u64 timeout : 63;
	u64 periodic : 1;
	u64 deadline : 63;	/* as last filed; the word may hold a later one */
	u64 unread : 1;
};

struct ktw_chunk {
	struct ktw_timer *timers;
	u64 *words;
};

struct ktw_leaf {
	struct ktw_chunk chunks[KTW_LEAF_CHUNKS];
};

struct ktw_table {
	struct ktw_leaf *leaves[KTW_TABLE_LEAVES];
};

/* One timer, found once. */
struct ktw_ref {
	struct ktw_timer *timer;
	u64 *word;
	u32 index;
};

static inline struct ktw_leaf **ktw_table_leaf(struct ktw_table *table, u32 index)
{
	return &table->leaves[index / KTW_CHUNK_TIMERS / KTW_LEAF_CHUNKS];
}

/* The leaf must exist. */
static inline struct ktw_chunk *ktw_table_chunk(struct ktw_table *table, u32 index)
{
	return &(*ktw_table_leaf(table, index))->chunks[index / KTW_CHUNK_TIMERS % KTW_LEAF_CHUNKS];
}

static inline bool ktw_table_has(struct ktw_table *table, u32 index)
{
	return *ktw_table_leaf(table, index) && ktw_table_chunk(table, index)->timers;
}

/* The chunk must exist. */
static inline struct ktw_ref ktw_table_get(struct ktw_table *table, u32 index)
{
	struct ktw_chunk *chunk = ktw_table_chunk(table, index);

	return (struct ktw_ref) {
		.timer = &chunk->timers[index % KTW_CHUNK_TIMERS],
		.word = &chunk->words[index % KTW_CHUNK_TIMERS],
		.index = index,
	};
}

/* Hands each chunk and then its leaf back to the host. */
static inline void ktw_table_destroy(struct ktw_table *table,
				     void (*free_chunk)(struct ktw_chunk *chunk),
				     void (*free_leaf)(struct ktw_leaf *leaf))
{
	unsigned int i, j;

	for (i = 0; i < KTW_TABLE_LEAVES; i++) {
		struct ktw_leaf *leaf = table->leaves[i];

		if (!leaf)
			continue;
		for (j = 0; j < KTW_LEAF_CHUNKS; j++) {
			if (leaf->chunks[j].timers)
				free_chunk(&leaf->chunks[j]);
		}
		free_leaf(leaf);
	}
}

#endif
