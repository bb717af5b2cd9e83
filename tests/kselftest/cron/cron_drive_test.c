// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Starting, stopping, waiting and freeing, from every kind of thread. */
#include <poll.h>

#include "cron_fixture.h"

TEST_F(cron, stop_returns_at_once_and_wait_waits)
{
	struct probe *probe = &self->probes[0];

	probe->hold = true;
	ADD(0, "@every 1ms", .overlap = KTWHEEL_CRON_OVERLAP_DELAY);
	ASSERT_EQ(0, ktwheel_cron_start(self->cron));
	EXPECT_EQ(-EALREADY, ktwheel_cron_start(self->cron));
	EXPECT_EQ(-EBUSY, ktwheel_cron_dispatch(self->cron));
	AWAIT(probe->started);
	EXPECT_EQ(0, ktwheel_cron_stop(self->cron));
	EXPECT_EQ(-ETIMEDOUT, ktwheel_cron_wait(self->cron, 0));
	EXPECT_EQ(-ETIMEDOUT, ktwheel_cron_wait(self->cron, 20));
	probe->hold = false;
	EXPECT_EQ(0, ktwheel_cron_wait(self->cron, 25000));
	EXPECT_COUNT(1, probe->finished);
	sleep_ns(20 * MSEC);
	EXPECT_COUNT(1, probe->started);
}

TEST_F(cron, a_restart_remembers_the_job_that_is_still_running)
{
	struct probe *probe = &self->probes[0];
	int skips;

	probe->hold = true;
	ADD(0, "@every 1ms", .overlap = KTWHEEL_CRON_OVERLAP_SKIP);
	ASSERT_EQ(0, ktwheel_cron_start(self->cron));
	AWAIT(probe->started);
	ktwheel_cron_stop(self->cron);
	EXPECT_EQ(-ETIMEDOUT, ktwheel_cron_wait(self->cron, 5));
	skips = probe->skips[KTWHEEL_CRON_SKIP_OVERLAP];
	ASSERT_EQ(0, ktwheel_cron_start(self->cron));
	AWAIT(probe->skips[KTWHEEL_CRON_SKIP_OVERLAP] > skips + 2);
	EXPECT_COUNT(1, probe->started);
	probe->hold = false;
	AWAIT(probe->finished >= 3);
}

static void stop_scheduler(struct ktwheel_cron *cron, struct probe *probe)
{
	probe->faults += ktwheel_cron_stop(cron) != 0;
	/* Each of these would wait for its own caller. */
	probe->faults += ktwheel_cron_wait(cron, -1) != -EDEADLK;
	probe->faults += ktwheel_cron_run(cron) != -EDEADLK;
	probe->faults += ktwheel_cron_dispatch(cron) != -EDEADLK;
	probe->faults += ktwheel_cron_free(cron) != -EDEADLK;
}

TEST_F(cron, run_returns_when_a_job_stops_it)
{
	for (int i = 0; i < 2; i++) {
		self->options.flags = i ? KTWHEEL_CRON_INLINE : 0;
		RENEW();
		self->probes[i].action = stop_scheduler;
		ADD(i, "@every 1ms", .overlap = KTWHEEL_CRON_OVERLAP_SKIP);
		for (int runs = 1; runs <= 2; runs++) {
			EXPECT_EQ(0, ktwheel_cron_run(self->cron));
			EXPECT_EQ(0, ktwheel_cron_wait(self->cron, -1));
			EXPECT_COUNT(runs, self->probes[i].finished);
		}
		EXPECT_EQ(i, !!pthread_equal(pthread_self(), self->probes[i].thread));
	}
}

TEST_F(cron, an_event_loop_takes_over_from_a_held_inline_job)
{
	struct probe *held = &self->probes[0], *other = &self->probes[1];
	struct pollfd readable = { .events = POLLIN };

	self->options.flags = KTWHEEL_CRON_INLINE;
	RENEW();
	held->hold = true;
	ADD(0, NEVER_SPEC);
	ADD(1, NEVER_SPEC);
	ASSERT_EQ(0, ktwheel_cron_start(self->cron));
	ktwheel_cron_run_now(self->cron, held->id);
	AWAIT(held->started);

	ktwheel_cron_stop(self->cron);
	ASSERT_EQ(0, ktwheel_cron_start_polled(self->cron));
	ktwheel_cron_run_now(self->cron, other->id);
	EXPECT_EQ(0, ktwheel_cron_dispatch(self->cron));
	EXPECT_COUNT(0, other->started);

	held->hold = false;
	readable.fd = ktwheel_cron_fd(self->cron);
	ASSERT_EQ(1, poll(&readable, 1, 25000));
	EXPECT_EQ(1, ktwheel_cron_dispatch(self->cron));
	EXPECT_COUNT(1, other->finished);
	EXPECT_TRUE(pthread_equal(pthread_self(), other->thread));
}

TEST_F(cron, the_descriptor_is_quiet_with_no_work_to_do)
{
	struct pollfd readable = { .fd = ktwheel_cron_fd(self->cron), .events = POLLIN };

	ASSERT_EQ(0, ktwheel_cron_start_polled(self->cron));
	ADD(0, "@every 1h");
	EXPECT_EQ(0, poll(&readable, 1, 20));
	ADD(1, "@every 2ms");
	ASSERT_EQ(1, poll(&readable, 1, 25000));
	AWAIT(ktwheel_cron_dispatch(self->cron) >= 0 && self->probes[1].finished >= 3);
	ktwheel_cron_stop(self->cron);
	/* The user engine wakes once more, to find that the timer was stopped. */
	AWAIT(!ktwheel_cron_dispatch(self->cron) && !poll(&readable, 1, 20));
}

static void *run_scheduler(void *cron)
{
	if (ktwheel_cron_run(cron))
		abort();
	return NULL;
}

/* Holds its run until the scheduler is being freed, when it may no longer start it. */
static void outlast_the_scheduler(struct ktwheel_cron *cron, struct probe *probe)
{
	probe[1].hold = true;
	while (ktwheel_cron_start(cron) == -EALREADY)
		sleep_ns(MSEC);
	probe->faults += ktwheel_cron_start(cron) != -ESHUTDOWN;
	probe->faults += probe_add(cron, probe + 1, NEVER_SPEC, (struct ktwheel_cron_job){ 0 }) !=
			 -ESHUTDOWN;
}

TEST_F(cron, free_ends_a_run_loop_and_waits_for_its_job)
{
	pthread_t runner;

	self->probes[0].action = outlast_the_scheduler;
	ADD(0, "@every 1ms", .overlap = KTWHEEL_CRON_OVERLAP_SKIP);
	ASSERT_EQ(0, pthread_create(&runner, NULL, run_scheduler, self->cron));
	AWAIT(self->probes[1].hold);
	RENEW();
	EXPECT_COUNT(1, self->probes[0].finished);
	pthread_join(runner, NULL);
}

/* A hook that pulls the ground from under the walk that called it. */
static void remove_all_and_restart(struct ktwheel_cron *cron,
				   const struct ktwheel_cron_event *event, void *probes)
{
	if (event->reason != KTWHEEL_CRON_SKIP_CANCELLED)
		return;
	for (int i = 0; i < 3; i++)
		ktwheel_cron_remove(cron, ((struct probe *)probes)[i].id);
	ktwheel_cron_start_polled(cron);
}

TEST_F(cron, a_hook_may_remove_and_start_during_a_stop)
{
	self->options.flags = KTWHEEL_CRON_INLINE;
	self->options.hook = remove_all_and_restart;
	self->options.hook_arg = self->probes;
	RENEW();
	ASSERT_EQ(0, ktwheel_cron_start_polled(self->cron));
	for (int i = 0; i < 4; i++)
		ADD(i, i == 3 ? "@every 1ms" : NEVER_SPEC);
	ktwheel_cron_run_now(self->cron, self->probes[1].id);
	ktwheel_cron_stop(self->cron);
	EXPECT_EQ(1, ktwheel_cron_get_entries(self->cron, NULL, 0));
	AWAIT(ktwheel_cron_dispatch(self->cron) >= 0 && self->probes[3].finished);
}

TEST_HARNESS_MAIN
