// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * From the engine's records to callbacks, or to the caller's array.
 *
 * Records are read under the lock, into a buffer that is refilled only when it
 * is empty, and whoever fills it stays until it is. Any start or stop in between
 * changes the timer's stage, and so its record is dropped when its turn comes.
 */
#include "common/sized.h"
#include "state.h"

/* A restart from a running callback must not outrun the free or stop that waits for it. */
static void drop_doomed(struct ktwheel *wheel)
{
	const struct ktw_expiry *record;

	for (record = wheel->buffer.next; record < wheel->buffer.end; record++) {
		struct ktwheel_timer *timer = ktw_pool_at(&wheel->pool, record->index);

		if (timer->stage == KTW_BUFFERED && ktw_is_doomed(wheel, timer))
			timer->stage = KTW_SUBMITTED;
	}
}

static int fill_buffer(struct ktwheel *wheel, u32 max)
{
	struct ktw_buffer *buffer = &wheel->buffer;
	int count = wheel->engine->ops->read(wheel->engine, buffer->records, max);
	const struct ktw_expiry *record;

	if (count <= 0)
		return count;
	buffer->next = buffer->records;
	buffer->end = buffer->records + count;
	buffer->fills++;

	for (record = buffer->records; record < buffer->end; record++) {
		struct ktwheel_timer *timer = ktw_pool_at(&wheel->pool, record->index);

		if (timer->stage == KTW_INACTIVE)
			continue;
		/* Orders the callback after a start that took no lock. */
		ktw_word_load(timer->word);
		timer->stage = KTW_BUFFERED;
		timer->deadline = record->deadline_ns;
		if (timer->flags & KTW_PERIODIC)
			timer->deadline = ktw_time_add(timer->deadline,
						       record->count * ktw_timer_timeout(timer));
	}
	if (wheel->calls)
		drop_doomed(wheel);
	return count;
}

/* Returns whether there are records, or -errno. */
static int have_records(struct ktwheel *wheel, size_t max)
{
	if (wheel->buffer.next != wheel->buffer.end)
		return 1;
	return fill_buffer(wheel, max < KTW_BUFFER_RECORDS ? max : KTW_BUFFER_RECORDS);
}

/* Returns the timer of the next record that is still valid, or NULL. */
static __always_inline struct ktwheel_timer *next_valid(struct ktwheel *wheel,
							const struct ktw_expiry **record)
{
	struct ktw_buffer *buffer = &wheel->buffer;

	while (buffer->next != buffer->end) {
		struct ktwheel_timer *timer;

		*record = buffer->next++;
		timer = ktw_pool_at(&wheel->pool, (*record)->index);
		if (timer->stage == KTW_BUFFERED)
			return timer;
	}
	return NULL;
}

/* Claims @timer's callback. A keyed one-shot ends here: it returns true, and its release. */
static __always_inline bool claim(struct ktwheel *wheel, struct ktwheel_timer *timer, u32 index,
				  ktwheel_release_fn **release)
{
	struct ktw_pool *pool = &wheel->pool;

	/* A periodic timer stays as it is: one read may hold two of its records. */
	if (timer->flags & KTW_PERIODIC)
		return false;
	if (!(timer->flags & KTW_KEYED)) {
		timer->stage = KTW_FIRED;
		return false;
	}
	*release = timer->release;
	ktw_ids_remove(&wheel->ids, ktw_ids_link(&wheel->ids, pool, timer->id, index), timer);
	ktw_pool_put_idle(pool, timer, index);
	return true;
}

static void end_call(struct ktwheel *wheel, struct ktw_call *call)
{
	if (call->timer && (call->timer->flags & KTW_RETIRED))
		ktw_finish_retired(wheel, call);
	call->timer = NULL;
	call->keyed = false;
	if (call->waiters)
		ktw_yield_to_waiters(wheel, call);
}

/* Runs the callbacks of one fill of the buffer; a later fill is its filler's job. */
static noinline int run_callbacks(struct ktwheel *wheel)
{
	struct ktw_call call = { .next = wheel->calls, .thread = pthread_self() }, **link;
	const struct ktw_expiry *record;
	u32 fill = wheel->buffer.fills;
	struct ktwheel_timer *timer;
	int ran = 0;

	wheel->calls = &call;
	while (fill == wheel->buffer.fills && (timer = next_valid(wheel, &record))) {
		ktwheel_release_fn *release = NULL;
		ktwheel_fn *fn = timer->fn;
		u64 count = record->count;
		void *arg = timer->arg;

		call.id = timer->id;
		call.keyed = timer->flags & KTW_KEYED;
		if (!claim(wheel, timer, record->index, &release))
			call.timer = timer;
		ktw_unlock(wheel);

		if (fn)
			fn(wheel, call.id, count, arg);
		if (release)
			release(arg);
		ran++;

		ktw_lock(wheel);
		end_call(wheel, &call);
	}

	for (link = &wheel->calls; *link != &call; link = &(*link)->next)
		;
	*link = call.next;
	return ran;
}

static int store_expiries(struct ktwheel *wheel, struct ktwheel_expiry *expiries, size_t max)
{
	const struct ktw_expiry *record;
	u32 stride = expiries->size;
	struct ktwheel_timer *timer;
	size_t count;

	for (count = 0; count < max && (timer = next_valid(wheel, &record)); count++) {
		struct ktwheel_expiry expiry = {
			.id = timer->id,
			.count = record->count,
			.deadline_ns = record->deadline_ns,
			.arg = timer->arg,
			.timer = timer->flags & KTW_KEYED ? NULL : timer,
		};

		claim(wheel, timer, record->index, &expiry.release);
		ktw_sized_export((char *)expiries + count * stride, stride, &expiry, sizeof(expiry));
	}
	return (int)count;
}

/*
 * Stores into @expiries, or for NULL runs callbacks. A fill may be all stale, so
 * only an empty one means that nothing is due.
 */
int ktw_deliver_due(struct ktwheel *wheel, struct ktwheel_expiry *expiries, size_t max)
{
	int ret;

	ktw_lock(wheel);
	while ((ret = have_records(wheel, max)) > 0) {
		ret = expiries ? store_expiries(wheel, expiries, max) : run_callbacks(wheel);
		if (ret)
			break;
	}
	ktw_unlock(wheel);
	return ret;
}
