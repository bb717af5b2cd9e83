// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Delivering expiries: read() and poll(). */
#include <linux/poll.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "compat.h"
#include "context.h"

#define RECORD_SIZE	sizeof(struct ktw_expiry)

/*
 * Copying under the lock makes delivery and cancel exclude each other, and
 * needs no undo. Returns false if the buffer faulted.
 */
static noinline_for_stack bool deliver_staged(struct ktw_context *ctx, struct iov_iter *to,
					      unsigned int most)
{
	unsigned int count = min_t(size_t, iov_iter_count(to) / RECORD_SIZE, most);
	struct ktw_expiry staged[KTW_STAGED] __uninitialized;
	size_t copied;

	lockdep_assert_held(&ctx->lock);

	if (ctx->wheel.unread < count)
		ktw_wheel_advance(&ctx->wheel, KTW_TASK_BUDGET);
	count = ktw_wheel_peek(&ctx->wheel, staged, count);
	if (!count)
		return true;

	pagefault_disable();
	copied = copy_to_iter(staged, count * RECORD_SIZE, to);
	pagefault_enable();

	iov_iter_revert(to, copied % RECORD_SIZE);
	ktw_wheel_consume(&ctx->wheel, staged, copied / RECORD_SIZE);
	return copied == count * RECORD_SIZE;
}

/* A real write, unlike a page-table walk, fails wherever the copy would: no endless retry. */
static bool fault_in_next_record(struct iov_iter *to)
{
	size_t written = iov_iter_zero(RECORD_SIZE, to);

	iov_iter_revert(to, written);
	return written == RECORD_SIZE;
}

/*
 * Reads what is due. It works off a backlog while that yields records, and while it
 * has none: it comes back empty only once the wheel has caught up with the call.
 */
static ssize_t read_due(struct ktw_context *ctx, struct iov_iter *to)
{
	size_t size = iov_iter_count(to);
	u64 called_ns = KTW_NEVER;
	bool faulted = false;
	int err = -EAGAIN;

	for (;;) {
		size_t room = iov_iter_count(to);
		bool go_on, more;

		ktw_enter(ctx);
		called_ns = min(called_ns, ctx->wheel.now);
		/*
		 * A copy that faults may report less than it could have written, as arm64's
		 * does. So after a fault, ask for just the record that was faulted in.
		 */
		faulted = !deliver_staged(ctx, to, faulted ? 1 : KTW_STAGED);
		go_on = iov_iter_count(to) < room || room == size;
		more = ctx->wheel.unread || (go_on && ktw_wheel_is_behind(&ctx->wheel, called_ns));
		ktw_leave(ctx);

		if (!more || iov_iter_count(to) < RECORD_SIZE)
			break;
		if (faulted && !fault_in_next_record(to)) {
			err = -EFAULT;
			break;
		}
		if (fatal_signal_pending(current)) {
			err = -EINTR;
			break;
		}
		cond_resched();
	}

	size -= iov_iter_count(to);
	return size ? (ssize_t)size : err;
}

ssize_t ktw_read_iter(struct kiocb *iocb, struct iov_iter *to)
{
	struct file *file = iocb->ki_filp;
	struct ktw_context *ctx = file->private_data;
	ssize_t ret;

	if (iov_iter_count(to) < RECORD_SIZE)
		return -EINVAL;

	for (;;) {
		ret = read_due(ctx, to);
		if (ret != -EAGAIN)
			return ret;
		if ((file->f_flags & O_NONBLOCK) || (iocb->ki_flags & IOCB_NOWAIT))
			return -EAGAIN;
		ret = wait_event_interruptible(ctx->readers, READ_ONCE(ctx->readable));
		if (ret)
			return ret;
	}
}

__poll_t ktw_poll(struct file *file, struct poll_table_struct *wait)
{
	struct ktw_context *ctx = file->private_data;
	bool readable;

	poll_wait(file, &ctx->readers, wait);

	spin_lock_irq(&ctx->lock);
	readable = ctx->readable;
	spin_unlock_irq(&ctx->lock);

	return readable ? EPOLLIN | EPOLLRDNORM : 0;
}
