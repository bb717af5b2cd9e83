// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Entries follow their zone when its file changes. The clocks are simulated. */
#include "common.h"
#include "simulation.h"

#define MINUTE (60 * (int64_t)SEC)

#define EXPECT_EVENTS(text) EXPECT_STREQ(text, sim_events())

static void nothing(struct ktwheel_cron *cron, const struct ktwheel_cron_event *run, void *arg)
{
}

/* It is 10:30:00 UTC. The zone "Here", which is also the local one, is an hour east of that. */
FIXTURE(rules) {
	char directory[32];
	char path[64];
	struct ktwheel_cron *cron;
};

#define REPLACE_ZONE(target) do {						\
	unlink(self->path);							\
	ASSERT_EQ(0, symlink(target, self->path));				\
} while (0)

#define ADD(spec) do {								\
	struct ktwheel_cron_job job = { .size = sizeof(job), .fn = nothing };	\
										\
	ASSERT_EQ(0, ktwheel_cron_add(self->cron, spec, &job, NULL, NULL));	\
} while (0)

#define START(zone) do {							\
	self->cron = sim_new(zone);						\
	ASSERT_EQ(0, ktwheel_cron_start_polled(self->cron));			\
} while (0)

FIXTURE_SETUP(rules)
{
	sprintf(self->directory, "/tmp/ktwheel-rules-XXXXXX");
	ASSERT_NE(NULL, mkdtemp(self->directory));
	sprintf(self->path, "%s/Here", self->directory);
	setenv("TZDIR", self->directory, 1);
	setenv("TZ", self->path, 1);
	REPLACE_ZONE(ZONEINFO "/Etc/GMT-1");
}

FIXTURE_TEARDOWN(rules)
{
	EXPECT_EQ(0, ktwheel_cron_free(self->cron));
	unlink(self->path);
	rmdir(self->directory);
}

TEST_F(rules, a_named_zone_is_followed_within_a_minute)
{
	START("UTC");
	ADD("TZ=Here 0 15 * * *");
	ADD("0 15 * * *");
	sim_run(5 * MINUTE);
	EXPECT_EVENTS("");
	REPLACE_ZONE(ZONEINFO "/Etc/GMT-3");
	sim_run(MINUTE);
	EXPECT_EVENTS("1 next 12:00:00");
	sim_run(240 * MINUTE);
	EXPECT_EVENTS("1 next 12:00:00, 1 run 12:00:00");
}

TEST_F(rules, the_local_zone_is_followed_each_time)
{
	START(NULL);
	ADD("0 15 * * *");
	ADD("@every 24h");
	REPLACE_ZONE(ZONEINFO "/Etc/GMT-3");
	sim_run(MINUTE);
	EXPECT_EVENTS("1 next 12:00:00");
	REPLACE_ZONE(ZONEINFO "/Etc/GMT-1");
	sim_run(MINUTE);
	EXPECT_EVENTS("1 next 14:00:00");
}

TEST_F(rules, a_change_during_a_pause_or_a_stop_is_followed)
{
	START("Here");
	ADD("0 15 * * *");
	ktwheel_cron_pause(self->cron, 1);
	REPLACE_ZONE(ZONEINFO "/Etc/GMT-3");
	sim_run(MINUTE);
	ktwheel_cron_resume(self->cron, 1);
	EXPECT_EVENTS("1 next 12:00:00");

	ktwheel_cron_stop(self->cron);
	REPLACE_ZONE(ZONEINFO "/Etc/GMT-2");
	ktwheel_cron_start_polled(self->cron);
	EXPECT_EVENTS("1 next 13:00:00");
}

TEST_F(rules, a_missing_or_damaged_file_leaves_the_old_rules)
{
	START("Here");
	ADD("0 12 * * *");
	unlink(self->path);
	sim_run(MINUTE);
	REPLACE_ZONE(ZONEINFO "/tzdata.zi");
	sim_run(29 * MINUTE);
	EXPECT_EVENTS("1 next 11:00:00, 1 run 11:00:00");
}

TEST_F(rules, new_rules_repeat_no_run_after_a_small_step_back)
{
	START("Here");
	ADD("0 * * * *");
	sim_run(30 * MINUTE);
	EXPECT_EVENTS("1 next 12:00:00, 1 run 11:00:00");
	sim_step(-10 * MINUTE, true);
	REPLACE_ZONE(ZONEINFO "/Etc/GMT-3");
	sim_run(70 * MINUTE);
	EXPECT_EVENTS("1 next 13:00:00, 1 run 12:00:00");
}

TEST_HARNESS_MAIN
