// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Filling the buffer of expiries, and giving unclaimed ones back to the engine. */
#include "buffer.h"

/*
 * Returns how many expiries the engine gave, including those dropped because their index is free.
 */
int ktw_buffer_fill(struct ktw_buffer *buffer, const struct ktw_pool *pool, u32 max)
{
	int count = ktw_array_fetch(pool->array, buffer->indexes, max);
	u32 *index, *end = buffer->indexes;
	u8 seen = 0;

	if (count <= 0)
		return count;
	for (index = buffer->indexes; index < buffer->indexes + count; index++) {
		struct ktw_slab *slab = ktw_pool_find_slab(pool, *index);
		u8 *flags = slab ? &slab->flags[*index % KTW_SLAB_TIMERS] : NULL;

		if (unlikely(!flags || !*flags))
			continue;
		*end++ = *index;
		seen |= *flags;
		*flags |= KTW_DUE;
	}
	buffer->next = buffer->indexes;
	buffer->end = end;
	buffer->fills++;
	buffer->returned = false;
	if (seen & KTW_KEYED)
		ktw_order_keyed(buffer->indexes, end - buffer->indexes, pool);
	return count;
}

/*
 * Expires the unclaimed timers again in the engine, when a dispatch is unwound. They
 * stay in the buffer too, to keep their order.
 */
void ktw_buffer_return(struct ktw_buffer *buffer, const struct ktw_pool *pool)
{
	const u32 *index;

	if (buffer->returned)
		return;
	buffer->returned = true;
	for (index = buffer->next; index != buffer->end; index++) {
		if (ktw_pool_find(pool, *index, KTW_DUE) &&
		    !ktw_array_expire_again(pool->array, *index))
			buffer->expired_twice++;
	}
}

/*
 * Counts the buffer's due timers. They are still pending, but the engine no longer counts them,
 * unless ktw_buffer_return() has given them back.
 */
u32 ktw_buffer_count_due(const struct ktw_buffer *buffer, const struct ktw_pool *pool)
{
	const u32 *index;
	u32 count = 0;

	for (index = buffer->next; index != buffer->end && !buffer->returned; index++)
		count += ktw_pool_find(pool, *index, KTW_DUE) != NULL;
	return count;
}
