// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Waiting for expiries: read() and poll(). Both also work off a backlog, in the caller's task. */
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/uio.h>

#include "context.h"

/* A poller works on a backlog for this long, and then sleeps until the next interrupt. */
#define POLL_WORK_NS	NSEC_PER_MSEC

ssize_t ktw_read_iter(struct kiocb *iocb, struct iov_iter *to)
{
	struct file *file = iocb->ki_filp;
	struct ktw_context *ctx = file->private_data;
	ssize_t ret;

	for (;;) {
		if (iov_iter_count(to) < ktw_record_size(ctx, 0))
			return -EINVAL;
		ret = ktw_deliver(ctx, to, 0);
		if (ret != -EAGAIN)
			return ret;
		if ((file->f_flags & O_NONBLOCK) || (iocb->ki_flags & IOCB_NOWAIT))
			return -EAGAIN;

		/* While handed_over is set, the wait below returns at once and sees no signal. */
		if (signal_pending(current))
			return -ERESTARTSYS;
		cond_resched();
		ret = wait_event_interruptible(ctx->readers, READ_ONCE(ctx->readable) ||
							     READ_ONCE(ctx->handed_over));
		if (ret)
			return ret;
	}
}

/*
 * Does one batch of the backlog. If more remains, a wake-up that names no event makes poll,
 * select and epoll call ->poll again without returning to userspace.
 */
static void work_for_poller(struct ktw_context *ctx)
{
	ktw_core_advance(&ctx->wheel, KTW_TASK_BATCH);
	/* epoll checks for signals only before it sleeps, so stop waking a signalled task. */
	if (!ktw_needs_waiter(ctx) || test_thread_flag(TIF_SIGPENDING))
		return;
	if (ctx->wheel.now - ctx->poll_paused_ns < POLL_WORK_NS) {
		wake_up_interruptible(&ctx->readers);
		return;
	}
	/* poll, select and epoll check their timeout only in a sleep, so make the caller sleep. */
	ctx->poll_paused_ns = ctx->wheel.now;
	ktw_hand_over_later(ctx);
}

__poll_t ktw_poll(struct file *file, struct poll_table_struct *wait)
{
	struct ktw_context *ctx = file->private_data;
	bool works, readable;

	poll_wait(file, &ctx->readers, wait);

	/* A poller that waits only for a hang-up, like systemd's fd store, is given no work. */
	if (!(poll_requested_events(wait) & (EPOLLIN | EPOLLRDNORM)))
		return 0;
	/* aio polls from a kernel thread, whose time would be billed to nobody. */
	if (current->flags & PF_KTHREAD)
		return READ_ONCE(ctx->readable) ? EPOLLIN | EPOLLRDNORM : 0;

	ktw_enter(ctx);
	works = !ktw_core_is_readable(&ctx->wheel) && ktw_needs_waiter(ctx);
	if (works)
		work_for_poller(ctx);
	readable = ktw_core_is_readable(&ctx->wheel);
	ktw_leave(ctx);

	if (works)
		cond_resched();
	return readable ? EPOLLIN | EPOLLRDNORM : 0;
}
