// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Protecting other users from a user's interrupts, whose time the scheduler bills to
 * whichever task they land on. Each interrupt asks for a turn, under three meters:
 *
 *  - The ceiling counts every interrupt of the user on a CPU, and allows half of that CPU.
 *  - The budget counts those that take time from somebody else, and allows
 *    max_user_cpu_percent. An interrupt on an idle CPU or on the user's own task is free.
 *  - Once the budget is spent, each wheel still gets short turns on its share, which is the
 *    budget divided by the user's wheels. So a busy wheel holds back only itself.
 *
 * Each meter is stored as a time, *_paid_until. Use moves that time forward in inverse
 * proportion to the allowance: at 5%, 1 ms of use moves it by 20 ms. A meter has room until
 * that time is more than its *_WINDOW_NS ahead of the clock, so the window limits a burst.
 */
#include <linux/math64.h>
#include <linux/minmax.h>
#include <linux/percpu.h>
#include <linux/sched/clock.h>
#include <linux/sched/stat.h>

#include "budget.h"

#define CEILING_PERCENT		50U
#define CEILING_WINDOW_NS	NSEC_PER_MSEC
#define BUDGET_WINDOW_NS	(32 * NSEC_PER_MSEC)

/* A full turn starts no further batch after this long. */
#define TURN_NS			(25 * NSEC_PER_USEC)
/*
 * An estimate for entering and leaving the interrupt, which cannot be timed here. PREEMPT_RT
 * also switches to the callback's thread and back.
 */
#define OVERHEAD_NS		(IS_ENABLED(CONFIG_PREEMPT_RT) ? 7000 : 1500)
/* The most that a turn is charged. A longer one was stalled, and has made timers late enough. */
#define MAX_CHARGE_NS		(10 * NSEC_PER_MSEC)
/* A refused wheel waits until its meter has this much room, so that it gets some work done. */
#define REFILL_NS		(500 * NSEC_PER_USEC)
/* A refused wheel also waits this long for each of the user's wheels: refusals take time too. */
#define WAIT_PER_WHEEL_NS	(6 * NSEC_PER_USEC)

static bool takes_from_others(const struct ktw_budget *budget, const struct ktw_account *account)
{
	if (is_idle_task(current))
		return false;
	/* On PREEMPT_RT the callback runs in a thread, and cannot see whom that preempted. */
	if (IS_ENABLED(CONFIG_PREEMPT_RT))
		return !single_task_running();
	if (current->flags & PF_KTHREAD)
		return true;
	return !uid_eq(current_euid(), budget->caller) &&
	       !uid_eq(ktw_current_account_uid(), account->uid);
}

struct ktw_turn ktw_turn_begin(struct ktw_budget *budget, const struct ktw_account *account)
{
	struct ktw_turn turn = { .length = KTW_TURN_FULL, .started = local_clock() };
	const struct ktw_cpu_use *cpu = this_cpu_ptr(account->cpus);

	if (ktw_max_user_cpu_percent() == 100)
		return turn;

	turn.charged = takes_from_others(budget, account);
	if (turn.charged && cpu->budget_paid_until > turn.started + BUDGET_WINDOW_NS) {
		/*
		 * Each system call earns one short turn outside the share. That gives the user
		 * nothing new: a call to set a POSIX timer causes an interrupt too.
		 */
		turn.on_share = !budget->prepaid;
		turn.length = KTW_TURN_SHORT;
	}
	if (cpu->ceiling_paid_until > turn.started + CEILING_WINDOW_NS ||
	    (turn.on_share && budget->share_paid_until > turn.started + BUDGET_WINDOW_NS))
		turn.length = KTW_TURN_REFUSED;
	else
		budget->prepaid = false;
	return turn;
}

bool ktw_turn_has_time(const struct ktw_turn *turn)
{
	return turn->length == KTW_TURN_FULL && local_clock() - turn->started < TURN_NS;
}

static u64 time_to_pay(u64 used_ns, u32 percent)
{
	return div_u64(used_ns * 100, percent);
}

/* Adds @cost_ns to a meter. Returns how long from @now to wait for room; zero if it has room. */
static u64 charge(u64 *paid_until, u64 now, u64 cost_ns, u64 window_ns)
{
	*paid_until = max(*paid_until, now) + cost_ns;
	return *paid_until > now + window_ns ? *paid_until - now - window_ns + REFILL_NS : 0;
}

/*
 * Charges for the turn. The pause that follows must leave the CPU a gap: if the hrtimer code
 * keeps finding its next timer already due, it declares a hang and delays them all.
 */
struct ktw_pause ktw_turn_end(struct ktw_budget *budget, struct ktw_account *account,
			      const struct ktw_turn *turn)
{
	u64 used = min_t(u64, local_clock() - turn->started + OVERHEAD_NS, MAX_CHARGE_NS);
	u32 percent = ktw_max_user_cpu_percent();
	u64 cost = time_to_pay(used, percent);
	u64 wheels = READ_ONCE(account->used[KTW_WHEELS]), now = turn->started;
	struct ktw_cpu_use *cpu = this_cpu_ptr(account->cpus);
	/* About how long the user's other wheels have just kept this CPU. */
	u64 others_ns = max(cpu->ceiling_paid_until, now) - now;
	u64 ceiling_wait = 0, share_wait = 0, wait;

	budget->used_ns += used;
	if (percent < 100)
		ceiling_wait = charge(&cpu->ceiling_paid_until, now,
				      time_to_pay(used, max(percent, CEILING_PERCENT)),
				      CEILING_WINDOW_NS);
	if (turn->charged) {
		charge(&cpu->budget_paid_until, now, cost, BUDGET_WINDOW_NS);
		/* Short turns go on past the budget, and must not keep it spent for ever. */
		cpu->budget_paid_until = min(cpu->budget_paid_until, now + 2 * BUDGET_WINDOW_NS);
	}
	if (turn->on_share)
		share_wait = charge(&budget->share_paid_until, now, cost * wheels,
				    BUDGET_WINDOW_NS);

	/*
	 * A pause counts from the start of the turn, so 2 * used leaves a gap as long as the
	 * turn. If the user's other wheels have just run, the pause may stretch with the time
	 * that they took, so that their next turns share an interrupt and leave a gap too.
	 */
	if (turn->length != KTW_TURN_REFUSED)
		return (struct ktw_pause) { 2 * used, 3 * others_ns };
	wait = max(ceiling_wait + wheels * WAIT_PER_WHEEL_NS, share_wait);
	return (struct ktw_pause) { wait, wait + wait / 2 };
}
