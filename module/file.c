// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A wheel's life as a file: open, release, O_ASYNC and fdinfo. */
#include <linux/compat.h>
#include <linux/module.h>
#include <linux/seq_file.h>
#include <linux/slab.h>

#include "compat.h"
#include "context.h"

static atomic64_t last_wheel_id;

/*
 * The misc driver calls this under misc_mtx, where reclaim in a full cgroup would block the
 * opening of every misc device. So these allocations are not charged to a cgroup. They are
 * small, and max_user_wheels bounds their total.
 */
static int ktw_open(struct inode *inode, struct file *file)
{
	struct ktw_account *account;
	struct ktw_context *ctx;

	account = ktw_charge_wheel();
	if (IS_ERR(account))
		return PTR_ERR(account);

	ctx = kzalloc(sizeof(*ctx), GFP_KERNEL);
	if (!ctx) {
		ktw_uncharge_wheel(account);
		return -ENOMEM;
	}

	ctx->account = account;
	ctx->memory = sizeof(*ctx);
	spin_lock_init(&ctx->lock);
	mutex_init(&ctx->grow_lock);
	mutex_init(&ctx->map_lock);
	init_waitqueue_head(&ctx->readers);
	init_waitqueue_head(&ctx->claimers);
	ktw_budget_note_caller(&ctx->budget);
	ktw_signals_init(&ctx->signals);
	ktw_core_init(&ctx->wheel);
	ctx->wheel.id = atomic64_inc_return(&last_wheel_id);
	ctx->wheel.tick_ns = ktw_default_tick_ns();
	ktw_drive_start(ctx);

	/* All opens share the device's inode, but a trim must unmap only this wheel's pages. */
	address_space_init_once(&ctx->mapping);
	ctx->mapping.host = inode;
	ctx->mapping.a_ops = inode->i_mapping->a_ops;
	file->f_mapping = &ctx->mapping;
	file->private_data = ctx;
	file->f_mode |= FMODE_NOWAIT;
	return stream_open(inode, file);
}

/* A mapping holds the file, so this runs after the last close and the last unmap. */
static int ktw_release(struct inode *inode, struct file *file)
{
	struct ktw_context *ctx = file->private_data;
	struct ktw_account *account = ctx->account;

	ktw_drive_stop(ctx);
	ktw_free_targets(ctx);
	ktw_free_table(ctx);
	ktw_uncharge(account, KTW_TIMERS, ctx->reserved);
	/* The file must not keep a pointer into @ctx, which is freed below. */
	file->f_mapping = inode->i_mapping;
	mutex_destroy(&ctx->map_lock);
	mutex_destroy(&ctx->grow_lock);
	kfree(ctx);
	ktw_uncharge_wheel(account);
	return 0;
}

static int ktw_fasync(int fd, struct file *file, int on)
{
	struct ktw_context *ctx = file->private_data;
	int ret = fasync_helper(fd, file, on, &ctx->fasync);

	if (on) {
		ktw_enter(ctx);
		ktw_end_deferral(ctx);
		ktw_leave(ctx);
	}
	return ret;
}

static void ktw_show_fdinfo(struct seq_file *seq, struct file *file)
{
	struct ktw_context *ctx = file->private_data;
	struct ktw_core *wheel = &ctx->wheel;
	u32 pending = ktw_count_pending(ctx);
	u64 now = ktw_now(ctx);

	spin_lock_irq(&ctx->lock);
	seq_printf(seq, "ktwheel-id:\t%llu\n", wheel->id);
	seq_printf(seq, "ktwheel-clock:\t%s\n",
		   ctx->clock == CLOCK_BOOTTIME ? "boottime" : "monotonic");
	seq_printf(seq, "ktwheel-tick-ns:\t%u\n", wheel->tick_ns);
	seq_printf(seq, "ktwheel-capacity:\t%u\n", wheel->capacity);
	seq_printf(seq, "ktwheel-reserved:\t%u\n", ctx->reserved);
	seq_printf(seq, "ktwheel-pending:\t%u\n", pending);
	seq_printf(seq, "ktwheel-armed:\t%u\n", pending - min(pending, wheel->unread));
	seq_printf(seq, "ktwheel-unread:\t%u\n", wheel->unread);
	seq_printf(seq, "ktwheel-fired:\t%llu\n", wheel->counters.fired);
	seq_printf(seq, "ktwheel-refiled:\t%llu\n", wheel->counters.refiled);
	seq_printf(seq, "ktwheel-cascaded:\t%llu\n", wheel->counters.cascaded);
	seq_printf(seq, "ktwheel-interrupts:\t%llu\n", ctx->interrupts);
	seq_printf(seq, "ktwheel-handovers:\t%llu\n", ctx->handovers);
	seq_printf(seq, "ktwheel-cpu-us:\t%llu\n", div_u64(ctx->budget.used_ns, NSEC_PER_USEC));
	seq_printf(seq, "ktwheel-worst-late-ns:\t%llu\n", wheel->counters.worst_late_ns);
	seq_printf(seq, "ktwheel-memory-bytes:\t%zu\n", ctx->memory);
	seq_printf(seq, "ktwheel-oldest-unread-ns:\t%llu\n", ktw_core_oldest_unread_ns(wheel, now));
	seq_printf(seq, "ktwheel-worst-read-ns:\t%llu\n", wheel->counters.worst_read_ns);
	seq_printf(seq, "ktwheel-held-back-ns:\t%llu\n", ktw_held_back_ns(ctx, now));
	seq_printf(seq, "ktwheel-targets:\t%u\n", ctx->signals.count);
	seq_printf(seq, "ktwheel-account:\t%u\n",
		   from_kuid_munged(seq_user_ns(seq), ctx->account->uid));
	spin_unlock_irq(&ctx->lock);
}

const struct file_operations ktw_fops = {
	.owner		= THIS_MODULE,
	.open		= ktw_open,
	.release	= ktw_release,
	.read_iter	= ktw_read_iter,
	.poll		= ktw_poll,
	.mmap		= ktw_mmap,
	.fasync		= ktw_fasync,
	.unlocked_ioctl	= ktw_ioctl,
	.compat_ioctl	= compat_ptr_ioctl,
	.show_fdinfo	= ktw_show_fdinfo,
};
