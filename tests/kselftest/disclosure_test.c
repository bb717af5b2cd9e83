// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Every byte that the device hands out is accounted for: no address, and nothing left over. */
#include "wheel_fixture.h"

#define FILLER		0x5a

TEST_F(wheel, info_is_written_in_full)
{
	struct ktw_info info, expected = {
		.clock = CLOCK_MONOTONIC,
		.capacity = KTW_CAPACITY_DEFAULT,
		.tick_ns = KTW_TICK_DEFAULT_NS,
		.next_wake_ns = KTW_NEVER,
	};

	memset(&info, FILLER, sizeof(info));
	ASSERT_EQ(0, ktw_ioctl(self->fd, KTW_IOC_INFO, &info));
	EXPECT_LE(info.now_ns, now_ns());
	expected.now_ns = info.now_ns;
	expected.features = info.features & KTW_FEATURE_SHARED_WORD;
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

TEST_F(wheel, new_words_are_zero_even_in_used_pages)
{
	const uint32_t count = 64 * CHUNK;
	uint32_t dirty = 0;

	REQUIRE_SHARED_WORD(self->fd);
	for (int round = 0; round < 3; round++) {
		int fd = ktw_open();
		uint64_t *words = ktw_map(fd, count);

		ASSERT_EQ(0, ktw_reserve(fd, .count = count));
		for (uint32_t i = 0; i < count; i++)
			dirty += words[i] != 0;
		memset(words, FILLER, count * sizeof(*words));
		munmap(words, count * sizeof(*words));
		close(fd);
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
	EXPECT_LE(12, numbers);
}

TEST_HARNESS_MAIN
