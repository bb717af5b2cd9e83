/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The timer table, which finds a timer by its index in two steps. Each segment of indexes has
 * a "leaf", which is an array of chunks. A "chunk" is the timers whose words fill one page, and
 * has memory only once it is reserved. Nothing ever moves, so growth costs the same at any size.
 */
#ifndef KTW_CORE_TABLE_H
#define KTW_CORE_TABLE_H

#include <core_port.h>
#include <linux/ktwheel.h>

#define KTW_CHUNK_TIMERS	(1U << KTW_CHUNK_SHIFT)
#define KTW_CHUNK_LINES		(KTW_CHUNK_TIMERS / KTW_LINE_TIMERS)
#define KTW_LEAF_CHUNKS		(KTW_SEGMENT_TIMERS / KTW_CHUNK_TIMERS)

/*
 * Lists are circular, and linked by node numbers, which are half the size of
 * pointers. A timer's node is its index, and a line's is that of its first
 * timer. List heads have the numbers from KTW_FIRST_HEAD up.
 */
#define KTW_FIRST_HEAD		KTW_CAPACITY_MAX

struct ktw_link {
	u32 next;
	u32 prev;
};

/* Later than any tick of the clock. */
#define KTW_NO_TICK		((1ULL << 56) - 1)

/* Eight neighbouring timers, which the wheel files as one. */
struct ktw_line {
	struct ktw_link link;	/* in its slot */
	u64 unread : 8;		/* a bit for each timer that has expired, and is in the queue */
	u64 tick : 56;		/* when the line is to be looked at, or KTW_NO_TICK */
};

/* What requests record about a timer, beside its word. All zero if they recorded nothing. */
struct ktw_details {
	u64 cookie;
	u64 timeout : 63;	/* for a periodic timer, the period */
	u64 has_timeout : 1;
	u64 deadline : 63;	/* not rounded; stale if a process has rewritten the word */
	u64 periodic : 1;
};

/* The host supplies the memory, of which only the words and the details must be zeroed. */
struct ktw_chunk {
	u64 *words;			/* shared */
	u64 *bounds;			/* shared */
	struct ktw_line *lines;
	struct ktw_link *links;		/* of each timer, while it is unread */
	struct ktw_details *details;	/* NULL until a request needs them */
};

/* One segment's chunks. The host supplies a leaf zeroed. */
struct ktw_leaf {
	struct ktw_chunk chunks[KTW_LEAF_CHUNKS];
	struct ktw_posts *posts;	/* shared; NULL unless the wheel is mappable */
};

struct ktw_table {
	struct ktw_leaf **leaves;
	u32 segments;			/* the length of @leaves */
};

/* A timer, or the line that starts with it, and the chunk that it was found in. */
struct ktw_ref {
	struct ktw_chunk *chunk;
	u32 index;
};

/* The next two functions accept untrusted numbers, and return NULL if nothing is there. */
static inline struct ktw_leaf *ktw_table_find_leaf(const struct ktw_table *table, u32 segment)
{
	if (segment >= table->segments)
		return NULL;
	return table->leaves[array_index_nospec(segment, table->segments)];
}

static inline struct ktw_chunk *ktw_table_find(const struct ktw_table *table, u32 index)
{
	struct ktw_leaf *leaf = ktw_table_find_leaf(table, index / KTW_SEGMENT_TIMERS);
	struct ktw_chunk *chunk;

	if (!leaf)
		return NULL;
	chunk = &leaf->chunks[index / KTW_CHUNK_TIMERS % KTW_LEAF_CHUNKS];
	return chunk->words ? chunk : NULL;
}

/*
 * The first index of the chunk that holds @index, or if that is missing, of the next chunk that
 * exists. KTW_CAPACITY_MAX if there is none.
 */
static inline u32 ktw_table_next_chunk(const struct ktw_table *table, u32 index)
{
	index -= index % KTW_CHUNK_TIMERS;
	while (index / KTW_SEGMENT_TIMERS < table->segments) {
		if (ktw_table_find(table, index))
			return index;
		if (ktw_table_find_leaf(table, index / KTW_SEGMENT_TIMERS))
			index += KTW_CHUNK_TIMERS;
		else
			index += KTW_SEGMENT_TIMERS - index % KTW_SEGMENT_TIMERS;
	}
	return KTW_CAPACITY_MAX;
}

/* For an index whose leaf is known to exist. */
static inline struct ktw_ref ktw_table_get(const struct ktw_table *table, u32 index)
{
	struct ktw_leaf *leaf = table->leaves[index / KTW_SEGMENT_TIMERS];

	return (struct ktw_ref){ &leaf->chunks[index / KTW_CHUNK_TIMERS % KTW_LEAF_CHUNKS], index };
}

/* The same, but quicker if @index is in the chunk of @near. */
static inline struct ktw_ref ktw_table_get_near(const struct ktw_table *table, u32 index,
						struct ktw_ref near)
{
	if (likely((index ^ near.index) < KTW_CHUNK_TIMERS))
		return (struct ktw_ref) { near.chunk, index };
	return ktw_table_get(table, index);
}

static inline u64 *ktw_ref_word(struct ktw_ref ref)
{
	return &ref.chunk->words[ref.index % KTW_CHUNK_TIMERS];
}

static inline struct ktw_link *ktw_ref_link(struct ktw_ref ref)
{
	return &ref.chunk->links[ref.index % KTW_CHUNK_TIMERS];
}

/* NULL if the chunk has no details. */
static inline struct ktw_details *ktw_ref_details(struct ktw_ref ref)
{
	struct ktw_details *details = ref.chunk->details;

	return details ? &details[ref.index % KTW_CHUNK_TIMERS] : NULL;
}

static inline struct ktw_line *ktw_ref_line(struct ktw_ref ref)
{
	return &ref.chunk->lines[ref.index % KTW_CHUNK_TIMERS / KTW_LINE_TIMERS];
}

static inline u64 *ktw_ref_bound(struct ktw_ref ref)
{
	return &ref.chunk->bounds[ref.index % KTW_CHUNK_TIMERS / KTW_LINE_TIMERS];
}

/* The timer's bit in the unread mask of its line. */
static inline unsigned int ktw_ref_bit(struct ktw_ref ref)
{
	return 1U << ref.index % KTW_LINE_TIMERS;
}

static inline struct ktw_ref ktw_ref_plus(struct ktw_ref ref, u32 offset)
{
	return (struct ktw_ref) { ref.chunk, ref.index + offset };
}

#endif
