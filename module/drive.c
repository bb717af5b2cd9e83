// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What turns a wheel: its clock, its hrtimer and the worker.
 *
 * Every change to a wheel lies between ktw_enter() and ktw_leave(), and leaving
 * schedules whatever the wheel needs next. So no path can forget a wake-up.
 */
#include <linux/poll.h>
#include <linux/sched.h>
#include <linux/time_namespace.h>

#include "compat.h"
#include "context.h"

static struct workqueue_struct *ktw_workqueue;

static void tell_time(struct ktw_context *ctx)
{
	ktime_t now = ctx->clock == CLOCK_BOOTTIME ? ktime_get_boottime() : ktime_get();

	ktw_wheel_set_time(&ctx->wheel, ktime_add(now, ctx->clock_offset));
}

static void arm_hrtimer(struct ktw_context *ctx, u64 wake_ns)
{
	/* Under a negative offset, the end of the wheel's clock is past the host's. */
	ktime_t expires = min_t(u64, wake_ns - ctx->clock_offset, KTIME_MAX);

	ctx->hrtimer_ns = wake_ns;
	hrtimer_start(&ctx->hrtimer, expires, HRTIMER_MODE_ABS);
}

static void schedule_wheel(struct ktw_context *ctx)
{
	struct ktw_wheel *wheel = &ctx->wheel;
	u64 wake_ns = ktw_wheel_next_wake(wheel);

	lockdep_assert_held(&ctx->lock);

	if (ctx->dead)
		return;
	if (ktw_wheel_has_work(wheel)) {
		queue_work(ktw_workqueue, &ctx->work);
		/* A timer that falls due during a cascade need not wait for the worker. */
		wake_ns = ktw_wheel_next_due(wheel);
	}
	/* If it is armed too soon, one idle interrupt is cheaper than moving it each time. */
	if (wake_ns < ctx->hrtimer_ns && wake_ns > wheel->now)
		arm_hrtimer(ctx, wake_ns);
}

static void wake_readers(struct ktw_context *ctx)
{
	struct ktw_wheel *wheel = &ctx->wheel;

	lockdep_assert_held(&ctx->lock);

	WRITE_ONCE(ctx->readable, wheel->unread);
	if (wheel->unread && ctx->announced != wheel->counters.fired) {
		ctx->announced = wheel->counters.fired;
		wake_up_interruptible_poll(&ctx->readers, EPOLLIN | EPOLLRDNORM);
	}
}

/* Locks the wheel and brings its time up to date. */
void ktw_enter(struct ktw_context *ctx) __acquires(&ctx->lock)
{
	spin_lock_irq(&ctx->lock);
	tell_time(ctx);
}

void ktw_leave(struct ktw_context *ctx) __releases(&ctx->lock)
{
	schedule_wheel(ctx);
	wake_readers(ctx);
	spin_unlock_irq(&ctx->lock);
}

static enum hrtimer_restart ktw_hrtimer_fired(struct hrtimer *hrtimer)
{
	struct ktw_context *ctx = container_of(hrtimer, struct ktw_context, hrtimer);
	unsigned long flags;

	spin_lock_irqsave(&ctx->lock, flags);
	ctx->interrupts++;
	ctx->hrtimer_ns = KTW_NEVER;
	tell_time(ctx);
	ktw_wheel_advance(&ctx->wheel, KTW_IRQ_BUDGET);
	schedule_wheel(ctx);
	wake_readers(ctx);
	spin_unlock_irqrestore(&ctx->lock, flags);

	/* Another CPU may have started it meanwhile, which a restart would corrupt. */
	return HRTIMER_NORESTART;
}

/* Leaving queues the next batch, behind those of other wheels. */
static void ktw_work_batch(struct work_struct *work)
{
	struct ktw_context *ctx = container_of(work, struct ktw_context, work);

	ktw_enter(ctx);
	ktw_wheel_advance(&ctx->wheel, KTW_TASK_BUDGET);
	ktw_leave(ctx);
	/* cond_resched() would keep a task that we have just woken waiting for the next tick. */
	schedule();
}

/* Only while the wheel has never had a timer, so that the hrtimer is unused. */
void ktw_set_clock(struct ktw_context *ctx, clockid_t clock)
{
	ctx->clock = clock;
	ctx->clock_offset = clock == CLOCK_BOOTTIME ? ctx->boottime_offset : ctx->monotonic_offset;
	hrtimer_setup(&ctx->hrtimer, ktw_hrtimer_fired, clock, HRTIMER_MODE_ABS);
}

void ktw_drive_start(struct ktw_context *ctx)
{
	struct timespec64 monotonic = {}, boottime = {};

	timens_add_monotonic(&monotonic);
	timens_add_boottime(&boottime);
	ctx->monotonic_offset = timespec64_to_ktime(monotonic);
	ctx->boottime_offset = timespec64_to_ktime(boottime);
	ctx->hrtimer_ns = KTW_NEVER;
	INIT_WORK(&ctx->work, ktw_work_batch);
	ktw_set_clock(ctx, CLOCK_MONOTONIC);
}

void ktw_drive_stop(struct ktw_context *ctx)
{
	/* The hrtimer and the work start each other, unless they see this. */
	spin_lock_irq(&ctx->lock);
	ctx->dead = true;
	spin_unlock_irq(&ctx->lock);

	hrtimer_cancel(&ctx->hrtimer);
	cancel_work_sync(&ctx->work);
}

int __init ktw_drive_init(void)
{
	/*
	 * Unbound, so that a backlog can move to an idle CPU and off isolated ones. One
	 * worker per CPU, so that many wheels win no larger share of the scheduler.
	 */
	ktw_workqueue = alloc_workqueue(KTW_DEVICE_NAME, WQ_UNBOUND | WQ_SYSFS,
					min_t(int, num_online_cpus(), WQ_MAX_ACTIVE));
	return ktw_workqueue ? 0 : -ENOMEM;
}

void ktw_drive_exit(void)
{
	destroy_workqueue(ktw_workqueue);
}
