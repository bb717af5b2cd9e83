/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A storm: many wheels of one user, kept due faster than a CPU could serve them. */
#ifndef KTWHEEL_TEST_STORM_H
#define KTWHEEL_TEST_STORM_H

#include <sys/resource.h>

#include "posting.h"

#define MOST_WHEELS	1024
/* The time between expiries, over all the wheels. An interrupt takes longer than this. */
#define STORM_STEP_NS	750

struct storm {
	struct mapped_wheel wheels[MOST_WHEELS];
	uint32_t count;
	uint64_t tick;
	uint32_t timers;	/* in each wheel */
};

static inline int open_storm(struct storm *storm, uint32_t count, uint64_t tick)
{
	const struct rlimit files = { 2 * MOST_WHEELS, 2 * MOST_WHEELS };
	/* Two storms fit in a user's quota. */
	uint32_t capacity = KTW_CAPACITY_DEFAULT / 2 / count;
	int err = or_errno(setrlimit(RLIMIT_NOFILE, &files));

	storm->count = count;
	storm->tick = tick;
	for (uint32_t i = 0; i < count && !err; i++)
		err = open_mapped(&storm->wheels[i], KTW_SETUP_POSTS | KTW_SETUP_INDEXES, capacity,
				  tick);
	return err;
}

static inline void close_storm(const struct storm *storm)
{
	for (uint32_t i = 0; i < storm->count; i++)
		close_mapped(&storm->wheels[i]);
}

/* Sets @timers in each wheel, @step apart. All wheels start at @first, and then take turns. */
static inline int set_storm(struct storm *storm, uint32_t timers, uint64_t first, uint64_t step)
{
	int err = 0;

	storm->timers = timers;
	for (uint32_t i = 0; i < storm->count && !err; i++) {
		const struct mapped_wheel *wheel = &storm->wheels[i];
		uint64_t turn = step * i / storm->count;

		err = ktw_reserve(wheel->fd, .count = timers) ?: start_at(wheel, 0, first);
		for (uint32_t index = 1; index < timers && !err; index++)
			err = start_at(wheel, index, first + index * step + turn);
		err = err ?: ktw_kick(wheel->fd);
	}
	return err;
}

static inline int start_storm(struct storm *storm, uint64_t first, uint64_t duration)
{
	uint64_t step = MAX(storm->tick, storm->count * STORM_STEP_NS);
	uint32_t room = ktw_info(storm->wheels[0].fd).capacity;

	/* A long storm is thinner, to stay within the capacity. */
	step = MAX(step, duration / room + 1);
	return set_storm(storm, howmany(duration, step), first, step);
}

/* Reads every expiry. Returns 0 if each wheel gave as many as were set. */
static inline int drain_storm(const struct storm *storm)
{
	uint32_t indexes[1024];

	for (uint32_t i = 0; i < storm->count; i++) {
		int fd = storm->wheels[i].fd;
		uint32_t got = 0;

		while (got < storm->timers) {
			ssize_t size = read(fd, indexes, sizeof(indexes));

			if (size > 0)
				got += size / sizeof(*indexes);
			else if (!ktw_readable(fd, PATIENCE_MS))
				return -ETIMEDOUT;
		}
		if (got != storm->timers)
			return -EOVERFLOW;
	}
	return 0;
}

#endif /* KTWHEEL_TEST_STORM_H */
