// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Work on a range of indexes, a chunk at a time: reserving, trimming and counting. */
#include <linux/bitmap.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "context.h"

/* The first index of @chunk. It comes from userspace, so it is clamped against speculation. */
static u32 chunk_start(const struct ktw_context *ctx, u32 chunk)
{
	return array_index_nospec(chunk * KTW_CHUNK_TIMERS, ctx->wheel.capacity);
}

/* Adds chunk @first + N for each bit N of @missing. If it fails, it frees those that it added. */
static int add_missing(struct ktw_context *ctx, u32 first, const unsigned long *missing, u32 count,
		       bool with_details)
{
	u32 bit, failed;
	int err = 0;

	for_each_set_bit(bit, missing, count) {
		err = fatal_signal_pending(current) ? -EINTR :
		      ktw_add_chunk(ctx, chunk_start(ctx, first + bit), with_details);
		if (err)
			break;
		cond_resched();
	}
	if (!err)
		return 0;
	failed = bit;
	/* Undo. The trim spares a chunk in which another task has started a timer meanwhile. */
	for_each_set_bit(bit, missing, failed) {
		ktw_trim_chunk(ctx, chunk_start(ctx, first + bit));
		cond_resched();
	}
	return err;
}

/* Charges for the whole range first, so that a range over the user's limit fails at once. */
static int add_chunks(struct ktw_context *ctx, u32 start, u32 end, bool with_details)
{
	u32 first = start / KTW_CHUNK_TIMERS, count = DIV_ROUND_UP(end, KTW_CHUNK_TIMERS) - first;
	u32 i, wanted = 0, before = ctx->reserved;
	unsigned long *missing;
	int err;

	lockdep_assert_held(&ctx->grow_lock);

	for (i = 0; i < count; i++) {
		if (!ktw_table_find(&ctx->wheel.table, (first + i) * KTW_CHUNK_TIMERS))
			wanted += KTW_CHUNK_TIMERS;
	}
	if (!wanted)
		return 0;
	err = ktw_charge(ctx->account, KTW_TIMERS, wanted);
	if (err)
		return err;

	missing = bitmap_zalloc(count, KTW_GFP);
	for (i = 0; missing && i < count; i++)
		__assign_bit(i, missing,
			     !ktw_table_find(&ctx->wheel.table, (first + i) * KTW_CHUNK_TIMERS));
	err = missing ? add_missing(ctx, first, missing, count, with_details) : -ENOMEM;
	bitmap_free(missing);
	if (err)
		ktw_uncharge(ctx->account, KTW_TIMERS, wanted - (ctx->reserved - before));
	return err;
}

static int reserve(struct ktw_context *ctx, u32 first, u32 count, bool with_details)
{
	int err;

	if ((u64)first + count > ctx->wheel.capacity)
		return -ERANGE;
	err = count ? add_chunks(ctx, first, first + count, with_details) : 0;
	if (!err && ktw_is_array(ctx) && first <= ctx->extent) {
		spin_lock_irq(&ctx->lock);
		ctx->extent = max(ctx->extent, first + count);
		spin_unlock_irq(&ctx->lock);
	}
	return err;
}

int ktw_reserve(struct ktw_context *ctx, u32 first, u32 count)
{
	int err;

	if (mutex_lock_killable(&ctx->grow_lock))
		return -EINTR;
	/* If the wheel cannot be mapped, every add will need details, so allocate them now. */
	err = reserve(ctx, first, count, !ctx->wheel.mappable);
	mutex_unlock(&ctx->grow_lock);
	return err;
}

/* Reserves one timer, with room for its cookie, timeout and period. */
int ktw_reserve_details(struct ktw_context *ctx, u32 index)
{
	int err;

	if (mutex_lock_killable(&ctx->grow_lock))
		return -EINTR;
	if (ktw_table_find(&ctx->wheel.table, index))
		err = ktw_add_details(ctx, index);
	else
		err = reserve(ctx, index, 1, true);
	mutex_unlock(&ctx->grow_lock);
	return err;
}

static void trim_chunks(struct ktw_context *ctx, u32 start, u32 end)
{
	u32 chunk = DIV_ROUND_UP(start, KTW_CHUNK_TIMERS), before = ctx->reserved;

	/* No index lies past the capacity, so a range that reaches it covers the last chunk. */
	if (end < ctx->wheel.capacity)
		end = round_down(end, KTW_CHUNK_TIMERS);
	for (; chunk * KTW_CHUNK_TIMERS < end; chunk++) {
		if (fatal_signal_pending(current))
			break;
		ktw_trim_chunk(ctx, chunk_start(ctx, chunk));
		cond_resched();
	}
	ktw_uncharge(ctx->account, KTW_TIMERS, before - ctx->reserved);
}

int ktw_trim(struct ktw_context *ctx, u32 first, u32 count)
{
	int err = 0;

	if (mutex_lock_killable(&ctx->grow_lock))
		return -EINTR;
	/* Every holder of an array relies on the pages below its extent. */
	if (ktw_is_array(ctx))
		err = -EINVAL;
	else if ((u64)first + count > ctx->wheel.capacity)
		err = -ERANGE;
	else
		trim_chunks(ctx, first, first + count);
	mutex_unlock(&ctx->grow_lock);
	return err;
}

/* Releases the lock between chunks, so timers that change meanwhile may be miscounted. */
u32 ktw_count_pending(struct ktw_context *ctx)
{
	u32 index, pending = 0;

	for (index = 0; index < KTW_CAPACITY_MAX; index += KTW_CHUNK_TIMERS) {
		spin_lock_irq(&ctx->lock);
		index = ktw_table_next_chunk(&ctx->wheel.table, index);
		pending += ktw_core_count_pending(&ctx->wheel, index);
		spin_unlock_irq(&ctx->lock);
		cond_resched();
	}
	return pending;
}
