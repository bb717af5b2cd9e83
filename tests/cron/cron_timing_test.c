// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Exactly when entries run: across steps, suspend, downtime, pauses and stops. */
#include "common.h"
#include "simulation.h"

#define SECONDS(n)	((int64_t)((n) * (int64_t)SEC))
#define MINUTES(n)	SECONDS(60 * (n))
#define HOURS(n)	MINUTES(60 * (n))

#define EXPECT_EVENTS(text) EXPECT_STREQ(text, sim_events())

static void nothing(struct ktwheel_cron *cron, const struct ktwheel_cron_event *run, void *arg)
{
}

static void stall(struct ktwheel_cron *cron, const struct ktwheel_cron_event *run, void *arg)
{
	sim_stall(SECONDS(1.5));
}

/* It is 10:30:00, and the scheduler has started. */
FIXTURE(sim) {
	struct ktwheel_cron *cron;
	struct ktwheel_cron_job job;
};

FIXTURE_SETUP(sim)
{
	self->job = (struct ktwheel_cron_job){ .size = sizeof(self->job), .fn = nothing };
	self->cron = sim_new("UTC");
	ASSERT_EQ(0, ktwheel_cron_start_polled(self->cron));
}

FIXTURE_TEARDOWN(sim)
{
	EXPECT_EQ(0, ktwheel_cron_free(self->cron));
}

#define ADD(spec) ASSERT_EQ(0, ktwheel_cron_add(self->cron, spec, &self->job, NULL, NULL))

static void add_and_free(struct __test_metadata *_metadata, struct _test_data_sim *self,
			 struct ktwheel_schedule *schedule)
{
	ASSERT_EQ(0, ktwheel_cron_add_schedule(self->cron, schedule, &self->job, NULL));
	ktwheel_schedule_free(schedule);
}

static void add_once(struct __test_metadata *_metadata, struct _test_data_sim *self, int64_t sec)
{
	struct ktwheel_schedule *schedule;

	ASSERT_EQ(0, ktwheel_schedule_once(&schedule, &(struct ktwheel_cron_time){ sec, 0 }));
	add_and_free(_metadata, self, schedule);
}

TEST_F(sim, runs_on_time_and_not_before)
{
	ADD("@hourly");
	ADD("0 0 30 2 *");
	ADD("TZ=Asia/Kathmandu 0 17 * * *");
	sim_run(MINUTES(30) - 1);
	EXPECT_EVENTS("");
	sim_run(1);
	EXPECT_EVENTS("1 next 12:00:00, 1 run 11:00:00");
	sim_run(HOURS(1));
	EXPECT_EVENTS("3 next 11:15:00, 3 run 11:15:00, 1 next 13:00:00, 1 run 12:00:00");
}

TEST_F(sim, an_interval_keeps_its_phase_when_late)
{
	ADD("@every 250ms");
	sim_stall(SECONDS(0.875));
	EXPECT_EVENTS("1 next 10:30:01, 1 run 10:30:00.250 @10:30:00.875");
	sim_run(SECONDS(0.125));
	EXPECT_EVENTS("1 next 10:30:01.250, 1 run 10:30:01");
}

TEST_F(sim, the_longest_interval_does_not_wrap)
{
	struct ktwheel_cron_entry entry = { .size = sizeof(entry) };

	ADD("@every 9223372036854775807ns");
	sim_run(HOURS(24 * 365));
	sim_step(HOURS(1), true);
	EXPECT_EVENTS("1 next 11:17:16.854");
	ktwheel_cron_get_entry(self->cron, 1, &entry);
	EXPECT_EQ(SIM_START + 3600 + INT64_MAX / SEC, entry.next.sec);
}

/* The timer is set some time after the clocks were read, and by then this time has passed. */
static int a_nanosecond_later(const struct ktwheel_cron_time *after,
			      struct ktwheel_cron_time *next, void *calls)
{
	*next = (struct ktwheel_cron_time){ after->sec, after->nsec + 1 };
	sim_stall(USEC);
	return ++*(int *)calls < 100;
}

TEST_F(sim, a_tiny_interval_fires_once_a_tick)
{
	struct ktwheel_schedule *schedule;
	int calls = 0;

	ASSERT_EQ(0, ktwheel_schedule_custom(&schedule, a_nanosecond_later, &calls, NULL));
	add_and_free(_metadata, self, schedule);
	sim_run(10 * MSEC);
	EXPECT_GE(calls, 10);
	EXPECT_LE(calls, 12);
}

TEST_F(sim, a_forward_step_is_caught_up_once)
{
	ADD("@hourly");
	sim_step(HOURS(5), true);
	EXPECT_EVENTS("1 next 16:00:00, 1 run-catch-up 15:30:00");
}

TEST_F(sim, catching_up_can_be_declined)
{
	self->job.flags = KTWHEEL_CRON_NO_CATCH_UP;
	ADD("@hourly");
	sim_step(HOURS(5), true);
	EXPECT_EVENTS("1 skip-missed 15:30:00, 1 next 16:00:00");
}

TEST_F(sim, a_step_that_misses_nothing_only_moves_the_timer)
{
	self->job.flags = KTWHEEL_CRON_NO_CATCH_UP;
	ADD("@hourly");
	sim_step(MINUTES(29), true);
	sim_run(MINUTES(1));
	EXPECT_EVENTS("1 next 12:00:00, 1 run 11:00:00");
	sim_step(HOURS(1), true);
	EXPECT_EVENTS("1 next 13:00:00, 1 run 12:00:00");
}

TEST_F(sim, a_run_that_is_merely_late_is_not_missed)
{
	self->job.flags = KTWHEEL_CRON_NO_CATCH_UP;
	ADD("@hourly");
	sim_stall(MINUTES(31));
	EXPECT_EVENTS("1 next 12:00:00, 1 run 11:00:00 @11:01:00");
}

TEST_F(sim, suspend_is_seen_with_or_without_notice)
{
	ADD("@hourly");
	sim_suspend(HOURS(5), true);
	EXPECT_EVENTS("1 next 16:00:00, 1 run-catch-up 15:30:00");
	sim_suspend(HOURS(5), false);
	EXPECT_EVENTS("1 next 21:00:00, 1 run-catch-up 20:30:00");
}

TEST_F(sim, an_interval_counts_suspend_but_not_steps)
{
	ADD("@every 1h");
	sim_step(HOURS(5), true);
	EXPECT_EVENTS("1 next 16:30:00");
	sim_step(HOURS(-6), true);
	sim_run(HOURS(1));
	EXPECT_EVENTS("1 next 10:30:00, 1 next 11:30:00, 1 run 10:30:00");
	sim_suspend(MINUTES(200), true);
	EXPECT_EVENTS("1 next 14:30:00, 1 run-catch-up 13:50:00");
}

TEST_F(sim, a_backward_step_under_three_hours_repeats_nothing)
{
	ADD("@hourly");
	sim_run(MINUTES(30));
	sim_events();
	sim_step(HOURS(-3) + 1, true);
	/* Nor do these make it forget. */
	ktwheel_cron_pause(self->cron, 1);
	ktwheel_cron_resume(self->cron, 1);
	ktwheel_cron_stop(self->cron);
	ktwheel_cron_start_polled(self->cron);
	sim_run(HOURS(4) - 2);
	EXPECT_EVENTS("");
	sim_step(-1, true);
	sim_run(2);
	EXPECT_EVENTS("1 next 13:00:00, 1 run 12:00:00");
}

TEST_F(sim, an_expiry_that_overtakes_the_notice_starts_nothing_early)
{
	ADD("@hourly");
	sim_step(MINUTES(-10), false);
	sim_run(MINUTES(39));
	EXPECT_EVENTS("");
	sim_run(MINUTES(1));
	EXPECT_EVENTS("1 next 12:00:00, 1 run 11:00:00");
}

TEST_F(sim, without_notices_each_step_is_seen_within_a_minute)
{
	ktwheel_cron_free(self->cron);
	sim_refuse_notices();
	self->cron = sim_new("UTC");
	ASSERT_NE(NULL, self->cron);
	ADD("@hourly");
	ASSERT_EQ(0, ktwheel_cron_start_polled(self->cron));

	sim_step(HOURS(5), false);
	sim_run(MINUTES(1));
	EXPECT_EVENTS("1 next 16:00:00, 1 run-catch-up 15:30:30");
	sim_step(HOURS(-8), false);
	sim_run(MINUTES(1));
	EXPECT_EVENTS("1 next 08:00:00");

	ktwheel_cron_stop(self->cron);
	sim_run(MINUTES(1));
	ktwheel_cron_start_polled(self->cron);
	sim_step(MINUTES(26), false);
	sim_run(MINUTES(1));
	EXPECT_EVENTS("1 next 09:00:00, 1 run 08:00:00");
}

TEST_F(sim, an_entry_ends_when_its_years_run_out)
{
	ADD("0 0 11 1 1 ? 2023-2024");
	ADD("* * * * * * 2023");
	sim_run(HOURS(24 * 800));
	EXPECT_EVENTS("1 next never, 1 run 11:00:00");
	EXPECT_EQ(2, ktwheel_cron_get_entries(self->cron, NULL, 0));
}

TEST_F(sim, a_larger_backward_step_recomputes_all_but_once)
{
	ADD("@hourly");
	add_once(_metadata, self, SIM_START + 60);
	sim_run(MINUTES(1));
	EXPECT_EVENTS("2 next never, 2 run 10:31:00");
	sim_step(HOURS(-3), true);
	sim_run(MINUTES(29));
	EXPECT_EVENTS("1 next 08:00:00, 1 next 09:00:00, 1 run 08:00:00");
	ktwheel_cron_remove(self->cron, 1);
	sim_run(HOURS(24));
	EXPECT_EVENTS("");
}

TEST_F(sim, a_saved_last_run_is_caught_up_after_the_start)
{
	ktwheel_cron_stop(self->cron);
	self->job.last_run.sec = SIM_START - 1800;
	ADD("@hourly");
	ADD("@every 40m");
	self->job.last_run.sec = SIM_START - 86400 * 400;
	ADD("@hourly");
	sim_run(MINUTES(1));
	EXPECT_EVENTS("");
	ktwheel_cron_start_polled(self->cron);
	EXPECT_EVENTS("3 next 11:00:00, 3 run-catch-up 10:31:00");
	self->job.flags = KTWHEEL_CRON_NO_CATCH_UP;
	ADD("@every 1h");
	sim_run(MINUTES(9));
	EXPECT_EVENTS("4 skip-missed 10:31:00, 4 next 11:30:00, 2 next 11:20:00, 2 run 10:40:00");
}

TEST_F(sim, downtime_lasts_until_the_start)
{
	ktwheel_cron_stop(self->cron);
	self->job.last_run.sec = SIM_START - 1800;
	ADD("@hourly");
	sim_run(MINUTES(31));
	ktwheel_cron_start_polled(self->cron);
	EXPECT_EVENTS("1 next 12:00:00, 1 run-catch-up 11:01:00");
}

TEST_F(sim, a_saved_last_run_in_the_future_is_a_backward_step)
{
	self->job.last_run.sec = SIM_START + 1800;
	ADD("@hourly");
	self->job.last_run.sec = SIM_START + 86400;
	ADD("@hourly");
	sim_run(MINUTES(30));
	EXPECT_EVENTS("2 next 12:00:00, 2 run 11:00:00");
}

TEST_F(sim, a_pause_or_a_stop_passes_runs_over)
{
	ADD("@hourly");
	ktwheel_cron_pause(self->cron, 1);
	sim_run(HOURS(2));
	EXPECT_EQ(0, ktwheel_cron_run_now(self->cron, 1));
	EXPECT_EVENTS("1 run-manual 12:30:00");
	ktwheel_cron_resume(self->cron, 1);
	EXPECT_EVENTS("1 next 13:00:00");

	ktwheel_cron_stop(self->cron);
	EXPECT_EQ(-ESHUTDOWN, ktwheel_cron_run_now(self->cron, 1));
	sim_suspend(HOURS(2), true);
	ktwheel_cron_start_polled(self->cron);
	sim_run(MINUTES(30));
	EXPECT_EVENTS("1 next 15:00:00, 1 next 16:00:00, 1 run 15:00:00");
}

TEST_F(sim, once_survives_a_pause_but_is_not_run_if_past_when_added)
{
	add_once(_metadata, self, SIM_START - 60);
	self->job.flags = KTWHEEL_CRON_PAUSED;
	add_once(_metadata, self, SIM_START + 60);
	sim_run(HOURS(1));
	EXPECT_EVENTS("");
	ktwheel_cron_resume(self->cron, 2);
	EXPECT_EVENTS("2 next never, 2 run-catch-up 11:30:00");
}

TEST_F(sim, an_inline_job_overlaps_the_run_that_it_holds_up)
{
	self->job.fn = stall;
	self->job.overlap = KTWHEEL_CRON_OVERLAP_SKIP;
	ADD("1-2 * * * * *");
	sim_run(SECONDS(5));
	EXPECT_EVENTS("1 next 10:30:02, 1 run 10:30:01, 1 skip-overlap 10:30:02, 1 next 10:31:01");
}

TEST_F(sim, waiting_runs_are_bounded_and_can_be_cancelled)
{
	ADD("@daily");
	for (int i = 0; i < KTWHEEL_CRON_MAX_WAITING; i++)
		EXPECT_EQ(0, ktwheel_cron_run_now(self->cron, 1));
	EXPECT_EQ(-EBUSY, ktwheel_cron_run_now(self->cron, 1));
	EXPECT_EQ(0, strncmp("1 skip-backlog 10:30:00, 1 run-manual", sim_events(), 37));

	ktwheel_cron_run_now(self->cron, 1);
	ktwheel_cron_pause(self->cron, 1);
	EXPECT_EVENTS("1 skip-cancelled 10:30:00");
	ktwheel_cron_run_now(self->cron, 1);
	ktwheel_cron_stop(self->cron);
	ktwheel_cron_start_polled(self->cron);
	EXPECT_EVENTS("1 skip-cancelled 10:30:00");
	ktwheel_cron_run_now(self->cron, 1);
	ktwheel_cron_remove(self->cron, 1);
	EXPECT_EVENTS("1 skip-cancelled 10:30:00");
}

static int fail_at_second_call(const struct ktwheel_cron_time *after,
			       struct ktwheel_cron_time *next, void *calls)
{
	next->sec = after->sec + 7;
	return ++*(int *)calls == 1 ? 1 : -EIO;
}

TEST_F(sim, a_custom_schedule_that_fails_is_reported)
{
	struct ktwheel_schedule *schedule;
	int calls = 0;

	ASSERT_EQ(0, ktwheel_schedule_custom(&schedule, fail_at_second_call, &calls, NULL));
	EXPECT_EQ(0, ktwheel_cron_add_schedule(self->cron, schedule, &self->job, NULL));
	sim_run(MINUTES(1));
	EXPECT_EVENTS("1 error -5, 1 next never, 1 run 10:30:07");
	EXPECT_EQ(2, calls);
	EXPECT_EQ(-EIO, ktwheel_cron_add_schedule(self->cron, schedule, &self->job, NULL));
	ktwheel_schedule_free(schedule);
}

TEST_F(sim, snapshots_give_previous_and_next_times)
{
	/* As a newer program would pass them. */
	struct {
		struct ktwheel_cron_entry entry;
		uint64_t added_later;
	} got[3] = { { .entry.size = sizeof(got[0]) }, { .added_later = 1 } };

	for (int i = 0; i < 100; i++)
		ADD("@hourly");
	ktwheel_cron_remove(self->cron, 1);
	ktwheel_cron_pause(self->cron, 3);
	sim_run(MINUTES(31));

	EXPECT_EQ(99, ktwheel_cron_get_entries(self->cron, NULL, 0));
	EXPECT_EQ(99, ktwheel_cron_get_entries(self->cron, &got[0].entry, 2));
	EXPECT_EQ(2, got[0].entry.id);
	EXPECT_EQ(SIM_START + 1800, got[0].entry.prev.sec);
	EXPECT_EQ(SIM_START + 5400, got[0].entry.next.sec);
	EXPECT_EQ(KTWHEEL_CRON_PAUSED, got[1].entry.flags);
	EXPECT_EQ(0, got[1].entry.prev.sec + got[1].entry.next.sec + got[1].added_later);
	EXPECT_EQ(0, got[2].entry.id);

	EXPECT_EQ(-ENOENT, ktwheel_cron_get_entry(self->cron, 1, &got[1].entry));
	EXPECT_EQ(0, ktwheel_cron_get_entry(self->cron, 100, &got[1].entry));
	EXPECT_EQ(SIM_START + 1800, got[1].entry.prev.sec);
	EXPECT_EQ(-EINVAL, ktwheel_cron_get_entry(self->cron, 100, &got[2].entry));
}

TEST_HARNESS_MAIN
