// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The wheel's side of posting; struct ktw_segment gives a process's side. A process posts a
 * line whose bound is too late for a new deadline. The wheel collects the posts at a kick, and
 * by the time that it has published as its "next look". look.c looks at the posted lines.
 *
 * Processes take no lock, so three races are decided by order alone. In each, both
 * sides write, fence and read, and whichever is second sees the other's write.
 *
 *	process				wheel
 *
 *	arms the word			sets the line's bound to never
 *	loads the bound			loads the words, and publishes a new bound
 *
 *	sets the posts, bottom up	publishes a later next look
 *	loads the next look		takes the posts, top down, and loads the words
 *
 *	sets the posts			clears read_collects
 *	loads read_collects		takes the posts
 *
 * The wheel's fence is ktw_word_swap(). Publishing an earlier bound or next look needs no
 * fence: a process that still sees the later value at worst posts or kicks needlessly.
 *
 * Nothing shared is trusted. Bounds and the header's times are never read back,
 * posts for missing chunks are ignored, and no access is ever retried.
 */
#include "private.h"

static u64 take_bits(u64 *shared)
{
	return ktw_word_load(shared) ? ktw_word_swap(shared, 0) : 0;
}

static bool take_next_segment(struct ktw_core *wheel)
{
	struct ktw_collection *collection = &wheel->collection;
	struct ktw_leaf *leaf;
	u32 i, segment;

	for (i = 0; i * 64 < wheel->table.segments; i++) {
		if (!collection->segments[i])
			continue;
		segment = i * 64 + ktw_pop_bit(&collection->segments[i]);
		leaf = ktw_table_find_leaf(&wheel->table, segment);
		if (leaf) {
			collection->segment = array_index_nospec(segment, wheel->table.segments);
			collection->groups = take_bits(&leaf->posts->groups);
		}
		return true;
	}
	return false;
}

/* Goes on with the active collection. */
int ktw_collect(struct ktw_core *wheel, int units)
{
	struct ktw_collection *collection = &wheel->collection;

	while (collection->active && units > 0) {
		/* A trim may have come since the last step. */
		struct ktw_leaf *leaf = ktw_table_find_leaf(&wheel->table, collection->segment);

		if (leaf && (collection->lines || collection->groups)) {
			units = ktw_look_at_posted(wheel, leaf, units);
		} else {
			collection->groups = 0;
			collection->lines = 0;
			collection->active = take_next_segment(wheel);
			units--;
		}
	}
	return units;
}

/*
 * Takes the top level of the posts. The cursor does not advance until the collection ends, or
 * it could pass the tick of a posted timer, which would then expire out of order.
 */
static void begin_collection(struct ktw_core *wheel, u64 due_before)
{
	struct ktw_collection *collection = &wheel->collection;
	u32 i;

	for (i = 0; i * 64 < wheel->table.segments; i++) {
		collection->segments[i] |= take_bits(&wheel->header->posted_segments[i]);
		if (collection->segments[i])
			collection->active = true;
	}
	if (!collection->active)
		return;
	if (due_before > collection->due_before)
		collection->due_before = due_before;
	wheel->wake_tick = wheel->cursor;
	wheel->due_tick = wheel->cursor;
}

/*
 * Publishes the next look. If it moves later, the posts that rely on the old one
 * must be collected now: returns true if there are any.
 */
bool ktw_publish_next_look(struct ktw_core *wheel, u64 tick)
{
	bool later = tick > wheel->look_tick;

	if (tick == wheel->look_tick)
		return false;
	wheel->look_tick = tick;
	ktw_word_swap(&wheel->header->next_look_ns, ktw_core_tick_time(wheel, tick));
	if (later)
		begin_collection(wheel, ktw_end_of_cursor_tick(wheel));
	return wheel->collection.active;
}

/* Takes the posts. The host then advances the wheel while ktw_core_must_catch_up(). */
void ktw_core_kick(struct ktw_core *wheel)
{
	/*
	 * If the wheel is up to date, every posted deadline that has passed expires at once. If
	 * it is behind, such a deadline may have been set in good time, so it waits for its own
	 * tick.
	 */
	if (ktw_core_is_behind(wheel, wheel->now_tick))
		begin_collection(wheel, ktw_end_of_cursor_tick(wheel));
	else
		begin_collection(wheel, wheel->now + 1);
}

/*
 * Call this at the end of a kick. If an expiry is unread, a read will follow anyway. So tell
 * the processes to post further past deadlines without a kick, and leave those posts to that
 * read: this is the "deferral". A host with on_expiry must hear of each expiry at once, so
 * nothing is deferred there.
 */
void ktw_core_defer_kicks(struct ktw_core *wheel)
{
	if (!wheel->header || !ktw_core_is_readable(wheel) || wheel->on_expiry)
		return;
	wheel->read_collects = true;
	ktw_word_store(&wheel->header->read_collects, 1);
}

/* Ends the deferral, and makes up for the skipped kicks. Call it before taking any expiry. */
void ktw_core_end_deferral(struct ktw_core *wheel)
{
	if (!wheel->read_collects)
		return;
	wheel->read_collects = false;
	ktw_word_swap(&wheel->header->read_collects, 0);
	ktw_core_kick(wheel);
}
