/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A wheel with its whole mapping, if it has one: where things lie there, and setting timers. */
#ifndef KTWHEEL_TEST_POSTING_H
#define KTWHEEL_TEST_POSTING_H

#include <stddef.h>
#include <sys/param.h>

#include "../process.h"
#include "set_deadline.h"

#define ARRAY_FLAGS	(KTW_SETUP_POSTS | KTW_SETUP_ARRAY | KTW_SETUP_INDEXES)

/* With this for a descriptor, set_deadline() fails where it would make a system call. */
#define NO_CALLS	(-1)

struct mapped_wheel {
	int fd;
	void *map;	/* NULL without KTW_SETUP_POSTS */
	size_t size;
};

static inline int map_wheel(struct mapped_wheel *wheel)
{
	wheel->size = KTW_SEGMENT_OFFSET(howmany(ktw_info(wheel->fd).capacity, KTW_SEGMENT_TIMERS));
	wheel->map = mmap(NULL, wheel->size, PROT_READ | PROT_WRITE, MAP_SHARED, wheel->fd, 0);
	return wheel->map == MAP_FAILED ? -errno : 0;
}

/* It reserves nothing. With KTW_SETUP_POSTS, a kernel that has no shared word gives -ENODEV. */
static inline int open_mapped(struct mapped_wheel *wheel, uint64_t flags, uint32_t capacity,
			      uint64_t tick)
{
	*wheel = (struct mapped_wheel){ .fd = ktw_open() };
	return ktw_setup(wheel->fd, .clock = CLOCK_MONOTONIC, .capacity = capacity, .tick_ns = tick,
			 .flags = flags) ?: flags ? map_wheel(wheel) : 0;
}

static inline void close_mapped(const struct mapped_wheel *wheel)
{
	if (wheel->map)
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
	return (uint64_t *)&segment_of(wheel, index)->words[index % KTW_SEGMENT_TIMERS];
}

static inline uint64_t *bound_of(const struct mapped_wheel *wheel, uint32_t index)
{
	uint32_t line = index % KTW_SEGMENT_TIMERS / KTW_LINE_TIMERS;

	return (uint64_t *)&segment_of(wheel, index)->bounds[line];
}

static inline unsigned int state_of(const struct mapped_wheel *wheel, uint32_t index)
{
	return word_load(word_of(wheel, index)) & KTW_WORD_STATE;
}

/* Changes an armed or stopped word, and posts nothing. False if the word is idle or held. */
static inline bool word_change(uint64_t *word, uint64_t deadline, unsigned int state)
{
	uint64_t old = word_load(word);

	while ((old & KTW_WORD_STATE) == KTW_STATE_ARMED ||
	       (old & KTW_WORD_STATE) == KTW_STATE_STOPPED)
		if (__atomic_compare_exchange_n(word, &old, deadline | state, false,
						__ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST))
			return true;
	return false;
}

/* Sets a reserved timer: through the mapping if there is one, or else by an ioctl. */
static inline int start_at(const struct mapped_wheel *wheel, uint32_t index, uint64_t deadline)
{
	if (wheel->map)
		return or_errno(set_deadline(wheel->fd, wheel->map, index,
					     round_to_word(deadline)));
	return ktw_add(wheel->fd, .index = index, .flags = KTW_ABSOLUTE | KTW_REPLACE,
		       .cookie = cookie_of(index), .time_ns = deadline);
}

static inline uint64_t round_to_tick(uint64_t time)
{
	return roundup(time, KTW_TICK_DEFAULT_NS);
}

/*
 * Some tests must finish their set-up before a deadline. Only counted time can promise that:
 * there, after_preparing() lies two thousand million instructions ahead, however slow the host.
 */
#define REQUIRE_TIME_TO_PREPARE() \
	SKIP_UNLESS(time_is_counted(), "must be ready before a deadline: needs counted time")

static inline uint64_t after_preparing(void)
{
	return round_to_tick(now_ns() + 2 * SEC);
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

/* Memory that a test shares with the children that it forks. */
static inline void *shared_page(void)
{
	return mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

#endif /* KTWHEEL_TEST_POSTING_H */
