// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The bounds on what a user's storm of expiries costs another user on the same CPU. */
#include "delivery.h"
#include "spin.h"
#include "storm.h"
#include "users.h"

#define LOOP_NS		(150 * MSEC)
#define NO_LIMIT	100

/* What the stormy user does, and for how long. A duration of zero is one burst. */
struct phase {
	uint64_t duration;
	bool spins;
};

FIXTURE(storm) {
};

FIXTURE_VARIANT(storm) {
	uint32_t wheels;
	uint64_t tick;
};

FIXTURE_VARIANT_ADD(storm, 1024_wheels_100us) { MOST_WHEELS, 100 * USEC };
FIXTURE_VARIANT_ADD(storm, 1024_wheels_1us) { MOST_WHEELS, USEC };
FIXTURE_VARIANT_ADD(storm, 32_wheels_100us) { 32, 100 * USEC };
FIXTURE_VARIANT_ADD(storm, 1_wheel_1us) { 1, USEC };

/*
 * Storms with the budget off. They come last: after each hrtimer hang, the newest kernels
 * delay timers by the longest hang since boot, and these cause long ones.
 */
FIXTURE(no_budget) {
};

FIXTURE_VARIANT(no_budget) {
	uint32_t wheels;
	uint64_t tick;
};

FIXTURE_VARIANT_ADD(no_budget, 128_wheels_100us) { 128, 100 * USEC };
FIXTURE_VARIANT_ADD(no_budget, 128_wheels_1us) { 128, USEC };
FIXTURE_VARIANT_ADD(no_budget, 32_wheels_100us) { 32, 100 * USEC };
FIXTURE_VARIANT_ADD(no_budget, 1_wheel_1us) { 1, USEC };

FIXTURE_SETUP(storm)
{
	REQUIRE_DEVICE();
	REQUIRE_COUNTED_TIME();
	ASSERT_EQ(0, admit_all_users());
}

FIXTURE_TEARDOWN(storm)
{
	restore_access_and_budget();
}

FIXTURE_SETUP(no_budget)
{
	REQUIRE_DEVICE();
	REQUIRE_COUNTED_TIME();
	ASSERT_EQ(0, admit_all_users());
	ASSERT_EQ(0, write_file(PERCENT, "%d", NO_LIMIT));
}

FIXTURE_TEARDOWN(no_budget)
{
	restore_access_and_budget();
}

/* Both users follow one timetable, which leaves the budget time to refill between phases. */
static uint64_t phase_start(uint64_t start, int phase)
{
	return start + phase * 2 * SEC;
}

static int make_storms(uint32_t wheels, uint64_t tick, uint64_t start, const struct phase *phases,
		       int count)
{
	static struct storm storm;
	int err = become_user(USER) ?: open_storm(&storm, wheels, tick);

	for (int i = 0; i < count && !err; i++) {
		uint64_t first = phase_start(start, i), duration = phases[i].duration;

		err = duration ? start_storm(&storm, first, duration) :
				 set_storm(&storm, 128 * MOST_WHEELS / wheels, first, 0);
		if (err || now_ns() > first - MSEC)
			return err ?: -ETIME;
		if (phases[i].spins)
			spin_between(first - MSEC, first + duration);
		sleep_until(first + (duration ?: 30 * MSEC));
		err = drain_storm(&storm);
	}
	return err;
}

static uint64_t time_the_loop(uint64_t start, uint64_t length)
{
	sleep_until(start);
	run_instructions(length);
	return now_ns() - start;
}

static int64_t timer_list(const char *label)
{
	char padded[32];

	snprintf(padded, sizeof(padded), "  .%-15s:", label);
	return read_labelled("/proc/timer_list", padded);
}

TEST_F_TIMEOUT(storm, stays_within_the_bounds_on_harm, LONG_TEST_S)
{
	/* Each storm outlasts a loop that is as slow as its bound allows. */
	static const struct phase phases[] = {
		{ LOOP_NS * 120 / 100, false }, { LOOP_NS * 245 / 100, true },
		{ 15 * MSEC, false }, { 15 * MSEC, true }, { 0, false },
	};
	uint64_t alone = time_the_loop(now_ns(), LOOP_NS), start = after_preparing(), late = 0;
	int64_t hangs = timer_list("nr_hangs"), longest_hang = timer_list("max_hang_time");
	int beside_sleeper, beside_spinner;
	pid_t user = START_CHILD(-make_storms(variant->wheels, variant->tick, start, phases,
					      ARRAY_SIZE(phases)));

	beside_sleeper = 1000 * time_the_loop(phase_start(start, 0), LOOP_NS) / alone;
	beside_spinner = 1000 * time_the_loop(phase_start(start, 1), LOOP_NS) / alone;
	ASSERT_EQ(0, become_real_time(1 + on_preempt_rt()));
	for (size_t i = 2; i < ARRAY_SIZE(phases); i++) {
		uint64_t first = phase_start(start, i);
		uint64_t worst = longest_oversleep(first + USEC, first + 15 * MSEC);

		late = MAX(late, worst);
	}
	EXPECT_EQ(0, child_result(user));

	ASSERT_LE(0, hangs);
	hangs = timer_list("nr_hangs") - hangs;
	TH_LOG("a loop takes %.3f times as long if the user sleeps, and %.3f if the user spins",
	       beside_sleeper / 1000.0, beside_spinner / 1000.0);
	TH_LOG("a real-time sleep ends %" PRIu64 " us late; %" PRId64 " hrtimer hangs",
	       late / 1000, hangs);
	EXPECT_LE(1000, beside_sleeper);
	EXPECT_GT(1150, beside_sleeper);
	EXPECT_GT(2400, beside_spinner);
	EXPECT_GT(6 * MSEC, late);
	/* A hang delays every timer on the CPU by its length. The kernel's record is since boot. */
	EXPECT_GE(MAX(6 * (int)MSEC, longest_hang), timer_list("max_hang_time"));
}

/* Shows that the storm is strong enough to need the budget. */
TEST_F_TIMEOUT(no_budget, storm_breaks_the_bounds, LONG_TEST_S)
{
	const struct phase phase = { 20 * MSEC, false };
	uint64_t start = after_preparing(), took;
	pid_t user;

	user = START_CHILD(-make_storms(variant->wheels, variant->tick, start, &phase, 1));
	took = time_the_loop(start, 10 * MSEC);
	TH_LOG("a loop of 10 ms takes %" PRIu64 " us", took / 1000);
	EXPECT_LT(13 * MSEC, took);
	EXPECT_EQ(0, child_result(user));
}

TEST_HARNESS_MAIN
