// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * What drives a wheel: its clock, its hrtimer, and the wake-ups of its waiters.
 *
 * A system call changes timers only between ktw_enter() and ktw_leave(). ktw_leave() wakes
 * the readers and arms the hrtimer as the wheel's state requires, so no path can forget to.
 *
 * Each interrupt works for a limited time, its "turn". Due work that is left over, the
 * "backlog", goes on in further interrupts, as fast as budget.c allows. If the wheel falls a
 * tick behind, or is refused a turn, it also "hands over" the backlog to the tasks that wait
 * on it: it wakes them without naming a poll event, and their ->poll, read() or claim does
 * the work, at their priority and on their CPU time.
 */
#include <linux/poll.h>
#include <linux/sched.h>
#include <linux/sched/signal.h>
#include <linux/time_namespace.h>

#include "compat.h"
#include "context.h"

/* The units of work in a short turn. */
#define SHORT_BATCH		8
/* A full turn checks the time after each batch of this many units. */
#define IRQ_BATCH		64
/* If a system call leaves due work, the interrupt that goes on with it comes this much later. */
#define BACKLOG_DELAY_NS	(25 * NSEC_PER_USEC)
/*
 * While an expiry is unread, a wheel with a finer tick than this waits this long between
 * interrupts. One interrupt per tick would take the CPU from the reader.
 */
#define READ_GRACE_NS		(100 * NSEC_PER_USEC)

/*
 * Makes sure of an interrupt by @wake_ns, or up to @slack_ns later if it can then be shared
 * with other hrtimers. Never moves the hrtimer later: one needless interrupt costs less than
 * re-arming at every change.
 */
static void arm_hrtimer_by(struct ktw_context *ctx, u64 wake_ns, u64 slack_ns)
{
	/* If the time namespace's offset is negative, a far deadline could overflow ktime_t. */
	ktime_t expires = min_t(u64, wake_ns - ctx->clock_offset, KTIME_MAX);

	if (wake_ns >= ctx->hrtimer_ns || ctx->dead)
		return;
	ctx->hrtimer_ns = wake_ns + slack_ns;
	hrtimer_start_range_ns(&ctx->hrtimer, expires, slack_ns, HRTIMER_MODE_ABS);
}

/*
 * Whether the wheel's work can be left to a read. With an expiry unread, the waiters have been
 * woken already, and further expiries would tell them nothing new. O_ASYNC does signal those.
 */
static bool is_waiting_for_read(const struct ktw_context *ctx)
{
	return ktw_core_is_readable(&ctx->wheel) && !ctx->fasync;
}

/* When the interrupt next has something to do. It may be a time that has passed. */
static __always_inline u64 next_work_ns(const struct ktw_context *ctx)
{
	const struct ktw_core *wheel = &ctx->wheel;
	u64 time = ktw_core_next_wake(wheel);

	/* on_expiry is set while the wheel has signal targets, which cannot wait for a read. */
	if (wheel->on_expiry)
		return min(time, ktw_signals_next_send(&ctx->signals));
	if (!is_waiting_for_read(ctx) || wheel->due_tick < wheel->now_tick)
		return time;
	/* Leave the rest of this tick to the coming read, or several ticks if they are short. */
	if (wheel->tick_ns < READ_GRACE_NS)
		return max(time, ktw_time_add(wheel->now, READ_GRACE_NS));
	return wheel->due_tick == wheel->now_tick ? ktw_core_tick_time(wheel, wheel->now_tick + 1) :
						    time;
}

/*
 * Whether a waiting task should do the wheel's work now. Normally that means work that is due.
 * While the wheel is held back, it includes moving lines down a level ahead of time, since no
 * interrupt may get to do that before their timers are due.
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
	return ctx->held_back_ns + (ctx->held_back ? now - min(ctx->held_back_since, now) : 0);
}

static void set_held_back(struct ktw_context *ctx, bool held_back)
{
	struct ktw_core *wheel = &ctx->wheel;

	ctx->held_back_ns = ktw_held_back_ns(ctx, wheel->now);
	ctx->held_back = held_back;
	ctx->held_back_since = max(wheel->now, ktw_core_tick_time(wheel, wheel->due_tick));
}

static void wake_claimer(struct ktw_context *ctx)
{
	if (wq_has_sleeper(&ctx->claimers))
		wake_up_interruptible(&ctx->claimers);
}

/* Publishes whether there is something to read, and wakes the waiters if more has expired. */
static __always_inline void announce_expiries(struct ktw_context *ctx)
{
	struct ktw_core *wheel = &ctx->wheel;
	bool readable = ktw_core_is_readable(wheel);
	bool must_wake = readable && (!ctx->readable || ctx->announced != wheel->counters.fired);

	lockdep_assert_held(&ctx->lock);

	ktw_core_leave(wheel, KTW_NEVER);
	WRITE_ONCE(ctx->readable, readable);
	if (unlikely(ctx->handed_over) && !ktw_needs_waiter(ctx))
		WRITE_ONCE(ctx->handed_over, false);
	if (!must_wake)
		return;
	ctx->announced = wheel->counters.fired;
	wake_up_interruptible_poll(&ctx->readers, EPOLLIN | EPOLLRDNORM);
	wake_claimer(ctx);
	kill_fasync(&ctx->fasync, SIGIO, POLL_IN);
}

/*
 * Sends at most one signal, since a send may visit every thread of a process with interrupts
 * off. Returns whether more are owed; the interrupt sends those.
 */
static __always_inline bool send_next_signal(struct ktw_context *ctx)
{
	if (!ctx->wheel.on_expiry)
		return false;
	ktw_signals_send_one(&ctx->signals, ctx->wheel.now);
	return ktw_signals_next_send(&ctx->signals) <= ctx->wheel.now;
}

/* Begins a system call's work on the wheel: locks it, and brings its time up to date. */
void ktw_enter(struct ktw_context *ctx) __acquires(&ctx->lock)
{
	spin_lock_irq(&ctx->lock);
	ktw_core_enter(&ctx->wheel, ktw_now(ctx));
}

/* Ends that work: wakes the waiters, sends a signal, arms the hrtimer and unlocks the wheel. */
void ktw_leave(struct ktw_context *ctx) __releases(&ctx->lock)
{
	u64 now = ctx->wheel.now, next;

	if (unlikely(ctx->held_back) && !ktw_core_has_work(&ctx->wheel))
		set_held_back(ctx, false);
	announce_expiries(ctx);
	send_next_signal(ctx);
	ctx->budget.prepaid = true;
	next = next_work_ns(ctx);
	arm_hrtimer_by(ctx, next > now ? next : ktw_time_add(now, BACKLOG_DELAY_NS), 0);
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

/*
 * Collects the posts that ktw_core_defer_kicks() left for the next read. Called when O_ASYNC or
 * a target is set, since their signals must not wait for a read.
 */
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

/*
 * For a poller that must sleep although a backlog remains: has the next interrupt wake it
 * again. Call it between ktw_enter() and ktw_leave().
 */
void ktw_hand_over_later(struct ktw_context *ctx)
{
	ktw_core_enter(&ctx->wheel, ktw_now(ctx));
	WRITE_ONCE(ctx->handed_over, true);
	/*
	 * An interrupt that is about to fire would wake the poller before it has slept. Forget
	 * that interrupt, so that ktw_leave() arms the hrtimer for a little later.
	 */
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
	/*
	 * If the refused turn had no work to do, drop the pause. The next interrupt may be
	 * refused too, but it must come on time, to hand the work over to the waiters.
	 */
	if (refused && next > wheel->now && !ctx->held_back)
		pause = (struct ktw_pause) {};
	earliest = max(next, ktw_time_add(wheel->now, pause.least_ns));
	latest = max(earliest, ktw_time_add(wheel->now, pause.most_ns));
	arm_hrtimer_by(ctx, earliest, latest - earliest);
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

	/*
	 * take_turn() or another CPU may have queued the hrtimer again already, and
	 * HRTIMER_RESTART would then corrupt it.
	 */
	return HRTIMER_NORESTART;
}

/* This initialises the hrtimer, so call it only before the wheel has had a timer. */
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
