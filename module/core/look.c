// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Looking at lines: reading their words, expiring those that are due, and filing each
 * line by the earliest of the rest. posts.c explains the order of the accesses.
 */
#include "private.h"

#define STATE_BITS	2

/* The state of one pass that expires timers: its limits, and the timers queued so far. */
struct harvest {
	u64 due_before;		/* deadlines before this expire; rounded, so words compare too */
	u64 gated_before;	/* deadlines before this were set late, and are gated */
	u64 oldest;		/* the earliest deadline that expired ungated */
	struct ktw_appender appender;
};

/*
 * Rotates the state to the top, so that armed words sort by deadline and before all others.
 * Comparing keys needs no branch on the state, which would often be mispredicted.
 */
static inline u64 sort_key(u64 word)
{
	word -= KTW_STATE_ARMED;
	return word >> STATE_BITS | word << (64 - STATE_BITS);
}

/*
 * Returns a mask of the line's armed words whose deadlines are before the rounded
 * @due_before. @earliest gets the earliest deadline of the other armed words, or KTW_NEVER.
 */
static __always_inline unsigned int find_due(const u64 *words, u64 due_before, u64 *earliest)
{
	u64 least = KTW_NEVER >> STATE_BITS;
	unsigned int i, due = 0;

#pragma GCC unroll 8
	for (i = 0; i < KTW_LINE_TIMERS; i++) {
		u64 key = sort_key(ktw_word_load(&words[i]));

		if (likely(key >= least))
			continue;
		if (key < due_before >> STATE_BITS)
			due |= 1U << i;
		else
			least = key;
	}
	*earliest = least << STATE_BITS;
	return due;
}

/* The earliest deadline of the line's armed words, or KTW_NEVER. */
static __always_inline u64 earliest_deadline(struct ktw_ref line)
{
	u64 earliest;

	find_due(ktw_ref_word(line), 0, &earliest);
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

	/* A wheel that queues nothing has appended too, which saves the loop a test. */
	if (likely(wheel->queues))
		ktw_append_end(wheel, KTW_QUEUE_GATE, harvest->appender);
	else
		ktw_queue_join(wheel, KTW_QUEUE_HEAD, KTW_QUEUE_GATE);
	counters->fired += harvest->appender.count;
	counters->worst_late_ns = ktw_later(counters->worst_late_ns, wheel->now - harvest->oldest);
}

/* Makes the due @word held, and gives its deadline. False if a process has changed it since. */
static __always_inline bool hold(u64 *shared, u64 due_before, u64 *deadline)
{
	u64 word = ktw_word_load(shared);

	*deadline = word - KTW_STATE_ARMED;
	return likely(ktw_word_state(word) == KTW_STATE_ARMED && word < due_before &&
		      ktw_word_cas(shared, word, *deadline + KTW_STATE_HELD));
}

static noinline void expire_set_late(struct ktw_core *wheel, struct ktw_ref timer, u64 deadline)
{
	ktw_report_expiry(wheel, timer.index, deadline);
	ktw_enqueue_gated(wheel, timer);
}

/* Tells the host of the line's @expired timers, outside the loop that most wheels run. */
static noinline void call_hook(struct ktw_core *wheel, u32 first_index, u64 expired)
{
	while (expired)
		wheel->on_expiry(wheel, first_index + ktw_pop_bit(&expired));
}

/* Expires the line's due timers, for one of @units each. Returns when to look again. */
static __always_inline u64 look(struct ktw_core *wheel, struct harvest *harvest,
				struct ktw_ref line, int *units)
{
	u64 *words = ktw_ref_word(line), earliest, deadline, expired;
	u64 due = find_due(words, harvest->due_before, &earliest);
	struct ktw_link *links;

	if (!due)
		return earliest;
	links = ktw_ref_link(line);
	/* Only a write against the rules can arm the word of an unread timer. */
	due &= ~(u64)ktw_ref_line(line)->unread;
	for (expired = due; due; --*units) {
		unsigned int i = ktw_pop_bit(&due);

		if (!hold(&words[i], harvest->due_before, &deadline)) {
			/* Retry in the next tick: at once, the process could win for ever. */
			earliest = ktw_earlier(earliest, wheel->now + 1);
			expired &= ~(1U << i);
		} else if (unlikely(deadline < harvest->gated_before)) {
			expire_set_late(wheel, ktw_ref_plus(line, i), deadline);
			expired &= ~(1U << i);
		} else {
			trace_ktwheel_expire(wheel->id, line.index + i, deadline);
			harvest->oldest = ktw_earlier(harvest->oldest, deadline);
			ktw_append_link(&harvest->appender, &links[i], line.index + i);
		}
	}
	if (likely(wheel->queues))
		ktw_ref_line(line)->unread |= expired;
	if (unlikely(wheel->on_expiry))
		call_hook(wheel, line.index, expired);
	return earliest;
}

/* Finds the line at @node a look early, so that its cache misses overlap that look. */
static __always_inline struct ktw_ref start_loading(const struct ktw_core *wheel, u32 node)
{
	struct ktw_ref line = { NULL, node };

	if (node < KTW_FIRST_HEAD) {
		line = ktw_table_get(&wheel->table, node);
		prefetch(ktw_ref_line(line));
		prefetch(ktw_ref_word(line));
	}
	return line;
}

/* Looks at the lines of the slot that is being drained, from @node on. */
int ktw_look_at_slot(struct ktw_core *wheel, u32 *node, int units)
{
	struct harvest harvest = begin_harvest(wheel, ktw_end_of_cursor_tick(wheel));
	struct ktw_ref ahead = start_loading(wheel, *node);
	u32 next = *node;

	for (; units > 0 && next < KTW_FIRST_HEAD; units--) {
		struct ktw_ref line = ahead;
		int before = units;
		u64 earliest;

		next = ktw_ref_line(line)->link.next;
		ahead = start_loading(wheel, next);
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
