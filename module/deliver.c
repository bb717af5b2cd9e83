// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Copying expiries to a task, and working off a backlog on the way. A read and a claim share
 * this: @hold_ns is the claim's hold time, and zero for a read.
 */
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "compat.h"
#include "context.h"

/*
 * The records on their way to the task. ktw_core_peek() fills @indexes, which are the records
 * themselves under KTW_SETUP_INDEXES. Otherwise it fills only the start, @peeked, and the
 * expiries or leases are built from that.
 */
union staged_records {
	u32 indexes[KTW_STAGED * 8];
	struct {
		u32 peeked[KTW_STAGED];
		union {
			struct ktw_expiry expiries[KTW_STAGED];
			struct ktw_lease leases[KTW_STAGED];
		};
	};
};

/* The size can change during a read, since setup is allowed until the first chunk. */
size_t ktw_record_size(const struct ktw_context *ctx, u64 hold_ns)
{
	if (hold_ns)
		return sizeof(struct ktw_lease);
	if (READ_ONCE(ctx->setup_flags) & KTW_SETUP_INDEXES)
		return sizeof(u32);
	return sizeof(struct ktw_expiry);
}

/* Returns the records for the first @count of @staged's indexes. @ticket is zero for a read. */
static const void *make_records(struct ktw_context *ctx, union staged_records *staged,
				unsigned int count, u64 ticket)
{
	unsigned int i;

	if (ticket) {
		for (i = 0; i < count; i++)
			staged->leases[i] = (struct ktw_lease) { staged->peeked[i], 0, ticket };
		return staged->leases;
	}
	if (ctx->setup_flags & KTW_SETUP_INDEXES)
		return staged->indexes;
	for (i = 0; i < count; i++)
		staged->expiries[i] = ktw_core_describe(&ctx->wheel, staged->peeked[i]);
	return staged->expiries;
}

/*
 * Copies one batch of records, and takes those that arrived off the queue. Returns false if the
 * buffer faulted. The copy is made under the lock, so that no cancel can come between the copy
 * and the taking, and no expiry ever has to be put back.
 *
 * A copy that faults may write less than would have fitted, as arm64's does. So if @after_fault
 * is set, this copies only the one record for which the buffer has been faulted in.
 */
static noinline_for_stack bool deliver_staged(struct ktw_context *ctx, struct iov_iter *to,
					      u64 hold_ns, bool after_fault)
{
	union staged_records staged __uninitialized;
	struct ktw_core *wheel = &ctx->wheel;
	size_t size = ktw_record_size(ctx, hold_ns), copied;
	size_t most = size == sizeof(u32) ? ARRAY_SIZE(staged.indexes) : KTW_STAGED;
	unsigned int count = min_t(size_t, iov_iter_count(to) / size, after_fault ? 1 : most);
	u64 ticket = hold_ns ? ktw_core_ticket(wheel, hold_ns) : 0;
	const void *records;

	lockdep_assert_held(&ctx->lock);

	ktw_core_prepare_read(wheel, count, KTW_TASK_BATCH);
	count = ktw_core_peek(wheel, staged.indexes, count);
	if (!count)
		return true;
	records = make_records(ctx, &staged, count, ticket);

	pagefault_disable();
	copied = copy_to_iter(records, count * size, to);
	pagefault_enable();

	iov_iter_revert(to, copied % size);
	if (ticket)
		ktw_core_claim(wheel, copied / size, ticket);
	else
		ktw_core_consume(wheel, copied / size);
	return copied == count * size;
}

/*
 * Faults the buffer in by writing to it, as the copy does. Faulting it in through the page
 * tables could succeed where the copy keeps failing, and the read would then retry for ever.
 */
static bool fault_in(struct iov_iter *to, size_t size)
{
	size_t written = iov_iter_zero(size, to);

	iov_iter_revert(to, written);
	return written == size;
}

/*
 * Copies the due expiries to @to, and returns how many bytes it copied. Works off a backlog on
 * the way, so -EAGAIN means that nothing was due when the call began.
 */
ssize_t ktw_deliver(struct ktw_context *ctx, struct iov_iter *to, u64 hold_ns)
{
	struct ktw_core *wheel = &ctx->wheel;
	size_t size = iov_iter_count(to), delivered = 0;
	u64 called_tick = KTW_NO_TICK;
	bool faulted = false;
	int err = -EAGAIN;

	for (;;) {
		size_t before = delivered;
		bool behind, readable;

		ktw_enter(ctx);
		called_tick = min(called_tick, wheel->now_tick);
		faulted = !deliver_staged(ctx, to, hold_ns, faulted);
		delivered = size - iov_iter_count(to);
		behind = ktw_core_is_behind(wheel, called_tick);
		readable = ktw_core_is_readable(wheel);
		if (wheel->on_expiry && wheel->queues)
			ktw_signals_note_read(&ctx->signals, wheel->now, wheel->unread || behind);
		ktw_leave(ctx);

		if (iov_iter_count(to) < ktw_record_size(ctx, hold_ns) || (!readable && !behind))
			break;
		/* This batch of the backlog gave no record, so return those copied so far. */
		if (!readable && delivered && delivered == before)
			break;
		if (faulted && !fault_in(to, ktw_record_size(ctx, hold_ns))) {
			err = -EFAULT;
			break;
		}
		if (fatal_signal_pending(current)) {
			err = -EINTR;
			break;
		}
		cond_resched();
	}
	return delivered ? (ssize_t)delivered : err;
}
