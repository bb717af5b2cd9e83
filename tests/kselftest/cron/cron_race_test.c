// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Threads and jobs that make every call on one scheduler at once. */
#include "cron_fixture.h"

#define CHURN_THREADS	4
#define CHURN_ROUNDS	400

struct churner {
	pthread_t thread;
	struct ktwheel_cron *cron;
	unsigned int seed;
	struct probe probes[CHURN_ROUNDS];
};

/* Any call at all, on an entry that may be anybody's, or gone. */
static void meddle(struct ktwheel_cron *cron, uint64_t id, unsigned int choice)
{
	static int (*const calls[])(struct ktwheel_cron *, uint64_t) = {
		ktwheel_cron_pause, ktwheel_cron_resume, ktwheel_cron_run_now, ktwheel_cron_remove,
	};
	struct ktwheel_cron_entry entries[4] = { { .size = sizeof(entries[0]) } };

	calls[choice % ARRAY_SIZE(calls)](cron, id - choice % 5);
	ktwheel_cron_get_entries(cron, entries, ARRAY_SIZE(entries));
	if (choice % 31 == 0) {
		ktwheel_cron_stop(cron);
		ktwheel_cron_wait(cron, 1);
		ktwheel_cron_start(cron);
	}
}

static void meddle_from_job(struct ktwheel_cron *cron, struct probe *probe)
{
	meddle(cron, probe->id, probe->id + probe->finished);
}

static void *churn(void *arg)
{
	struct churner *churner = arg;

	for (int i = 0; i < CHURN_ROUNDS; i++) {
		struct ktwheel_cron_job job = { .overlap = rand_r(&churner->seed) % 3 };
		struct probe *probe = &churner->probes[i];

		probe->action = meddle_from_job;
		probe->faults += probe_add(churner->cron, probe, "@every 1ms", job) != 0;
		meddle(churner->cron, probe->id, rand_r(&churner->seed));
		sleep_ns(200 * USEC);
		if (i >= 8)
			ktwheel_cron_remove(churner->cron, probe[-8].id);
	}
	return NULL;
}

static void churn_and_check(struct __test_metadata *_metadata, struct _test_data_cron *self)
{
	struct churner *churners = calloc(CHURN_THREADS, sizeof(*churners));
	int runs = 0;

	RENEW();
	ASSERT_EQ(0, ktwheel_cron_start(self->cron));
	for (int i = 0; i < CHURN_THREADS; i++) {
		churners[i].cron = self->cron;
		churners[i].seed = env_number("KTWHEEL_TEST_SEED", 1) + i;
		ASSERT_EQ(0, pthread_create(&churners[i].thread, NULL, churn, &churners[i]));
	}
	for (int i = 0; i < CHURN_THREADS; i++)
		pthread_join(churners[i].thread, NULL);
	RENEW();

	for (int i = 0; i < CHURN_THREADS * CHURN_ROUNDS; i++) {
		struct probe *probe = &churners[i / CHURN_ROUNDS].probes[i % CHURN_ROUNDS];

		EXPECT_COUNT(1, probe->released);
		EXPECT_COUNT(0, probe->faults);
		runs += probe->finished;
	}
	EXPECT_GT(runs, 0);
	free(churners);
}

TEST_F_TIMEOUT(cron, every_call_from_many_threads_and_jobs, 300)
{
	churn_and_check(_metadata, self);
	self->options.flags = KTWHEEL_CRON_INLINE;
	churn_and_check(_metadata, self);
}

TEST_HARNESS_MAIN
