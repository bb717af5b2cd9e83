// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What turns a wheel: its clock and its hrtimer.
 *
 * A system call changes timers only between ktw_enter() and ktw_leave(), and leaving
 * schedules whatever the wheel needs next. So no path can forget a wake-up.
 *
 * An interrupt works for one short turn, and a backlog goes on in further interrupts, as
 * fast as budget.c allows. If the wheel falls behind, it also hands the backlog over to the
 * tasks that wait on it: it wakes them with no poll key, and their ->poll, read() or claim
 * does the work, at their priority and on their time.
 */
#include <linux/poll.h>
#include <linux/sched.h>
#include <linux/sched/signal.h>
#include <linux/time_namespace.h>

#include "compat.h"
#include "context.h"

/* Work, as ktw_core_advance() counts it: of a short turn, and between a full turn's checks. */
#define SHORT_BATCH		8
#define IRQ_BATCH		64
/* The interrupt takes up a call's backlog after this long, unless more calls have done it. */
#define BACKLOG_DELAY_NS	(25 * NSEC_PER_USEC)
/* At a finer tick than this, an interrupt for each would take the CPU from a busy reader. */
#define READ_GRACE_NS		(100 * NSEC_PER_USEC)

/*
 * Only moves the hrtimer earlier: one needless interrupt costs less than re-arming at
 * every change. With @slack_ns it may share an interrupt with other timers.
 */
static void interrupt_by(struct ktw_context *ctx, u64 wake_ns, u64 slack_ns)
{
	/* Under a negative offset, the end of the wheel's clock is past the host's. */
	ktime_t expires = min_t(u64, wake_ns - ctx->clock_offset, KTIME_MAX);

	if (wake_ns >= ctx->hrtimer_ns || ctx->dead)
		return;
	ctx->hrtimer_ns = wake_ns + slack_ns;
	hrtimer_start_range_ns(&ctx->hrtimer, expires, slack_ns, HRTIMER_MODE_ABS);
}

/* An expiry is unread, so a read is coming, and nobody is told of further ones before that. */
static bool is_waiting_for_read(const struct ktw_context *ctx)
{
	return ktw_core_is_readable(&ctx->wheel) && !ctx->fasync;
}

/* When the interrupt next has something to do. It may be a time that has passed. */
static __always_inline u64 next_work_ns(const struct ktw_context *ctx)
{
	const struct ktw_core *wheel = &ctx->wheel;
	u64 time = ktw_core_next_wake(wheel);

	if (wheel->on_expiry)
		return min(time, ktw_signals_next_send(&ctx->signals));
	if (!is_waiting_for_read(ctx) || wheel->due_tick < wheel->now_tick)
		return time;
	/* That read can do the rest of this tick, or of the next few if they are short. */
	if (wheel->tick_ns < READ_GRACE_NS)
		return max(time, ktw_time_add(wheel->now, READ_GRACE_NS));
	return wheel->due_tick == wheel->now_tick ? ktw_core_tick_time(wheel, wheel->now_tick + 1) :
						    time;
}

/*
 * Whether work is due now. While the wheel is held back, an early cascade counts too, since
 * no interrupt may come before its timers are due.
 */
bool ktw_needs_waiter(const struct ktw_context *ctx)
{
	const struct ktw_core *wheel = &ctx->wheel;

	return ctx->held_back ? ktw_core_has_work(wheel) :
				ktw_core_is_behind(wheel, wheel->now_tick);
}

/* The total time for which the budget has kept due work waiting. */
u64 ktw_held_back_ns(const struct ktw_context *ctx, u64 now)
{
	return ctx->held_back_ns + (ctx->held_back ? now - min(ctx->held_since, now) : 0);
}

static void set_held_back(struct ktw_context *ctx, bool held_back)
{
	struct ktw_core *wheel = &ctx->wheel;

	ctx->held_back_ns = ktw_held_back_ns(ctx, wheel->now);
	ctx->held_back = held_back;
	ctx->held_since = max(wheel->now, ktw_core_tick_time(wheel, wheel->due_tick));
}

static void wake_claimer(struct ktw_context *ctx)
{
	if (wq_has_sleeper(&ctx->claimers))
		wake_up_interruptible(&ctx->claimers);
}

static __always_inline void announce_expiries(struct ktw_context *ctx)
{
	struct ktw_core *wheel = &ctx->wheel;
	bool readable = ktw_core_is_readable(wheel);
	bool news = readable && (!ctx->readable || ctx->announced != wheel->counters.fired);

	lockdep_assert_held(&ctx->lock);

	ktw_core_leave(wheel, KTW_NEVER);
	WRITE_ONCE(ctx->readable, readable);
	if (unlikely(ctx->handed_over) && !ktw_needs_waiter(ctx))
		WRITE_ONCE(ctx->handed_over, false);
	if (!news)
		return;
	ctx->announced = wheel->counters.fired;
	wake_up_interruptible_poll(&ctx->readers, EPOLLIN | EPOLLRDNORM);
	wake_claimer(ctx);
	kill_fasync(&ctx->fasync, SIGIO, POLL_IN);
}

/* Only one, since a send may visit each thread of a process. Returns whether more are owed. */
static __always_inline bool send_next_signal(struct ktw_context *ctx)
{
	if (!ctx->wheel.on_expiry)
		return false;
	ktw_signals_send_one(&ctx->signals, ctx->wheel.now);
	return ktw_signals_next_send(&ctx->signals) <= ctx->wheel.now;
}

/* For a holder's calls: locks the wheel and brings its time up to date. */
void ktw_enter(struct ktw_context *ctx) __acquires(&ctx->lock)
{
	spin_lock_irq(&ctx->lock);
	ktw_core_enter(&ctx->wheel, ktw_now(ctx));
}

void ktw_leave(struct ktw_context *ctx) __releases(&ctx->lock)
{
	u64 now = ctx->wheel.now, next;

	if (unlikely(ctx->held_back) && !ktw_core_has_work(&ctx->wheel))
		set_held_back(ctx, false);
	announce_expiries(ctx);
	send_next_signal(ctx);
	ctx->budget.prepaid = true;
	next = next_work_ns(ctx);
	interrupt_by(ctx, next > now ? next : ktw_time_add(now, BACKLOG_DELAY_NS), 0);
	spin_unlock_irq(&ctx->lock);
}

/*
 * Advances the wheel until a kick's posts are collected and the timers set to past
 * deadlines are readable. Drops the lock between batches.
 */
void ktw_catch_up(struct ktw_context *ctx) __must_hold(&ctx->lock)
{
	struct ktw_core *wheel = &ctx->wheel;
	u64 called = wheel->now_tick;

	while (ktw_core_must_catch_up(wheel, called)) {
		ktw_core_advance(wheel, KTW_TASK_BATCH);
		if (!ktw_core_must_catch_up(wheel, called) || fatal_signal_pending(current))
			break;
		ktw_leave(ctx);
		cond_resched();
		ktw_enter(ctx);
	}
}

/* A signal is being turned on, so the posts that were left for the next read cannot wait. */
void ktw_end_deferral(struct ktw_context *ctx) __must_hold(&ctx->lock)
{
	ktw_core_end_deferral(&ctx->wheel);
	ktw_catch_up(ctx);
}

static void hand_over(struct ktw_context *ctx)
{
	ctx->handovers++;
	WRITE_ONCE(ctx->handed_over, true);
	/* If there is something to read, the waiters have been woken, and a read does the work. */
	if (ctx->readable)
		return;
	wake_up_interruptible(&ctx->readers);
	wake_claimer(ctx);
}

/* Lets a waiter that has worked on a backlog sleep: the next interrupt wakes it again. */
void ktw_hand_over_later(struct ktw_context *ctx)
{
	ktw_core_enter(&ctx->wheel, ktw_now(ctx));
	WRITE_ONCE(ctx->handed_over, true);
	/* An interrupt that is due already would come before the sleep. ktw_leave() arms anew. */
	ctx->hrtimer_ns = KTW_NEVER;
}

static void work_for_turn(struct ktw_context *ctx, const struct ktw_turn *turn)
{
	struct ktw_core *wheel = &ctx->wheel;
	bool more;

	do {
		ktw_core_advance(wheel, turn->length == KTW_TURN_FULL ? IRQ_BATCH : SHORT_BATCH);
		more = send_next_signal(ctx) || ktw_core_has_work(wheel);
	} while (more && ktw_turn_has_time(turn));
}

static void take_turn(struct ktw_context *ctx)
{
	struct ktw_turn turn = ktw_turn_begin(&ctx->budget, ctx->account);
	bool refused = turn.length == KTW_TURN_REFUSED;
	struct ktw_core *wheel = &ctx->wheel;
	u64 next, earliest, latest;
	struct ktw_pause pause;

	ktw_core_enter(wheel, ktw_now(ctx));
	if (unlikely(refused || ctx->held_back))
		set_held_back(ctx, refused && ktw_core_has_work(wheel));
	if (!refused)
		work_for_turn(ctx, &turn);
	announce_expiries(ctx);
	if (ctx->held_back || ctx->handed_over || wheel->due_tick < wheel->now_tick)
		hand_over(ctx);

	pause = ktw_turn_end(&ctx->budget, ctx->account, &turn);
	next = next_work_ns(ctx);
	/* A wheel that was refused with no work must still wake its waiters when work comes. */
	if (refused && next > wheel->now && !ctx->held_back)
		pause = (struct ktw_pause) {};
	earliest = max(next, ktw_time_add(wheel->now, pause.least_ns));
	latest = max(earliest, ktw_time_add(wheel->now, pause.most_ns));
	interrupt_by(ctx, earliest, latest - earliest);
}

static enum hrtimer_restart ktw_hrtimer_fired(struct hrtimer *hrtimer)
{
	struct ktw_context *ctx = container_of(hrtimer, struct ktw_context, hrtimer);
	unsigned long flags;

	spin_lock_irqsave(&ctx->lock, flags);
	ctx->interrupts++;
	ctx->hrtimer_ns = KTW_NEVER;
	take_turn(ctx);
	spin_unlock_irqrestore(&ctx->lock, flags);

	/* Another CPU may have queued the hrtimer again, and HRTIMER_RESTART would corrupt it. */
	return HRTIMER_NORESTART;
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
	ktw_set_clock(ctx, CLOCK_MONOTONIC);
}

void ktw_drive_stop(struct ktw_context *ctx)
{
	/* The callback starts the hrtimer again until @dead is set. */
	spin_lock_irq(&ctx->lock);
	ctx->dead = true;
	spin_unlock_irq(&ctx->lock);

	hrtimer_cancel(&ctx->hrtimer);
}
