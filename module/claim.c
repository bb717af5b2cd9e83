// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* KTW_IOC_CLAIM: taking expiries as leases, and waiting for them one task at a time. */
#include <linux/sched/signal.h>
#include <linux/string.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "context.h"

static bool has_work_for_claimer(const struct ktw_context *ctx)
{
	return READ_ONCE(ctx->readable) || READ_ONCE(ctx->handed_over);
}

/*
 * Returns false, without waiting, if @until_ns has come. A relative sleep suits CLOCK_BOOTTIME
 * too: a suspend interrupts the call, which starts afresh on resume.
 */
static bool wait_for_work(struct ktw_context *ctx, u64 until_ns)
{
	u64 now = ktw_now(ctx);
	ktime_t timeout = ktw_time_clamp(until_ns) - now;
	DEFINE_WAIT(wait);

	if (until_ns <= now)
		return false;
	prepare_to_wait_exclusive(&ctx->claimers, &wait, TASK_INTERRUPTIBLE);
	if (!has_work_for_claimer(ctx))
		schedule_hrtimeout_range(until_ns < KTW_NEVER ? &timeout : NULL,
					 current->timer_slack_ns, HRTIMER_MODE_REL);
	finish_wait(&ctx->claimers, &wait);
	cond_resched();
	return true;
}

static int claim_or_wait(struct ktw_context *ctx, const struct ktw_claim *claim)
{
	struct iovec buffer = {
		.iov_base = u64_to_user_ptr(claim->leases),
		.iov_len = min(claim->count, KTW_CAPACITY_MAX) * sizeof(struct ktw_lease),
	};
	struct iov_iter to;
	ssize_t bytes;

	if (!access_ok(buffer.iov_base, buffer.iov_len))
		return -EFAULT;
	iov_iter_init(&to, READ, &buffer, 1, buffer.iov_len);
	while ((bytes = ktw_deliver(ctx, &to, claim->hold_ns)) == -EAGAIN) {
		if (!claim->until_ns || !wait_for_work(ctx, claim->until_ns))
			return 0;
		/*
		 * Check before claiming: leases that a dying task took would go unserved until
		 * their hold time ran out.
		 */
		if (signal_pending(current))
			return -ERESTARTNOHAND;
	}
	return bytes < 0 ? bytes : bytes / (ssize_t)sizeof(struct ktw_lease);
}

int ktw_ioctl_claim(struct ktw_context *ctx, const void __user *arg)
{
	struct ktw_claim claim;
	int ret;

	if (copy_from_user(&claim, arg, sizeof(claim)))
		return -EFAULT;
	if (!claim.count || !claim.hold_ns || claim.flags ||
	    memchr_inv(claim.reserved, 0, sizeof(claim.reserved)))
		return -EINVAL;

	ret = claim_or_wait(ctx, &claim);
	/* An expiry wakes only one claimer, so wake the next if this one has left anything. */
	if (has_work_for_claimer(ctx))
		wake_up_interruptible(&ctx->claimers);
	return ret;
}
