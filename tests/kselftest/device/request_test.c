// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Add, refresh, cancel and query, in the cases that need no waiting. */
#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, ioctls) {};
FIXTURE_VARIANT_ADD(wheel, mapped_smallest_tick) {
	.flags = KTW_SETUP_POSTS,
	.tick = KTW_TICK_MIN_NS,
};

/* Expects that a call made at or after @before left timer 1 due @distance after the call. */
static void expect_timer(struct __test_metadata *_metadata, int fd, uint64_t before,
			 uint64_t distance, uint64_t timeout)
{
	struct ktw_query query;

	ASSERT_EQ(0, ktw_query(fd, 1, &query));
	EXPECT_GE(query.deadline_ns, before + distance);
	EXPECT_LE(query.deadline_ns, from_now(distance));
	EXPECT_EQ(timeout, query.timeout_ns);
	EXPECT_EQ(cookie_of(1), query.cookie);
}

TEST_F(wheel, relative_times_count_from_the_call)
{
	uint64_t before = now_ns();

	ASSERT_EQ(0, ktw_add_in(self->fd, 1, HOUR));
	expect_timer(_metadata, self->fd, before, HOUR, HOUR);

	before = now_ns();
	ASSERT_EQ(0, ktw_refresh(self->fd, .index = 1));
	expect_timer(_metadata, self->fd, before, HOUR, HOUR);

	before = now_ns();
	ASSERT_EQ(0, ktw_refresh(self->fd, .index = 1, .flags = KTW_NEW_TIMEOUT,
				 .time_ns = HOUR / 2));
	expect_timer(_metadata, self->fd, before, HOUR / 2, HOUR / 2);

	ASSERT_EQ(0, ktw_refresh(self->fd, .index = 1, .flags = KTW_ABSOLUTE,
				 .time_ns = 9000 * HOUR));
	EXPECT_EQ(9000 * HOUR, ktw_deadline(self->fd, 1));

	before = now_ns();
	ASSERT_EQ(0, ktw_refresh(self->fd, .index = 1));
	expect_timer(_metadata, self->fd, before, HOUR / 2, HOUR / 2);
	EXPECT_EQ(1, fdinfo(self->fd, "armed"));
}

TEST_F(wheel, absolute_add_takes_its_distance_as_the_timeout)
{
	uint64_t deadline = from_now(HOUR) - 3;
	struct ktw_query query;

	ASSERT_EQ(0, ktw_add_at(self->fd, 1, deadline));
	ASSERT_EQ(0, ktw_query(self->fd, 1, &query));
	EXPECT_EQ(0, query.flags);
	EXPECT_EQ(deadline, query.deadline_ns);
	EXPECT_LE(query.timeout_ns, HOUR);
	EXPECT_GE(query.timeout_ns, deadline - now_ns());

	ASSERT_EQ(0, ktw_add_at(self->fd, 2, PAST));
	ASSERT_EQ(0, ktw_query(self->fd, 2, &query));
	EXPECT_EQ(KTW_QUERY_UNREAD, query.flags);
	EXPECT_EQ(0, query.timeout_ns);
}

TEST_F(wheel, past_deadline_is_readable_at_once)
{
	struct ktw_expiry records[4];

	ASSERT_EQ(0, ktw_add_at(self->fd, 0, 0));
	EXPECT_TRUE(ktw_readable(self->fd, 0));
	ASSERT_EQ(0, ktw_add_at(self->fd, 1, now_ns() - 4));
	ASSERT_EQ(0, ktw_add_in(self->fd, 2, 0));
	EXPECT_EQ(3, ktw_read(self->fd, records, 4));
	EXPECT_EQ(0, fdinfo(self->fd, "interrupts"));

	ASSERT_EQ(0, ktw_add_in(self->fd, 3, HOUR));
	ASSERT_EQ(0, ktw_refresh(self->fd, .index = 3, .flags = KTW_ABSOLUTE, .time_ns = PAST));
	EXPECT_TRUE(ktw_readable(self->fd, 0));
}

TEST_F(wheel, huge_times_saturate)
{
	static const uint64_t times[] = { KTW_NEVER, INT64_MAX, 1ULL << 63, UINT64_MAX };

	for (uint32_t i = 0; i < ARRAY_SIZE(times); i++) {
		ASSERT_EQ(0, ktw_add_in(self->fd, i, times[i]));
		EXPECT_EQ(KTW_NEVER, ktw_deadline(self->fd, i));
		ASSERT_EQ(0, ktw_refresh(self->fd, .index = i));
		EXPECT_EQ(KTW_NEVER, ktw_deadline(self->fd, i));
		ASSERT_EQ(0, ktw_add_at(self->fd, 10 + i, times[i]));
		EXPECT_EQ(KTW_NEVER, ktw_deadline(self->fd, 10 + i));
	}
	EXPECT_FALSE(ktw_readable(self->fd, 5));
}

TEST_F(wheel, huge_period_fires_once)
{
	struct ktw_expiry record;

	ASSERT_EQ(0, ktw_add(self->fd, .period_ns = UINT64_MAX));
	ASSERT_EQ(1, ktw_read(self->fd, &record, 1));
	EXPECT_EQ(1, record.count);
	EXPECT_EQ(KTW_NEVER, ktw_deadline(self->fd, 0));
}

TEST_F(wheel, pending_index_is_taken_unless_replaced)
{
	struct ktw_query query;

	ASSERT_EQ(0, ktw_add(self->fd, .flags = KTW_REPLACE, .cookie = 1, .period_ns = HOUR));
	EXPECT_EQ(-EEXIST, ktw_add_in(self->fd, 0, HOUR));
	EXPECT_TRUE(ktw_readable(self->fd, 0));

	ASSERT_EQ(0, ktw_add(self->fd, .flags = KTW_REPLACE, .cookie = 2, .time_ns = 2 * HOUR));
	EXPECT_FALSE(ktw_readable(self->fd, 0));
	EXPECT_EQ(-EEXIST, ktw_add_in(self->fd, 0, HOUR));
	ASSERT_EQ(0, ktw_query(self->fd, 0, &query));
	EXPECT_EQ(0, query.flags);
	EXPECT_EQ(2, query.cookie);
	EXPECT_EQ(2 * HOUR, query.timeout_ns);
	EXPECT_EQ(1, fdinfo(self->fd, "armed"));
}

TEST_F(wheel, idle_timer_gives_enoent)
{
	const uint32_t cancelled = 0, delivered = 1, unused = 2, unallocated = 9 * CHUNK;
	const uint32_t idle[] = { cancelled, delivered, unused, unallocated };
	struct ktw_expiry record;

	ASSERT_EQ(0, ktw_add_in(self->fd, cancelled, HOUR));
	ASSERT_EQ(0, ktw_cancel(self->fd, .index = cancelled));
	ASSERT_EQ(0, ktw_add_at(self->fd, delivered, PAST));
	ASSERT_EQ(1, ktw_read(self->fd, &record, 1));

	for (size_t i = 0; i < ARRAY_SIZE(idle); i++) {
		EXPECT_EQ(-ENOENT, ktw_refresh(self->fd, .index = idle[i]));
		EXPECT_EQ(-ENOENT, ktw_cancel(self->fd, .index = idle[i]));
		EXPECT_EQ(-ENOENT, ktw_deadline(self->fd, idle[i]));
		EXPECT_EQ(CHUNK, fdinfo(self->fd, "reserved"));
		EXPECT_EQ(0, ktw_add_in(self->fd, idle[i], HOUR));
	}
}

TEST_F(wheel, refresh_withdraws_an_unread_expiry)
{
	struct ktw_expiry record;

	ASSERT_EQ(0, ktw_add_at(self->fd, 0, PAST));
	ASSERT_TRUE(ktw_readable(self->fd, 0));
	ASSERT_EQ(0, ktw_refresh(self->fd, .flags = KTW_NEW_TIMEOUT, .time_ns = HOUR));
	EXPECT_FALSE(ktw_readable(self->fd, 0));
	EXPECT_EQ(-EAGAIN, ktw_read(self->fd, &record, 1));
}

TEST_F(wheel, cancelling_the_only_expiry_makes_poll_block)
{
	ASSERT_EQ(0, ktw_add_at(self->fd, 0, PAST));
	ASSERT_TRUE(ktw_readable(self->fd, 0));
	ASSERT_EQ(0, ktw_cancel(self->fd, .index = 0));
	EXPECT_FALSE(ktw_readable(self->fd, 5));
}

TEST_F(wheel, unread_periodic_timer_keeps_its_period_and_phase)
{
	struct ktw_expiry record;
	struct ktw_query query;

	ASSERT_EQ(0, ktw_add(self->fd, .flags = KTW_ABSOLUTE, .time_ns = PAST, .period_ns = HOUR));
	ASSERT_EQ(0, ktw_query(self->fd, 0, &query));
	EXPECT_EQ(KTW_QUERY_PERIODIC | KTW_QUERY_UNREAD, query.flags);
	EXPECT_EQ(PAST, query.deadline_ns);
	EXPECT_EQ(HOUR, query.timeout_ns);

	ASSERT_EQ(1, ktw_read(self->fd, &record, 1));
	ASSERT_EQ(0, ktw_query(self->fd, 0, &query));
	EXPECT_EQ(KTW_QUERY_PERIODIC, query.flags);
	EXPECT_EQ(PAST + record.count * HOUR, query.deadline_ns);
	EXPECT_EQ(0, ktw_cancel(self->fd, .index = 0));
	EXPECT_EQ(0, fdinfo(self->fd, "armed"));
}

static const struct {
	unsigned long command;
	struct ktw_request request;
	int error;
} refused[] = {
	{ KTW_IOC_ADD, { .flags = KTW_REPLACE, .op = KTW_OP_ADD }, EINVAL },
	{ KTW_IOC_ADD, { .flags = KTW_REPLACE | KTW_NEW_TIMEOUT }, EINVAL },
	{ KTW_IOC_ADD, { .flags = KTW_REPLACE | 1 << 3 }, EINVAL },
	{ KTW_IOC_ADD, { .flags = KTW_REPLACE | 1 << 15 }, EINVAL },
	{ KTW_IOC_ADD, { .index = KTW_CAPACITY_DEFAULT }, ERANGE },
	{ KTW_IOC_ADD, { .index = UINT32_MAX }, ERANGE },
	{ KTW_IOC_ADD, { .cookie = 1, .period_ns = 1 }, EEXIST },
	{ KTW_IOC_REFRESH, { .op = KTW_OP_REFRESH }, EINVAL },
	{ KTW_IOC_REFRESH, { .flags = KTW_REPLACE }, EINVAL },
	{ KTW_IOC_REFRESH, { .flags = KTW_ABSOLUTE | KTW_NEW_TIMEOUT, .time_ns = 1 }, EINVAL },
	{ KTW_IOC_REFRESH, { .flags = 1 << 3 }, EINVAL },
	{ KTW_IOC_REFRESH, { .cookie = 1 }, EINVAL },
	{ KTW_IOC_REFRESH, { .time_ns = 1 }, EINVAL },
	{ KTW_IOC_REFRESH, { .period_ns = 1 }, EINVAL },
	{ KTW_IOC_REFRESH, { .index = KTW_CAPACITY_DEFAULT }, ERANGE },
	{ KTW_IOC_CANCEL, { .op = KTW_OP_CANCEL }, EINVAL },
	{ KTW_IOC_CANCEL, { .flags = KTW_ABSOLUTE }, EINVAL },
	{ KTW_IOC_CANCEL, { .cookie = 1 }, EINVAL },
	{ KTW_IOC_CANCEL, { .time_ns = 1 }, EINVAL },
	{ KTW_IOC_CANCEL, { .period_ns = 1ULL << 63 }, EINVAL },
	{ KTW_IOC_CANCEL, { .index = KTW_CAPACITY_DEFAULT }, ERANGE },
};

TEST_F(wheel, refused_request_changes_nothing)
{
	struct ktw_query before, after;

	ASSERT_EQ(0, ktw_add_in(self->fd, 0, HOUR));
	ASSERT_EQ(0, ktw_query(self->fd, 0, &before));
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		int result = ktw_ioctl(self->fd, refused[i].command, &refused[i].request);

		EXPECT_EQ(-refused[i].error, result)
			TH_LOG("case %zu", i);
		ASSERT_EQ(0, ktw_query(self->fd, 0, &after));
		ASSERT_EQ(0, memcmp(&before, &after, sizeof(before)))
			TH_LOG("case %zu", i);
	}
	EXPECT_EQ(1, fdinfo(self->fd, "armed"));
	EXPECT_EQ(CHUNK, fdinfo(self->fd, "reserved"));
}

TEST_F(wheel, period_cannot_become_zero)
{
	ASSERT_EQ(0, ktw_add(self->fd, .time_ns = KTW_NEVER, .period_ns = HOUR));
	EXPECT_EQ(-EINVAL, ktw_refresh(self->fd, .flags = KTW_NEW_TIMEOUT));
	EXPECT_EQ(KTW_NEVER, ktw_deadline(self->fd, 0));
}

TEST_F(wheel, query_checks_its_argument)
{
	static const struct ktw_query read_only;

	ASSERT_EQ(0, ktw_add_in(self->fd, 0, HOUR));
	for (int i = 0; i < 2; i++) {
		struct ktw_query query = {};

		query.reserved[i] = 1;
		EXPECT_EQ(-EINVAL, ktw_ioctl(self->fd, KTW_IOC_QUERY, &query));
	}
	EXPECT_EQ(-EFAULT, ktw_ioctl(self->fd, KTW_IOC_QUERY, &read_only));
}

TEST_HARNESS_MAIN
