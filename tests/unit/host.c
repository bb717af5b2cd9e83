// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A host for the core in which time is whatever the test says. */
#include <assert.h>
#include <stdlib.h>

#include "host.h"

void (*before_word_access)(void);

static void *zeroed(size_t size)
{
	void *memory = calloc(1, size);

	assert(memory);
	return memory;
}

struct ktw_wheel *host_new(u64 tick_ns, u64 now)
{
	struct ktw_wheel *wheel = zeroed(sizeof(*wheel));

	ktw_wheel_init(wheel);
	if (ktw_wheel_configure(wheel, tick_ns, KTW_CAPACITY_MAX))
		abort();
	ktw_wheel_set_time(wheel, now);
	return wheel;
}

static void free_chunk(struct ktw_chunk *chunk)
{
	free(chunk->timers);
	free(chunk->words);
}

static void free_leaf(struct ktw_leaf *leaf)
{
	free(leaf);
}

void host_free(struct ktw_wheel *wheel)
{
	ktw_table_destroy(&wheel->table, free_chunk, free_leaf);
	free(wheel);
}

int host_submit(struct ktw_wheel *wheel, struct ktw_request request)
{
	struct ktw_leaf **leaf;
	u32 done;
	int ret = ktw_wheel_submit(wheel, &request, 1, &done);

	if (ret != KTW_NEEDS_CHUNK)
		return ret;
	leaf = ktw_table_leaf(&wheel->table, request.index);
	if (!*leaf)
		*leaf = zeroed(sizeof(**leaf));
	*ktw_table_chunk(&wheel->table, request.index) = (struct ktw_chunk) {
		.timers = zeroed(KTW_CHUNK_TIMERS * sizeof(struct ktw_timer)),
		.words = zeroed(KTW_CHUNK_TIMERS * sizeof(u64)),
	};
	return ktw_wheel_submit(wheel, &request, 1, &done);
}

int host_add_at(struct ktw_wheel *wheel, u32 index, u64 deadline)
{
	return host_submit(wheel, (struct ktw_request) {
		.index = index, .op = KTW_OP_ADD, .flags = KTW_ABSOLUTE, .time_ns = deadline,
	});
}

void host_run_to(struct ktw_wheel *wheel, u64 now)
{
	ktw_wheel_set_time(wheel, now);
	while (ktw_wheel_has_work(wheel))
		ktw_wheel_advance(wheel, 1000);
}

bool host_next_expiry(struct ktw_wheel *wheel, struct ktw_expiry *record)
{
	while (!ktw_wheel_peek(wheel, record, 1)) {
		if (ktw_wheel_next_wake(wheel) == KTW_NEVER)
			return false;
		host_run_to(wheel, ktw_wheel_next_wake(wheel));
	}
	ktw_wheel_consume(wheel, record, 1);
	return true;
}

u64 *host_word(struct ktw_wheel *wheel, u32 index)
{
	return ktw_table_get(&wheel->table, index).word;
}

u64 due_time(u64 deadline, u64 tick_ns)
{
	u64 time = (deadline + 3) / 4 * 4;

	return time % tick_ns ? time - time % tick_ns + tick_ns : time;
}

u64 word_armed(u64 word, u64 deadline, u64 last_ioctl_deadline)
{
	u64 state = word & KTW_WORD_STATE, moved = word & KTW_WORD_MOVED;
	u64 rounded = (deadline + 3) / 4 * 4;

	if (state != KTW_STATE_ARMED && state != KTW_STATE_STOPPED)
		return word;
	if (rounded < (word & KTW_WORD_DEADLINE) && (moved || deadline < last_ioctl_deadline))
		return word;
	return moved | rounded | KTW_STATE_ARMED;
}

u64 word_stopped(u64 word)
{
	if ((word & KTW_WORD_STATE) != KTW_STATE_ARMED)
		return word;
	return (word & ~KTW_WORD_STATE) | KTW_STATE_STOPPED;
}
