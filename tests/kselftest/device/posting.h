/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A wheel of any kind with its whole mapping, and where things lie in that mapping. */
#ifndef KTWHEEL_TEST_POSTING_H
#define KTWHEEL_TEST_POSTING_H

#include <stddef.h>

#include "../process.h"
#include "set_deadline.h"

#define ARRAY_FLAGS	(KTW_SETUP_POSTS | KTW_SETUP_ARRAY | KTW_SETUP_INDEXES)

struct mapped_wheel {
	int fd;
	bool posting;
	void *map;
	size_t size;
};

static inline size_t mapping_size(bool posting, uint32_t capacity)
{
	if (posting)
		return KTW_SEGMENT_OFFSET((capacity + KTW_SEGMENT_TIMERS - 1) / KTW_SEGMENT_TIMERS);
	return capacity * sizeof(uint64_t);
}

/* It reserves nothing. Gives -ENODEV on a kernel with no shared word. */
static inline int open_mapped(struct mapped_wheel *wheel, uint64_t flags, uint32_t capacity,
			      uint64_t tick)
{
	int err;

	*wheel = (struct mapped_wheel){ ktw_open(), flags, MAP_FAILED,
					mapping_size(flags, capacity) };
	err = ktw_setup(wheel->fd, .clock = CLOCK_MONOTONIC, .capacity = capacity, .tick_ns = tick,
			.flags = flags);
	if (err)
		return err;
	wheel->map = mmap(NULL, wheel->size, PROT_READ | PROT_WRITE, MAP_SHARED, wheel->fd, 0);
	return wheel->map == MAP_FAILED ? -errno : 0;
}

static inline void close_mapped(const struct mapped_wheel *wheel)
{
	munmap(wheel->map, wheel->size);
	close(wheel->fd);
}

static inline struct ktw_header *header_of(const struct mapped_wheel *wheel)
{
	return wheel->map;
}

static inline struct ktw_segment *segment_of(const struct mapped_wheel *wheel, uint32_t index)
{
	return wheel->map + KTW_SEGMENT_OFFSET(index / KTW_SEGMENT_TIMERS);
}

static inline uint64_t *word_of(const struct mapped_wheel *wheel, uint32_t index)
{
	if (!wheel->posting)
		return (uint64_t *)wheel->map + index;
	return (uint64_t *)&segment_of(wheel, index)->words[index % KTW_SEGMENT_TIMERS];
}

static inline uint64_t *bound_of(const struct mapped_wheel *wheel, uint32_t index)
{
	uint32_t line = index % KTW_SEGMENT_TIMERS / KTW_LINE_TIMERS;

	return (uint64_t *)&segment_of(wheel, index)->bounds[line];
}

/* Starts a reserved timer in the wheel's usual way: by a post, or else by an ioctl. */
static inline int start_at(const struct mapped_wheel *wheel, uint32_t index, uint64_t deadline)
{
	if (wheel->posting)
		return or_errno(set_deadline(wheel->fd, wheel->map, index, deadline));
	return ktw_add_at(wheel->fd, index, deadline);
}

/* Moves timers 0 to @count - 1 to a later deadline. Returns how many had not yet expired. */
static inline uint32_t push_back(const struct mapped_wheel *wheel, uint32_t count,
				 uint64_t deadline)
{
	uint32_t moved = 0;

	for (uint32_t index = 0; index < count; index++)
		moved += word_change(word_of(wheel, index), deadline, KTW_STATE_ARMED);
	return moved;
}

/* A time by which a test has made a few thousand changes, even on a busy host. */
static inline uint64_t after_preparing(void)
{
	return from_now(on_checker_kernel() ? 2 * SEC : 500 * MSEC);
}

/* The same, for a test that also adds @count timers and pushes each of them back. */
static inline uint64_t after_adding(uint32_t count)
{
	uint64_t slowest_add = (on_checker_kernel() ? 200 : 50) * USEC;

	return after_preparing() + (time_is_bounded() ? 0 : count * slowest_add);
}

static inline int load_without_handler(const void *address)
{
	signal(SIGBUS, SIG_DFL);
	word_load(address);
	return 0;
}

static inline bool raises_sigbus(const void *address)
{
	return IN_CHILD(load_without_handler(address)) == -SIGBUS;
}

#endif /* KTWHEEL_TEST_POSTING_H */
