// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reading expiries, and waiting for them. */
#include <limits.h>
#include <poll.h>

#include "words.h"

struct index_buffer {
	struct ktwheel_array *array;
	u32 *indexes;
	u32 max;
};

/* Returns NULL if @index, which came from the engine, has no mapped word. */
static u64 *find_word(const struct ktwheel_array *array, u32 index)
{
	struct ktw_segment *segment;

	if (index >= array->engine->options.capacity)
		return NULL;
	segment = ktw_array_segment(array, index);
	return segment ? &segment->words[index % KTW_SEGMENT_TIMERS] : NULL;
}

/* Leaves each expiry's word idle, with its deadline. The caller must check the indexes. */
int ktw_array_fetch(struct ktwheel_array *array, u32 *indexes, u32 max)
{
	int i, count = array->engine->ops->read(array->engine, indexes, max);

	if (!ktw_array_has_stand_ins(array))
		return count;
	for (i = 0; i < count; i++) {
		u64 *stand_in = find_word(array, indexes[i]);

		if (stand_in)
			ktw_word_store(stand_in, ktw_word_deadline(ktw_word_load(stand_in)));
	}
	return count;
}

/* Gives an expiry that has been fetched back to the engine, as an unread one. */
int ktw_array_expire_again(struct ktwheel_array *array, u32 index)
{
	u64 deadline = ktw_word_deadline(ktw_word_load(ktw_array_word(array, index)));

	/* Use the earliest time that rounds to @deadline, which may itself be in the future. */
	return ktw_array_set_in_engine(array, index, deadline ? deadline - KTW_WORD_STATE : 0);
}

/* Undoes ktw_array_expire_again(). Nobody else may be changing the word. */
void ktw_array_withdraw(struct ktwheel_array *array, u32 index)
{
	u64 *shared = ktw_array_word(array, index), word = ktw_word_load(shared);

	ktw_array_clear(array, index);
	ktw_word_store(shared, ktw_word_deadline(word));
}

/* Rounds up, so that a wait is never too short. */
int ktw_to_poll_timeout(u64 ns)
{
	u64 ms = ns / KTWHEEL_MSEC + (ns % KTWHEEL_MSEC != 0);

	return ms < INT_MAX ? (int)ms : INT_MAX;
}

/* Calls @take until it gives a count or an error, or until the time is up. */
int ktw_array_wait(struct ktwheel_array *array, int timeout_ms, int (*take)(void *arg), void *arg)
{
	const struct ktw_engine *engine = array->engine;
	struct pollfd ready = { .fd = engine->options.fd, .events = POLLIN };
	u64 end = timeout_ms > 0 ? ktw_engine_now(engine) + timeout_ms * KTWHEEL_MSEC : 0;

	for (;;) {
		int ret = take(arg);

		if (ret || !timeout_ms || !engine->time_passes)
			return ret;
		if (timeout_ms > 0) {
			u64 now = ktw_engine_now(engine);

			if (now >= end)
				return 0;
			timeout_ms = ktw_to_poll_timeout(end - now);
		}
		if (poll(&ready, 1, timeout_ms) < 0)
			return -errno;
	}
}

/* Only a write against the rules can expire an index past the count, and it is dropped. */
static int drop_unknown(struct ktwheel_array *array, u32 *indexes, int count)
{
	u32 known = ktw_array_known_count(array);
	int i = 0, kept;

	while (i < count && indexes[i] < known)
		i++;
	for (kept = i; i < count; i++) {
		if (ktw_array_check_index(array, indexes[i]) != -ERANGE)
			indexes[kept++] = indexes[i];
	}
	return kept;
}

static noinline int fetch_known(const struct index_buffer *buffer)
{
	int count;

	do {
		count = ktw_array_fetch(buffer->array, buffer->indexes, buffer->max);
		if (count <= 0)
			return count;
		count = drop_unknown(buffer->array, buffer->indexes, count);
	} while (!count);
	return count;
}

static inline int take_indexes(void *arg)
{
	const struct index_buffer *buffer = arg;

	return ktw_array_nothing_is_due(buffer->array) ? 0 : fetch_known(buffer);
}

int ktwheel_array_read(struct ktwheel_array *array, uint32_t *indexes, size_t max, int timeout_ms)
{
	struct index_buffer buffer = {
		array, indexes, max < KTW_CAPACITY_MAX ? max : KTW_CAPACITY_MAX
	};
	int err = indexes && max ? ktw_array_check_process(array) : -EINVAL;

	if (err)
		return err;
	if (!timeout_ms)
		return take_indexes(&buffer);
	return ktw_array_wait(array, timeout_ms, take_indexes, &buffer);
}
