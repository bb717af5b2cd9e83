// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Reading expiries. It takes two steps, so that a host whose copy to the reader
 * falls short consumes only what arrived.
 */
#include "lists.h"

/* Describes up to @max unread expiries, oldest first, and changes nothing. */
unsigned int ktw_wheel_peek(struct ktw_wheel *wheel, struct ktw_expiry *records, unsigned int max)
{
	u32 node = wheel->lists[KTW_UNREAD_LIST].next;
	unsigned int count = max < wheel->unread ? max : wheel->unread;
	struct ktw_expiry *record;

	for (record = records; record < records + count; record++) {
		struct ktw_ref ref = ktw_node_timer(wheel, node);
		const struct ktw_timer *timer = ref.timer;

		*record = (struct ktw_expiry) {
			.index = ref.index,
			.cookie = timer->cookie,
			.deadline_ns = timer->deadline,
			.count = 1,
		};
		if (unlikely(timer->periodic))
			record->count += div64_u64(wheel->now - timer->deadline, timer->timeout);
		node = timer->link.next;
	}
	return count;
}

/* Counting from the old deadline keeps the phase, however late the reader is. */
static noinline void rearm_periodic(struct ktw_wheel *wheel, const struct ktw_expiry *record)
{
	struct ktw_ref ref = ktw_table_get(&wheel->table, record->index);
	u64 deadline = ktw_time_clamp(record->deadline_ns + record->count * ref.timer->timeout);

	ref.timer->deadline = deadline;
	ref.timer->unread = false;
	ktw_word_store(ref.word, ktw_word_make(KTW_STATE_HELD, deadline));
	ktw_arm(wheel, ref, deadline);
}

/* Consumes the first @count records of a peek; no other call may come between. */
void ktw_wheel_consume(struct ktw_wheel *wheel, const struct ktw_expiry *records,
		       unsigned int count)
{
	u32 rest = wheel->lists[KTW_UNREAD_LIST].next;
	const struct ktw_expiry *record;

	for (record = records; record < records + count; record++) {
		struct ktw_ref ref = ktw_table_get(&wheel->table, record->index);

		rest = ref.timer->link.next;
		if (unlikely(ref.timer->periodic)) {
			rearm_periodic(wheel, record);
		} else {
			ktw_timer_mark_unlinked(ref.timer);
			ktw_word_store(ref.word, KTW_STATE_IDLE);
		}
	}
	ktw_list_join(wheel, KTW_FIRST_HEAD + KTW_UNREAD_LIST, rest);
	wheel->unread -= count;
}
