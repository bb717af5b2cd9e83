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
/* Whether another task can run during a send. If none can, a trylock succeeds on a held lock. */
#define OTHERS_MAY_RUN	(IS_ENABLED(CONFIG_SMP) || IS_ENABLED(CONFIG_PREEMPT_RT))

/*
 * An exec discards pending SI_TIMER signals before it changes self_exec_id, so a signal that
 * was sent between the two would reach the new program. An exec holds cred_guard_mutex. But any
 * user can keep that locked, by trying to trace the task, so it alone must not delay a signal.
 * @starting is fs->in_exec, which an exec sets just before in_execve.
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
 * No other thread can take a signal that is pending on the main thread. That thread may be about
 * to block it or to exit. Or it is alone and blocks it already, and a second thread starts later.
 * So a process is tried again while its signal stays pending, and gets another if it needs one.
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
	if (err || recipient->thread)
		return err;
	if (thread_group_empty(task) && !sigismember(&task->blocked, recipient->signo))
		return 0;
	recipient->left_pending = true;
	return -EAGAIN;
}

/* Whether @task, which @recipient names, has exited or called exec. It may be NULL. */
bool ktw_recipient_has_ended(const struct ktw_recipient *recipient, struct task_struct *task)
{
	if (!task || READ_ONCE(task->self_exec_id) != recipient->exec_id)
		return true;
	return READ_ONCE(task->exit_state) && (recipient->thread || thread_group_empty(task));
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
	if (ktw_recipient_has_ended(recipient, task))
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

static int send_under_fs_lock(struct ktw_recipient *recipient, struct task_struct *task)
{
	struct fs_struct *fs = READ_ONCE(task->fs);
	int err;

	/* The task is exiting. */
	if (!fs)
		return send_to_task(recipient, task, false);
	if (!spin_trylock(ktw_fs_lock(fs)))
		return -EBUSY;
	err = send_to_task(recipient, task, READ_ONCE(fs->in_exec));
	spin_unlock(ktw_fs_lock(fs));
	return err;
}

/*
 * Under a hypervisor or PREEMPT_RT, this CPU could stall between the checks and the send while
 * an exec gets under way on another. An exec locks its task's fs_struct before it discards
 * signals, so holding that lock keeps it waiting. alloc_lock keeps the fs_struct from being freed.
 * An interrupt may only try for these locks: returns -EBUSY if one is taken.
 */
static int send_holding_off_exec(struct ktw_recipient *recipient, struct task_struct *task)
{
	int err;

	if (task == current || !OTHERS_MAY_RUN)
		return send_to_task(recipient, task, false);

	if (!spin_trylock(&task->alloc_lock))
		return -EBUSY;
	err = send_under_fs_lock(recipient, task);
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
