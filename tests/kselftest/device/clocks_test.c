// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The two clocks, across a step of the wall clock, a time namespace and a suspend. */
#include "delivery.h"

#define DAY		(24 * HOUR)

FIXTURE(clocks) {
	int fd;
};

FIXTURE_VARIANT(clocks) {
	clockid_t clock;
};

FIXTURE_VARIANT_ADD(clocks, monotonic) { CLOCK_MONOTONIC };
FIXTURE_VARIANT_ADD(clocks, boottime) { CLOCK_BOOTTIME };

FIXTURE_SETUP(clocks)
{
	REQUIRE_DEVICE();
	self->fd = ktw_open_with(variant->clock, 0);
	ASSERT_LE(0, self->fd);
}

FIXTURE_TEARDOWN(clocks)
{
	close(self->fd);
}

/* Returns 0 if the wheel's times are those of @clock plus @offset, else the line that failed. */
static int check_against_clock(int fd, clockid_t clock, int64_t offset)
{
	uint64_t before = clock_ns(clock) + offset, deadline = round_to_word(before + 50 * MSEC);
	struct ktw_info info = ktw_info(fd);
	struct ktw_expiry record;

	if (info.now_ns < before || info.now_ns > clock_ns(clock) + offset)
		return __LINE__;
	if (ktw_add_at(fd, 0, deadline) || ktw_wait(fd, &record))
		return __LINE__;
	if (record.deadline_ns != deadline || clock_ns(clock) + offset < deadline)
		return __LINE__;
	if (time_is_bounded() && clock_ns(clock) + offset > deadline + MSEC + WAKE_UP)
		return __LINE__;
	if (ktw_add_in(fd, 0, MSEC) || ktw_wait(fd, &record))
		return __LINE__;
	if (record.deadline_ns < deadline || record.deadline_ns > clock_ns(clock) + offset)
		return __LINE__;
	return 0;
}

static int check_mapping(const struct mapped_wheel *wheel, clockid_t clock)
{
	uint64_t deadline = round_to_word(clock_ns(clock) + 5 * MSEC);
	struct ktw_expiry record;

	if (start_at(wheel, 0, deadline + HOUR) || start_at(wheel, 0, deadline) ||
	    ktw_wait(wheel->fd, &record) || clock_ns(clock) < deadline)
		return __LINE__;
	return time_is_bounded() && clock_ns(clock) > deadline + MSEC + WAKE_UP ? __LINE__ : 0;
}

/* Checks a new wheel by ioctls, and then through its mapping if the kernel has a shared word. */
static int check_new_wheel(clockid_t clock)
{
	struct mapped_wheel wheel = { .fd = ktw_open() };

	return ktw_setup(wheel.fd, .clock = clock, .flags = KTW_SETUP_POSTS) ?:
	       check_against_clock(wheel.fd, clock, 0) ?:
	       map_wheel(&wheel) == -ENODEV ? 0 : check_mapping(&wheel, clock);
}

TEST_F(clocks, wheel_runs_on_its_clock)
{
	EXPECT_EQ(0, check_against_clock(self->fd, variant->clock, 0));
	EXPECT_EQ(0, check_new_wheel(variant->clock));
}

static int step_wall_clock(int64_t distance)
{
	struct timespec time;

	clock_gettime(CLOCK_REALTIME, &time);
	time.tv_sec += distance / (int64_t)SEC;
	return clock_settime(CLOCK_REALTIME, &time);
}

TEST_F(clocks, wall_clock_step_moves_no_timer)
{
	uint64_t deadline = round_to_word(clock_ns(variant->clock) + 200 * MSEC);
	struct ktw_expiry record;

	REQUIRE_GUEST();
	ASSERT_EQ(0, ktw_add_in(self->fd, 1, HOUR));
	ASSERT_EQ(0, step_wall_clock(DAY));
	EXPECT_FALSE(ktw_readable(self->fd, 20));

	EXPECT_EQ(0, ktw_add_at(self->fd, 2, deadline));
	ASSERT_EQ(0, step_wall_clock(-DAY));
	EXPECT_EQ(2, ktw_wait(self->fd, &record));
	EXPECT_GE(clock_ns(variant->clock), deadline);
}

/* Children forked after this see the two clocks shifted, each by a different amount. */
static int shift_children(int monotonic_s, int boottime_s)
{
	return or_errno(unshare(CLONE_NEWTIME)) ?:
	       write_file("/proc/self/timens_offsets", "monotonic %d 123456\nboottime %d 654321\n",
			  monotonic_s, boottime_s);
}

TEST_F(clocks, time_namespace_ahead_is_followed)
{
	REQUIRE_GUEST();
	ASSERT_EQ(0, shift_children(100000, 300000));
	EXPECT_EQ(0, IN_CHILD(check_new_wheel(variant->clock)));
}

TEST_F(clocks, time_namespace_behind_is_followed)
{
	REQUIRE_GUEST();
	sleep_until(3 * SEC);
	ASSERT_EQ(0, shift_children(-2, -3));
	EXPECT_EQ(0, IN_CHILD(check_new_wheel(variant->clock)));
}

static int set_up_and_check(int fd, clockid_t clock, int64_t offset)
{
	return ktw_setup(fd, .clock = clock) ?: check_against_clock(fd, clock, offset);
}

TEST_F(clocks, inherited_wheel_keeps_its_openers_time)
{
	int64_t shift = variant->clock == CLOCK_MONOTONIC ? 100 * SEC + 123456 : 300 * SEC + 654321;

	REQUIRE_GUEST();
	ASSERT_EQ(0, shift_children(100, 300));
	EXPECT_EQ(0, IN_CHILD(set_up_and_check(self->fd, variant->clock, -shift)));
}

/* Returns 0 if timers on either side of @time fire once each, and on time. */
static int cross_at_the_smallest_tick(uint64_t time)
{
	const uint64_t first = time - 5 * MSEC, step = 100 * USEC;
	int fd = ktw_open_with(CLOCK_MONOTONIC, KTW_TICK_MIN_NS);
	struct delivery got;

	if (add_series(fd, 100, first, step) || ktw_add_at(fd, 100, KTW_NEVER - 4))
		return __LINE__;
	got = collect_series(fd, 100, first, step);
	if (got.missing || got.repeated || got.wrong || got.early)
		return __LINE__;
	return time_is_bounded() && got.worst_late > WAKE_UP ? __LINE__ : 0;
}

static int cross_in_a_time_namespace(uint64_t time)
{
	return or_errno(unshare(CLONE_NEWTIME)) ?:
	       write_file("/proc/self/timens_offsets", "monotonic %" PRIu64 " 0\n",
			  (uint64_t)((time - now_ns()) / SEC - 1)) ?:
	       IN_CHILD(cross_at_the_smallest_tick(time));
}

/* A time namespace can start the clock at up to 146 years, which is just over 2^52 ticks. */
TEST(smallest_tick_keeps_time_where_each_level_wraps)
{
	static const int bits[] = { 32, 40, 48, 52 };

	REQUIRE_GUEST();
	REQUIRE_DEVICE();
	for (size_t i = 0; i < ARRAY_SIZE(bits); i++) {
		uint64_t wrap = (1ULL << bits[i]) * KTW_TICK_MIN_NS;

		/* This program could not read such a clock. */
		if (sizeof(time_t) == 4 && wrap / SEC > INT32_MAX)
			continue;
		EXPECT_EQ(0, IN_CHILD(cross_in_a_time_namespace(roundup(now_ns() + HOUR, wrap))))
			TH_LOG("at 2^%d ticks", bits[i]);
	}
}

FIXTURE(suspend) {
	int monotonic, boottime;
};

FIXTURE_SETUP(suspend)
{
	REQUIRE_SUSPEND();
	self->monotonic = ktw_open_with(CLOCK_MONOTONIC, 0);
	self->boottime = ktw_open_with(CLOCK_BOOTTIME, 0);
}

FIXTURE_TEARDOWN(suspend)
{
	close(self->monotonic);
	close(self->boottime);
}

TEST_F_TIMEOUT(suspend, boottime_fires_on_resume_and_monotonic_keeps_its_remainder, LONG_TEST_S)
{
	uint64_t slept = clock_ns(CLOCK_BOOTTIME) - now_ns(), deadline = from_now(5 * SEC);
	struct ktw_expiry record;

	ASSERT_EQ(0, ktw_add_at(self->monotonic, 0, deadline));
	ASSERT_EQ(0, ktw_add_in(self->boottime, 0, 5 * SEC));
	ASSERT_EQ(0, write_file("/sys/class/rtc/rtc0/wakealarm", "+15"));
	ASSERT_EQ(0, write_file("/sys/power/state", "mem"));
	slept = clock_ns(CLOCK_BOOTTIME) - now_ns() - slept;
	ASSERT_GT(slept, 5 * SEC);

	EXPECT_TRUE(ktw_readable(self->boottime, time_is_counted() ? 1000 : PATIENCE_MS));
	EXPECT_EQ(0, ktw_wait(self->monotonic, &record));
	EXPECT_GE(now_ns(), deadline);
	EXPECT_EQ(0, check_new_wheel(CLOCK_BOOTTIME));
}

TEST_HARNESS_MAIN
