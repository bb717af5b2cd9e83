// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* KTW_IOC_TARGET: choosing who gets a signal for a range of timers. signals.c sends them. */
#include <linux/sched/signal.h>
#include <linux/sched/task.h>
#include <linux/slab.h>
#include <linux/string.h>
#include <linux/uaccess.h>

#include "context.h"

static void on_expiry(struct ktw_core *wheel, u32 index)
{
	ktw_signals_note_expiry(&container_of(wheel, struct ktw_context, wheel)->signals, index);
}

static void free_recipient(struct ktw_context *ctx, struct ktw_recipient *recipient)
{
	put_pid(recipient->pid);
	put_pid(recipient->chooser);
	kfree(recipient);
	ktw_uncharge(ctx->account, KTW_TARGETS, 1);
}

/* Sending checks no permission, so check it here, for the program that the task runs now. */
static int check_permission(struct ktw_recipient *recipient)
{
	struct task_struct *task;
	int err;

	task = get_pid_task(recipient->pid, recipient->thread ? PIDTYPE_PID : PIDTYPE_TGID);
	if (!task)
		return -ESRCH;
	/* An exec changes the id and the credentials under this lock. */
	err = down_read_killable(&task->signal->exec_update_lock);
	if (!err) {
		recipient->exec_id = task->self_exec_id;
		/* Signal 0 runs the checks of kill(), the security modules' included. */
		err = kill_pid(recipient->pid, 0, 0);
		up_read(&task->signal->exec_update_lock);
	}
	put_task_struct(task);
	return err;
}

static struct ktw_recipient *new_recipient(struct ktw_context *ctx, const struct ktw_target *target)
{
	struct ktw_recipient *recipient;
	int err;

	err = ktw_charge(ctx->account, KTW_TARGETS, 1);
	if (err)
		return ERR_PTR(err);
	recipient = kzalloc(sizeof(*recipient), KTW_GFP);
	if (!recipient) {
		ktw_uncharge(ctx->account, KTW_TARGETS, 1);
		return ERR_PTR(-ENOMEM);
	}

	recipient->first = target->first;
	recipient->last = target->first + target->count - 1;
	recipient->signo = target->signo;
	recipient->tag = target->tag;
	recipient->thread = target->flags & KTW_TARGET_THREAD;
	recipient->chooser = get_pid(task_tgid(current));
	if (target->pid)
		recipient->pid = find_get_pid(target->pid);
	else
		recipient->pid = get_pid(recipient->thread ? task_pid(current) : task_tgid(current));

	err = check_permission(recipient);
	if (err) {
		free_recipient(ctx, recipient);
		return ERR_PTR(err);
	}
	return recipient;
}

static bool may_drop(const struct ktw_recipient *recipient, u64 tag)
{
	struct task_struct *task;
	bool is_recipient;

	if (tag && tag != recipient->tag)
		return false;
	rcu_read_lock();
	task = pid_task(recipient->pid, PIDTYPE_PID);
	is_recipient = task && same_thread_group(task, current);
	rcu_read_unlock();
	return is_recipient || recipient->chooser == task_tgid(current);
}

/* Removes the recipients in the range of @target: all for a new target, else those it may. */
static void remove_recipients(struct ktw_context *ctx, const struct ktw_target *target)
{
	u32 next = target->first, last = target->first + target->count - 1;

	lockdep_assert_held(&ctx->grow_lock);

	while (next <= last) {
		struct ktw_recipient *recipient = ktw_signals_find(&ctx->signals, next, last);

		if (!recipient)
			break;
		next = recipient->last + 1;
		if (target->signo || may_drop(recipient, target->tag)) {
			spin_lock_irq(&ctx->lock);
			ktw_signals_remove(&ctx->signals, recipient);
			if (!ctx->signals.recipients)
				ctx->wheel.on_expiry = NULL;
			spin_unlock_irq(&ctx->lock);
			free_recipient(ctx, recipient);
		}
		cond_resched();
	}
}

/*
 * Signals for a timer of @recipient that expired before it was chosen. Drops the lock
 * between chunks.
 */
static void signal_earlier_expiry(struct ktw_context *ctx, const struct ktw_recipient *recipient)
	__must_hold(&ctx->lock)
{
	struct ktw_core *wheel = &ctx->wheel;
	u32 index = recipient->first, oldest;

	/* In a large array this usually saves the search. */
	if (ktw_core_peek(wheel, &oldest, 1) && oldest >= index && oldest <= recipient->last) {
		ktw_signals_note_expiry(&ctx->signals, oldest);
		return;
	}
	while (index <= recipient->last && (wheel->unread || !wheel->queues)) {
		if (ktw_core_find_expired(wheel, &index, recipient->last + 1)) {
			ktw_signals_note_expiry(&ctx->signals, index);
			return;
		}
		ktw_leave(ctx);
		cond_resched();
		ktw_enter(ctx);
	}
}

static void add_recipient(struct ktw_context *ctx, struct ktw_recipient *recipient)
{
	ktw_enter(ctx);
	ktw_budget_note_caller(&ctx->budget);
	ktw_signals_add(&ctx->signals, recipient);
	ctx->wheel.on_expiry = on_expiry;
	ctx->in_use = true;
	ktw_end_deferral(ctx);
	signal_earlier_expiry(ctx, recipient);
	ktw_leave(ctx);
}

static bool is_valid_target(const struct ktw_target *target)
{
	if (!target->count || !valid_signal(target->signo) || target->pid < 0 || target->pad ||
	    memchr_inv(target->reserved, 0, sizeof(target->reserved)))
		return false;
	return target->signo ? !(target->flags & ~KTW_TARGET_THREAD) :
			       !target->flags && !target->pid;
}

/* Takes @recipient, which is NULL for a drop, unless it fails. */
static int change_targets(struct ktw_context *ctx, const struct ktw_target *target,
			  struct ktw_recipient *recipient)
{
	int err = 0;

	if (mutex_lock_killable(&ctx->grow_lock))
		return -EINTR;
	if ((u64)target->first + target->count > ctx->wheel.capacity) {
		err = -ERANGE;
	} else {
		remove_recipients(ctx, target);
		if (recipient)
			add_recipient(ctx, recipient);
	}
	mutex_unlock(&ctx->grow_lock);
	return err;
}

int ktw_ioctl_target(struct ktw_context *ctx, const void __user *arg)
{
	struct ktw_recipient *recipient = NULL;
	struct ktw_target target;
	int err;

	if (copy_from_user(&target, arg, sizeof(target)))
		return -EFAULT;
	if (!is_valid_target(&target))
		return -EINVAL;
	if (target.signo) {
		recipient = new_recipient(ctx, &target);
		if (IS_ERR(recipient))
			return PTR_ERR(recipient);
	}
	err = change_targets(ctx, &target, recipient);
	if (err && recipient)
		free_recipient(ctx, recipient);
	return err;
}

/* For a wheel whose hrtimer has been stopped. */
void ktw_free_targets(struct ktw_context *ctx)
{
	struct ktw_recipient *recipient;

	while ((recipient = ktw_signals_find(&ctx->signals, 0, U32_MAX))) {
		ktw_signals_remove(&ctx->signals, recipient);
		free_recipient(ctx, recipient);
		cond_resched();
	}
}
