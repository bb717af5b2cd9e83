// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Crowds of timers: each is delivered once, and the work on them holds nothing else up. */
#include "delivery.h"
#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, ioctls) {};
FIXTURE_VARIANT_ADD(wheel, mapping) { .flags = KTW_SETUP_POSTS };

/* The bound at the default tick, in counted time. */
#define LATEST		(MSEC + WAKE_UP)

/* Requests cost the emulator far more than writes to the mapping do. */
static uint32_t crowd_for(const struct mapped_wheel *wheel)
{
	return wheel->map ? crowd_size() : crowd_size() / 5;
}

TEST_F(wheel, no_timer_is_later_than_a_tick_and_a_wake_up)
{
	const uint64_t step = 997 * USEC / 2;
	uint64_t first = after_preparing(), worst;

	REQUIRE_COUNTED_TIME();
	ASSERT_EQ(0, start_series(&self->wheel, 2000, first, step));
	worst = expect_series(_metadata, self->fd, 2000, first, step);
	TH_LOG("worst lateness: %" PRIu64 " us", worst / 1000);
	EXPECT_LE(worst, LATEST);
}

TEST_F_TIMEOUT(wheel, crowd_is_delivered_once_each, LONG_TEST_S)
{
	uint32_t count = crowd_for(&self->wheel);
	uint64_t first = from_now(100 * MSEC);

	ASSERT_EQ(0, start_series(&self->wheel, count, first, 300));
	expect_series(_metadata, self->fd, count, first, 300);
	EXPECT_EQ(count, fdinfo(self->fd, "fired"));
	EXPECT_EQ(0, fdinfo(self->fd, "armed"));
}

/* A crowd with one deadline: the wheel moves it down a level, and then reaches it. */
TEST_F_TIMEOUT(wheel, crowded_slot_delays_nothing_else, LONG_TEST_S)
{
	uint32_t count = crowd_for(&self->wheel), half = count / 2;
	uint64_t deadline = after_preparing(), late, held;

	REQUIRE_COUNTED_TIME();
	ASSERT_EQ(0, start_series(&self->wheel, count, deadline, 0));
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = count + KTW_LINE_TIMERS + 1));
	ASSERT_EQ(0, self->wheel.map ? ktw_kick(self->fd) : 0);
	/* The upper half is postponed, so that the slot is both fired and filed again. */
	for (uint32_t index = half; index < count; index++)
		ASSERT_EQ(0, start_at(&self->wheel, index, deadline + HOUR));
	ASSERT_EQ(0, become_real_time(1));

	/* A slot of the second level moves down at most 512 ticks before it is due. */
	sleep_until(deadline - 520 * MSEC);
	late = probe(self->fd, count + KTW_LINE_TIMERS, deadline - 3 * MSEC);
	held = longest_oversleep(deadline, deadline + 80 * MSEC);
	TH_LOG("of %u timers: a probe is %" PRIu64 " us late, a sleep %" PRIu64 " us", count,
	       late / 1000, held / 1000);
	EXPECT_LE(late, LATEST);
	EXPECT_LE(held, WAKE_UP);
	EXPECT_LE(half / KTW_LINE_TIMERS, fdinfo(self->fd, "cascaded"));
	EXPECT_LE(half / KTW_LINE_TIMERS, fdinfo(self->fd, "refiled"));
	expect_series(_metadata, self->fd, half, deadline, 0);
}

TEST_F(wheel, read_keeps_no_record_waiting_for_a_backlog)
{
	const uint32_t lines = 10000;
	uint64_t tick = after_preparing();
	struct ktw_expiry records[64];

	REQUIRE_COUNTED_TIME();
	ASSERT_EQ(0, pile_up(&self->wheel, lines, tick));
	ASSERT_EQ(0, start_at(&self->wheel, lines * KTW_LINE_TIMERS, PAST));
	ASSERT_EQ(0, become_real_time(1));

	sleep_until(tick + 100 * USEC);
	EXPECT_EQ(1, ktw_read(self->fd, records, ARRAY_SIZE(records)));
	/* The whole backlog takes over a millisecond. */
	EXPECT_GT(tick + 600 * USEC, now_ns());
}

TEST_HARNESS_MAIN
