// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Jobs on real threads: the pool, overlap, and an entry's lifetime. */
#include <signal.h>

#include "cron_fixture.h"

TEST_F(cron, a_spec_fires_no_earlier_than_its_second)
{
	ADD(0, "* * * * * *");
	ASSERT_EQ(0, ktwheel_cron_start(self->cron));
	AWAIT(self->probes[0].finished >= 2);
	EXPECT_STREQ("UTC", ktwheel_zone_name(ktwheel_cron_zone(self->cron)));
}

TEST_F(cron, a_slow_job_does_not_delay_others)
{
	self->probes[0].hold = true;
	ADD(0, "@every 2ms", .overlap = KTWHEEL_CRON_OVERLAP_SKIP);
	ASSERT_EQ(0, ktwheel_cron_start(self->cron));
	AWAIT(self->probes[0].skips[KTWHEEL_CRON_SKIP_OVERLAP] && self->probes[0].started);
	ADD(1, "@every 2ms");
	AWAIT(self->probes[1].finished >= 5);
	EXPECT_COUNT(1, self->probes[0].started);
	EXPECT_EQ(-EBUSY, ktwheel_cron_run_now(self->cron, self->probes[0].id));
}

TEST_F(cron, slow_jobs_that_fall_due_together_all_start)
{
	/* With no hook to drop the lock for, all are queued before any thread wakes. */
	self->options.hook = NULL;
	RENEW();
	for (size_t i = 0; i < ARRAY_SIZE(self->probes); i++) {
		self->probes[i].hold = true;
		ADD(i, "@yearly", .last_run.sec = -400 * 86400);
	}
	ASSERT_EQ(0, ktwheel_cron_start(self->cron));
	for (size_t i = 0; i < ARRAY_SIZE(self->probes); i++)
		AWAIT(self->probes[i].started);
}

TEST_F(cron, allowed_overlap_fills_the_pool_and_no_more)
{
	struct ktwheel_cron_entry entry = { .size = sizeof(entry) };
	struct probe *probe = &self->probes[0];

	self->options.max_threads = 3;
	RENEW();
	probe->hold = true;
	ADD(0, "@every 2ms");
	ASSERT_EQ(0, ktwheel_cron_start(self->cron));
	AWAIT(probe->started >= 3 && probe->skips[KTWHEEL_CRON_SKIP_BACKLOG]);
	AWAIT(!ktwheel_cron_get_entry(self->cron, probe->id, &entry) &&
	      entry.waiting == KTWHEEL_CRON_MAX_WAITING);
	EXPECT_EQ(3, entry.running);

	ktwheel_cron_stop(self->cron);
	EXPECT_COUNT(KTWHEEL_CRON_MAX_WAITING, probe->skips[KTWHEEL_CRON_SKIP_CANCELLED]);
	probe->hold = false;
	EXPECT_EQ(0, ktwheel_cron_wait(self->cron, -1));
	EXPECT_COUNT(3, probe->finished);
}

static void expect_to_be_alone(struct ktwheel_cron *cron, struct probe *probe)
{
	probe->faults += probe->started != probe->finished;
}

TEST_F(cron, delayed_runs_follow_one_another)
{
	struct probe *probe = &self->probes[0];

	probe->hold = true;
	probe->action = expect_to_be_alone;
	ADD(0, NEVER_SPEC, .overlap = KTWHEEL_CRON_OVERLAP_DELAY);
	ASSERT_EQ(0, ktwheel_cron_start(self->cron));
	for (int i = 0; i < 4; i++)
		EXPECT_EQ(0, ktwheel_cron_run_now(self->cron, probe->id));
	EXPECT_EQ(-ETIMEDOUT, ktwheel_cron_wait(self->cron, 20));
	probe->hold = false;
	EXPECT_EQ(0, ktwheel_cron_wait(self->cron, -1));
	EXPECT_COUNT(4, probe->finished);
}

TEST_F(cron, release_follows_the_last_run)
{
	struct probe *busy = &self->probes[0], *idle = &self->probes[1];

	busy->hold = true;
	ADD(0, "@every 1ms");
	ADD(1, NEVER_SPEC);
	ASSERT_EQ(0, ktwheel_cron_start(self->cron));
	AWAIT(busy->started >= 2);
	EXPECT_EQ(0, ktwheel_cron_remove(self->cron, idle->id));
	EXPECT_EQ(0, ktwheel_cron_remove(self->cron, busy->id));
	EXPECT_EQ(-ENOENT, ktwheel_cron_remove(self->cron, busy->id));
	EXPECT_EQ(0, ktwheel_cron_get_entries(self->cron, NULL, 0));
	EXPECT_COUNT(1, idle->released);
	EXPECT_COUNT(0, busy->released);
	busy->hold = false;
	EXPECT_EQ(0, ktwheel_cron_wait(self->cron, -1));
	EXPECT_COUNT(1, busy->released);
}

static void hand_over_to_the_next_probe(struct ktwheel_cron *cron, struct probe *probe)
{
	probe->faults += ktwheel_cron_remove(cron, probe->id) ||
			 probe_add(cron, probe + 1, "@every 1ms", (struct ktwheel_cron_job){ 0 });
}

TEST_F(cron, a_job_removes_itself_and_adds_another)
{
	self->probes[0].action = hand_over_to_the_next_probe;
	ASSERT_EQ(0, ktwheel_cron_start(self->cron));
	ADD(0, "@every 1ms", .overlap = KTWHEEL_CRON_OVERLAP_DELAY);
	AWAIT(self->probes[0].released && self->probes[1].finished);
	EXPECT_COUNT(1, self->probes[0].finished);
}

TEST_F(cron, bad_jobs_are_refused_and_not_released)
{
	struct ktwheel_cron_job good = { .size = sizeof(good), .fn = probe_job,
					 .arg = self->probes, .release = probe_release };
	struct ktwheel_cron_job bad[] = { good, good, good, good, good, good };
	struct ktwheel_cron_error error = { .size = sizeof(error) };
	struct {
		struct ktwheel_cron_job job;
		uint64_t added_later;
	} newer = { good, 1 };

	bad[0].size = 0;
	bad[1].fn = NULL;
	bad[2].flags = 1U << 31;
	bad[3].overlap = KTWHEEL_CRON_OVERLAP_DELAY + 1;
	bad[4].reserved = 1;
	bad[5].last_run.nsec = -1;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++)
		EXPECT_EQ(-EINVAL, ktwheel_cron_add(self->cron, "@daily", &bad[i], NULL, NULL));
	EXPECT_EQ(-EINVAL, ktwheel_cron_add(self->cron, "0 24 * * *", &good, NULL, &error));
	EXPECT_STREQ("hour: 24 is outside 0-23", error.message);

	newer.job.size = sizeof(newer);
	EXPECT_EQ(-E2BIG, ktwheel_cron_add(self->cron, "@daily", &newer.job, NULL, NULL));
	newer.added_later = 0;
	EXPECT_EQ(0, ktwheel_cron_add(self->cron, "@daily", &newer.job, &self->probes->id, NULL));
}

TEST_F(cron, bad_options_are_refused)
{
	struct ktwheel_cron_options bad[] = { self->options, self->options, self->options,
					      self->options, self->options };
	struct ktwheel_options manual = { .size = sizeof(manual), .clock = KTWHEEL_CLOCK_MANUAL };

	bad[0].size = 0;
	bad[1].flags = 1U << 31;
	bad[2].max_threads = KTWHEEL_CRON_MAX_THREADS + 1;
	bad[3].zone = "..";
	bad[4].wheel = &manual;
	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		struct ktwheel_cron_error error = { .size = sizeof(error) };
		struct ktwheel_cron *cron;

		EXPECT_EQ(-EINVAL, ktwheel_cron_new(&cron, &bad[i], &error));
		EXPECT_NE(NULL, strchr(error.message, ':'));
	}
}

TEST_F(cron, a_full_wheel_refuses_an_entry)
{
	self->wheel.capacity = 1;
	RENEW();
	ADD(0, NEVER_SPEC);
	EXPECT_EQ(-ENOSPC, probe_add(self->cron, &self->probes[1], NEVER_SPEC,
				     (struct ktwheel_cron_job){ 0 }));
	ktwheel_cron_remove(self->cron, self->probes[0].id);
	ADD(1, NEVER_SPEC);
}

FIXTURE(device) {
	int fd;
};

FIXTURE_VARIANT(device) {
};

FIXTURE_VARIANT_ADD(device, kernel) {};

FIXTURE_SETUP(device)
{
	REQUIRE_DEVICE();
	self->fd = open(DEVICE_PATH, O_RDWR);
}

FIXTURE_TEARDOWN(device)
{
}

TEST_F(device, each_entry_is_one_timer_on_an_adopted_wheel)
{
	struct ktwheel_options wheel = { .size = sizeof(wheel), .flags = KTWHEEL_ADOPT_FD,
					 .fd = dup(self->fd) };
	struct ktwheel_cron_options options = { .size = sizeof(options), .wheel = &wheel };
	struct probe probes[100] = { 0 };
	struct ktwheel_cron *cron;

	ASSERT_EQ(0, ktwheel_cron_new(&cron, &options, NULL));
	EXPECT_EQ(-1, fcntl(wheel.fd, F_GETFD));
	ASSERT_EQ(0, ktwheel_cron_start(cron));
	for (size_t i = 0; i < ARRAY_SIZE(probes); i++)
		probe_add(cron, &probes[i], "@every 24h", (struct ktwheel_cron_job){ 0 });
	EXPECT_EQ(ARRAY_SIZE(probes), fdinfo(self->fd, "armed"));
	ktwheel_cron_free(cron);
}

TEST_HARNESS_MAIN
