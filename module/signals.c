// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Signalling expiries. A "recipient" is the module's record of one target: a range of timers,
 * and the thread or process to signal. target.c makes them. An expiry puts its recipient on
 * the list of those that are owed a signal, and drive.c has them sent, one at a time.
 */
#include <linux/cred.h>
#include <linux/interval_tree_generic.h>
#include <linux/ktwheel.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>

#include "signals.h"

/* How long a signal is put off if its task is busy reading expiries, or cannot take it yet. */
#define PUT_OFF_NS	NSEC_PER_MSEC

/* A process and its main thread share a struct pid, so the lowest bit tells them apart. */
static unsigned long task_key(const struct pid *pid, bool thread)
{
	return (unsigned long)pid | thread;
}

#define FIRST_INDEX(recipient)	((recipient)->first)
#define LAST_INDEX(recipient)	((recipient)->last)
#define TASK_KEY(recipient)	task_key((recipient)->pid, (recipient)->thread)

INTERVAL_TREE_DEFINE(struct ktw_recipient, by_index, u32, subtree_index, FIRST_INDEX, LAST_INDEX,
		     static __maybe_unused, index_tree)
INTERVAL_TREE_DEFINE(struct ktw_recipient, by_task, unsigned long, subtree_task, TASK_KEY,
		     TASK_KEY, static __maybe_unused, task_tree)

/* @signals must be zeroed. */
void ktw_signals_init(struct ktw_signals *signals)
{
	INIT_LIST_HEAD(&signals->owed);
	INIT_LIST_HEAD(&signals->put_off);
	signals->retry_ns = KTW_NEVER;
}

/* No other recipient may have any of its indexes. */
void ktw_signals_add(struct ktw_signals *signals, struct ktw_recipient *recipient)
{
	INIT_LIST_HEAD(&recipient->unsent);
	index_tree_insert(recipient, &signals->by_index);
	task_tree_insert(recipient, &signals->by_task);
	signals->count++;
}

void ktw_signals_remove(struct ktw_signals *signals, struct ktw_recipient *recipient)
{
	list_del(&recipient->unsent);
	index_tree_remove(recipient, &signals->by_index);
	task_tree_remove(recipient, &signals->by_task);
	signals->count--;
	if (list_empty(&signals->put_off))
		signals->retry_ns = KTW_NEVER;
}

/* The recipient of the lowest index from @first to @last that has one, or NULL. */
struct ktw_recipient *ktw_signals_find(struct ktw_signals *signals, u32 first, u32 last)
{
	return index_tree_iter_first(&signals->by_index, first, last);
}

static struct ktw_recipient *first_of_task(struct ktw_signals *signals, unsigned long key)
{
	return task_tree_iter_first(&signals->by_task, key, key);
}

void ktw_signals_note_expiry(struct ktw_signals *signals, u32 index)
{
	struct ktw_recipient *recipient = ktw_signals_find(signals, index, index);

	if (!recipient)
		return;
	recipient->expired_index = index;
	recipient->left_pending = false;
	recipient->serial = ++signals->serial;
	list_move_tail(&recipient->unsent, &signals->owed);
}

static void note_read_by(struct ktw_signals *signals, unsigned long key, u64 now, bool left_more)
{
	struct ktw_recipient *reader = first_of_task(signals, key);

	if (!reader)
		return;
	reader->draining_until = left_more ? now + PUT_OFF_NS : 0;
	if (!left_more)
		reader->read_serial = signals->serial;
}

/*
 * Called at each read or claim by the current task. A handler that reads a backlog makes more
 * timers expire by its own reads, and a signal for each batch would nest handlers without end.
 */
void ktw_signals_note_read(struct ktw_signals *signals, u64 now, bool left_more)
{
	note_read_by(signals, task_key(task_pid(current), true), now, left_more);
	note_read_by(signals, task_key(task_tgid(current), false), now, left_more);
}

/*
 * An exec discards pending SI_TIMER signals before it changes self_exec_id, so a signal that
 * was sent between the two would reach the new program. An exec holds cred_guard_mutex. But any
 * user can keep that locked, by trying to trace the task, so it alone must not delay a signal.
 */
static bool is_in_exec(struct task_struct *task)
{
	struct task_struct *thread;

	if (!mutex_is_locked(&task->signal->cred_guard_mutex))
		return false;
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

/* Returns -EAGAIN if the signal should be tried again later. */
static int send_to_task(struct ktw_recipient *recipient, struct task_struct *task)
{
	int signo = recipient->signo;
	struct sigpending *queue;
	bool whole_process;

	if (is_in_exec(task))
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
 * Under a hypervisor or PREEMPT_RT, this CPU could stall between the checks and the send for as
 * long as a whole exec takes on another. An exec takes alloc_lock before it discards signals,
 * so holding that lock prevents this. An interrupt may only try for it. If it is taken, the
 * signal goes without it, and is not delayed. With no SMP a trylock always succeeds, even
 * while the interrupted task holds the lock.
 */
static int send_signal(struct ktw_recipient *recipient)
{
	struct task_struct *task;
	int err = -ESRCH;

	rcu_read_lock();
	task = pid_task(recipient->pid, PIDTYPE_PID);
	if (task && IS_ENABLED(CONFIG_SMP) && spin_trylock(&task->alloc_lock)) {
		err = send_to_task(recipient, task);
		spin_unlock(&task->alloc_lock);
	} else if (task) {
		err = send_to_task(recipient, task);
	}
	rcu_read_unlock();
	return err;
}

static void put_off(struct ktw_signals *signals, struct ktw_recipient *recipient, u64 until)
{
	list_add_tail(&recipient->unsent, &signals->put_off);
	signals->retry_ns = min(signals->retry_ns, until);
}

/* Sends the first of the signals that are owed by @now, puts it off, or drops it as needless. */
void ktw_signals_send_one(struct ktw_signals *signals, u64 now)
{
	struct ktw_recipient *recipient, *reader;

	if (now >= signals->retry_ns) {
		list_splice_tail_init(&signals->put_off, &signals->owed);
		signals->retry_ns = KTW_NEVER;
	}
	recipient = list_first_entry_or_null(&signals->owed, struct ktw_recipient, unsent);
	if (!recipient)
		return;
	list_del_init(&recipient->unsent);

	reader = first_of_task(signals, TASK_KEY(recipient));
	/* The task has read this expiry already. */
	if (recipient->serial <= reader->read_serial)
		return;
	if (now < reader->draining_until)
		put_off(signals, recipient, reader->draining_until);
	else if (send_signal(recipient) == -EAGAIN)
		put_off(signals, recipient, now + PUT_OFF_NS);
}
