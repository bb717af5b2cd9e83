/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The signals that a wheel owes for its expiries. The wheel's lock covers all of this. */
#ifndef KTW_SIGNALS_H
#define KTW_SIGNALS_H

#include <linux/list.h>
#include <linux/pid.h>
#include <linux/rbtree.h>
#include <linux/uidgid.h>

/**
 * struct ktw_recipient - a target, as the module keeps it; struct ktw_target is the ABI's
 * @by_index: in ktw_signals.by_index, where ranges never overlap
 * @by_task: in ktw_signals.by_task
 * @unsent: on ktw_signals.owed or ktw_signals.put_off, or else empty
 * @first: the first index
 * @last: the last index
 * @subtree_index: for the tree of @by_index
 * @subtree_task: for the tree of @by_task
 * @pid: the thread or process
 * @thread: whether @pid names one thread
 * @signo: the signal
 * @exec_id: the task's self_exec_id when it was chosen
 * @chooser: the process that set this target
 * @uid: the real user of the chooser
 * @euid: the effective user of the chooser
 * @any_user: the chooser may signal the task whichever user that becomes
 * @tag: as the chooser gave it
 * @expired_index: the timer that expired last
 * @in_line: an expiry has put it on ktw_signals.owed, and it is still there
 * @left_pending: the signal for that expiry went to a main thread, which may never take it
 * @lock_wait_until: when the signal stops waiting for the locks of its task, or zero
 * @serial: that expiry's number, in the count that ktw_signals.serial keeps
 * @read_serial: the task has itself read all expiries up to this serial
 * @draining_until: the task is reading a backlog, and gets no signal before this time
 *
 * If a task is the recipient of several ranges, the first in @by_task keeps the last two fields.
 */
struct ktw_recipient {
	struct rb_node by_index;
	struct rb_node by_task;
	struct list_head unsent;
	u32 first;
	u32 last;
	u32 subtree_index;
	unsigned long subtree_task;
	struct pid *pid;
	bool thread;
	int signo;
	u64 exec_id;
	struct pid *chooser;
	kuid_t uid;
	kuid_t euid;
	bool any_user;
	u64 tag;
	u32 expired_index;
	bool in_line;
	bool left_pending;
	u64 lock_wait_until;
	u64 serial;
	u64 read_serial;
	u64 draining_until;
};

struct ktw_signals {
	struct rb_root_cached by_index;
	struct rb_root_cached by_task;
	u32 count;			/* of recipients */
	u64 serial;			/* counts the expiries that had a recipient */
	struct list_head owed;		/* to be sent now */
	struct list_head put_off;	/* to be tried again at @retry_ns */
	u64 retry_ns;			/* or KTW_NEVER */
};

void ktw_signals_init(struct ktw_signals *signals);
void ktw_signals_add(struct ktw_signals *signals, struct ktw_recipient *recipient);
void ktw_signals_remove(struct ktw_signals *signals, struct ktw_recipient *recipient);
struct ktw_recipient *ktw_signals_find(struct ktw_signals *signals, u32 first, u32 last);
void ktw_signals_note_expiry(struct ktw_signals *signals, u32 index);
void ktw_signals_note_read(struct ktw_signals *signals, u64 now, bool left_more);
void ktw_signals_send_one(struct ktw_signals *signals, u64 now);

/* send.c */
bool ktw_recipient_has_ended(const struct ktw_recipient *recipient, struct task_struct *task);
int ktw_send_signal(struct ktw_recipient *recipient, u64 now);

/* When ktw_signals_send_one() will next have work, or KTW_NEVER. */
static inline u64 ktw_signals_next_send(const struct ktw_signals *signals)
{
	return list_empty(&signals->owed) ? signals->retry_ns : 0;
}

#endif
