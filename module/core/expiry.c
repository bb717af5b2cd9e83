// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reading and claiming expiries. A host lists them with ktw_core_peek(), copies them to the
 * reader, and only then takes them off the queue. So if the copy falls short, nothing is lost.
 */
#include "private.h"

/* Does one batch of the wheel's work, unless @wanted expiries are waiting already. */
void ktw_core_prepare_read(struct ktw_core *wheel, unsigned int wanted, int units)
{
	ktw_core_end_deferral(wheel);
	if (wheel->unread < wanted || !ktw_core_is_readable(wheel))
		ktw_core_advance(wheel, units);
}

static struct ktw_ref first_unread(struct ktw_core *wheel)
{
	return ktw_table_get(&wheel->table, ktw_queue_link(wheel, KTW_QUEUE_HEAD)->next);
}

/* Lists up to @max readable expiries, oldest first, and changes nothing. */
unsigned int ktw_core_peek(struct ktw_core *wheel, u32 *indexes, unsigned int max)
{
	struct ktw_ref timer;
	unsigned int count;
	u32 node;

	if (!ktw_core_is_readable(wheel))
		return 0;
	timer = first_unread(wheel);
	for (count = 0, node = timer.index; count < max && node != KTW_QUEUE_GATE; count++) {
		timer = ktw_table_get_near(&wheel->table, node, timer);
		indexes[count] = node;
		node = ktw_ref_link(timer)->next;
	}
	return count;
}

/* A process can write any deadline into a held word, so @deadline may be in the future. */
static u64 periods_elapsed(const struct ktw_core *wheel, u64 deadline, u64 period)
{
	return 1 + div64_u64(wheel->now - ktw_earlier(deadline, wheel->now), period);
}

/* The record of an expiry that a peek has listed. */
struct ktw_expiry ktw_core_describe(const struct ktw_core *wheel, u32 index)
{
	struct ktw_ref timer = ktw_table_get(&wheel->table, index);
	const struct ktw_details *details = ktw_ref_details(timer);
	u64 deadline = ktw_requested_deadline(details, ktw_word_load(ktw_ref_word(timer)));
	bool periodic = details && details->periodic;

	return (struct ktw_expiry) {
		.index = index,
		.cookie = details ? details->cookie : 0,
		.deadline_ns = deadline,
		.count = periodic ? periods_elapsed(wheel, deadline, details->timeout) : 1,
	};
}

/* How long the oldest readable expiry has waited by @now; zero if there is none. */
u64 ktw_core_oldest_unread_ns(struct ktw_core *wheel, u64 now)
{
	u64 deadline;

	if (!ktw_core_is_readable(wheel))
		return 0;
	deadline = ktw_word_deadline(ktw_word_load(ktw_ref_word(first_unread(wheel))));
	/* A timer that was set to a deadline long past has not been waiting since then. */
	return now - ktw_earlier(ktw_later(deadline, wheel->unread_since), now);
}

/* @word must be armed, with a deadline after now. */
static void arm_again(struct ktw_core *wheel, struct ktw_ref timer, u64 word)
{
	ktw_word_store(ktw_ref_word(timer), word);
	ktw_file_by(wheel, ktw_line_of(timer), ktw_word_deadline(word));
}

/* Counting from the old deadline keeps the phase, however late the reader is. */
static void start_next_period(struct ktw_core *wheel, struct ktw_ref timer,
			      struct ktw_details *details)
{
	u64 deadline = ktw_requested_deadline(details, ktw_word_load(ktw_ref_word(timer)));
	u64 period = details->timeout;

	deadline = ktw_time_clamp(deadline + periods_elapsed(wheel, deadline, period) * period);
	details->deadline = deadline;
	arm_again(wheel, timer, ktw_word_make(KTW_STATE_ARMED, deadline));
}

/* A one-shot's word keeps its deadline, since KTW_SETUP_INDEXES gives a reader no other copy. */
static __always_inline void finish_read(struct ktw_core *wheel, struct ktw_ref timer)
{
	struct ktw_details *details = ktw_ref_details(timer);
	u64 *word = ktw_ref_word(timer);

	if (unlikely(details && details->periodic))
		start_next_period(wheel, timer, details);
	else
		ktw_word_store(word, ktw_word_deadline(ktw_word_load(word)) | KTW_STATE_IDLE);
}

/* Takes the first @count expiries off the queue. @ticket is zero for a read. */
static __always_inline void take(struct ktw_core *wheel, unsigned int count, u64 ticket)
{
	struct ktw_counters *counters = &wheel->counters;
	struct ktw_ref timer;
	u32 node;

	if (!count)
		return;
	counters->worst_read_ns =
		ktw_later(counters->worst_read_ns, ktw_core_oldest_unread_ns(wheel, wheel->now));
	timer = first_unread(wheel);
	wheel->unread -= count;
	for (node = timer.index; count; count--) {
		timer = ktw_table_get_near(&wheel->table, node, timer);
		node = ktw_ref_link(timer)->next;
		ktw_ref_line(timer)->unread &= ~ktw_ref_bit(timer);
		if (ticket)
			arm_again(wheel, timer, ticket);
		else
			finish_read(wheel, timer);
	}
	ktw_queue_join(wheel, KTW_QUEUE_HEAD, node);
}

/* Consumes the first @count expiries of a peek; no call that changes the wheel may come between. */
void ktw_core_consume(struct ktw_core *wheel, unsigned int count)
{
	take(wheel, count, 0);
}

/* The same, but each word goes straight from held to @ticket, which ktw_core_ticket() made. */
void ktw_core_claim(struct ktw_core *wheel, unsigned int count, u64 ticket)
{
	take(wheel, count, ticket);
}
