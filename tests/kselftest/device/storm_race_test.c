// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A user's storm on each CPU at once. KTWHEEL_TEST_STORM_MS asks for the long form. */
#include "delivery.h"
#include "race.h"
#include "storm.h"
#include "users.h"

#define TAINT_SOFT_LOCKUP (1 << 14)

FIXTURE(storms) {
};

FIXTURE_SETUP(storms)
{
	REQUIRE_GUEST();
	REQUIRE_SECOND_CPU();
	ASSERT_EQ(0, admit_all_users());
}

FIXTURE_TEARDOWN(storms)
{
	restore_access_and_budget();
}

static int storm_on(int cpu, uint64_t tick)
{
	uint64_t long_form = env_number("KTWHEEL_TEST_STORM_MS", 0) * MSEC;
	uint64_t duration = long_form ?: 20 * MSEC, first;
	static struct storm storm;
	int err = run_on_cpu(cpu) ?: become_user(USER) ?:
		  open_storm(&storm, long_form ? MOST_WHEELS / 2 : 32, tick);

	first = from_now(duration);
	err = err ?: start_storm(&storm, first, duration);
	sleep_until(first + duration);
	return err ?: drain_storm(&storm);
}

TEST_F_TIMEOUT(storms, lose_no_timer_and_lock_up_nothing, 24 * 3600)
{
	pid_t coarse = START_CHILD(-storm_on(0, 100 * USEC));
	pid_t fine = START_CHILD(-storm_on(1, USEC));
	int fd = ktw_open(), running = 2, status;

	while (running) {
		uint64_t first = from_now(MSEC);

		ASSERT_EQ(0, add_series(fd, 10, first, MSEC));
		expect_series(_metadata, fd, 10, first, MSEC);
		if (waitpid(running == 2 ? coarse : fine, &status, WNOHANG) > 0) {
			EXPECT_EQ(0, status);
			running--;
		}
	}
	EXPECT_EQ(0, read_number("/proc/sys/kernel/tainted") & TAINT_SOFT_LOCKUP);
}

TEST_HARNESS_MAIN
