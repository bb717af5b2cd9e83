// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Sending one signal to a recipient, unless it has since called exec or become another user. */
#include <linux/cred.h>
#include <linux/fs_struct.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>

#include "compat.h"
#include "signals.h"

/* How long a signal waits for its task's locks. Any user can keep them busy, through /proc. */
#define LOCK_WAIT_NS	(10 * NSEC_PER_MSEC)

/*
 * An exec discards pending SI_TIMER signals before it changes self_exec_id, so a signal that
 * was sent between the two would reach the new program. An exec holds cred_guard_mutex. But any
 * user can keep that locked, by trying to trace the task, so it alone must not delay a signal.
 * @starting: the task's fs_struct hints at an exec that has not yet set in_execve.
 */
static bool is_in_exec(struct task_struct *task, bool starting)
{
	struct task_struct *thread;

	if (!mutex_is_locked(&task->signal->cred_guard_mutex))
		return false;
	if (starting)
		return true;
	for_each_thread(task, thread) {
		if (thread->in_execve)
			return true;
	}
	return false;
}

/* kill()'s check of user ids. It is made at each send, since the task may have called setuid(). */
static bool may_still_signal(const struct ktw_recipient *recipient, struct task_struct *task)
{
	const struct cred *cred = __task_cred(task);

	return recipient->any_user ||
	       uid_eq(recipient->euid, cred->suid) || uid_eq(recipient->euid, cred->uid) ||
	       uid_eq(recipient->uid, cred->suid) || uid_eq(recipient->uid, cred->uid);
}

/*
 * A module can send an SI_TIMER signal only to one thread, so a process gets it on its main
 * thread. If that thread cannot take it, the whole process gets an SI_KERNEL one, with no index.
 */
static bool needs_whole_process(const struct ktw_recipient *recipient, struct task_struct *task)
{
	if (recipient->thread || thread_group_empty(task))
		return false;
	/* kill_pid() would force SIGKILL and SIGSTOP even on a container's init. */
	if (sig_kernel_only(recipient->signo) && is_child_reaper(recipient->pid))
		return false;
	return (task->flags & PF_EXITING) || sigismember(&task->blocked, recipient->signo);
}

/*
 * A lone main thread that blocks the signal gets it all the same, since an exec discards only
 * SI_TIMER signals. But a thread that starts later cannot take it from there. So the recipient
 * is tried again while it stays pending, and the process gets another once it has such a thread.
 */
static int send_to_thread(struct ktw_recipient *recipient, struct task_struct *task)
{
	kernel_siginfo_t info;
	int err;

	if (recipient->left_pending)
		return -EAGAIN;

	clear_siginfo(&info);
	info.si_signo = recipient->signo;
	info.si_code = SI_TIMER;
	/* So that a handler cannot mistake this for one of its own POSIX timers. */
	info.si_tid = -1;
	info.si_int = recipient->expired_index;
	err = send_sig_info(recipient->signo, &info, task);
	if (err || recipient->thread || !sigismember(&task->blocked, recipient->signo))
		return err;
	recipient->left_pending = true;
	return -EAGAIN;
}

static int send_to_task(struct ktw_recipient *recipient, struct task_struct *task,
			bool exec_starting)
{
	int signo = recipient->signo;
	struct sigpending *queue;
	bool whole_process;

	if (is_in_exec(task, exec_starting))
		return -EAGAIN;
	/* Pairs with the unlock of cred_guard_mutex that ends an exec, after the id has changed. */
	smp_rmb();
	if (READ_ONCE(task->self_exec_id) != recipient->exec_id)
		return -ESRCH;
	if (!may_still_signal(recipient, task))
		return -EPERM;
	if (recipient->left_pending && !sigismember(&task->pending.signal, signo))
		return 0;

	whole_process = needs_whole_process(recipient, task);
	queue = whole_process ? &task->signal->shared_pending : &task->pending;
	/* Real-time signals queue, so many expiries would use up the user's RLIMIT_SIGPENDING. */
	if (signo >= SIGRTMIN && sigismember(&queue->signal, signo))
		return -EAGAIN;
	return whole_process ? kill_pid(recipient->pid, signo, 1) : send_to_thread(recipient, task);
}

/*
 * Under a hypervisor or PREEMPT_RT, this CPU could stall between the checks and the send while
 * an exec gets under way on another. An exec starts by locking its task's fs_struct, so holding
 * that lock keeps it waiting, and alloc_lock keeps the fs_struct from being freed. An interrupt
 * may only try for these locks: returns -EBUSY if one is taken.
 */
static int send_holding_off_exec(struct ktw_recipient *recipient, struct task_struct *task)
{
	struct fs_struct *fs;
	int err = -EBUSY;

	/* The current task cannot race, and with no SMP a trylock succeeds even on a held lock. */
	if (task == current || !IS_ENABLED(CONFIG_SMP))
		return send_to_task(recipient, task, false);

	if (!spin_trylock(&task->alloc_lock))
		return -EBUSY;
	fs = READ_ONCE(task->fs);
	if (!fs) {
		err = send_to_task(recipient, task, false);
	} else if (spin_trylock(ktw_fs_lock(fs))) {
		err = send_to_task(recipient, task, READ_ONCE(fs->in_exec));
		spin_unlock(ktw_fs_lock(fs));
	}
	spin_unlock(&task->alloc_lock);
	return err;
}

static int send_or_wait_for_locks(struct ktw_recipient *recipient, struct task_struct *task,
				  u64 now)
{
	int err = send_holding_off_exec(recipient, task);

	if (err == -EBUSY) {
		if (!recipient->lock_wait_until)
			recipient->lock_wait_until = now + LOCK_WAIT_NS;
		if (now < recipient->lock_wait_until)
			return -EAGAIN;
		err = send_to_task(recipient, task, false);
	}
	recipient->lock_wait_until = 0;
	return err;
}

/* Returns -EAGAIN if the signal should be tried again later. */
int ktw_send_signal(struct ktw_recipient *recipient, u64 now)
{
	struct task_struct *task;
	int err;

	rcu_read_lock();
	task = pid_task(recipient->pid, PIDTYPE_PID);
	err = task ? send_or_wait_for_locks(recipient, task, now) : -ESRCH;
	rcu_read_unlock();
	return err;
}
