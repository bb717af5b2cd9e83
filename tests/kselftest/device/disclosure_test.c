// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Every byte that the device hands out is accounted for: no address, and nothing left over. */
#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, ioctls) {};

#define FILLER		0x5a

TEST_F(wheel, info_is_written_in_full)
{
	struct ktw_info info, expected = {
		.clock = CLOCK_MONOTONIC,
		.capacity = KTW_CAPACITY_DEFAULT,
		.tick_ns = KTW_TICK_DEFAULT_NS,
		.features = KTW_FEATURE_POSTS | KTW_FEATURE_TRIM | KTW_FEATURE_SIGNAL |
			    KTW_FEATURE_TARGETS | KTW_FEATURE_CLAIM,
		.next_wake_ns = KTW_NEVER,
	};

	memset(&info, FILLER, sizeof(info));
	ASSERT_EQ(0, ktw_ioctl(self->fd, KTW_IOC_INFO, &info));
	EXPECT_LE(info.now_ns, now_ns());
	expected.now_ns = info.now_ns;
	expected.features |= info.features & KTW_FEATURE_SHARED_WORD;
	EXPECT_EQ(0, memcmp(&expected, &info, sizeof(info)));
}

TEST_F(wheel, query_is_written_in_full)
{
	const struct ktw_query expected = {
		.index = 1,
		.flags = KTW_QUERY_PERIODIC,
		.cookie = 2,
		.deadline_ns = KTW_NEVER,
		.timeout_ns = HOUR,
	};
	struct ktw_query query;

	ASSERT_EQ(0, ktw_add(self->fd, .index = 1, .cookie = 2, .time_ns = KTW_NEVER,
			     .period_ns = HOUR));
	ASSERT_EQ(0, ktw_query(self->fd, 1, &query));
	EXPECT_EQ(0, memcmp(&expected, &query, sizeof(query)));
}

TEST_F(wheel, status_is_written_in_full)
{
	struct ktw_status status, expected = { .fired = 1 };

	ASSERT_EQ(0, ktw_add_at(self->fd, 1, PAST));
	memset(&status, FILLER, sizeof(status));
	memset(status.reserved, 0, sizeof(status.reserved));
	status.flags = 0;
	ASSERT_EQ(0, ktw_ioctl(self->fd, KTW_IOC_STATUS, &status));
	expected.memory_bytes = fdinfo(self->fd, "memory-bytes");
	EXPECT_EQ(0, memcmp(&expected, &status, sizeof(status)));
}

TEST_F(wheel, array_read_writes_its_indexes_and_no_more)
{
	uint32_t indexes[64], expected[64];

	memset(indexes, FILLER, sizeof(indexes));
	memset(expected, FILLER, sizeof(expected));
	expected[0] = 9;
	ASSERT_EQ(0, ktw_setup(self->fd, .clock = CLOCK_MONOTONIC, .flags = ARRAY_FLAGS));
	ASSERT_EQ(0, ktw_add(self->fd, .index = 9));
	ASSERT_EQ(sizeof(*indexes), read(self->fd, indexes, sizeof(indexes)));
	EXPECT_EQ(0, memcmp(expected, indexes, sizeof(indexes)));
}

TEST_F(wheel, read_writes_its_records_and_no_more)
{
	struct ktw_expiry records[2], expected[2];

	memset(records, FILLER, sizeof(records));
	memset(expected, FILLER, sizeof(expected));
	expected[0] = (struct ktw_expiry){ 1, 0, cookie_of(1), PAST, 1 };
	ASSERT_EQ(0, ktw_add_at(self->fd, 1, PAST));
	ASSERT_EQ(1, ktw_read(self->fd, records, 2));
	EXPECT_EQ(0, memcmp(expected, records, sizeof(records)));
}

/* Counts the words in @size bytes that differ from @expected, and then fills them all. */
static uint32_t check_and_fill(void *start, size_t size, uint64_t expected)
{
	uint64_t *words = start;
	uint32_t dirty = 0;

	for (size_t i = 0; i < size / sizeof(*words); i++)
		dirty += words[i] != expected;
	memset(start, FILLER, size);
	return dirty;
}

TEST_F(wheel, new_pages_hold_only_zero_and_never)
{
	const size_t times = offsetof(struct ktw_header, read_collects);
	uint32_t dirty = 0;

	for (int round = 0; round < 3; round++) {
		struct mapped_wheel wheel;
		struct ktw_segment *segment;
		size_t rest_of_page;

		SKIP_UNLESS(open_mapped(&wheel, KTW_SETUP_POSTS, KTW_SEGMENT_TIMERS, 0) != -ENODEV,
			    "no shared word on this kernel");
		ASSERT_EQ(0, ktw_reserve(wheel.fd, .count = KTW_SEGMENT_TIMERS));
		segment = segment_of(&wheel, 0);
		rest_of_page = PAGE - offsetof(struct ktw_segment, posts) % PAGE;
		/* The next read is published by the first call that changes the wheel. */
		ASSERT_EQ(0, ktw_kick(wheel.fd));
		dirty += check_and_fill(wheel.map, times, KTW_NEVER);
		dirty += check_and_fill(wheel.map + times, PAGE - times, 0);
		dirty += check_and_fill(segment->words, sizeof(segment->words), 0);
		dirty += check_and_fill(segment->bounds, sizeof(segment->bounds), KTW_NEVER);
		dirty += check_and_fill(&segment->posts, rest_of_page, 0);
		close_mapped(&wheel);
	}
	EXPECT_EQ(0, dirty);
}

TEST_F(wheel, fdinfo_holds_only_small_decimal_numbers)
{
	char path[64], line[128], name[32], value[32];
	int numbers = 0;
	FILE *file;

	ASSERT_EQ(0, ktw_add_in(self->fd, 0, HOUR));
	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", self->fd);
	file = fopen(path, "re");
	ASSERT_NE(NULL, file);
	while (fgets(line, sizeof(line), file)) {
		if (sscanf(line, "ktwheel-%31s %31s", name, value) != 2 || !strcmp(name, "clock:"))
			continue;
		EXPECT_EQ(strlen(value), strspn(value, "0123456789"));
		EXPECT_GT(10, strlen(value))
			TH_LOG("%s", line);
		numbers++;
	}
	fclose(file);
	EXPECT_LE(20, numbers);
}

TEST_HARNESS_MAIN
