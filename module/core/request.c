// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Add, refresh, cancel and query. A request that fails changes nothing. */
#include "lists.h"

/* Any word but an armed one counts as stopped, unless the wheel holds the timer. */
static bool is_pending(const struct ktw_timer *timer, u64 word)
{
	if (!ktw_timer_is_linked(timer))
		return false;
	return timer->periodic || timer->unread || ktw_word_state(word) == KTW_STATE_ARMED;
}

static __always_inline int find_timer(struct ktw_wheel *wheel, u32 index, struct ktw_ref *ref)
{
	if (index >= wheel->capacity)
		return -ERANGE;
	if (!ktw_table_has(&wheel->table, index))
		return -ENOENT;
	*ref = ktw_table_get(&wheel->table, index);
	return 0;
}

static u64 started_word(const struct ktw_wheel *wheel, u64 deadline, bool periodic)
{
	bool held = periodic || deadline <= wheel->now;

	return ktw_word_make(held ? KTW_STATE_HELD : KTW_STATE_ARMED, deadline);
}

static __always_inline void start_timer(struct ktw_wheel *wheel, struct ktw_ref ref, u64 deadline)
{
	if (ktw_timer_is_linked(ref.timer))
		ktw_unlink(wheel, ref.timer);
	ref.timer->deadline = deadline;
	ref.timer->unread = false;
	if (unlikely(deadline <= wheel->now))
		ktw_expire(wheel, ref);
	else
		ktw_arm(wheel, ref, deadline);
}

static int submit_add(struct ktw_wheel *wheel, const struct ktw_request *request)
{
	u64 timeout = ktw_time_clamp(request->time_ns), deadline, next;
	bool periodic = request->period_ns;
	struct ktw_ref ref;
	int err;

	if (request->flags & ~(KTW_ABSOLUTE | KTW_REPLACE))
		return -EINVAL;
	err = find_timer(wheel, request->index, &ref);
	if (err)
		return err == -ENOENT ? KTW_NEEDS_CHUNK : err;

	if (request->flags & KTW_ABSOLUTE) {
		deadline = timeout;
		timeout = deadline > wheel->now ? deadline - wheel->now : 0;
	} else {
		deadline = ktw_time_add(wheel->now, timeout);
	}
	if (unlikely(periodic))
		timeout = ktw_time_clamp(request->period_ns);
	next = started_word(wheel, deadline, periodic);

	/* Where the result does not depend on the old word, there is no race to lose. */
	if (likely((request->flags & KTW_REPLACE) || !ktw_timer_is_linked(ref.timer))) {
		ktw_word_store(ref.word, next);
	} else {
		u64 word = ktw_word_load(ref.word);

		if (is_pending(ref.timer, word))
			return -EEXIST;
		if (!ktw_word_cas(ref.word, word, next))
			return -EAGAIN;
	}

	trace_ktwheel_add(wheel->id, ref.index, deadline);
	ref.timer->cookie = request->cookie;
	ref.timer->timeout = timeout;
	ref.timer->periodic = periodic;
	start_timer(wheel, ref, deadline);
	return 0;
}

static bool is_valid_refresh(const struct ktw_request *request)
{
	if (request->cookie || request->period_ns)
		return false;
	if (!request->flags)
		return !request->time_ns;
	return request->flags == KTW_ABSOLUTE || request->flags == KTW_NEW_TIMEOUT;
}

static noinline int submit_refresh(struct ktw_wheel *wheel, const struct ktw_request *request)
{
	u64 time = ktw_time_clamp(request->time_ns), timeout, deadline, word;
	struct ktw_ref ref;
	int err;

	if (!is_valid_refresh(request))
		return -EINVAL;
	err = find_timer(wheel, request->index, &ref);
	if (err)
		return err;
	word = ktw_word_load(ref.word);
	if (!is_pending(ref.timer, word))
		return -ENOENT;

	timeout = ref.timer->timeout;
	if (request->flags & KTW_NEW_TIMEOUT)
		timeout = time;
	if (ref.timer->periodic && !timeout)
		return -EINVAL;
	deadline = request->flags & KTW_ABSOLUTE ? time : ktw_time_add(wheel->now, timeout);
	if (!ktw_word_cas(ref.word, word, started_word(wheel, deadline, ref.timer->periodic)))
		return -EAGAIN;

	trace_ktwheel_refresh(wheel->id, ref.index, deadline);
	ref.timer->timeout = timeout;
	start_timer(wheel, ref, deadline);
	return 0;
}

static noinline int submit_cancel(struct ktw_wheel *wheel, const struct ktw_request *request)
{
	struct ktw_ref ref;
	u64 word;
	int err;

	if (request->flags || request->cookie || request->time_ns || request->period_ns)
		return -EINVAL;
	err = find_timer(wheel, request->index, &ref);
	if (err)
		return err;
	if (!is_pending(ref.timer, ktw_word_load(ref.word)))
		return -ENOENT;

	/* If the process stops it just now, it goes idle all the same, and the stop won. */
	word = ktw_word_swap(ref.word, KTW_STATE_IDLE);
	err = is_pending(ref.timer, word) ? 0 : -ENOENT;
	trace_ktwheel_cancel(wheel->id, ref.index, ref.timer->deadline);
	ktw_unlink(wheel, ref.timer);
	return err;
}

static int submit_request(struct ktw_wheel *wheel, const struct ktw_request *request)
{
	if (likely(request->op == KTW_OP_ADD))
		return submit_add(wheel, request);
	if (request->op == KTW_OP_REFRESH)
		return submit_refresh(wheel, request);
	return request->op == KTW_OP_CANCEL ? submit_cancel(wheel, request) : -EINVAL;
}

/*
 * Runs requests in order until one does not succeed, and returns its -errno or
 * KTW_NEEDS_CHUNK; else 0. @done counts those that succeeded.
 */
int ktw_wheel_submit(struct ktw_wheel *wheel, const struct ktw_request *requests, u32 count,
		     u32 *done)
{
	const struct ktw_request *request;
	int ret = 0;

	for (request = requests; request < requests + count; request++) {
		ret = submit_request(wheel, request);
		if (ret)
			break;
	}
	*done = request - requests;
	return ret;
}

int ktw_wheel_query(struct ktw_wheel *wheel, struct ktw_query *query)
{
	const struct ktw_timer *timer;
	struct ktw_ref ref;
	u64 word;
	int err;

	if (query->reserved[0] || query->reserved[1])
		return -EINVAL;
	err = find_timer(wheel, query->index, &ref);
	if (err)
		return err;
	timer = ref.timer;
	word = ktw_word_load(ref.word);
	if (!is_pending(timer, word))
		return -ENOENT;

	query->flags = (timer->periodic ? KTW_QUERY_PERIODIC : 0) |
		       (timer->unread ? KTW_QUERY_UNREAD : 0);
	query->cookie = timer->cookie;
	query->timeout_ns = timer->timeout;
	query->deadline_ns = timer->deadline;
	if (!query->flags && ktw_word_deadline(word) != ktw_word_round(timer->deadline))
		query->deadline_ns = ktw_word_deadline(word);
	return 0;
}
