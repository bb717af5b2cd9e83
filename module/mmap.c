// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Mapping a wheel's header and segments into processes, and starting a sweep when a mapping
 * goes away.
 *
 * Pages are mapped by frame number (VM_PFNMAP), for two reasons. get_user_pages() refuses such
 * pages, so nothing can still be using a page that a trim frees. And they need no map count,
 * which kernels before 5.11 cannot keep for a page that is charged as kernel memory.
 */
#include <linux/mm.h>

#include "compat.h"
#include "context.h"

/* A fault also maps the pages that follow, since indexes tend to be used in order. */
#define PAGES_PER_FAULT	16

#define SEGMENT_STRIDE	(KTW_SEGMENT_OFFSET(1) - KTW_SEGMENT_OFFSET(0))

static unsigned long mappable_pages(const struct ktw_context *ctx)
{
	if (!ctx->wheel.mappable)
		return 0;
	return KTW_SEGMENT_OFFSET(DIV_ROUND_UP(ctx->wheel.capacity, KTW_SEGMENT_TIMERS)) >>
	       PAGE_SHIFT;
}

static void *find_page(struct ktw_context *ctx, pgoff_t pgoff)
{
	u32 offset = (pgoff << PAGE_SHIFT) - KTW_SEGMENT_OFFSET(0);
	void *page = NULL;

	spin_lock_irq(&ctx->lock);
	if (!pgoff)
		page = ctx->wheel.header;
	else if (pgoff >= KTW_SEGMENT_OFFSET(0) >> PAGE_SHIFT && pgoff < mappable_pages(ctx))
		page = ktw_find_page(ctx, offset / SEGMENT_STRIDE, offset % SEGMENT_STRIDE);
	spin_unlock_irq(&ctx->lock);
	return page;
}

static vm_fault_t map_page(struct vm_fault *vmf, unsigned long ahead)
{
	unsigned long address = (vmf->address & PAGE_MASK) + ahead * PAGE_SIZE;
	struct vm_area_struct *vma = vmf->vma;
	void *page = find_page(vma->vm_file->private_data, vmf->pgoff + ahead);

	if (!page || address >= vma->vm_end)
		return VM_FAULT_SIGBUS;
	return vmf_insert_pfn(vma, address, page_to_pfn(virt_to_page(page)));
}

static vm_fault_t ktw_fault(struct vm_fault *vmf)
{
	struct ktw_context *ctx = vmf->vma->vm_file->private_data;
	vm_fault_t result, last;
	unsigned long ahead;

	mutex_lock(&ctx->map_lock);
	result = map_page(vmf, 0);
	last = result;
	for (ahead = 1; ahead < PAGES_PER_FAULT && last == VM_FAULT_NOPAGE; ahead++)
		last = map_page(vmf, ahead);
	mutex_unlock(&ctx->map_lock);
	return result;
}

/*
 * A process that is killed between arming a word and posting it leaves a timer that the wheel
 * does not know of. A mapping is closed after the last write through it, so a sweep that starts
 * now, and reads every word, will find that timer. Interrupts do all but the first batch of the
 * sweep: a process may have many mappings, and cannot be killed while it closes them.
 */
static void ktw_mapping_closed(struct vm_area_struct *vma)
{
	struct ktw_context *ctx = vma->vm_file->private_data;

	/* Only an array is meant to outlive a process that writes to it. */
	if (!ktw_is_array(ctx))
		return;
	ktw_enter(ctx);
	ktw_core_start_sweep(&ctx->wheel);
	ktw_core_advance(&ctx->wheel, KTW_TASK_BATCH);
	ktw_leave(ctx);
}

static const struct vm_operations_struct ktw_vm_ops = {
	.close = ktw_mapping_closed,
	.fault = ktw_fault,
};

int ktw_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct ktw_context *ctx = file->private_data;
	unsigned long limit;
	bool fits;

	if (!KTW_HAS_SHARED_WORD)
		return -ENODEV;
	if (!(vma->vm_flags & VM_MAYSHARE))
		return -EINVAL;

	spin_lock_irq(&ctx->lock);
	limit = mappable_pages(ctx);
	fits = vma->vm_pgoff < limit && vma_pages(vma) <= limit - vma->vm_pgoff;
	if (fits)
		ctx->in_use = true;
	spin_unlock_irq(&ctx->lock);
	if (!fits)
		return -EINVAL;

	/* A core dump would walk the whole range, which is mostly holes. */
	vm_flags_set(vma, VM_PFNMAP | VM_DONTEXPAND | VM_DONTDUMP);
	vma->vm_ops = &ktw_vm_ops;
	return 0;
}
