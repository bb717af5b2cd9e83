// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The timer table's memory: growing it, freeing it, and mapping its words. */
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "compat.h"
#include "context.h"

#define CHUNK_TIMER_BYTES	(KTW_CHUNK_TIMERS * sizeof(struct ktw_timer))

static void free_chunk(struct ktw_chunk *chunk)
{
	free_page((unsigned long)chunk->words);
	kvfree(chunk->timers);
	cond_resched();
}

static void free_leaf(struct ktw_leaf *leaf)
{
	kfree(leaf);
}

static int add_chunk(struct ktw_context *ctx, u32 index)
{
	struct ktw_table *table = &ctx->wheel.table;
	struct ktw_leaf **leaf = ktw_table_leaf(table, index);
	struct ktw_leaf *new_leaf = NULL;
	struct ktw_chunk chunk;

	lockdep_assert_held(&ctx->grow_lock);

	chunk.timers = kvzalloc(CHUNK_TIMER_BYTES, KTW_GFP);
	chunk.words = (u64 *)get_zeroed_page(KTW_GFP);
	if (!chunk.timers || !chunk.words)
		goto err_chunk;
	if (!*leaf) {
		new_leaf = kzalloc(sizeof(*new_leaf), KTW_GFP);
		if (!new_leaf)
			goto err_chunk;
	}

	spin_lock_irq(&ctx->lock);
	if (new_leaf) {
		*leaf = new_leaf;
		ctx->memory += sizeof(*new_leaf);
	}
	*ktw_table_chunk(table, index) = chunk;
	ctx->memory += CHUNK_TIMER_BYTES + PAGE_SIZE;
	ctx->reserved += KTW_CHUNK_TIMERS;
	ctx->in_use = true;
	spin_unlock_irq(&ctx->lock);
	return 0;

err_chunk:
	free_chunk(&chunk);
	return -ENOMEM;
}

/* Charges for the whole range first, so that one over the cap is refused at once. */
static int add_chunks(struct ktw_context *ctx, u32 start, u32 end)
{
	struct ktw_table *table = &ctx->wheel.table;
	u32 index, missing = 0;
	int err;

	for (index = start; index < end; index += KTW_CHUNK_TIMERS) {
		if (!ktw_table_has(table, index))
			missing += KTW_CHUNK_TIMERS;
	}
	if (!missing)
		return 0;
	err = ktw_charge_timers(ctx->user, missing);
	if (err)
		return err;

	for (index = start; index < end; index += KTW_CHUNK_TIMERS) {
		if (ktw_table_has(table, index))
			continue;
		err = fatal_signal_pending(current) ? -EINTR : add_chunk(ctx, index);
		if (err) {
			ktw_uncharge_timers(ctx->user, missing);
			return err;
		}
		missing -= KTW_CHUNK_TIMERS;
		cond_resched();
	}
	return 0;
}

/* If memory runs out part of the way, the chunks before that point stay. */
int ktw_reserve(struct ktw_context *ctx, u32 first, u32 count)
{
	int err = 0;

	if (mutex_lock_killable(&ctx->grow_lock))
		return -EINTR;
	if ((u64)first + count > ctx->wheel.capacity)
		err = -ERANGE;
	else if (count)
		err = add_chunks(ctx, round_down(first, KTW_CHUNK_TIMERS), first + count);
	mutex_unlock(&ctx->grow_lock);
	return err;
}

void ktw_free_table(struct ktw_context *ctx)
{
	ktw_table_destroy(&ctx->wheel.table, free_chunk, free_leaf);
	ktw_uncharge_timers(ctx->user, ctx->reserved);
}

static bool words_exist(const struct ktw_context *ctx, pgoff_t first, unsigned long pages)
{
	unsigned long limit = DIV_ROUND_UP(ctx->wheel.capacity, KTW_CHUNK_TIMERS);

	return first < limit && pages <= limit - first;
}

static vm_fault_t ktw_fault(struct vm_fault *vmf)
{
	struct ktw_context *ctx = vmf->vma->vm_file->private_data;
	struct ktw_table *table = &ctx->wheel.table;
	u32 index = vmf->pgoff * KTW_CHUNK_TIMERS;
	u64 *words = NULL;

	spin_lock_irq(&ctx->lock);
	if (words_exist(ctx, vmf->pgoff, 1) && ktw_table_has(table, index))
		words = ktw_table_chunk(table, index)->words;
	spin_unlock_irq(&ctx->lock);
	if (!words)
		return VM_FAULT_SIGBUS;

	vmf->page = virt_to_page(words);
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct ktw_vm_ops = {
	.fault = ktw_fault,
};

int ktw_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct ktw_context *ctx = file->private_data;
	bool fits;

	if (!KTW_HAS_SHARED_WORD)
		return -ENODEV;
	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;

	spin_lock_irq(&ctx->lock);
	fits = words_exist(ctx, vma->vm_pgoff, vma_pages(vma));
	if (fits)
		ctx->in_use = true;
	spin_unlock_irq(&ctx->lock);
	if (!fits)
		return -EINVAL;

	/* A core dump would walk the whole range, which is mostly holes. */
	vm_flags_set(vma, VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &ktw_vm_ops;
	return 0;
}
