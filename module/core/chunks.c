// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Taking a chunk from the host into the table, searching it, and handing it back. */
#include "private.h"

/* The host has put the leaf of @index into the table. */
void ktw_core_add_chunk(struct ktw_core *wheel, u32 index, const struct ktw_chunk *chunk)
{
	unsigned int i;

	for (i = 0; i < KTW_CHUNK_LINES; i++) {
		chunk->lines[i] = (struct ktw_line) { .tick = KTW_NO_TICK };
		/* A zero bound would tell processes that no deadline needs a post. */
		ktw_word_store(&chunk->bounds[i], KTW_NEVER);
	}
	*ktw_table_get(&wheel->table, index).chunk = *chunk;
}

/* Counts the pending timers of the chunk that starts at @index; 0 if it is missing. */
u32 ktw_core_count_pending(const struct ktw_core *wheel, u32 index)
{
	struct ktw_ref timer = { ktw_table_find(&wheel->table, index), index };
	u32 count = 0;

	if (!timer.chunk)
		return 0;
	for (; timer.index < index + KTW_CHUNK_TIMERS; timer.index++)
		count += ktw_is_pending(timer, ktw_word_load(ktw_ref_word(timer)));
	return count;
}

/*
 * Searches one chunk for a held word, from *@index up to @end at most. Leaves *@index at that
 * word, or else where the search should go on.
 */
bool ktw_core_find_expired(const struct ktw_core *wheel, u32 *index, u32 end)
{
	u32 first = ktw_table_next_chunk(&wheel->table, *index);
	struct ktw_ref timer = { ktw_table_find(&wheel->table, first), ktw_later(first, *index) };

	end = timer.chunk ? ktw_earlier(end, first + KTW_CHUNK_TIMERS) : 0;
	for (; timer.index < end; timer.index++) {
		if (ktw_word_state(ktw_word_load(ktw_ref_word(timer))) == KTW_STATE_HELD)
			break;
	}
	*index = timer.index;
	return timer.index < end;
}

/* Removes the chunk that starts at @index, if it exists and has no pending timer. */
bool ktw_core_remove_chunk(struct ktw_core *wheel, u32 index, struct ktw_chunk *removed)
{
	struct ktw_chunk *chunk = ktw_table_find(&wheel->table, index);
	unsigned int i;

	if (!chunk || ktw_core_count_pending(wheel, index))
		return false;
	for (i = 0; i < KTW_CHUNK_LINES; i++)
		ktw_unfile(wheel, &chunk->lines[i]);
	*removed = *chunk;
	*chunk = (struct ktw_chunk) {};
	return true;
}
