// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The benchmark's check of which timers fired can fail, in each way that it should. */
#include <sys/wait.h>

#include "kselftest_harness.h"

#include "../meter.h"
#include "../tally.h"

/* Expects timer 1, then fires the timers that @ids lists as digits. Returns the exit status. */
static int status_after(const char *ids, uint64_t due_ns, uint32_t stride)
{
	pid_t child = fork();
	int status;

	if (!child) {
		tally_open(10, 0);
		tally.stride = stride;
		tally_expect(0, 1);
		timer_fired(0);

		tally_expect(1, due_ns);
		for (; *ids; ids++)
			timer_fired(*ids - '0');
		tally_verify();
		_exit(0);
	}
	return waitpid(child, &status, 0) == child && WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

TEST(only_the_expected_timer_firing_once_passes)
{
	/* Whether each expiry is inspected as it comes, or only counted. */
	for (uint32_t stride = 1; stride <= 100; stride *= 100) {
		EXPECT_EQ(0, status_after("1", now_ns(), stride));
		EXPECT_EQ(1, status_after("", now_ns(), stride));
		EXPECT_EQ(1, status_after("11", now_ns(), stride));
		EXPECT_EQ(1, status_after("12", now_ns(), stride));
		EXPECT_EQ(1, status_after("2", now_ns(), stride));
	}
}

TEST(an_early_timer_fails)
{
	EXPECT_EQ(1, status_after("1", now_ns() + 3600 * SEC, 1));
}

TEST_HARNESS_MAIN
