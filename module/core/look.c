// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Looking at lines: reading their words, expiring those that are due, and filing each
 * line by the earliest of the rest. posts.c explains the order of the accesses.
 */
#include "private.h"

/* The state of one pass that expires timers: its limits, and the timers queued so far. */
struct harvest {
	u64 due_before;		/* deadlines before this expire; rounded, so words compare too */
	u64 gated_before;	/* deadlines before this were set late, and are gated */
	u64 oldest;		/* the earliest deadline that expired ungated */
	struct ktw_appender appender;
};

/*
 * Returns a mask of the line's armed words whose deadlines are before the rounded
 * @due_before. @earliest gets the earliest deadline of the other armed words, or KTW_NEVER.
 */
static __always_inline unsigned int find_due(struct ktw_ref line, u64 due_before, u64 *earliest)
{
	const u64 *words = ktw_ref_word(line);
	unsigned int i, due = 0;
	u64 least = KTW_NEVER;

#pragma GCC unroll 8
	for (i = 0; i < KTW_LINE_TIMERS; i++) {
		u64 word = ktw_word_load(&words[i]);

		if (word >= least || ktw_word_state(word) != KTW_STATE_ARMED)
			continue;
		if (word < due_before)
			due |= 1U << i;
		else
			least = word;
	}
	*earliest = ktw_word_deadline(least);
	return due;
}

/* The earliest deadline of the line's armed words, or KTW_NEVER. */
static __always_inline u64 earliest_deadline(struct ktw_ref line)
{
	u64 earliest;

	find_due(line, 0, &earliest);
	return earliest;
}

static __always_inline struct harvest begin_harvest(struct ktw_core *wheel, u64 due_before)
{
	return (struct harvest) {
		.due_before = ktw_word_round(due_before),
		.gated_before = ktw_start_of_cursor_tick(wheel),
		.oldest = wheel->now,
		.appender = ktw_append_begin(wheel, KTW_QUEUE_GATE),
	};
}

static __always_inline void end_harvest(struct ktw_core *wheel, const struct harvest *harvest)
{
	struct ktw_counters *counters = &wheel->counters;

	ktw_append_end(wheel, KTW_QUEUE_GATE, harvest->appender);
	counters->worst_late_ns = ktw_later(counters->worst_late_ns, wheel->now - harvest->oldest);
}

/* Returns false if a process has changed the word since it was found to be due. */
static __always_inline bool expire(struct ktw_core *wheel, struct harvest *harvest,
				   struct ktw_ref timer)
{
	u64 word = ktw_word_load(ktw_ref_word(timer)), deadline = ktw_word_deadline(word);

	if (unlikely(ktw_word_state(word) != KTW_STATE_ARMED || word >= harvest->due_before ||
		     !ktw_word_cas(ktw_ref_word(timer), word, deadline | KTW_STATE_HELD)))
		return false;

	ktw_report_expiry(wheel, timer.index, deadline);
	if (unlikely(deadline < harvest->gated_before)) {
		ktw_enqueue_gated(wheel, timer);
		return true;
	}
	harvest->oldest = ktw_earlier(harvest->oldest, deadline);
	if (likely(wheel->queues))
		ktw_append(&harvest->appender, timer);
	return true;
}

/* Expires the line's due timers, for one of @units each. Returns when to look again. */
static __always_inline u64 look(struct ktw_core *wheel, struct harvest *harvest,
				struct ktw_ref line, int *units)
{
	u64 earliest, due = find_due(line, harvest->due_before, &earliest);

	/* Only a write against the rules can arm the word of an unread timer. */
	for (due &= ~(u64)ktw_ref_line(line)->unread; due; --*units) {
		/* Retry in the next tick: at once, the process could win for ever. */
		if (!expire(wheel, harvest, ktw_ref_plus(line, ktw_pop_bit(&due))))
			earliest = ktw_earlier(earliest, wheel->now + 1);
	}
	return earliest;
}

/* Looks at the lines of the slot that is being drained, from @node on. */
int ktw_look_at_slot(struct ktw_core *wheel, u32 *node, int units)
{
	struct harvest harvest = begin_harvest(wheel, ktw_end_of_cursor_tick(wheel));
	u32 next = *node;

	for (; units > 0 && next < KTW_FIRST_HEAD; units--) {
		struct ktw_ref line = ktw_slot_take(wheel, &next);
		int before = units;
		u64 earliest;

		/* Start loading the words now, or the swap's fence would delay the cache miss. */
		prefetch(ktw_ref_word(line));
		ktw_word_swap(ktw_ref_bound(line), KTW_NEVER);
		earliest = look(wheel, &harvest, line, &units);
		if (earliest >= KTW_NEVER) {
			ktw_ref_line(line)->tick = KTW_NO_TICK;
			continue;
		}
		if (units == before) {
			trace_ktwheel_refile(wheel->id, line.index, earliest);
			wheel->counters.refiled++;
		}
		ktw_file(wheel, line, ktw_due_tick(wheel, earliest));
	}
	end_harvest(wheel, &harvest);
	*node = next;
	return units;
}

static noinline int expire_posted(struct ktw_core *wheel, struct ktw_ref line, int units)
{
	struct harvest harvest = begin_harvest(wheel, wheel->collection.due_before);

	ktw_file_by(wheel, line, look(wheel, &harvest, line, &units));
	end_harvest(wheel, &harvest);
	return units;
}

/*
 * For a posted line whose timers have all been stopped since. They are likely to be set
 * again, for later. If the line is filed for an old deadline, those sets need no post.
 */
static noinline void file_stopped(struct ktw_core *wheel, struct ktw_ref line)
{
	u64 earliest = KTW_NEVER;
	unsigned int i;

	for (i = 0; i < KTW_LINE_TIMERS; i++) {
		u64 word = ktw_word_load(ktw_ref_word(line) + i);

		if (ktw_word_state(word) == KTW_STATE_STOPPED &&
		    ktw_word_deadline(word) >= wheel->collection.due_before)
			earliest = ktw_earlier(earliest, ktw_word_deadline(word));
	}
	ktw_file_by(wheel, line, earliest);
}

/* A post only ever moves a line earlier, so its bound can stay while its words are read. */
static __always_inline int look_at_posted(struct ktw_core *wheel, struct ktw_ref line, int units)
{
	u64 earliest = earliest_deadline(line);

	if (unlikely(earliest < wheel->collection.due_before))
		return expire_posted(wheel, line, units);
	if (unlikely(earliest >= KTW_NEVER))
		file_stopped(wheel, line);
	else
		ktw_file_by(wheel, line, earliest);
	return units;
}

/* Looks at the posted lines of the collection's segment, taking them a group at a time. */
int ktw_look_at_posted(struct ktw_core *wheel, struct ktw_leaf *leaf, int units)
{
	struct ktw_collection *collection = &wheel->collection;
	u64 lines = collection->lines;

	while (units > 0 && (lines || collection->groups)) {
		struct ktw_ref group;

		if (!lines) {
			collection->group =
				array_index_nospec(ktw_pop_bit(&collection->groups), 64U);
			lines = ktw_word_swap(&leaf->posts->lines[collection->group], 0);
		}
		group.index = collection->segment * KTW_SEGMENT_TIMERS +
			      collection->group * KTW_GROUP_TIMERS;
		group.chunk = &leaf->chunks[group.index / KTW_CHUNK_TIMERS % KTW_LEAF_CHUNKS];
		if (unlikely(!lines || !group.chunk->words)) {
			lines = 0;
			units--;
		}
		for (; lines && units > 0; units--) {
			u32 offset = ktw_pop_bit(&lines) * KTW_LINE_TIMERS;

			units = look_at_posted(wheel, ktw_ref_plus(group, offset), units);
		}
	}
	collection->lines = lines;
	return units;
}

/* Goes on with the sweep, to the end of a chunk at most. */
int ktw_sweep(struct ktw_core *wheel, int units)
{
	u32 first = ktw_table_next_chunk(&wheel->table, wheel->sweep_next);
	struct ktw_ref line = { ktw_table_find(&wheel->table, first), first };
	u64 soonest = ktw_start_of_cursor_tick(wheel);

	line.index = ktw_later(first, wheel->sweep_next);
	for (; line.chunk && line.index < first + KTW_CHUNK_TIMERS && units > 0; units--) {
		ktw_file_by(wheel, line, ktw_later(earliest_deadline(line), soonest));
		line.index += KTW_LINE_TIMERS;
	}
	wheel->sweep_next = line.index;
	if (line.index == KTW_CAPACITY_MAX && wheel->sweep_again) {
		wheel->sweep_next = 0;
		wheel->sweep_again = false;
	}
	return units;
}
