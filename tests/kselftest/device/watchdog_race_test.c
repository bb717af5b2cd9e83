// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A watchdog on one CPU, while the same user's busy array runs on the other, or on the same. */
#include "busy_array.h"
#include "race.h"

/* Only counted time can bound the lateness. Here each signal must come, and not early. */
TEST(watchdog_is_signalled_beside_a_busy_array)
{
	uint64_t *expiries = shared_page();
	struct ktwheel_array *array;
	pid_t busy;

	REQUIRE_DEVICE();
	REQUIRE_SECOND_CPU();
	array = open_watchdog(1, 0);
	ASSERT_NE(NULL, array);
	busy = START_CHILD(run_on_cpu(1) ?: keep_an_array_busy(expiries));
	EXPECT_TRUE(EVENTUALLY(__atomic_load_n(expiries, __ATOMIC_RELAXED)));
	for (uint32_t round = race_rounds(24); round; round--) {
		int64_t late;

		EXPECT_EQ(0, run_on_cpu(round % 2));
		late = run_out(array, WATCHDOG_NS, round / 2 % 2, PATIENCE_MS * MSEC);
		EXPECT_LE(0, late);
		EXPECT_GT(INT64_MAX, late);
	}
	kill(busy, SIGKILL);
	EXPECT_EQ(-SIGKILL, child_result(busy));
	TH_LOG("held back for %" PRId64 " ns", fdinfo(ktwheel_array_fd(array), "held-back-ns"));
}

TEST_HARNESS_MAIN
