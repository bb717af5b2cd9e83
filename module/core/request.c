// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Add, refresh, cancel and query. A request that fails changes nothing. */
#include "private.h"

static __always_inline int find_timer(struct ktw_core *wheel, u32 index, struct ktw_ref *timer)
{
	if (index >= wheel->capacity)
		return -ERANGE;
	index = array_index_nospec(index, wheel->capacity);
	*timer = (struct ktw_ref) { ktw_table_find(&wheel->table, index), index };
	return timer->chunk ? 0 : -ENOENT;
}

static __always_inline int find_pending(struct ktw_core *wheel, u32 index, struct ktw_ref *timer,
					u64 *word)
{
	int err = find_timer(wheel, index, timer);

	if (err)
		return err;
	*word = ktw_word_load(ktw_ref_word(*timer));
	return ktw_is_pending(*timer, *word) ? 0 : -ENOENT;
}

/* The word for a timer that a request sets to @deadline: held at once, if that has passed. */
static u64 word_for_deadline(const struct ktw_core *wheel, u64 deadline)
{
	return ktw_word_make(deadline <= wheel->now ? KTW_STATE_HELD : KTW_STATE_ARMED, deadline);
}

/* Files or expires a timer whose word has just been set to word_for_deadline(). */
static void start_timer(struct ktw_core *wheel, struct ktw_ref timer, u64 deadline)
{
	ktw_withdraw(wheel, timer);
	if (likely(deadline > wheel->now)) {
		ktw_file_by(wheel, ktw_line_of(timer), ktw_word_round(deadline));
		return;
	}
	ktw_report_expiry(wheel, timer.index, deadline);
	ktw_enqueue_gated(wheel, timer);
}

/* On a mappable wheel, an add that gives only a deadline is the same as a write to the word. */
static bool add_has_details(const struct ktw_core *wheel, const struct ktw_request *request)
{
	return !wheel->mappable || !(request->flags & KTW_ABSOLUTE) || request->cookie ||
	       request->period_ns;
}

static struct ktw_details details_for_add(const struct ktw_core *wheel,
					  const struct ktw_request *request, u64 deadline)
{
	u64 timeout = ktw_time_clamp(request->time_ns);

	if (request->period_ns)
		timeout = ktw_time_clamp(request->period_ns);
	else if (request->flags & KTW_ABSOLUTE)
		timeout = deadline - ktw_earlier(deadline, wheel->now);
	return (struct ktw_details) {
		.cookie = request->cookie,
		.timeout = timeout,
		.has_timeout = true,
		.deadline = deadline,
		.periodic = request->period_ns != 0,
	};
}

static int submit_add(struct ktw_core *wheel, const struct ktw_request *request)
{
	u64 deadline = ktw_time_add(request->flags & KTW_ABSOLUTE ? 0 : wheel->now,
				    request->time_ns);
	bool has_details = add_has_details(wheel, request);
	struct ktw_details *details;
	struct ktw_ref timer;
	u64 word;
	int err;

	if (request->flags & ~(KTW_ABSOLUTE | KTW_REPLACE))
		return -EINVAL;
	err = find_timer(wheel, request->index, &timer);
	if (err == -ENOENT)
		return has_details ? KTW_NEEDS_DETAILS : KTW_NEEDS_CHUNK;
	if (err)
		return err;

	word = ktw_word_load(ktw_ref_word(timer));
	if (!(request->flags & KTW_REPLACE) && ktw_is_pending(timer, word))
		return -EEXIST;
	details = ktw_ref_details(timer);
	if (has_details && !details)
		return KTW_NEEDS_DETAILS;
	if (request->flags & KTW_REPLACE)
		ktw_word_store(ktw_ref_word(timer), word_for_deadline(wheel, deadline));
	else if (!ktw_word_cas(ktw_ref_word(timer), word, word_for_deadline(wheel, deadline)))
		return -EAGAIN;

	if (has_details)
		*details = details_for_add(wheel, request, deadline);
	else if (details)
		*details = (struct ktw_details) {};
	trace_ktwheel_add(wheel->id, timer.index, deadline);
	start_timer(wheel, timer, deadline);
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

static int submit_refresh(struct ktw_core *wheel, const struct ktw_request *request)
{
	u64 time = ktw_time_clamp(request->time_ns), word, deadline;
	struct ktw_details *details;
	struct ktw_ref timer;
	int err;

	if (!is_valid_refresh(request))
		return -EINVAL;
	err = find_pending(wheel, request->index, &timer, &word);
	if (err)
		return err;

	details = ktw_ref_details(timer);
	if (request->flags == KTW_NEW_TIMEOUT) {
		if (!details)
			return KTW_NEEDS_DETAILS;
		if (details->periodic && !time)
			return -EINVAL;
	} else if (!request->flags) {
		if (!details || !details->has_timeout)
			return -EINVAL;
		time = details->timeout;
	}
	deadline = request->flags == KTW_ABSOLUTE ? time : ktw_time_add(wheel->now, time);
	if (!ktw_word_cas(ktw_ref_word(timer), word, word_for_deadline(wheel, deadline)))
		return -EAGAIN;

	if (request->flags == KTW_NEW_TIMEOUT) {
		details->timeout = time;
		details->has_timeout = true;
	}
	if (details && details->has_timeout)
		details->deadline = deadline;
	trace_ktwheel_refresh(wheel->id, timer.index, deadline);
	start_timer(wheel, timer, deadline);
	return 0;
}

/*
 * Takes a line with no armed word out of its slot, so that an empty wheel does not wake. Only
 * for a wheel that is not mappable: no process can be relying on the line's bound there.
 */
static void unfile_if_empty(struct ktw_core *wheel, struct ktw_ref line)
{
	const u64 *words = ktw_ref_word(line);
	u64 states = 0;
	unsigned int i;

#pragma GCC unroll 8
	for (i = 0; i < KTW_LINE_TIMERS; i++)
		states |= words[i];
	/* A held word keeps the line filed too, which costs only one needless look. */
	if (ktw_word_state(states) != KTW_STATE_IDLE)
		return;
	ktw_unfile(wheel, ktw_ref_line(line));
	if (!wheel->occupied_words) {
		wheel->wake_tick = KTW_NO_TICK;
		wheel->due_tick = KTW_NO_TICK;
	}
}

static int submit_cancel(struct ktw_core *wheel, const struct ktw_request *request)
{
	struct ktw_details *details;
	struct ktw_ref timer;
	u64 word;
	int err;

	if (request->flags || request->cookie || request->time_ns || request->period_ns)
		return -EINVAL;
	err = find_pending(wheel, request->index, &timer, &word);
	if (err)
		return err;

	/* If a process has just stopped the timer, the word still goes idle, with -ENOENT. */
	word = ktw_word_swap(ktw_ref_word(timer), KTW_STATE_IDLE);
	if (!ktw_is_pending(timer, word))
		return -ENOENT;
	details = ktw_ref_details(timer);
	trace_ktwheel_cancel(wheel->id, timer.index, ktw_requested_deadline(details, word));
	if (details)
		details->periodic = false;
	ktw_withdraw(wheel, timer);
	if (!wheel->mappable)
		unfile_if_empty(wheel, ktw_line_of(timer));
	return 0;
}

static int submit_request(struct ktw_core *wheel, const struct ktw_request *request)
{
	switch (request->op) {
	case KTW_OP_ADD:
		return submit_add(wheel, request);
	case KTW_OP_REFRESH:
		return submit_refresh(wheel, request);
	case KTW_OP_CANCEL:
		return submit_cancel(wheel, request);
	default:
		return -EINVAL;
	}
}

/*
 * Runs requests in order until one does not succeed, and returns its -errno or
 * KTW_NEEDS_*; else 0. @done counts those that succeeded.
 */
int ktw_core_submit(struct ktw_core *wheel, const struct ktw_request *requests, u32 count,
		    u32 *done)
{
	const struct ktw_request *request;
	int ret = 0;

	/*
	 * Posts are left for the next read only while an expiry is unread. A request may
	 * withdraw that expiry, and then no read would come.
	 */
	if (unlikely(wheel->read_collects))
		ktw_core_end_deferral(wheel);
	for (request = requests; request < requests + count; request++) {
		ret = submit_request(wheel, request);
		if (ret)
			break;
	}
	ktw_release_gated(wheel);
	*done = request - requests;
	return ret;
}

int ktw_core_query(struct ktw_core *wheel, struct ktw_query *query)
{
	static const struct ktw_details none;
	const struct ktw_details *details;
	struct ktw_ref timer;
	u64 word;
	int err;

	if (query->reserved[0] || query->reserved[1])
		return -EINVAL;
	err = find_pending(wheel, query->index, &timer, &word);
	if (err)
		return err;

	details = ktw_ref_details(timer) ?: &none;
	query->flags = (details->periodic ? KTW_QUERY_PERIODIC : 0) |
		       (ktw_is_unread(timer) ? KTW_QUERY_UNREAD : 0);
	query->cookie = details->cookie;
	query->timeout_ns = details->timeout;
	query->deadline_ns = ktw_requested_deadline(details, word);
	return 0;
}
