// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Growing the id table. */
#include "ids.h"

/* Adds one bucket, which takes its share of its parent's chain. */
void ktw_ids_grow(struct ktw_ids *ids, struct ktw_pool *pool)
{
	u32 bucket = ids->buckets++;
	u32 *link, *split = ktw_ids_bucket(pool, bucket);

	if (bucket > ids->mask)
		ids->mask = ids->mask << 1 | 1;
	link = ktw_ids_bucket(pool, bucket & (ids->mask >> 1));

	while (*link) {
		struct ktwheel_timer *timer = ktw_pool_at(pool, *link - 1);

		if ((ktw_ids_hash(ids, timer->id) & ids->mask) == bucket) {
			*split = *link;
			*link = timer->next;
			split = &timer->next;
		} else {
			link = &timer->next;
		}
	}
	*split = 0;
}
