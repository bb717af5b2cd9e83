// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The scheduler while the real wall clock is set, and across a real suspend. */

/* So that a 32-bit build of this test can set the clock past 2038. */
#define _FILE_OFFSET_BITS 64
#define _TIME_BITS 64

#include "cron_fixture.h"

/* 2024-01-01T00:00:00Z */
#define MIDNIGHT		1704067200ULL
#define AT(hour, minute, sec)	(MIDNIGHT + 3600ULL * (hour) + 60ULL * (minute) + (sec))

/* The user engine has a timerfd of its own to follow the clock, and only a guest can show that. */
FIXTURE_VARIANT_ADD(cron, user_in_guest) { KTWHEEL_ENGINE_USER };

static void step_to(uint64_t sec)
{
	set_wall_clock(sec * SEC);
}

static uint64_t next_of(struct ktwheel_cron *cron, const struct probe *probe)
{
	struct ktwheel_cron_entry entry = { .size = sizeof(entry) };

	ktwheel_cron_get_entry(cron, probe->id, &entry);
	return entry.next.sec;
}

/* Starts an hourly entry at 10:30, and has it run for 11:00. */
static void run_until_eleven(struct __test_metadata *_metadata, struct _test_data_cron *self)
{
	step_to(AT(10, 30, 0));
	ADD(0, "@hourly");
	ASSERT_EQ(0, ktwheel_cron_start(self->cron));
	step_to(AT(10, 59, 59));
	AWAIT(self->probes[0].finished == 1);
	EXPECT_EQ(AT(12, 0, 0), next_of(self->cron, &self->probes[0]));
}

TEST_F(cron, a_forward_step_becomes_one_catch_up_run)
{
	struct probe *hourly = &self->probes[0], *strict = &self->probes[1];
	struct probe *interval = &self->probes[2];

	REQUIRE_GUEST();
	step_to(AT(10, 30, 0));
	ADD(0, "@hourly");
	ADD(1, "@hourly", .flags = KTWHEEL_CRON_NO_CATCH_UP);
	ADD(2, "@every 1h");
	ASSERT_EQ(0, ktwheel_cron_start(self->cron));

	/* Twice, since the notice of a step must not be used up by the first. */
	for (int steps = 1; steps <= 2; steps++) {
		step_to(AT(10 + 5 * steps, 30, 0));
		AWAIT(next_of(self->cron, interval) > AT(11 + 5 * steps, 0, 0));
		ktwheel_cron_wait(self->cron, -1);
		EXPECT_COUNT(steps, hourly->finished);
		EXPECT_COUNT(steps, hourly->catch_ups);
		EXPECT_COUNT(steps, strict->skips[KTWHEEL_CRON_SKIP_MISSED]);
		EXPECT_EQ(AT(11 + 5 * steps, 0, 0), next_of(self->cron, hourly));
	}
	EXPECT_EQ(0, strict->started + interval->started);
}

TEST_F(cron, a_backward_step_under_three_hours_repeats_no_run)
{
	REQUIRE_GUEST();
	run_until_eleven(_metadata, self);
	step_to(AT(8, 59, 59));
	sleep_ns(1500 * MSEC);
	step_to(AT(10, 59, 59));
	sleep_ns(1500 * MSEC);
	EXPECT_COUNT(1, self->probes[0].started);
	step_to(AT(11, 59, 59));
	AWAIT(self->probes[0].finished == 2);
}

TEST_F(cron, a_larger_backward_step_recomputes)
{
	REQUIRE_GUEST();
	run_until_eleven(_metadata, self);
	step_to(AT(6, 30, 0));
	AWAIT(next_of(self->cron, &self->probes[0]) == AT(7, 0, 0));
	step_to(AT(6, 59, 59));
	AWAIT(self->probes[0].finished == 2);
}

TEST_F(cron, a_backward_step_starts_no_job_early)
{
	REQUIRE_GUEST();
	REQUIRE_COUNTED_TIME();
	step_to(AT(10, 59, 58));
	ADD(0, "@hourly");
	ASSERT_EQ(0, ktwheel_cron_start(self->cron));
	step_to(AT(10, 59, 50));
	sleep_ns(9990 * MSEC);
	EXPECT_COUNT(0, self->probes[0].started);
	sleep_ns(15 * MSEC);
	EXPECT_COUNT(1, self->probes[0].finished);
}

TEST_F(cron, jobs_run_across_the_end_of_32_bit_time)
{
	const uint64_t end = INT32_MAX;	/* 2038-01-19T03:14:07Z */

	REQUIRE_GUEST();
	step_to(end - 60);
	ADD(0, "8 14 3 19 1 ? 2038,2040");
	ASSERT_EQ(0, ktwheel_cron_start(self->cron));
	step_to(end);
	AWAIT(self->probes[0].finished == 1);
	EXPECT_EQ(end + 1 + 2 * 365 * 86400, next_of(self->cron, &self->probes[0]));

	ADD(1, "@every 10ms");
	AWAIT(self->probes[1].finished >= 2);
	EXPECT_LT(end, next_of(self->cron, &self->probes[1]));
}

TEST_F_TIMEOUT(cron, suspend_becomes_one_catch_up_run, 120)
{
	REQUIRE_SUSPEND();
	REQUIRE_COUNTED_TIME();
	ADD(0, "*/3 * * * * *");
	ADD(1, "@every 3s");
	ADD(2, "@every 3s", .flags = KTWHEEL_CRON_NO_CATCH_UP);
	ASSERT_EQ(0, ktwheel_cron_start(self->cron));
	ASSERT_EQ(0, write_file("/sys/class/rtc/rtc0/wakealarm", "+10"));
	ASSERT_EQ(0, write_file("/sys/power/state", "mem"));
	sleep_ns(100 * MSEC);
	EXPECT_COUNT(1, self->probes[0].catch_ups);
	EXPECT_COUNT(1, self->probes[1].catch_ups);
	EXPECT_COUNT(1, self->probes[2].skips[KTWHEEL_CRON_SKIP_MISSED]);
}

TEST_HARNESS_MAIN
