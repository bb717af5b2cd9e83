// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* When timers fire: never early, within a tick, in phase, and with few interrupts. */
#include "delivery.h"
#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, ioctls_smallest_tick) { .tick = KTW_TICK_MIN_NS };
FIXTURE_VARIANT_ADD(wheel, ioctls_odd_tick) { .tick = 777773 };
FIXTURE_VARIANT_ADD(wheel, mapping_smallest_tick) {
	.flags = KTW_SETUP_POSTS,
	.tick = KTW_TICK_MIN_NS,
};
FIXTURE_VARIANT_ADD(wheel, mapping_default_tick) {
	.flags = KTW_SETUP_POSTS,
	.tick = KTW_TICK_DEFAULT_NS,
};
FIXTURE_VARIANT_ADD(wheel, mapping_largest_tick) {
	.flags = KTW_SETUP_POSTS,
	.tick = KTW_TICK_MAX_NS,
};

/* Idle time is free only where time is counted. */
#define REQUIRE_TIME(duration) \
	SKIP_UNLESS(time_is_counted() || (duration) < 2 * SEC, "too slow unless time is counted")

/* @duration at ticks up to the default, and in proportion at longer ones. */
static uint64_t scaled(uint64_t duration, uint64_t tick)
{
	return tick > MSEC ? duration / MSEC * tick : duration;
}

/* @late is as the reader saw it. The wheel's own figure leaves out the scheduler. */
static void expect_within_a_tick(struct __test_metadata *_metadata, int fd, uint64_t late)
{
	uint64_t tick = ktw_info(fd).tick_ns;

	if (!time_is_bounded())
		return;
	EXPECT_LE(late, tick + WAKE_UP);
	EXPECT_LE(ktw_status(fd, 0).worst_late_ns, tick + 100 * USEC);
}

/* Waits for the first timer in each of @count lines, due at the line's entry in @deadlines. */
static void expect_expiries(struct __test_metadata *_metadata, int fd, const uint64_t *deadlines,
			    uint32_t count)
{
	struct ktw_expiry record;
	uint32_t seen = 0;

	for (uint32_t i = 0; i < count; i++) {
		uint32_t line;
		uint64_t now;

		ASSERT_TRUE(ktw_readable(fd, -1));
		now = now_ns();
		ASSERT_EQ(1, ktw_read(fd, &record, 1));
		line = record.index / KTW_LINE_TIMERS;
		ASSERT_GT(count, line);
		EXPECT_EQ(deadlines[line], record.deadline_ns);
		EXPECT_GE(now, record.deadline_ns);
		expect_within_a_tick(_metadata, fd, now - record.deadline_ns);
		seen |= 1U << line;
	}
	EXPECT_EQ((1U << count) - 1, seen);
}

TEST_F(wheel, no_deadline_across_a_tick_fires_early)
{
	uint64_t first = from_now(20 * MSEC), step = variant->tick / 101;

	ASSERT_EQ(0, start_series(&self->wheel, 103, first, step));
	expect_within_a_tick(_metadata, self->fd,
			     expect_series(_metadata, self->fd, 103, first, step));
}

TEST_F(wheel, polling_reader_gets_nothing_early)
{
	uint64_t deadline = from_now(2 * variant->tick + MSEC);
	struct ktw_expiry record;

	REQUIRE_TIME(3 * variant->tick);
	ASSERT_EQ(0, start_series(&self->wheel, 1, deadline, 0));
	while (ktw_read(self->fd, &record, 1) == -EAGAIN)
		sleep_ns(variant->tick / 16);
	EXPECT_GE(now_ns(), deadline);
	EXPECT_EQ(-ENOENT, ktw_deadline(self->fd, 0));
}

TEST_F_TIMEOUT(wheel, timers_beyond_the_first_level_are_on_time, 2000)
{
	static const uint32_t ticks[] = { 1, 255, 256, 257, 511, 512, 513, 767, 768, 1025 };
	uint64_t start = from_now(MSEC), deadlines[ARRAY_SIZE(ticks)];
	/* Even an idle guest costs its host a little for each second. */
	uint32_t count = variant->tick < SEC ? ARRAY_SIZE(ticks) : 4;

	REQUIRE_TIME(ticks[count - 1] * variant->tick);
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = CHUNK));
	for (uint32_t i = 0; i < count; i++) {
		deadlines[i] = round_to_word(start + ticks[i] * variant->tick);
		ASSERT_EQ(0, start_at(&self->wheel, i * KTW_LINE_TIMERS, deadlines[i]));
	}
	expect_expiries(_metadata, self->fd, deadlines, count);
}

TEST_F_TIMEOUT(wheel, far_timer_is_on_time_after_few_interrupts, LONG_TEST_S)
{
	/* On the fourth level at the smallest tick, and on the third at a tick near 1 ms. */
	uint64_t deadline = from_now(variant->tick < 100 * USEC ? 20 * SEC : 70 * SEC);

	REQUIRE_TIME(20 * SEC);
	ASSERT_EQ(0, start_series(&self->wheel, 1, deadline, 0));
	expect_expiries(_metadata, self->fd, &deadline, 1);
	EXPECT_GE(4, fdinfo(self->fd, "interrupts"));
}

TEST_F(wheel, deadlines_out_to_the_end_of_the_clock_wait_and_can_move_back)
{
	uint64_t now = from_now(0), soon;
	uint32_t lines = 0;

	ASSERT_EQ(0, ktw_reserve(self->fd, .count = CHUNK));
	/* From the last deadline that is not "never", by halves, down to an hour away. */
	for (uint64_t distance = KTW_NEVER - 4 - now; distance > HOUR; distance /= 2, lines++) {
		uint64_t deadline = round_to_word(now + distance);

		ASSERT_EQ(0, start_at(&self->wheel, lines * KTW_LINE_TIMERS, deadline));
		EXPECT_EQ(deadline, ktw_deadline(self->fd, lines * KTW_LINE_TIMERS));
		EXPECT_LT(now + distance / 4, ktw_info(self->fd).next_wake_ns);
		EXPECT_GE(deadline + variant->tick, ktw_info(self->fd).next_wake_ns);
	}
	EXPECT_FALSE(ktw_readable(self->fd, 5));
	EXPECT_EQ(0, fdinfo(self->fd, "interrupts"));

	soon = from_now(MSEC);
	ASSERT_EQ(0, start_at(&self->wheel, 0, soon));
	expect_expiries(_metadata, self->fd, &soon, 1);
	EXPECT_EQ(lines - 1, fdinfo(self->fd, "armed"));
}

TEST_F(wheel, refresh_moves_a_deadline_either_way)
{
	uint64_t sooner = from_now(20 * MSEC), later = round_to_word(sooner + 4 * variant->tick);

	REQUIRE_TIME(5 * variant->tick);
	ASSERT_EQ(0, ktw_add_in(self->fd, 0, HOUR));
	ASSERT_EQ(0, ktw_add_in(self->fd, KTW_LINE_TIMERS, MSEC));
	ASSERT_EQ(0, ktw_add_in(self->fd, 2, MSEC));
	ASSERT_EQ(0, ktw_refresh(self->fd, .index = 0, .flags = KTW_ABSOLUTE, .time_ns = sooner));
	ASSERT_EQ(0, ktw_refresh(self->fd, .index = KTW_LINE_TIMERS, .flags = KTW_ABSOLUTE,
				 .time_ns = later));
	ASSERT_EQ(0, ktw_cancel(self->fd, .index = 2));
	expect_expiries(_metadata, self->fd, (uint64_t []){ sooner, later }, 2);
}

TEST_F_TIMEOUT(wheel, busy_short_timer_does_not_starve_a_long_one, 2000)
{
	uint64_t tick = variant->tick, deadline = from_now(scaled(100 * MSEC, tick));
	struct ktw_query query;

	REQUIRE_TIME(scaled(100 * MSEC, tick));
	ASSERT_EQ(0, start_series(&self->wheel, 1, deadline, 0));
	ASSERT_EQ(0, ktw_add_in(self->fd, 1, scaled(30 * MSEC, tick)));
	do {
		ktw_readable(self->fd, scaled(10 * MSEC, tick) / MSEC);
		ASSERT_EQ(0, ktw_refresh(self->fd, .index = 1));
		ASSERT_EQ(0, ktw_query(self->fd, 0, &query));
	} while (!(query.flags & KTW_QUERY_UNREAD));
	ASSERT_EQ(0, ktw_cancel(self->fd, .index = 1));
	expect_expiries(_metadata, self->fd, &deadline, 1);
}

TEST_F(wheel, periodic_timer_does_not_drift_under_a_slow_reader)
{
	const uint64_t period = 10 * MSEC, periods = 100;
	uint64_t first = from_now(period), total = 0, before;
	struct ktw_expiry record;

	ASSERT_EQ(0, ktw_add(self->fd, .flags = KTW_ABSOLUTE, .time_ns = first,
			     .period_ns = period));
	while (total < periods) {
		sleep_ns(37 * MSEC);
		ASSERT_TRUE(ktw_readable(self->fd, PATIENCE_MS));
		before = now_ns();
		ASSERT_EQ(1, ktw_read(self->fd, &record, 1));
		ASSERT_EQ(first + total * period, record.deadline_ns);
		total += record.count;
		ASSERT_GE(total, (before - first) / period + 1);
		ASSERT_LE(total, (now_ns() - first) / period + 1);
	}
}

TEST_F(wheel, period_that_is_no_multiple_of_four_keeps_its_phase)
{
	const uint64_t period = 3 * MSEC + 1;
	uint64_t first = from_now(period), total = 0;
	struct ktw_expiry record;

	REQUIRE_TIME(8 * variant->tick);
	ASSERT_EQ(0, ktw_add(self->fd, .flags = KTW_ABSOLUTE, .time_ns = first,
			     .period_ns = period));
	for (int i = 0; i < 8; i++) {
		ASSERT_EQ(0, ktw_wait(self->fd, &record));
		ASSERT_EQ(first + total * period, record.deadline_ns);
		total += record.count;
	}
}

TEST_F_TIMEOUT(wheel, new_period_holds_for_every_later_expiry, LONG_TEST_S)
{
	uint64_t old = variant->tick > MSEC ? 15 * SEC : 100 * MSEC, period = old / 5, deadline;
	struct ktw_expiry record;

	REQUIRE_TIME(old);
	ASSERT_EQ(0, ktw_add(self->fd, .time_ns = old, .period_ns = old));
	ASSERT_EQ(0, ktw_refresh(self->fd, .flags = KTW_NEW_TIMEOUT, .time_ns = period));
	deadline = ktw_deadline(self->fd, 0);
	EXPECT_LE(deadline, from_now(period));
	for (int i = 0; i < 5; i++) {
		ASSERT_EQ(0, ktw_wait(self->fd, &record));
		EXPECT_EQ(deadline, record.deadline_ns);
		expect_within_a_tick(_metadata, self->fd, now_ns() - deadline);
		deadline += record.count * period;
	}
}

TEST_F(wheel, unread_tiny_period_costs_no_interrupts)
{
	struct ktw_expiry record;
	int64_t interrupts;

	ASSERT_EQ(0, ktw_add(self->fd, .time_ns = MSEC, .period_ns = 1));
	ASSERT_TRUE(ktw_readable(self->fd, PATIENCE_MS));
	interrupts = fdinfo(self->fd, "interrupts");
	sleep_ns(100 * MSEC);
	EXPECT_EQ(interrupts, fdinfo(self->fd, "interrupts"));
	ASSERT_EQ(1, ktw_read(self->fd, &record, 1));
	EXPECT_GE(record.count, 100 * MSEC / 4);
}

TEST_F(wheel, busy_tiny_period_costs_at_most_an_interrupt_a_tick)
{
	uint64_t start = now_ns();
	struct ktw_expiry records[8];

	ASSERT_EQ(0, ktw_add(self->fd, .period_ns = 1));
	for (int i = 0; i < 100; i++) {
		int count = ktw_read(self->fd, records, ARRAY_SIZE(records));

		ASSERT_TRUE(count == 1 || count == -EAGAIN);
	}
	EXPECT_GE((now_ns() - start) / variant->tick + 2, fdinfo(self->fd, "interrupts"));
}

TEST_F(wheel, past_deadlines_cost_no_interrupts)
{
	struct ktw_expiry record;

	for (int i = 0; i < 100; i++) {
		ASSERT_EQ(0, ktw_add_at(self->fd, 0, now_ns() - 4));
		ASSERT_EQ(1, ktw_read(self->fd, &record, 1));
	}
	EXPECT_EQ(0, fdinfo(self->fd, "interrupts"));
}

TEST_HARNESS_MAIN
