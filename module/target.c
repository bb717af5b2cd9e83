// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* KTW_IOC_TARGET: choosing who gets a signal for a range of timers. */
#include <linux/capability.h>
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

static void free_recipient(struct ktw_recipient *recipient)
{
	put_pid(recipient->pid);
	put_pid(recipient->chooser);
	kfree(recipient);
}

static bool may_signal_as_any_user(struct task_struct *task)
{
	bool allowed;

	rcu_read_lock();
	allowed = same_thread_group(task, current) ||
		  ns_capable_noaudit(__task_cred(task)->user_ns, CAP_KILL);
	rcu_read_unlock();
	return allowed;
}

/* send_sig_info() checks no permission, so check here, for the program that the task runs now. */
static int check_permission(struct ktw_recipient *recipient)
{
	struct task_struct *task;
	int err;

	task = get_pid_task(recipient->pid, recipient->thread ? PIDTYPE_PID : PIDTYPE_TGID);
	if (!task)
		return -ESRCH;
	/* An exec changes self_exec_id and the credentials under this lock. */
	err = down_read_killable(&task->signal->exec_update_lock);
	if (!err) {
		recipient->exec_id = task->self_exec_id;
		recipient->uid = current_uid();
		recipient->euid = current_euid();
		recipient->any_user = may_signal_as_any_user(task);
		/* Signal 0 runs the checks of kill(), and sends nothing. */
		err = kill_pid(recipient->pid, 0, 0);
		up_read(&task->signal->exec_update_lock);
	}
	put_task_struct(task);
	return err;
}

static struct ktw_recipient *new_recipient(const struct ktw_target *target)
{
	struct ktw_recipient *recipient;
	int err;

	recipient = kzalloc(sizeof(*recipient), KTW_GFP);
	if (!recipient)
		return ERR_PTR(-ENOMEM);

	recipient->first = target->first;
	recipient->last = target->first + target->count - 1;
	recipient->signo = target->signo;
	recipient->tag = target->tag;
	recipient->thread = target->flags & KTW_TARGET_THREAD;
	recipient->chooser = get_pid(task_tgid(current));
	if (target->pid)
		recipient->pid = find_get_pid(target->pid);
	else
		recipient->pid = get_task_pid(current,
					      recipient->thread ? PIDTYPE_PID : PIDTYPE_TGID);

	err = check_permission(recipient);
	if (err) {
		free_recipient(recipient);
		return ERR_PTR(err);
	}
	return recipient;
}

/* Says which recipients a call removes. It runs under rcu_read_lock(). */
typedef bool removal_test(const struct ktw_recipient *recipient, const struct ktw_target *target);

/* A new target replaces every recipient in its range. */
static bool is_replaced(const struct ktw_recipient *recipient, const struct ktw_target *target)
{
	return true;
}

static bool has_ended(const struct ktw_recipient *recipient, const struct ktw_target *target)
{
	return ktw_recipient_has_ended(recipient, pid_task(recipient->pid, PIDTYPE_PID));
}

static bool is_dropped(const struct ktw_recipient *recipient, const struct ktw_target *target)
{
	struct task_struct *task = pid_task(recipient->pid, PIDTYPE_PID);

	if (target->tag && target->tag != recipient->tag)
		return false;
	return !task || same_thread_group(task, current) ||
	       recipient->chooser == task_tgid(current);
}

/* Returns how many it removed from the range of @target. The caller must uncharge them. */
static u32 remove_recipients(struct ktw_context *ctx, const struct ktw_target *target,
			     removal_test *test)
{
	u32 next = target->first, last = target->first + target->count - 1, count = 0;
	struct ktw_recipient *recipient;
	bool goes;

	lockdep_assert_held(&ctx->grow_lock);

	while (next <= last && (recipient = ktw_signals_find(&ctx->signals, next, last))) {
		next = recipient->last + 1;
		rcu_read_lock();
		goes = test(recipient, target);
		rcu_read_unlock();
		if (goes) {
			spin_lock_irq(&ctx->lock);
			ktw_signals_remove(&ctx->signals, recipient);
			if (!ctx->signals.count)
				ctx->wheel.on_expiry = NULL;
			spin_unlock_irq(&ctx->lock);
			free_recipient(recipient);
			count++;
		}
		cond_resched();
	}
	return count;
}

/*
 * Clears the range of @target, and charges the account for one target. Nothing tells the module
 * when a task exits or calls exec, so its recipients are freed here, once their room is needed.
 */
static int make_room(struct ktw_context *ctx, const struct ktw_target *target)
{
	const struct ktw_target all = { .count = ctx->wheel.capacity };
	u32 removed = remove_recipients(ctx, target, is_replaced);

	if (!removed && !ktw_charge(ctx->account, KTW_TARGETS, 1))
		return 0;
	if (!removed)
		removed = remove_recipients(ctx, &all, has_ended);
	if (!removed)
		return -EDQUOT;
	/* The new target takes over the charge of one. */
	ktw_uncharge(ctx->account, KTW_TARGETS, removed - 1);
	return 0;
}

/*
 * Owes a new @recipient a signal if one of its timers has expired already. Drops the lock
 * between chunks.
 */
static void signal_earlier_expiry(struct ktw_context *ctx, const struct ktw_recipient *recipient)
	__must_hold(&ctx->lock)
{
	struct ktw_core *wheel = &ctx->wheel;
	u32 index = recipient->first, oldest;

	/* Try the oldest unread expiry first: in a large array that usually saves the search. */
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

/* @recipient is NULL for a drop. On success the wheel owns it. */
static int change_targets(struct ktw_context *ctx, const struct ktw_target *target,
			  struct ktw_recipient *recipient)
{
	int err = 0;

	if (mutex_lock_killable(&ctx->grow_lock))
		return -EINTR;
	if ((u64)target->first + target->count > ctx->wheel.capacity) {
		err = -ERANGE;
	} else if (!recipient) {
		ktw_uncharge(ctx->account, KTW_TARGETS, remove_recipients(ctx, target, is_dropped));
	} else {
		err = make_room(ctx, target);
		if (!err)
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
		recipient = new_recipient(&target);
		if (IS_ERR(recipient))
			return PTR_ERR(recipient);
	}
	err = change_targets(ctx, &target, recipient);
	if (err && recipient)
		free_recipient(recipient);
	return err;
}

/* The wheel's hrtimer must have been stopped. */
void ktw_free_targets(struct ktw_context *ctx)
{
	struct ktw_recipient *recipient;

	ktw_uncharge(ctx->account, KTW_TARGETS, ctx->signals.count);
	while ((recipient = ktw_signals_find(&ctx->signals, 0, U32_MAX))) {
		ktw_signals_remove(&ctx->signals, recipient);
		free_recipient(recipient);
		cond_resched();
	}
}
