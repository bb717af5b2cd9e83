// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Signalling expiries. A "recipient" is the module's record of one target: a range of timers,
 * and the thread or process to signal. target.c makes them. An expiry puts its recipient on
 * the list of those that are owed a signal, and drive.c has send.c send them, one at a time.
 */
#include <linux/interval_tree_generic.h>
#include <linux/ktwheel.h>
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
	/* It keeps its place, or a range that expires again and again would never move up. */
	if (!recipient->in_line)
		list_move_tail(&recipient->unsent, &signals->owed);
	recipient->in_line = true;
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
	recipient->in_line = false;

	reader = first_of_task(signals, TASK_KEY(recipient));
	if (recipient->serial <= reader->read_serial) {
		/* The task has read this expiry already. */
		recipient->lock_wait_until = 0;
		return;
	}
	if (now < reader->draining_until)
		put_off(signals, recipient, reader->draining_until);
	else if (ktw_send_signal(recipient, now) == -EAGAIN)
		put_off(signals, recipient, now + PUT_OFF_NS);
}
