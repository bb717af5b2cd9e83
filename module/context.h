/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The state behind one open() of the device, and what the module's files share. */
#ifndef KTW_CONTEXT_H
#define KTW_CONTEXT_H

#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <asm/shmparam.h>

#include "core/wheel.h"

/* A word needs a 64-bit compare-and-swap, and caches that do not alias. */
#define KTW_HAS_SHARED_WORD	(IS_ENABLED(CONFIG_64BIT) && SHMLBA == PAGE_SIZE)

/* Timers handled per hold of the lock: in the interrupt, and in a task. */
#define KTW_IRQ_BUDGET		32
#define KTW_TASK_BUDGET		256

/* Requests or records staged on the stack per hold of the lock. */
#define KTW_STAGED		(IS_ENABLED(CONFIG_64BIT) ? 32 : 16)

/* Charged to the caller's cgroup; at its limit, fail rather than kill something. */
#define KTW_GFP			(GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

struct ktw_user;

/**
 * struct ktw_context - one wheel and what drives it
 * @lock: guards @wheel and the fields down to it. Never held across a fault.
 * @dead: released; nothing may arm @hrtimer or queue @work
 * @in_use: it has a chunk or a mapping, so its settings are final
 * @readable: an expiry is unread; sleepers check this without the lock
 * @clock: CLOCK_MONOTONIC or CLOCK_BOOTTIME
 * @clock_offset: the opener's time namespace on @clock
 * @hrtimer_ns: what @hrtimer is armed for, or KTW_NEVER
 * @announced: the count of fired timers when readers were last woken
 * @interrupts: calls of @hrtimer's callback
 * @reserved: timers allocated, and charged to @user; written under both locks
 * @memory: bytes allocated; written under both locks
 * @hrtimer: the wheel's only one
 * @work: does what the interrupt left over
 * @readers: blocked in read() or poll()
 * @grow_lock: serialises setup and the table's growth. Nests outside @lock.
 * @user: whose caps apply
 * @monotonic_offset: the opener's time namespace, kept for setup
 * @boottime_offset: likewise
 * @wheel: the core. Its settings and table are written under both locks.
 */
struct ktw_context {
	spinlock_t lock;	/* also taken in the hrtimer's interrupt */
	bool dead;
	bool in_use;
	bool readable;
	clockid_t clock;
	ktime_t clock_offset;
	u64 hrtimer_ns;
	u64 announced;
	u64 interrupts;
	u32 reserved;
	size_t memory;
	struct ktw_wheel wheel;

	struct hrtimer hrtimer;
	struct work_struct work;
	wait_queue_head_t readers;
	struct mutex grow_lock;	/* never held across a user copy */
	struct ktw_user *user;
	ktime_t monotonic_offset;
	ktime_t boottime_offset;
};

/* drive.c */
int ktw_drive_init(void);
void ktw_drive_exit(void);
void ktw_drive_start(struct ktw_context *ctx);
void ktw_drive_stop(struct ktw_context *ctx);
void ktw_set_clock(struct ktw_context *ctx, clockid_t clock);
void ktw_enter(struct ktw_context *ctx) __acquires(&ctx->lock);
void ktw_leave(struct ktw_context *ctx) __releases(&ctx->lock);

/* file.c */
extern const struct file_operations ktw_fops;

/* ioctl.c */
long ktw_ioctl(struct file *file, unsigned int cmd, unsigned long arg);

/* read.c */
ssize_t ktw_read_iter(struct kiocb *iocb, struct iov_iter *to);
__poll_t ktw_poll(struct file *file, struct poll_table_struct *wait);

/* memory.c */
int ktw_reserve(struct ktw_context *ctx, u32 first, u32 count);
void ktw_free_table(struct ktw_context *ctx);
int ktw_mmap(struct file *file, struct vm_area_struct *vma);

/* limits.c */
u32 ktw_min_tick_ns(void);
u32 ktw_default_tick_ns(void);
struct ktw_user *ktw_charge_wheel(void);
void ktw_uncharge_wheel(struct ktw_user *user);
int ktw_charge_timers(struct ktw_user *user, u32 count);
void ktw_uncharge_timers(struct ktw_user *user, u32 count);

#endif
