// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Growing the pool of timer objects. */
#include <stdlib.h>

#include "private.h"

#define CACHE_LINE	64

int ktw_pool_init(struct ktw_pool *pool, u32 capacity)
{
	pool->held_word = KTW_STATE_HELD;
	pool->blocks = calloc(capacity / KTW_CHUNK_TIMERS + 1, sizeof(struct ktw_block *));
	return pool->blocks ? 0 : -ENOMEM;
}

void ktw_pool_destroy(struct ktw_pool *pool)
{
	u32 index;

	for (index = 0; index < pool->reserved; index += KTW_CHUNK_TIMERS)
		free(pool->blocks[index / KTW_CHUNK_TIMERS]);
	free(pool->blocks);
}

static int add_block(struct ktwheel *wheel)
{
	struct ktw_engine *engine = wheel->engine;
	struct ktw_pool *pool = &wheel->pool;
	u32 count = engine->options.capacity - pool->reserved;
	struct ktw_block *block;
	int err;

	if (!count)
		return -ENOSPC;
	if (count > KTW_CHUNK_TIMERS)
		count = KTW_CHUNK_TIMERS;

	block = aligned_alloc(CACHE_LINE, (sizeof(*block) + CACHE_LINE - 1) & -CACHE_LINE);
	if (!block)
		return -ENOMEM;
	err = engine->ops->reserve(engine, pool->reserved, count, &pool->fresh_words);
	if (err) {
		free(block);
		return err;
	}

	block->wheel = wheel;
	block->first_index = pool->reserved;
	pool->blocks[pool->reserved / KTW_CHUNK_TIMERS] = block;
	pool->reserved += count;
	return 0;
}

static struct ktwheel_timer *take_fresh(struct ktw_pool *pool)
{
	u32 index = pool->used++;
	u16 position = index % KTW_CHUNK_TIMERS;
	struct ktwheel_timer *timer = ktw_pool_at(pool, index);

	*timer = (struct ktwheel_timer) {
		.word = pool->fresh_words ? &pool->fresh_words[position] : &pool->held_word,
		.position = position,
	};
	return timer;
}

/* It takes another timeout's spare only in place of growing, so memory follows the peak. */
int ktw_pool_take_any(struct ktwheel *wheel, struct ktwheel_timer **timer)
{
	struct ktw_pool *pool = &wheel->pool;
	unsigned int class;
	int err;

	if (pool->idle) {
		*timer = ktw_pool_pop(pool, &pool->idle);
		return 0;
	}
	if (pool->used == pool->reserved) {
		for (class = 0; class < KTW_TIMEOUT_CLASSES; class++) {
			if (pool->stopped[class]) {
				*timer = ktw_pool_pop(pool, &pool->stopped[class]);
				return 0;
			}
		}
		err = add_block(wheel);
		if (err)
			return err;
	}
	*timer = take_fresh(pool);
	return 0;
}
