// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Each allocation fails in turn: nothing leaks, and every release callback runs exactly once. */
#include <dirent.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "../support/fail_alloc.h"
#include "common.h"

/* Enough for the table to grow twice. */
#define ENTRIES 40
/* It never fires, and needs memory for a zone, a set of years and a warning. */
#define SPEC "TZ=Asia/Tokyo 0 */120 0 30 2 * 2030/2"

enum step { NEW, CUSTOM, ADD, ADD_SCHEDULE, START, STEPS };

struct scenario {
	int failures[STEPS];
	atomic_int releases;
	sem_t ran;
};

static void job(struct ktwheel_cron *cron, const struct ktwheel_cron_event *run, void *scenario)
{
	sem_post(&((struct scenario *)scenario)->ran);
}

static void release(void *scenario)
{
	((struct scenario *)scenario)->releases++;
}

static int never(const struct ktwheel_cron_time *after, struct ktwheel_cron_time *next, void *arg)
{
	return 0;
}

static int open_descriptors(void)
{
	DIR *directory = opendir("/proc/self/fd");
	int count = 0;

	while (readdir(directory))
		count++;
	closedir(directory);
	return count;
}

/* Only one allocation fails, so a call that failed must work the second time. */
#define RETRY(step, call) do {						\
	int result = (call);						\
									\
	if (result) {							\
		EXPECT_EQ((step) == START ? -EAGAIN : -ENOMEM, result);	\
		scenario->failures[step]++;				\
		ASSERT_EQ(0, (call));					\
	}								\
} while (0)

static void play(struct __test_metadata *_metadata, struct scenario *scenario)
{
	struct ktwheel_options wheel = { .size = sizeof(wheel), .engine = KTWHEEL_ENGINE_USER };
	struct ktwheel_cron_options options = {
		.size = sizeof(options), .zone = "Europe/Berlin", .wheel = &wheel, .max_threads = 4,
	};
	struct ktwheel_cron_job work = {
		.size = sizeof(work), .fn = job, .arg = scenario, .release = release,
	};
	struct ktwheel_cron_error error = NEW_ERROR;
	struct ktwheel_schedule *custom;
	struct ktwheel_cron *cron;
	uint64_t ids[ENTRIES];

	RETRY(NEW, ktwheel_cron_new(&cron, &options, &error));
	RETRY(CUSTOM, ktwheel_schedule_custom(&custom, never, scenario, release));
	RETRY(ADD, ktwheel_cron_add(cron, SPEC, &work, &ids[0], &error));
	/* Running out of memory is not the spec's fault. */
	EXPECT_EQ(KTWHEEL_CRON_PART_NONE, error.part);
	for (int i = 1; i < ENTRIES; i++)
		RETRY(ADD_SCHEDULE, ktwheel_cron_add_schedule(cron, custom, &work, &ids[i]));
	ktwheel_schedule_free(custom);
	EXPECT_EQ(ENTRIES, ktwheel_cron_get_entries(cron, NULL, 0));

	RETRY(START, ktwheel_cron_start(cron));
	FOR_EACH(id, ids)
		EXPECT_EQ(0, ktwheel_cron_run_now(cron, *id));
	FOR_EACH(id, ids)
		sem_wait(&scenario->ran);
	EXPECT_EQ(0, atomic_load(&scenario->releases));
	EXPECT_EQ(0, ktwheel_cron_free(cron));
	EXPECT_EQ(ENTRIES + 1, atomic_exchange(&scenario->releases, 0));
}

TEST(each_allocation_fails_in_turn)
{
	int descriptors = open_descriptors();
	struct scenario scenario = { 0 };
	long live = fail_alloc_live();
	long nth = 0;

	sem_init(&scenario.ran, 0, 0);
	do {
		fail_alloc_arm(++nth);
		play(_metadata, &scenario);
		ASSERT_EQ(live, fail_alloc_live());
		ASSERT_EQ(descriptors, open_descriptors());
	} while (fail_alloc_disarm());

	TH_LOG("%ld allocations", nth - 1);
	FOR_EACH(failures, scenario.failures)
		EXPECT_GT(*failures, 0);
}

TEST_HARNESS_MAIN
