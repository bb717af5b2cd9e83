// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Looking at lines: reading their words, expiring those that are due, and filing each
 * line by the earliest of the rest. posts.c explains the order of the accesses.
 */
#include "private.h"

#define STATE_BITS	2

/* One pass over lines that expires their timers: its limits, and the timers queued so far. */
struct expiry_pass {
	u64 due_before;		/* deadlines before this expire; a multiple of 4 */
	u64 gated_before;	/* a deadline before this had passed when it was set: see queue.h */
	u64 oldest;		/* the earliest deadline that expired and was not gated */
	struct ktw_appender appender;
};

/*
 * Makes the state bits zero if the word is armed, and rotates them to the top. An armed word's
 * key is then its deadline / 4, and every other key is larger. Comparing keys needs no branch
 * on the state, which would often be mispredicted.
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

static __always_inline struct expiry_pass begin_pass(struct ktw_core *wheel, u64 due_before)
{
	return (struct expiry_pass) {
		.due_before = ktw_word_round(due_before),
		.gated_before = ktw_start_of_cursor_tick(wheel),
		.oldest = wheel->now,
		.appender = ktw_append_begin(wheel, KTW_QUEUE_GATE),
	};
}

static __always_inline void end_pass(struct ktw_core *wheel, const struct expiry_pass *pass)
{
	struct ktw_counters *counters = &wheel->counters;

	/* To save a test per timer, look() appends even if the wheel has no queue. Undo that. */
	if (likely(wheel->queues))
		ktw_append_end(wheel, KTW_QUEUE_GATE, pass->appender);
	else
		ktw_queue_join(wheel, KTW_QUEUE_HEAD, KTW_QUEUE_GATE);
	counters->fired += pass->appender.count;
	counters->worst_late_ns = ktw_later(counters->worst_late_ns, wheel->now - pass->oldest);
}

/*
 * Changes the due word at @shared from armed to held, and gives its deadline. Returns false if
 * a process has changed the word since find_due() read it.
 */
static __always_inline bool mark_held(u64 *shared, u64 due_before, u64 *deadline)
{
	u64 word = ktw_word_load(shared);

	*deadline = word - KTW_STATE_ARMED;
	return likely(ktw_word_state(word) == KTW_STATE_ARMED && word < due_before &&
		      ktw_word_cas(shared, word, *deadline + KTW_STATE_HELD));
}

static noinline void expire_gated(struct ktw_core *wheel, struct ktw_ref timer, u64 deadline)
{
	ktw_report_expiry(wheel, timer.index, deadline);
	ktw_enqueue_gated(wheel, timer);
}

/* Calls on_expiry for each bit of @expired. Out of line, since most wheels have no on_expiry. */
static noinline void call_on_expiry(struct ktw_core *wheel, u32 first_index, u64 expired)
{
	while (expired)
		wheel->on_expiry(wheel, first_index + ktw_pop_bit(&expired));
}

/*
 * Expires the line's due timers, and subtracts one from @units for each. Returns the deadline
 * to file the line by, or KTW_NEVER.
 */
static __always_inline u64 look(struct ktw_core *wheel, struct expiry_pass *pass,
				struct ktw_ref line, int *units)
{
	u64 *words = ktw_ref_word(line), earliest, deadline, expired;
	u64 due = find_due(words, pass->due_before, &earliest);
	struct ktw_link *links;

	if (!due)
		return earliest;
	links = ktw_ref_link(line);
	/* Never queue a timer twice, even if a faulty process has armed its held word. */
	due &= ~(u64)ktw_ref_line(line)->unread;
	for (expired = due; due; --*units) {
		unsigned int i = ktw_pop_bit(&due);

		if (!mark_held(&words[i], pass->due_before, &deadline)) {
			/* Look again in the next tick: a retry loop could lose for ever. */
			earliest = ktw_earlier(earliest, wheel->now + 1);
			expired &= ~(1U << i);
		} else if (unlikely(deadline < pass->gated_before)) {
			expire_gated(wheel, ktw_ref_plus(line, i), deadline);
			expired &= ~(1U << i);
		} else {
			trace_ktwheel_expire(wheel->id, line.index + i, deadline);
			pass->oldest = ktw_earlier(pass->oldest, deadline);
			ktw_append_link(&pass->appender, &links[i], line.index + i);
		}
	}
	if (likely(wheel->queues))
		ktw_ref_line(line)->unread |= expired;
	if (unlikely(wheel->on_expiry))
		call_on_expiry(wheel, line.index, expired);
	return earliest;
}

/* Prefetches the line at @node, so that it loads while the line before it is looked at. */
static __always_inline struct ktw_ref prefetch_line(const struct ktw_core *wheel, u32 node)
{
	struct ktw_ref line = { NULL, node };

	if (node < KTW_FIRST_HEAD) {
		line = ktw_table_get(&wheel->table, node);
		prefetch(ktw_ref_line(line));
		prefetch(ktw_ref_word(line));
	}
	return line;
}

/*
 * Looks at a slot's lines from *@node on, and leaves *@node at the first that it did not reach.
 * The caller unlinks the others. While a line's words are read, its bound is KTW_NEVER, so that
 * a process that changes one of them meanwhile will post the line.
 */
int ktw_look_at_slot(struct ktw_core *wheel, u32 *node, int units)
{
	struct expiry_pass pass = begin_pass(wheel, ktw_end_of_cursor_tick(wheel));
	struct ktw_ref ahead = prefetch_line(wheel, *node);
	u32 next = *node;

	for (; units > 0 && next < KTW_FIRST_HEAD; units--) {
		struct ktw_ref line = ahead;
		int before = units;
		u64 earliest;

		next = ktw_ref_line(line)->link.next;
		ahead = prefetch_line(wheel, next);
		ktw_word_swap(ktw_ref_bound(line), KTW_NEVER);
		earliest = look(wheel, &pass, line, &units);
		if (earliest >= KTW_NEVER) {
			ktw_ref_line(line)->tick = KTW_NO_TICK;
			continue;
		}
		/* look() used no unit, so nothing in the line was due. */
		if (units == before) {
			trace_ktwheel_refile(wheel->id, line.index, earliest);
			wheel->counters.refiled++;
		}
		ktw_file(wheel, line, ktw_due_tick(wheel, earliest));
	}
	end_pass(wheel, &pass);
	*node = next;
	return units;
}

static noinline int expire_posted(struct ktw_core *wheel, struct ktw_ref line, int units)
{
	struct expiry_pass pass = begin_pass(wheel, wheel->collection.due_before);

	ktw_file_by(wheel, line, look(wheel, &pass, line, &units));
	end_pass(wheel, &pass);
	return units;
}

/*
 * For a posted line with no armed word. Its stopped timers are likely to be set again, to later
 * deadlines than they had. So file the line by the earliest deadline that they had: those sets
 * will then find an early enough bound, and need no post.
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

/*
 * Files a posted line earlier if need be, and never later. So its bound stays true, and need
 * not be KTW_NEVER while the words are read.
 */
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

/*
 * Goes on with the sweep (see ktw_core_start_sweep()), to the end of one chunk at most. It only
 * files lines: a deadline that has passed goes into the cursor's tick, to expire there.
 */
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
