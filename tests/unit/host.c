// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A host for the core in which time is whatever the test says. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "host.h"

void (*before_word_access)(u64 *target);

static void *zeroed(size_t size)
{
	void *memory = calloc(1, size);

	assert(memory);
	return memory;
}

struct ktw_core *host_new(u64 tick_ns, u64 now, bool mappable)
{
	struct ktw_core *wheel = zeroed(sizeof(*wheel));

	ktw_core_init(wheel);
	if (ktw_core_configure(wheel, tick_ns, HOST_CAPACITY, mappable ? KTW_SETUP_POSTS : 0))
		abort();
	ktw_core_set_base(wheel, zeroed(ktw_core_base_size(wheel)),
			  mappable ? zeroed(sizeof(struct ktw_header)) : NULL);
	ktw_core_enter(wheel, now);
	return wheel;
}

static void free_chunk(const struct ktw_chunk *chunk)
{
	free(chunk->words);
	free(chunk->lines);
	free(chunk->links);
	free(chunk->bounds);
	free(chunk->details);
}

static void free_leaf(struct ktw_leaf **leaf)
{
	unsigned int i;

	for (i = 0; i < KTW_LEAF_CHUNKS; i++) {
		if ((*leaf)->chunks[i].words)
			free_chunk(&(*leaf)->chunks[i]);
	}
	free((*leaf)->posts);
	free(*leaf);
	*leaf = NULL;
}

void host_free(struct ktw_core *wheel)
{
	u32 segment;

	for (segment = 0; segment < wheel->table.segments; segment++) {
		if (wheel->table.leaves[segment])
			free_leaf(&wheel->table.leaves[segment]);
	}
	free(wheel->header);
	free(wheel->base);
	free(wheel);
}

/* Memory that the core must initialise for itself. */
static void *dirty(size_t size)
{
	return memset(zeroed(size), 0xa5, size);
}

void host_reserve(struct ktw_core *wheel, u32 index)
{
	struct ktw_leaf **leaf = &wheel->table.leaves[index / KTW_SEGMENT_TIMERS];
	struct ktw_chunk chunk;

	if (ktw_table_find(&wheel->table, index))
		return;
	if (!*leaf) {
		*leaf = zeroed(sizeof(**leaf));
		(*leaf)->posts = wheel->mappable ? zeroed(sizeof(struct ktw_posts)) : NULL;
	}
	chunk.words = zeroed(KTW_CHUNK_TIMERS * sizeof(u64));
	chunk.lines = dirty(KTW_CHUNK_LINES * sizeof(struct ktw_line));
	chunk.links = dirty(KTW_CHUNK_TIMERS * sizeof(struct ktw_link));
	chunk.bounds = dirty(KTW_CHUNK_LINES * sizeof(u64));
	chunk.details = NULL;
	ktw_core_add_chunk(wheel, index, &chunk);
}

bool host_trim(struct ktw_core *wheel, u32 index)
{
	struct ktw_leaf **leaf = &wheel->table.leaves[index / KTW_SEGMENT_TIMERS];
	struct ktw_chunk chunk;
	unsigned int i;

	if (!ktw_core_remove_chunk(wheel, index - index % KTW_CHUNK_TIMERS, &chunk))
		return false;
	free_chunk(&chunk);
	for (i = 0; i < KTW_LEAF_CHUNKS; i++) {
		if ((*leaf)->chunks[i].words)
			return true;
	}
	free_leaf(leaf);
	return true;
}

int host_submit(struct ktw_core *wheel, struct ktw_request request)
{
	u32 done;
	int ret = ktw_core_submit(wheel, &request, 1, &done);

	if (ret <= 0)
		return ret;
	host_reserve(wheel, request.index);
	if (ret == KTW_NEEDS_DETAILS)
		ktw_table_find(&wheel->table, request.index)->details =
			zeroed(KTW_CHUNK_TIMERS * sizeof(struct ktw_details));
	return ktw_core_submit(wheel, &request, 1, &done);
}

int host_add_at(struct ktw_core *wheel, u32 index, u64 deadline)
{
	return host_submit(wheel, (struct ktw_request) {
		.index = index, .op = KTW_OP_ADD, .flags = KTW_ABSOLUTE, .time_ns = deadline,
	});
}

int host_replace_at(struct ktw_core *wheel, u32 index, u64 deadline)
{
	return host_submit(wheel, (struct ktw_request) {
		.index = index,
		.op = KTW_OP_ADD,
		.flags = KTW_ABSOLUTE | KTW_REPLACE,
		.time_ns = deadline,
	});
}

void host_catch_up(struct ktw_core *wheel)
{
	while (ktw_core_must_catch_up(wheel, wheel->now_tick))
		ktw_core_advance(wheel, 1000);
}

void host_run_to(struct ktw_core *wheel, u64 now)
{
	ktw_core_enter(wheel, now);
	while (ktw_core_has_work(wheel))
		ktw_core_advance(wheel, 1000);
}

bool host_next_expiry(struct ktw_core *wheel, struct ktw_expiry *record)
{
	u32 index;

	while (!ktw_core_peek(wheel, &index, 1)) {
		if (ktw_core_next_wake(wheel) == KTW_NEVER)
			return false;
		host_run_to(wheel, ktw_core_next_wake(wheel));
	}
	*record = ktw_core_describe(wheel, index);
	ktw_core_consume(wheel, 1);
	return true;
}

u64 *host_word(struct ktw_core *wheel, u32 index)
{
	return ktw_ref_word(ktw_table_get(&wheel->table, index));
}

u64 *host_bound(struct ktw_core *wheel, u32 index)
{
	return ktw_ref_bound(ktw_table_get(&wheel->table, index));
}

u64 due_time(u64 deadline, u64 tick_ns)
{
	u64 time = (deadline + 3) / 4 * 4;

	return time % tick_ns ? time - time % tick_ns + tick_ns : time;
}

u64 word_armed(u64 word, u64 deadline)
{
	if ((word & KTW_WORD_STATE) == KTW_STATE_HELD)
		return word;
	return (deadline + 3) / 4 * 4 | KTW_STATE_ARMED;
}

u64 word_stopped(u64 word)
{
	if ((word & KTW_WORD_STATE) != KTW_STATE_ARMED)
		return word;
	return (word & ~KTW_WORD_STATE) | KTW_STATE_STOPPED;
}
