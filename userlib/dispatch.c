// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * From the engine's records to callbacks, or to the caller's array.
 *
 * Records are read under the lock, into a buffer that is refilled only when it
 * is empty, and whoever fills it stays until it is. Any start or stop in between
 * changes the timer's stage, and so its record is dropped when its turn comes.
 */
#include "sized.h"
#include "state.h"

static int fill_buffer(struct ktwheel *wheel, u32 max)
{
	struct ktw_buffer *buffer = &wheel->buffer;
	int count = wheel->engine->ops->read(wheel->engine, buffer->records, max);
	const struct ktw_expiry *record;

	if (count <= 0)
		return count;
	buffer->next = 0;
	buffer->end = count;
	buffer->fills++;

	for (record = buffer->records; record < buffer->records + count; record++) {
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
	return count;
}

/* Returns whether there are records, or -errno. */
static int have_records(struct ktwheel *wheel, size_t max)
{
	if (wheel->buffer.next < wheel->buffer.end)
		return 1;
	return fill_buffer(wheel, max < KTW_BUFFER_RECORDS ? max : KTW_BUFFER_RECORDS);
}

/*
 * Claims the next record that is still valid. A keyed one-shot ends here, and
 * leaves its release in @expiry. Returns whether there was one; *@lives is the
 * timer unless it ended.
 */
static __always_inline bool claim(struct ktwheel *wheel, struct ktwheel_expiry *expiry,
				  ktwheel_fn **fn, struct ktwheel_timer **lives)
{
	struct ktw_buffer *buffer = &wheel->buffer;
	const struct ktw_expiry *record;
	struct ktwheel_timer *timer;

	do {
		if (buffer->next == buffer->end)
			return false;
		record = &buffer->records[buffer->next++];
		timer = ktw_pool_at(&wheel->pool, record->index);
	} while (timer->stage != KTW_BUFFERED);

	*expiry = (struct ktwheel_expiry) {
		.id = timer->id,
		.count = record->count,
		.deadline_ns = record->deadline_ns,
		.arg = timer->arg,
		.timer = timer->flags & KTW_KEYED ? NULL : timer,
	};
	*fn = timer->fn;
	*lives = timer;

	/* A periodic timer stays as it is: one read may hold two of its records. */
	if (timer->flags & KTW_PERIODIC)
		return true;
	timer->stage = KTW_FIRED;
	if (timer->flags & KTW_KEYED) {
		ktw_ids_remove(&wheel->ids, ktw_ids_link(&wheel->ids, &wheel->pool, timer), timer);
		expiry->release = timer->release;
		ktw_pool_put(&wheel->pool, timer);
		*lives = NULL;
	}
	return true;
}

/* Called with the lock, which it may drop for a while. */
static void end_call(struct ktwheel *wheel, struct ktw_call *call)
{
	struct ktwheel_timer *timer = call->timer;

	call->timer = NULL;
	call->keyed = false;
	/* They go first, or a callback that restarts its timer could keep them out for ever. */
	while (call->waiters) {
		pthread_cond_broadcast(&wheel->call_ended);
		pthread_cond_wait(&wheel->call_ended, &wheel->lock);
	}
	if (timer && (timer->flags & KTW_RETIRED)) {
		/* The callback may have restarted it, not knowing of a free on another thread. */
		ktw_stop_locked(wheel, timer);
		ktw_unlock_and_release(wheel, ktw_retire(wheel, timer));
		ktw_lock(wheel);
	}
}

/* Runs the callbacks of one fill of the buffer; a later fill is its filler's job. */
static int run_callbacks(struct ktwheel *wheel)
{
	struct ktw_call call = { .next = wheel->calls, .thread = pthread_self() }, **link;
	u32 fill = wheel->buffer.fills;
	struct ktwheel_expiry expiry;
	ktwheel_fn *fn;
	int ran = 0;

	wheel->calls = &call;
	while (fill == wheel->buffer.fills && claim(wheel, &expiry, &fn, &call.timer)) {
		call.keyed = !expiry.timer;
		call.id = expiry.id;
		ktw_unlock(wheel);

		if (fn)
			fn(wheel, expiry.id, expiry.count, expiry.arg);
		if (expiry.release)
			expiry.release(expiry.arg);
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
	u32 stride = expiries->size;
	struct ktwheel_expiry expiry;
	struct ktwheel_timer *lives;
	size_t count = 0;
	ktwheel_fn *fn;

	while (count < max && claim(wheel, &expiry, &fn, &lives))
		ktw_sized_export((char *)expiries + count++ * stride, stride, &expiry,
				 sizeof(expiry));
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

/*
 * If another thread runs a callback of @timer (or, for NULL, of the keyed @id),
 * waits for that callback to end and returns true. Called with the lock.
 */
bool ktw_wait_for_call(struct ktwheel *wheel, const struct ktwheel_timer *timer, u64 id)
{
	struct ktw_call *call;

	for (call = wheel->calls; call; call = call->next) {
		bool matches = timer ? call->timer == timer : call->keyed && call->id == id;

		if (matches && !pthread_equal(call->thread, pthread_self())) {
			call->waiters++;
			while (call->timer || call->keyed)
				pthread_cond_wait(&wheel->call_ended, &wheel->lock);
			if (!--call->waiters)
				pthread_cond_broadcast(&wheel->call_ended);
			return true;
		}
	}
	return false;
}
