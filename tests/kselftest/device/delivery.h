/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Many timers at once: adding them, and checking that each is delivered once and not early. */
#ifndef KTWHEEL_TEST_DELIVERY_H
#define KTWHEEL_TEST_DELIVERY_H

#include "posting.h"

/* Enough for several segments and levels. The long form is a million or more. */
static inline uint32_t crowd_size(void)
{
	return env_number("KTWHEEL_TEST_CROWD", on_checker_kernel() ? 40000 : 250000);
}

/* A series has cookies, except where the mapping could have set it. */
static inline bool series_has_cookies(int fd)
{
	return !(ktw_status(fd, 0).setup_flags & KTW_SETUP_POSTS);
}

/* Adds timers 0 to @count - 1, due @step apart from @first. Returns 0 or the first error. */
static inline int add_series(int fd, uint32_t count, uint64_t first, uint64_t step)
{
	struct ktw_request requests[KTW_BATCH_MAX];
	int32_t results[KTW_BATCH_MAX];
	bool cookies = series_has_cookies(fd);
	uint32_t index = 0;

	while (index < count) {
		int size, ran;

		for (size = 0; size < (int)KTW_BATCH_MAX && index < count; size++, index++)
			requests[size] = (struct ktw_request){
				.index = index,
				.op = KTW_OP_ADD,
				.flags = KTW_ABSOLUTE,
				.cookie = cookies ? cookie_of(index) : 0,
				.time_ns = first + index * step,
			};
		ran = ktw_batch(fd, requests, results, size);
		if (ran != size)
			return ran < 0 ? ran : -EIO;
		for (int i = 0; i < size; i++)
			if (results[i])
				return results[i];
	}
	return 0;
}

/* The same, but through the mapping if the wheel has one. */
static inline int start_series(const struct mapped_wheel *wheel, uint32_t count, uint64_t first,
			       uint64_t step)
{
	int err;

	if (!wheel->map)
		return add_series(wheel->fd, count, first, step);
	err = ktw_reserve(wheel->fd, .count = count);
	for (uint32_t index = 0; index < count && !err; index++) {
		err = start_at(wheel, index, first + index * step);
		if (!err && (index + 1) % (1024 * KTW_LINE_TIMERS) == 0)
			err = ktw_kick(wheel->fd);
	}
	return err;
}

/*
 * Gives the wheel work that expires nothing. The first timer in each of @lines lines is set for
 * @tick and then postponed, so the wheel looks at every one of those lines at @tick.
 */
static inline int pile_up(const struct mapped_wheel *wheel, uint32_t lines, uint64_t tick)
{
	uint32_t end = lines * KTW_LINE_TIMERS;
	int err = ktw_reserve(wheel->fd, .count = end + 1);

	for (uint32_t index = 0; index < end && !err; index += KTW_LINE_TIMERS)
		err = start_at(wheel, index, tick);
	if (!err && wheel->map)
		err = ktw_kick(wheel->fd);
	for (uint32_t index = 0; index < end && !err; index += KTW_LINE_TIMERS)
		err = start_at(wheel, index, tick + HOUR);
	return err ?: now_ns() < tick ? 0 : -ETIME;
}

struct delivery {
	uint32_t missing;
	uint32_t repeated;
	uint32_t wrong;		/* not the record of a timer in the series */
	uint32_t early;
	uint64_t worst_late;
};

/* Reads the series that was added with the same arguments, and anything readable after it. */
static inline struct delivery collect_series(int fd, uint32_t count, uint64_t first, uint64_t step)
{
	struct delivery delivery = { .missing = count };
	bool *seen = calloc(count, sizeof(*seen));
	bool cookies = series_has_cookies(fd);
	struct ktw_expiry records[256];

	while (seen && ktw_readable(fd, delivery.missing ? PATIENCE_MS : 0)) {
		int size = ktw_read(fd, records, ARRAY_SIZE(records));
		uint64_t now = now_ns();

		for (struct ktw_expiry *record = records; record < records + size; record++) {
			uint64_t deadline = first + record->index * step;
			uint64_t cookie = cookies ? cookie_of(record->index) : 0;

			if (record->index >= count || record->cookie != cookie ||
			    record->deadline_ns != (cookies ? deadline : round_to_word(deadline)) ||
			    record->count != 1) {
				delivery.wrong++;
				continue;
			}
			delivery.repeated += seen[record->index];
			delivery.missing -= !seen[record->index];
			seen[record->index] = true;
			if (now < deadline)
				delivery.early++;
			else if (now - deadline > delivery.worst_late)
				delivery.worst_late = now - deadline;
		}
	}
	free(seen);
	return delivery;
}

/* Expects each timer of a series exactly once and never early. Returns the worst lateness. */
static inline uint64_t expect_series(struct __test_metadata *_metadata, int fd, uint32_t count,
				     uint64_t first, uint64_t step)
{
	struct delivery delivery = collect_series(fd, count, first, step);

	EXPECT_EQ(0, delivery.missing);
	EXPECT_EQ(0, delivery.repeated);
	EXPECT_EQ(0, delivery.wrong);
	EXPECT_EQ(0, delivery.early);
	return delivery.worst_late;
}

/* Fires timer @index every 2 ms until @end, and returns its worst lateness. */
static inline uint64_t probe(int fd, uint32_t index, uint64_t end)
{
	struct ktw_expiry record;
	uint64_t worst = 0;

	for (uint64_t due = from_now(2 * MSEC); due < end; due = from_now(2 * MSEC)) {
		if (ktw_replace_at(fd, index, due) || ktw_wait(fd, &record) != (int)index)
			return UINT64_MAX;
		if (now_ns() - due > worst)
			worst = now_ns() - due;
	}
	return worst;
}

/*
 * Sleeps 200 us at a time from @start until @end, and returns the longest delay. For a real-time
 * thread that is the longest time for which the module kept the CPU.
 */
static inline uint64_t longest_oversleep(uint64_t start, uint64_t end)
{
	uint64_t worst = 0;

	for (uint64_t due = start; due < end; due = now_ns() + 200 * USEC) {
		uint64_t late;

		sleep_until(due);
		late = now_ns() - due;
		worst = MAX(worst, late);
	}
	return worst;
}

#endif /* KTWHEEL_TEST_DELIVERY_H */
