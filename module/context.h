/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The state behind one open() of the device, and what the module's files share. */
#ifndef KTW_CONTEXT_H
#define KTW_CONTEXT_H

#include <linux/fs.h>
#include <linux/hrtimer.h>
#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <linux/wait.h>
#include <asm/shmparam.h>

#include "account.h"
#include "budget.h"
#include "core/wheel.h"
#include "signals.h"

/* Processes can map the words only with a 64-bit compare-and-swap, and caches that do not alias. */
#define KTW_HAS_SHARED_WORD	(IS_ENABLED(CONFIG_64BIT) && SHMLBA == PAGE_SIZE)

/* The units of work (see core/wheel.h) that a system call does before it releases the lock. */
#define KTW_TASK_BATCH		512

/* How many requests or records are buffered on the stack, to be handled under the lock at once. */
#define KTW_STAGED		(IS_ENABLED(CONFIG_64BIT) ? 32 : 16)

/* Charged to the caller's cgroup; at its limit, fail rather than kill something. */
#define KTW_GFP			(GFP_KERNEL_ACCOUNT | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

/**
 * struct ktw_context - one wheel and what drives it
 * @lock: guards the fields from @dead to @wheel. Never held across a page fault.
 * @dead: the file is being released, so nothing may arm @hrtimer
 * @in_use: the wheel has had a chunk, a mapping or a target, so its settings are final
 * @readable: an expiry can be read; sleepers check this without the lock
 * @handed_over: waiting tasks are to do the overdue work (see drive.c); also read
 *	without the lock
 * @held_back: budget.c refused the last interrupt its turn, and the work still waits
 * @clock: CLOCK_MONOTONIC or CLOCK_BOOTTIME
 * @clock_offset: the offset of the opener's time namespace for @clock
 * @setup_flags: KTW_SETUP_*; written under both locks
 * @hrtimer_ns: the latest time at which @hrtimer will fire, or KTW_NEVER
 * @poll_paused_ns: when a poller was last made to sleep during its work on a backlog
 * @announced: the wheel's count of fired timers when readers were last woken
 * @held_back_since: while @held_back, the time since which due work has waited
 * @held_back_ns: the total time for which due work was held back, before @held_back_since
 * @interrupts: calls of @hrtimer's callback
 * @handovers: times that the interrupt left work to the waiters
 * @reserved: timers allocated, and charged to @account; written under both locks
 * @extent: of an array: all indexes below it are reserved; written under both locks
 * @memory: bytes allocated; written under both locks
 * @budget: the wheel's use of CPU time in interrupts
 * @signals: who gets a signal for which timers. Its trees are written under both locks.
 * @wheel: the core. Its settings and table are written under both locks.
 * @hrtimer: the wheel's only one
 * @readers: blocked in read() or poll()
 * @claimers: blocked in a claim, and woken one at a time
 * @fasync: who gets a signal through O_ASYNC
 * @grow_lock: serialises setup and changes to the table and the targets
 * @map_lock: keeps a page fault from mapping a page that a trim is freeing
 * @mapping: the file's own, so that a trim unmaps this wheel's pages alone
 * @account: what this wheel is charged to
 * @monotonic_offset: the value for @clock_offset if setup chooses CLOCK_MONOTONIC
 * @boottime_offset: the same for CLOCK_BOOTTIME
 *
 * The locks nest as @grow_lock, @map_lock, @lock. "Both locks" means @grow_lock and
 * @lock: a writer holds the two, so a reader needs only one of them.
 */
struct ktw_context {
	spinlock_t lock;	/* also taken in the hrtimer's interrupt */
	bool dead;
	bool in_use;
	bool readable;
	bool handed_over;
	bool held_back;
	clockid_t clock;
	ktime_t clock_offset;
	u64 setup_flags;
	u64 hrtimer_ns;
	u64 poll_paused_ns;
	u64 announced;
	u64 held_back_since;
	u64 held_back_ns;
	u64 interrupts;
	u64 handovers;
	u32 reserved;
	u32 extent;
	size_t memory;
	struct ktw_budget budget;
	struct ktw_signals signals;
	struct ktw_core wheel;

	struct hrtimer hrtimer;
	wait_queue_head_t readers;
	wait_queue_head_t claimers;
	struct fasync_struct *fasync;
	struct mutex grow_lock;	/* never held across a user copy */
	struct mutex map_lock;	/* nests inside mmap_lock */
	struct address_space mapping;
	struct ktw_account *account;
	ktime_t monotonic_offset;
	ktime_t boottime_offset;
};

static inline bool ktw_is_array(const struct ktw_context *ctx)
{
	return ctx->setup_flags & KTW_SETUP_ARRAY;
}

/* The time on the wheel's clock. */
static inline u64 ktw_now(const struct ktw_context *ctx)
{
	ktime_t now = ctx->clock == CLOCK_BOOTTIME ? ktime_get_boottime() : ktime_get();

	return ktime_add(now, ctx->clock_offset);
}

/*
 * The files are listed from the bottom layer up: each calls only the files listed before it,
 * the core, account.c, budget.c, send.c and signals.c.
 */

/* drive.c */
void ktw_drive_start(struct ktw_context *ctx);
void ktw_drive_stop(struct ktw_context *ctx);
void ktw_set_clock(struct ktw_context *ctx, clockid_t clock);
void ktw_enter(struct ktw_context *ctx) __acquires(&ctx->lock);
void ktw_leave(struct ktw_context *ctx) __releases(&ctx->lock);
void ktw_catch_up(struct ktw_context *ctx) __must_hold(&ctx->lock);
void ktw_end_deferral(struct ktw_context *ctx) __must_hold(&ctx->lock);
bool ktw_needs_waiter(const struct ktw_context *ctx);
void ktw_hand_over_later(struct ktw_context *ctx);
u64 ktw_held_back_ns(const struct ktw_context *ctx, u64 now);

/* memory.c */
int ktw_add_chunk(struct ktw_context *ctx, u32 index, bool with_details);
int ktw_add_details(struct ktw_context *ctx, u32 index);
void ktw_trim_chunk(struct ktw_context *ctx, u32 index);
void ktw_free_table(struct ktw_context *ctx);
void *ktw_find_page(struct ktw_context *ctx, u32 segment, size_t offset);

/* ranges.c */
int ktw_reserve(struct ktw_context *ctx, u32 first, u32 count);
int ktw_reserve_details(struct ktw_context *ctx, u32 index);
int ktw_trim(struct ktw_context *ctx, u32 first, u32 count);
u32 ktw_count_pending(struct ktw_context *ctx);

/* mmap.c */
int ktw_mmap(struct file *file, struct vm_area_struct *vma);

/* deliver.c */
ssize_t ktw_deliver(struct ktw_context *ctx, struct iov_iter *to, u64 hold_ns);
size_t ktw_record_size(const struct ktw_context *ctx, u64 hold_ns);

/* read.c */
ssize_t ktw_read_iter(struct kiocb *iocb, struct iov_iter *to);
__poll_t ktw_poll(struct file *file, struct poll_table_struct *wait);

/* claim.c */
int ktw_ioctl_claim(struct ktw_context *ctx, const void __user *arg);

/* target.c */
int ktw_ioctl_target(struct ktw_context *ctx, const void __user *arg);
void ktw_free_targets(struct ktw_context *ctx);

/* ioctl.c */
long ktw_ioctl(struct file *file, unsigned int cmd, unsigned long arg);

/* file.c */
extern const struct file_operations ktw_fops;

#endif
