// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* When timers fire: never early, within a tick, in phase, and with few interrupts. */
#include "delivery.h"
#include "every_tick.h"

/* Idle time is free only where time is counted. */
#define REQUIRE_TIME(duration) \
	SKIP_UNLESS(time_is_counted() || (duration) < 2 * SEC, "too slow unless time is counted")

/* @duration at ticks up to the default, and in proportion at longer ones. */
static uint64_t scaled(uint64_t duration, uint64_t tick)
{
	return tick > MSEC ? duration / MSEC * tick : duration;
}

static void expect_within_a_tick(struct __test_metadata *_metadata, uint64_t late, uint64_t tick)
{
	if (!time_is_bounded())
		return;
	EXPECT_LE(late, tick + WAKE_UP);
}

/* Waits for timers 0 to @count - 1, each due at its entry in @deadlines. */
static void expect_expiries(struct __test_metadata *_metadata, int fd, const uint64_t *deadlines,
			    uint32_t count, uint64_t tick)
{
	struct ktw_expiry record;
	uint32_t seen = 0;

	for (uint32_t i = 0; i < count; i++) {
		uint64_t now;

		ASSERT_TRUE(ktw_readable(fd, -1));
		now = now_ns();
		ASSERT_EQ(1, ktw_read(fd, &record, 1));
		ASSERT_GT(count, record.index);
		EXPECT_EQ(deadlines[record.index], record.deadline_ns);
		EXPECT_GE(now, record.deadline_ns);
		expect_within_a_tick(_metadata, now - record.deadline_ns, tick);
		seen |= 1U << record.index;
	}
	EXPECT_EQ((1U << count) - 1, seen);
}

TEST_F(wheel, no_deadline_across_a_tick_fires_early)
{
	uint64_t first = from_now(20 * MSEC), step = variant->tick / 101;

	ASSERT_EQ(0, add_series(self->fd, 103, first, step));
	expect_within_a_tick(_metadata, expect_series(_metadata, self->fd, 103, first, step),
			     variant->tick);
}

TEST_F(wheel, polling_reader_gets_nothing_early)
{
	uint64_t deadline = from_now(2 * variant->tick);
	struct ktw_expiry record;

	REQUIRE_TIME(3 * variant->tick);
	ASSERT_EQ(0, ktw_add_at(self->fd, 0, deadline));
	while (ktw_read(self->fd, &record, 1) == -EAGAIN)
		sleep_ns(variant->tick / 16);
	EXPECT_GE(now_ns(), deadline);
	EXPECT_EQ(-ENOENT, ktw_deadline(self->fd, 0));
}

TEST_F_TIMEOUT(wheel, timers_beyond_the_first_level_are_on_time, 2000)
{
	static const uint32_t ticks[] = { 1, 255, 256, 257, 511, 512, 513, 767, 768, 1025 };
	uint64_t start = now_ns(), deadlines[ARRAY_SIZE(ticks)];

	REQUIRE_TIME(1025 * variant->tick);
	for (size_t i = 0; i < ARRAY_SIZE(ticks); i++) {
		deadlines[i] = start + ticks[i] * variant->tick;
		ASSERT_EQ(0, ktw_add_at(self->fd, i, deadlines[i]));
	}
	expect_expiries(_metadata, self->fd, deadlines, ARRAY_SIZE(ticks), variant->tick);
}

TEST_F_TIMEOUT(wheel, far_timer_is_on_time_after_few_interrupts, LONG_TEST_S)
{
	/* On the third level, except at the largest tick. */
	uint64_t deadline = from_now(140 * SEC);

	REQUIRE_TIME(140 * SEC);
	ASSERT_EQ(0, ktw_add_at(self->fd, 0, deadline));
	expect_expiries(_metadata, self->fd, &deadline, 1, variant->tick);
	EXPECT_GE(4, fdinfo(self->fd, "interrupts"));
}

TEST_F(wheel, refresh_moves_a_deadline_either_way)
{
	uint64_t sooner = from_now(20 * MSEC), later = sooner + 4 * variant->tick;

	REQUIRE_TIME(5 * variant->tick);
	ASSERT_EQ(0, ktw_add_in(self->fd, 0, HOUR));
	ASSERT_EQ(0, ktw_add_in(self->fd, 1, MSEC));
	ASSERT_EQ(0, ktw_add_in(self->fd, 2, MSEC));
	ASSERT_EQ(0, ktw_refresh(self->fd, .index = 0, .flags = KTW_ABSOLUTE, .time_ns = sooner));
	ASSERT_EQ(0, ktw_refresh(self->fd, .index = 1, .flags = KTW_ABSOLUTE, .time_ns = later));
	ASSERT_EQ(0, ktw_cancel(self->fd, .index = 2));
	expect_expiries(_metadata, self->fd, (uint64_t []){ sooner, later }, 2, variant->tick);
}

TEST_F_TIMEOUT(wheel, busy_short_timer_does_not_starve_a_long_one, 2000)
{
	uint64_t tick = variant->tick, deadline = from_now(scaled(SEC, tick));
	struct ktw_query query;

	REQUIRE_TIME(scaled(SEC, tick));
	ASSERT_EQ(0, ktw_add_at(self->fd, 0, deadline));
	ASSERT_EQ(0, ktw_add_in(self->fd, 1, scaled(250 * MSEC, tick)));
	do {
		ktw_readable(self->fd, scaled(10 * MSEC, tick) / MSEC);
		ASSERT_EQ(0, ktw_refresh(self->fd, .index = 1));
		ASSERT_EQ(0, ktw_query(self->fd, 0, &query));
	} while (!(query.flags & KTW_QUERY_UNREAD));
	ASSERT_EQ(0, ktw_cancel(self->fd, .index = 1));
	expect_expiries(_metadata, self->fd, &deadline, 1, tick);
}

TEST_F(wheel, periodic_timer_does_not_drift_under_a_slow_reader)
{
	const uint64_t period = 10 * MSEC, periods = time_is_counted() ? 1000 : 30;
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
		expect_within_a_tick(_metadata, now_ns() - deadline, variant->tick);
		deadline += record.count * period;
	}
}

TEST_F(wheel, unread_tiny_period_costs_no_interrupts)
{
	struct ktw_expiry record;

	ASSERT_EQ(0, ktw_add(self->fd, .time_ns = MSEC, .period_ns = 1));
	ASSERT_TRUE(ktw_readable(self->fd, PATIENCE_MS));
	sleep_ns(100 * MSEC);
	EXPECT_GE(1, fdinfo(self->fd, "interrupts"));
	ASSERT_EQ(1, ktw_read(self->fd, &record, 1));
	EXPECT_GE(record.count, 100 * MSEC / 4);
}

TEST_F(wheel, busy_tiny_period_costs_at_most_an_interrupt_a_tick)
{
	uint64_t start = now_ns();
	struct ktw_expiry records[8];

	ASSERT_EQ(0, ktw_add(self->fd, .period_ns = 1));
	for (int i = 0; i < 500; i++) {
		int count = ktw_read(self->fd, records, ARRAY_SIZE(records));

		ASSERT_TRUE(count == 1 || count == -EAGAIN);
	}
	EXPECT_GE((now_ns() - start) / variant->tick + 2, fdinfo(self->fd, "interrupts"));
}

TEST_F(wheel, past_deadlines_cost_no_interrupts)
{
	struct ktw_expiry record;

	for (int i = 0; i < 500; i++) {
		ASSERT_EQ(0, ktw_add_at(self->fd, 0, now_ns() - 4));
		ASSERT_EQ(1, ktw_read(self->fd, &record, 1));
	}
	EXPECT_EQ(0, fdinfo(self->fd, "interrupts"));
}

TEST_HARNESS_MAIN
