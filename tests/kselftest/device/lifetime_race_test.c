// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A wheel or its CPU goes away while the other CPU takes the wheel's interrupt. */
#include "delivery.h"
#include "race.h"

#define CPU1_ONLINE	"/sys/devices/system/cpu/cpu1/online"

FIXTURE(two_cpus) {
};

FIXTURE_SETUP(two_cpus)
{
	REQUIRE_GUEST();
	REQUIRE_SECOND_CPU();
}

FIXTURE_TEARDOWN(two_cpus)
{
	write_file(CPU1_ONLINE, "1");
	EXPECT_NOTHING_LIVE();
}

TEST_F_TIMEOUT(two_cpus, timers_survive_their_cpu_going_offline, LONG_TEST_S)
{
	const uint32_t count = 2000;
	struct mapped_wheel wheel;
	uint64_t first;

	ASSERT_EQ(0, open_mapped(&wheel, KTW_SETUP_POSTS, 0, 0));
	ASSERT_EQ(0, run_on_cpu(1));
	first = from_now(MSEC);
	ASSERT_EQ(0, start_series(&wheel, count, first, 250 * USEC));
	ASSERT_EQ(0, write_file(CPU1_ONLINE, "0"));
	/* With no call on the wheel, only the hrtimer that was moved can finish the series. */
	EXPECT_TRUE(EVENTUALLY(state_of(&wheel, count - 1) == KTW_STATE_HELD));
	expect_series(_metadata, wheel.fd, count, first, 250 * USEC);
	close_mapped(&wheel);
}

TEST_F_TIMEOUT(two_cpus, close_as_the_interrupt_comes, LONG_TEST_S)
{
	for (uint32_t round = race_rounds(100); round; round--) {
		int fd = ktw_open_with(CLOCK_MONOTONIC, KTW_TICK_MIN_NS);
		uint64_t deadline;

		ASSERT_EQ(0, ktw_reserve(fd, .count = CHUNK));
		ASSERT_EQ(0, ktw_target(fd, .count = CHUNK, .signo = SIGURG));
		ASSERT_EQ(0, run_on_cpu(1));
		deadline = from_now(MSEC);
		ASSERT_EQ(0, add_series(fd, CHUNK, deadline, 4 * USEC));
		ASSERT_EQ(0, run_on_cpu(0));
		spin_until(deadline + round % 100 * 5 * USEC);
		close(fd);
	}
}

TEST_HARNESS_MAIN
