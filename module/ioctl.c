// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The ioctls: copying and checking arguments. The core does the timers' work. */
#include <linux/sched/signal.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "compat.h"
#include "context.h"

static int submit(struct ktw_context *ctx, const struct ktw_request *requests, u32 count, u32 *done)
{
	struct ktw_core *wheel = &ctx->wheel;
	u64 fired;
	int ret;

	ktw_enter(ctx);
	ktw_budget_note_caller(&ctx->budget);
	fired = wheel->counters.fired;
	ret = ktw_core_submit(wheel, requests, count, done);
	/* A deadline in the past must be readable when the call returns. */
	if (unlikely(wheel->counters.fired != fired || wheel->collection.active))
		ktw_catch_up(ctx);
	ktw_leave(ctx);
	return ret;
}

/*
 * @ret is the result of submitting @request. While the result is a KTW_NEEDS_*, which is
 * positive, allocates the missing memory and submits the request again. Returns the last
 * result.
 */
static int grow_and_submit(struct ktw_context *ctx, const struct ktw_request *request, int ret)
{
	u32 done;

	/* A trim can take the new chunk away before the request reaches it. */
	while (ret > 0) {
		if (ret == KTW_NEEDS_DETAILS)
			ret = ktw_reserve_details(ctx, request->index);
		else
			ret = ktw_reserve(ctx, request->index, 1);
		if (!ret)
			ret = submit(ctx, request, 1, &done);
	}
	return ret;
}

static int ioctl_request(struct ktw_context *ctx, u16 op, const void __user *arg)
{
	struct ktw_request request;
	u32 done;
	int ret;

	if (copy_from_user(&request, arg, sizeof(request)))
		return -EFAULT;
	if (request.op)
		return -EINVAL;
	request.op = op;
	ret = submit(ctx, &request, 1, &done);
	return ret > 0 ? grow_and_submit(ctx, &request, ret) : ret;
}

/*
 * The caller has zeroed @results, so only failures are written. If such a write
 * faults, the batch ends before the failed request, which changed nothing.
 * Returns how many requests ran.
 */
static u32 submit_staged(struct ktw_context *ctx, const struct ktw_request *requests, u32 count,
			 s32 __user *results)
{
	u32 done = 0, succeeded;
	int ret;

	while (done < count) {
		ret = submit(ctx, &requests[done], count - done, &succeeded);
		done += succeeded;
		if (!ret)
			break;
		ret = grow_and_submit(ctx, &requests[done], ret);
		if (ret && put_user(ret, &results[done]))
			break;
		done++;
	}
	return done;
}

static noinline_for_stack int ioctl_batch(struct ktw_context *ctx, const void __user *arg)
{
	struct ktw_request staged[KTW_STAGED] __uninitialized;
	const struct ktw_request __user *requests;
	struct ktw_batch batch;
	s32 __user *results;
	u32 done = 0;

	if (copy_from_user(&batch, arg, sizeof(batch)))
		return -EFAULT;
	if (batch.flags || batch.reserved)
		return -EINVAL;
	if (batch.count > KTW_BATCH_MAX)
		return -E2BIG;
	if (!batch.count)
		return 0;

	requests = u64_to_user_ptr(batch.requests);
	results = u64_to_user_ptr(batch.results);
	if (clear_user(results, batch.count * sizeof(*results)))
		return -EFAULT;

	while (done < batch.count) {
		u32 wanted = min_t(u32, batch.count - done, KTW_STAGED), ran;
		size_t bytes = wanted * sizeof(*staged);

		bytes -= copy_from_user(staged, &requests[done], bytes);
		ran = submit_staged(ctx, staged, bytes / sizeof(*staged), &results[done]);
		done += ran;
		if (ran < wanted)
			break;
		cond_resched();
	}
	return done ? done : -EFAULT;
}

static int ioctl_query(struct ktw_context *ctx, void __user *arg)
{
	struct ktw_query query;
	int err;

	if (copy_from_user(&query, arg, sizeof(query)))
		return -EFAULT;

	spin_lock_irq(&ctx->lock);
	err = ktw_core_query(&ctx->wheel, &query);
	spin_unlock_irq(&ctx->lock);
	if (err)
		return err;

	return copy_to_user(arg, &query, sizeof(query)) ? -EFAULT : 0;
}

static int ioctl_kick(struct ktw_context *ctx, unsigned long arg)
{
	if (arg || !(READ_ONCE(ctx->setup_flags) & KTW_SETUP_POSTS))
		return -EINVAL;

	ktw_enter(ctx);
	ktw_budget_note_caller(&ctx->budget);
	ktw_core_kick(&ctx->wheel);
	ktw_catch_up(ctx);
	/* With O_ASYNC each expiry must raise its signal at once, so no kick may be skipped. */
	if (!READ_ONCE(ctx->fasync))
		ktw_core_defer_kicks(&ctx->wheel);
	ktw_leave(ctx);
	return 0;
}

static int ioctl_range(struct ktw_context *ctx, const void __user *arg,
		       int (*change)(struct ktw_context *ctx, u32 first, u32 count))
{
	struct ktw_reserve range;

	if (copy_from_user(&range, arg, sizeof(range)))
		return -EFAULT;
	if (range.reserved)
		return -EINVAL;
	return change(ctx, range.first, range.count);
}

static bool are_valid_setup_flags(u64 flags)
{
	const u64 need_posts = KTW_SETUP_ARRAY | KTW_SETUP_INDEXES | KTW_SETUP_NO_QUEUE;

	return !flags || (flags & ~need_posts) == KTW_SETUP_POSTS;
}

static int ioctl_setup(struct ktw_context *ctx, const void __user *arg)
{
	struct ktw_setup setup;
	int err;

	if (copy_from_user(&setup, arg, sizeof(setup)))
		return -EFAULT;
	if (!are_valid_setup_flags(setup.flags) ||
	    memchr_inv(setup.reserved, 0, sizeof(setup.reserved)))
		return -EINVAL;
	if (setup.clock != CLOCK_MONOTONIC && setup.clock != CLOCK_BOOTTIME)
		return -EINVAL;
	if (!setup.tick_ns)
		setup.tick_ns = ktw_default_tick_ns();
	else if (setup.tick_ns < ktw_min_tick_ns())
		return -EINVAL;

	if (mutex_lock_killable(&ctx->grow_lock))
		return -EINTR;
	spin_lock_irq(&ctx->lock);
	if (ctx->in_use)
		err = -EBUSY;
	else
		err = ktw_core_configure(&ctx->wheel, setup.tick_ns, setup.capacity, setup.flags);
	if (!err) {
		ktw_set_clock(ctx, (clockid_t)setup.clock);
		WRITE_ONCE(ctx->setup_flags, setup.flags);
	}
	spin_unlock_irq(&ctx->lock);
	mutex_unlock(&ctx->grow_lock);
	return err;
}

static int ioctl_info(struct ktw_context *ctx, void __user *arg)
{
	struct ktw_info info = {
		.features = KTW_FEATURE_POSTS | KTW_FEATURE_TRIM | KTW_FEATURE_SIGNAL |
			    KTW_FEATURE_TARGETS | KTW_FEATURE_CLAIM |
			    (KTW_HAS_SHARED_WORD ? KTW_FEATURE_SHARED_WORD : 0),
	};

	ktw_enter(ctx);
	info.clock = ctx->clock;
	info.capacity = ctx->wheel.capacity;
	info.tick_ns = ctx->wheel.tick_ns;
	info.now_ns = ctx->wheel.now;
	info.next_wake_ns = ktw_core_next_read(&ctx->wheel);
	ktw_leave(ctx);

	return copy_to_user(arg, &info, sizeof(info)) ? -EFAULT : 0;
}

static int ioctl_status(struct ktw_context *ctx, void __user *arg)
{
	struct ktw_status status;

	if (copy_from_user(&status, arg, sizeof(status)))
		return -EFAULT;
	if ((status.flags & ~KTW_STATUS_PENDING) ||
	    memchr_inv(status.reserved, 0, sizeof(status.reserved)))
		return -EINVAL;
	status.pending = status.flags & KTW_STATUS_PENDING ? ktw_count_pending(ctx) : 0;

	spin_lock_irq(&ctx->lock);
	status.extent = ctx->extent;
	status.setup_flags = ctx->setup_flags;
	status.fired = ctx->wheel.counters.fired;
	status.worst_late_ns = ctx->wheel.counters.worst_late_ns;
	status.memory_bytes = ctx->memory;
	spin_unlock_irq(&ctx->lock);

	return copy_to_user(arg, &status, sizeof(status)) ? -EFAULT : 0;
}

long ktw_ioctl(struct file *file, unsigned int cmd, unsigned long arg)
{
	struct ktw_context *ctx = file->private_data;
	void __user *argp = (void __user *)arg;

	switch (cmd) {
	case KTW_IOC_KICK:
		return ioctl_kick(ctx, arg);
	case KTW_IOC_ADD:
		return ioctl_request(ctx, KTW_OP_ADD, argp);
	case KTW_IOC_REFRESH:
		return ioctl_request(ctx, KTW_OP_REFRESH, argp);
	case KTW_IOC_CANCEL:
		return ioctl_request(ctx, KTW_OP_CANCEL, argp);
	case KTW_IOC_BATCH:
		return ioctl_batch(ctx, argp);
	case KTW_IOC_QUERY:
		return ioctl_query(ctx, argp);
	case KTW_IOC_RESERVE:
		return ioctl_range(ctx, argp, ktw_reserve);
	case KTW_IOC_TRIM:
		return ioctl_range(ctx, argp, ktw_trim);
	case KTW_IOC_SETUP:
		return ioctl_setup(ctx, argp);
	case KTW_IOC_INFO:
		return ioctl_info(ctx, argp);
	case KTW_IOC_STATUS:
		return ioctl_status(ctx, argp);
	case KTW_IOC_CLAIM:
		return ktw_ioctl_claim(ctx, argp);
	case KTW_IOC_TARGET:
		return ktw_ioctl_target(ctx, argp);
	default:
		return -ENOTTY;
	}
}
