// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A start that stalls between reading the clock and its swap, while a whole lease comes and goes.
 * This program replaces the clock, so that the stall falls exactly there.
 */
#include "lib_helpers.h"

/* It ends a tick, and the clock starts so close to it that rounding up would reach it. */
#define DEADLINE	HOUR
#define LAST_DEADLINE	(2 * HOUR)

static uint64_t fake_ns = DEADLINE - 1;
static void (*during_next_reading)(void);

static struct ktwheel_array *array;
static struct ktwheel_lease lost;

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved. */
int clock_gettime(clockid_t clock, struct timespec *now)
{
	void (*stall)(void) = during_next_reading;

	*now = (struct timespec) { .tv_sec = fake_ns / SEC, .tv_nsec = fake_ns % SEC };
	during_next_reading = NULL;
	if (stall)
		stall();
	return 0;
}

/* Sets @lost only if every call works. */
static void lose_and_end_a_lease(void)
{
	struct ktwheel_lease first, claimed;

	if (ktwheel_lease_start(array, 0, DEADLINE, &first))
		return;
	fake_ns = DEADLINE;
	if (ktwheel_lease_claim(array, &claimed, 1, HOUR, 0) != 1 ||
	    ktwheel_lease_renew(array, &claimed, LAST_DEADLINE) ||
	    ktwheel_lease_end(array, &claimed))
		return;
	lost = first;
}

FIXTURE(stall) {
};

FIXTURE_VARIANT(stall) {
	enum ktwheel_engine engine;
};

FIXTURE_VARIANT_ADD(stall, user) { KTWHEEL_ENGINE_USER };

FIXTURE_SETUP(stall)
{
	ASSERT_EQ(0, ktwheel_array_open(&array, 1, &OPTIONS(.engine = variant->engine)));
}

FIXTURE_TEARDOWN(stall)
{
	ktwheel_array_close(array);
}

/* The lease during the stall ends exactly as the one before it did. */
TEST_F(stall, a_stalled_start_does_not_arm_a_lost_ticket)
{
	struct ktwheel_lease lease;

	ASSERT_EQ(0, ktwheel_lease_start(array, 0, LAST_DEADLINE, &lease));
	ASSERT_EQ(0, ktwheel_lease_end(array, &lease));

	during_next_reading = lose_and_end_a_lease;
	ASSERT_EQ(0, ktwheel_lease_start(array, 0, DEADLINE, &lease));
	ASSERT_NE(0, lost.ticket);
	EXPECT_EQ(-ESTALE, ktwheel_lease_end(array, &lost));
	EXPECT_EQ(0, ktwheel_lease_end(array, &lease));
}

TEST_HARNESS_MAIN
