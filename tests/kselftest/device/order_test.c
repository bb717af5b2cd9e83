// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Expiries are read in tick order. A past deadline has the tick in which it was set. */
#include "delivery.h"
#include "spin.h"
#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, ioctls) {};
FIXTURE_VARIANT_ADD(wheel, mapping) { .flags = KTW_SETUP_POSTS };

static uint64_t tick_of(uint64_t time)
{
	return howmany(time, KTW_TICK_DEFAULT_NS);
}

TEST_F(wheel, random_deadlines_are_read_in_tick_order)
{
	unsigned short seed[3] = { env_number("KTWHEEL_TEST_SEED", 1) };
	uint64_t first = from_now(20 * MSEC), earliest[3000], latest[3000], reached = 0;
	struct ktw_expiry record;

	ASSERT_EQ(0, ktw_reserve(self->fd, .count = ARRAY_SIZE(latest)));
	for (uint32_t index = 0; index < ARRAY_SIZE(latest); index++) {
		/* Far enough apart for two levels of the wheel. */
		uint64_t deadline = first + nrand48(seed) % 600000 * USEC;

		ASSERT_EQ(0, start_at(&self->wheel, index, deadline));
		earliest[index] = tick_of(deadline);
		latest[index] = tick_of(MAX(deadline, now_ns()));
	}
	sleep_until(first + 600 * MSEC);
	for (size_t i = 0; i < ARRAY_SIZE(latest); i++) {
		ASSERT_GT(ARRAY_SIZE(latest), (size_t)ktw_wait(self->fd, &record));
		ASSERT_LE(reached, latest[record.index]);
		reached = MAX(reached, earliest[record.index]);
	}
}

TEST_F(wheel, past_deadline_comes_between_earlier_and_later_ticks)
{
	uint64_t deadline = from_now(2 * MSEC);
	struct ktw_expiry record;

	ASSERT_EQ(0, ktw_reserve(self->fd, .count = 3));
	ASSERT_EQ(0, start_at(&self->wheel, 2, deadline));
	sleep_until(deadline + 2 * MSEC);
	ASSERT_EQ(0, start_at(&self->wheel, 1, PAST));
	ASSERT_EQ(0, start_at(&self->wheel, 0, from_now(2 * MSEC)));
	for (int index = 2; index >= 0; index--)
		EXPECT_EQ(index, ktw_wait(self->fd, &record));
}

TEST_F(wheel, past_deadline_does_not_overtake_a_backlog)
{
	const uint32_t count = on_checker_kernel() ? 10000 : 60000;
	uint64_t deadline = after_preparing();
	struct ktw_expiry *records = calloc(count + 1, sizeof(*records));

	REQUIRE_TIME_TO_PREPARE();
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = count + 1));
	ASSERT_EQ(0, start_series(&self->wheel, count, deadline, 0));

	ASSERT_EQ(0, become_real_time(1));
	spin_between(deadline - MSEC, deadline + 1500 * USEC);
	EXPECT_GT(count, ktw_status(self->fd, 0).fired);
	ASSERT_EQ(0, start_at(&self->wheel, count, PAST));
	ASSERT_EQ(count + 1, ktw_read(self->fd, records, count + 1));
	EXPECT_EQ(count, records[count].index);
	free(records);
}

TEST_HARNESS_MAIN
