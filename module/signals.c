// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Signalling expiries. An expiry puts its recipient on a list, and the end of the interrupt
 * or system call sends one signal to each recipient there. target.c chooses the recipients,
 * and checks the right to signal them.
 */
#include <linux/interval_tree_generic.h>
#include <linux/ktwheel.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>

#include "signals.h"

/* How long a signal is put off, behind a reader or for a task that cannot take it yet. */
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
	INIT_LIST_HEAD(&recipient->owed);
	index_tree_insert(recipient, &signals->by_index);
	task_tree_insert(recipient, &signals->by_task);
	signals->recipients++;
}

void ktw_signals_remove(struct ktw_signals *signals, struct ktw_recipient *recipient)
{
	list_del(&recipient->owed);
	index_tree_remove(recipient, &signals->by_index);
	task_tree_remove(recipient, &signals->by_task);
	signals->recipients--;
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
	recipient->expired = index;
	recipient->serial = ++signals->serial;
	if (list_empty(&recipient->owed))
		list_add_tail(&recipient->owed, &signals->owed);
}

static void note_read_by(struct ktw_signals *signals, unsigned long key, u64 now, bool left_more)
{
	struct ktw_recipient *reader = first_of_task(signals, key);

	if (!reader)
		return;
	if (left_more)
		reader->draining_until = now + PUT_OFF_NS;
	else
		reader->read_serial = signals->serial;
}

/*
 * For each read or claim by the current task. A handler that drains a crowd makes timers
 * expire by its own reads, and a signal for each batch would nest handlers without end.
 */
void ktw_signals_note_read(struct ktw_signals *signals, u64 now, bool left_more)
{
	note_read_by(signals, task_key(task_pid(current), true), now, left_more);
	note_read_by(signals, task_key(task_tgid(current), false), now, left_more);
}

/*
 * A module can send its own siginfo only to one thread. For a process, the main thread will
 * do if it is alone, or if the kernel would have chosen it anyway.
 */
static bool main_thread_will_do(struct task_struct *task, int signo)
{
	/* kill_pid() would force these even on a container's init, which they must not reach. */
	if (sig_kernel_only(signo) && is_child_reaper(task_tgid(task)))
		return true;
	return thread_group_empty(task) ||
	       !((task->flags & PF_EXITING) || sigismember(&task->blocked, signo));
}

/* Returns -EAGAIN if the signal should be tried again later. */
static int send_to_task(const struct ktw_recipient *recipient, struct task_struct *task)
{
	kernel_siginfo_t info;

	/* An exec discards SI_TIMER signals before it changes self_exec_id, so wait for its end. */
	if (task->in_execve)
		return -EAGAIN;
	/* A task that is seen to have left execve() must also be seen with its new id. */
	smp_rmb();
	if (READ_ONCE(task->self_exec_id) != recipient->exec_id)
		return -ESRCH;
	if (!recipient->thread && !main_thread_will_do(task, recipient->signo))
		return kill_pid(recipient->pid, recipient->signo, 1);

	clear_siginfo(&info);
	info.si_signo = recipient->signo;
	info.si_code = SI_TIMER;
	/* The id of no POSIX timer. */
	info.si_tid = -1;
	info.si_int = recipient->expired;
	return send_sig_info(recipient->signo, &info, task);
}

static int send_signal(const struct ktw_recipient *recipient)
{
	struct task_struct *task;
	int err;

	rcu_read_lock();
	task = pid_task(recipient->pid, PIDTYPE_PID);
	err = task ? send_to_task(recipient, task) : -ESRCH;
	rcu_read_unlock();
	return err;
}

/* Returns false if the signal is still owed. */
static bool pay(struct ktw_signals *signals, const struct ktw_recipient *recipient, u64 now)
{
	const struct ktw_recipient *task = first_of_task(signals, TASK_KEY(recipient));

	if (recipient->serial <= task->read_serial)
		return true;
	return now >= task->draining_until && send_signal(recipient) != -EAGAIN;
}

/* Sends up to @max of the signals that are owed by @now. */
void ktw_signals_send(struct ktw_signals *signals, u64 now, unsigned int max)
{
	if (now >= signals->retry_ns) {
		list_splice_tail_init(&signals->put_off, &signals->owed);
		signals->retry_ns = KTW_NEVER;
	}
	for (; max && !list_empty(&signals->owed); max--) {
		struct ktw_recipient *recipient =
			list_first_entry(&signals->owed, struct ktw_recipient, owed);

		list_del_init(&recipient->owed);
		if (pay(signals, recipient, now))
			continue;
		list_add_tail(&recipient->owed, &signals->put_off);
		signals->retry_ns = min(signals->retry_ns, now + PUT_OFF_NS);
	}
}
