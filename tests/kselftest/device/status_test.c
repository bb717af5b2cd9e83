// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* KTW_IOC_STATUS, and the count of pending timers that it shares with fdinfo. */
#include "delivery.h"
#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, ioctls) { .capacity = CAPACITY };
FIXTURE_VARIANT_ADD(wheel, mapping) { .flags = KTW_SETUP_POSTS, .capacity = CAPACITY };

static uint64_t pending(int fd)
{
	return ktw_status(fd, KTW_STATUS_PENDING).pending;
}

TEST_F(wheel, pending_counts_armed_and_unread_timers_in_every_segment)
{
	const uint32_t indexes[] = { 0, CHUNK - 1, 3 * KTW_SEGMENT_TIMERS + CHUNK, CAPACITY - 1 };
	struct ktw_expiry record;

	EXPECT_EQ(0, pending(self->fd));
	for (size_t i = 0; i < ARRAY_SIZE(indexes); i++) {
		ASSERT_EQ(0, ktw_reserve(self->fd, .first = indexes[i], .count = 1));
		ASSERT_EQ(0, start_at(&self->wheel, indexes[i], i ? from_now(HOUR) : PAST));
	}
	EXPECT_EQ(4, pending(self->fd));
	EXPECT_EQ(4, fdinfo(self->fd, "pending"));
	EXPECT_EQ(3, fdinfo(self->fd, "armed"));
	EXPECT_EQ(0, ktw_status(self->fd, 0).pending);
	ASSERT_EQ(1, ktw_read(self->fd, &record, 1));
	EXPECT_EQ(3, pending(self->fd));
}

TEST_F(wheel, stopped_timers_are_not_pending)
{
	uint64_t deadline = from_now(HOUR);

	ASSERT_EQ(0, start_series(&self->wheel, 2000, deadline, 0));
	EXPECT_EQ(2000, pending(self->fd));
	for (uint32_t index = 0; index < 2000; index++) {
		if (self->wheel.map)
			word_change(word_of(&self->wheel, index), deadline, KTW_STATE_STOPPED);
		else
			ktw_cancel(self->fd, .index = index);
	}
	EXPECT_EQ(0, pending(self->fd));
	EXPECT_EQ(0, fdinfo(self->fd, "pending"));
	EXPECT_EQ(0, fdinfo(self->fd, "armed"));
}

TEST_F(wheel, counters_are_those_of_fdinfo)
{
	uint64_t first = after_preparing() + 4;
	struct ktw_status status;

	REQUIRE_TIME_TO_PREPARE();
	ASSERT_EQ(0, add_series(self->fd, 3, first, MSEC));
	expect_series(_metadata, self->fd, 3, first, MSEC);
	status = ktw_status(self->fd, 0);
	EXPECT_EQ(variant->flags, status.setup_flags);
	EXPECT_EQ(0, status.extent);
	EXPECT_EQ(3, status.fired);
	EXPECT_LT(0, status.worst_late_ns);
	EXPECT_GE(now_ns() - first, status.worst_late_ns);
	EXPECT_EQ(fdinfo(self->fd, "worst-late-ns"), status.worst_late_ns);
	EXPECT_EQ(fdinfo(self->fd, "memory-bytes"), status.memory_bytes);
}

TEST_F(wheel, unknown_flags_and_reserved_fields_are_refused)
{
	struct ktw_status refused[] = {
		{ .flags = 1U << 31 }, { .reserved[0] = 1 }, { .reserved[5] = 1ULL << 63 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++)
		EXPECT_EQ(-EINVAL, ktw_ioctl(self->fd, KTW_IOC_STATUS, &refused[i]));
}

TEST_HARNESS_MAIN
