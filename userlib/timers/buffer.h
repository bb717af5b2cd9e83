/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Expiries that have been read from the engine and not yet claimed. The wheel's lock guards them.
 *
 * The buffer is refilled only when it is empty, and the call that fills it returns only once it is
 * empty again. Filling it sets KTW_DUE on each timer. A start or stop clears that flag, which makes
 * the timer's entry "stale", and ktw_buffer_take() skips stale entries.
 */
#ifndef KTW_BUFFER_H
#define KTW_BUFFER_H

#include "pool.h"

/* The most expiries that one dispatch reads, and so the most callbacks that it runs. */
#define KTW_BUFFER_SIZE		256U

struct ktw_buffer {
	u32 *next;
	u32 *end;
	u32 fills;		/* how often the buffer has been filled */
	u64 expired_twice;	/* expiries that ktw_buffer_return() made the engine count again */
	/*
	 * An exception or a cancellation ended a dispatch, and left timers in the buffer. They were
	 * given back to the engine as unread expiries, so that the descriptor is readable and the
	 * program dispatches again. Taking such a timer withdraws the engine's copy.
	 */
	bool returned;
	u32 indexes[KTW_BUFFER_SIZE];
};

/* buffer.c */
int ktw_buffer_fill(struct ktw_buffer *buffer, const struct ktw_pool *pool, u32 max);
void ktw_buffer_return(struct ktw_buffer *buffer, const struct ktw_pool *pool);
u32 ktw_buffer_count_due(const struct ktw_buffer *buffer, const struct ktw_pool *pool);

/* order.c */
void ktw_order_keyed(u32 *indexes, u32 count, const struct ktw_pool *pool);

static inline bool ktw_buffer_is_empty(const struct ktw_buffer *buffer)
{
	return buffer->next == buffer->end;
}

/* Takes the next timer that is still due, or returns NULL. */
static __always_inline struct ktwheel_timer *ktw_buffer_take(struct ktw_buffer *buffer,
							     const struct ktw_pool *pool)
{
	while (!ktw_buffer_is_empty(buffer)) {
		struct ktwheel_timer *timer = ktw_pool_find(pool, *buffer->next++, KTW_DUE);

		if (unlikely(!timer))
			continue;
		if (unlikely(buffer->returned))
			ktw_array_withdraw(pool->array, ktw_index_of(timer));
		return timer;
	}
	return NULL;
}

#endif
