// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An array: a shared wheel that is read as indexes, and knows how far it is reserved. */
#include "delivery.h"
#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, array) { .flags = ARRAY_FLAGS, .capacity = CAPACITY };

static uint32_t extent(int fd)
{
	return ktw_status(fd, 0).extent;
}

TEST_F(wheel, blocking_read_gives_the_index_of_a_posted_timer)
{
	uint64_t deadline = from_now(5 * MSEC);
	uint32_t indexes[4];

	ASSERT_EQ(0, ktw_reserve(self->fd, .first = CAPACITY - 1, .count = 1));
	ASSERT_EQ(0, start_at(&self->wheel, CAPACITY - 1, deadline));
	ASSERT_EQ(0, fcntl(self->fd, F_SETFL, 0));
	ASSERT_EQ(sizeof(*indexes), read(self->fd, indexes, sizeof(indexes)));
	EXPECT_LE(deadline, now_ns());
	EXPECT_EQ(CAPACITY - 1, indexes[0]);
	EXPECT_EQ(deadline | KTW_STATE_IDLE, word_load(word_of(&self->wheel, CAPACITY - 1)));
}

TEST_F(wheel, read_gives_as_many_whole_indexes_as_fit)
{
	uint32_t indexes[1000];

	ASSERT_EQ(0, add_series(self->fd, ARRAY_SIZE(indexes), PAST, 0));
	EXPECT_EQ(-EINVAL, or_errno(read(self->fd, indexes, 3)));
	ASSERT_EQ(4, read(self->fd, indexes, 7));
	ASSERT_EQ(sizeof(indexes) - 4, read(self->fd, indexes + 1, sizeof(indexes) - 4));
	for (size_t i = 0; i < ARRAY_SIZE(indexes); i++)
		ASSERT_EQ(i, indexes[i]);
	EXPECT_EQ(-EAGAIN, or_errno(read(self->fd, indexes, sizeof(indexes))));
}

TEST_F(wheel, read_that_faults_loses_no_index)
{
	char *edge = memory_edge();
	uint32_t indexes[10];

	ASSERT_EQ(0, add_series(self->fd, 10, PAST, 0));
	EXPECT_EQ(-EFAULT, or_errno(read(self->fd, edge - 2, sizeof(indexes))));
	ASSERT_EQ(12, read(self->fd, edge - 14, sizeof(indexes)));
	memcpy(indexes, edge - 14, 12);
	ASSERT_EQ(28, read(self->fd, indexes + 3, 28));
	for (size_t i = 0; i < ARRAY_SIZE(indexes); i++)
		EXPECT_EQ(i, indexes[i]);
}

TEST_F(wheel, extent_grows_with_each_reserve_that_leaves_no_gap)
{
	EXPECT_EQ(0, extent(self->fd));
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = 10));
	EXPECT_EQ(10, extent(self->fd));
	ASSERT_EQ(0, ktw_reserve(self->fd, .first = 10, .count = CHUNK));
	EXPECT_EQ(CHUNK + 10, extent(self->fd));

	ASSERT_EQ(0, ktw_reserve(self->fd, .count = 5));
	ASSERT_EQ(0, ktw_reserve(self->fd, .first = CHUNK + 11, .count = 1));
	ASSERT_EQ(-ERANGE, ktw_reserve(self->fd, .count = CAPACITY + 1));
	EXPECT_EQ(CHUNK + 10, extent(self->fd));
}

TEST_F(wheel, trim_is_refused)
{
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = CHUNK));
	EXPECT_EQ(-EINVAL, ktw_trim(self->fd, .count = CAPACITY));
	EXPECT_EQ(CHUNK, fdinfo(self->fd, "reserved"));
}

TEST_HARNESS_MAIN
