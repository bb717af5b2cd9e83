// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A scheduler in its process: cancelled threads, signal masks, and timers that fail. */
#include <pthread.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <sys/wait.h>

#include "common.h"

#define NEVER_SPEC "0 0 30 2 *"

typeof(ktwheel_timer_start_at) __real_ktwheel_timer_start_at, __wrap_ktwheel_timer_start_at;

static atomic_bool timers_fail;

int __wrap_ktwheel_timer_start_at(struct ktwheel_timer *timer, uint64_t deadline_ns)
{
	return timers_fail ? -EIO : __real_ktwheel_timer_start_at(timer, deadline_ns);
}

FIXTURE(process) {
	struct ktwheel_options wheel;
	struct ktwheel_cron_options options;
	struct ktwheel_cron_job job;
	struct ktwheel_cron *cron;
	sem_t ran;
	int releases;
	int reported;		/* the error of the last event that had one */
	sigset_t mask;		/* of the last run */
	int shell_status;
};

static void announce(struct ktwheel_cron *cron, const struct ktwheel_cron_event *run, void *arg)
{
	struct _test_data_process *self = arg;

	sem_post(&self->ran);
}

static void count_release(void *arg)
{
	struct _test_data_process *self = arg;

	self->releases++;
}

static void note_error(struct ktwheel_cron *cron, const struct ktwheel_cron_event *event, void *arg)
{
	struct _test_data_process *self = arg;

	if (event->error)
		self->reported = event->error;
}

FIXTURE_SETUP(process)
{
	self->wheel.size = sizeof(self->wheel);
	self->wheel.engine = KTWHEEL_ENGINE_USER;
	self->options = (struct ktwheel_cron_options){
		.size = sizeof(self->options), .zone = "UTC", .wheel = &self->wheel,
		.hook = note_error, .hook_arg = self,
	};
	self->job = (struct ktwheel_cron_job){
		.size = sizeof(self->job), .fn = announce, .arg = self, .release = count_release,
	};
	sem_init(&self->ran, 0, 0);
}

FIXTURE_TEARDOWN(process)
{
	EXPECT_EQ(0, ktwheel_cron_free(self->cron));
}

#define NEW(cron_flags) do {							\
	self->options.flags = (cron_flags);					\
	ASSERT_EQ(0, ktwheel_cron_free(self->cron));				\
	ASSERT_EQ(0, ktwheel_cron_new(&self->cron, &self->options, NULL));	\
} while (0)

#define ADD(spec) ASSERT_EQ(0, ktwheel_cron_add(self->cron, spec, &self->job, NULL, NULL))

TEST_F(process, a_call_returns_the_error_of_its_timer)
{
	NEW(KTWHEEL_CRON_INLINE);
	ADD("@daily");
	timers_fail = true;
	EXPECT_EQ(-EIO, ktwheel_cron_start_polled(self->cron));
	timers_fail = false;
	ASSERT_EQ(0, ktwheel_cron_start_polled(self->cron));

	timers_fail = true;
	EXPECT_EQ(-EIO, ktwheel_cron_add(self->cron, "@daily", &self->job, NULL, NULL));
	EXPECT_EQ(1, ktwheel_cron_get_entries(self->cron, NULL, 0));
	EXPECT_EQ(0, self->releases);
	EXPECT_EQ(0, ktwheel_cron_pause(self->cron, 1));
	EXPECT_EQ(-EIO, ktwheel_cron_resume(self->cron, 1));
}

static void fail_timers(struct ktwheel_cron *cron, const struct ktwheel_cron_event *run, void *arg)
{
	timers_fail = true;
}

TEST_F_TIMEOUT(process, a_timer_that_fails_between_runs_stops_the_scheduler, 60)
{
	NEW(KTWHEEL_CRON_INLINE);
	self->job.fn = fail_timers;
	ADD("@every 1ms");
	EXPECT_EQ(-EIO, ktwheel_cron_run(self->cron));
	EXPECT_EQ(-EIO, self->reported);
	EXPECT_EQ(-ESHUTDOWN, ktwheel_cron_run_now(self->cron, 1));
}

TEST_F(process, every_timer_of_the_capacity_is_for_an_entry)
{
	self->wheel.capacity = 2;
	NEW(0);
	ADD("@daily");
	ADD("@daily");
	EXPECT_EQ(-ENOSPC, ktwheel_cron_add(self->cron, "@daily", &self->job, NULL, NULL));
}

/* ThreadSanitizer misses the locks that a thread takes once it is cancelled in a blocking call. */
#ifndef __SANITIZE_THREAD__
static void *run_scheduler(void *cron)
{
	ktwheel_cron_run(cron);
	return NULL;
}

static void *wait_for_jobs(void *cron)
{
	ktwheel_cron_wait(cron, -1);
	return NULL;
}

static bool cancel(pthread_t thread)
{
	void *result;

	return !pthread_cancel(thread) && !pthread_join(thread, &result) &&
	       result == PTHREAD_CANCELED;
}

TEST_F(process, cancelling_the_run_loop_stops_the_scheduler)
{
	pthread_t runner;

	NEW(0);
	ADD("@every 1ms");
	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(0, pthread_create(&runner, NULL, run_scheduler, self->cron));
		sem_wait(&self->ran);
		EXPECT_TRUE(cancel(runner));
		ASSERT_EQ(-ESHUTDOWN, ktwheel_cron_run_now(self->cron, 1));
		EXPECT_EQ(0, ktwheel_cron_wait(self->cron, -1));
		while (!sem_trywait(&self->ran))
			;
	}
}

static void hang(struct ktwheel_cron *cron, const struct ktwheel_cron_event *run, void *arg)
{
	announce(cron, run, arg);
	for (;;)
		pause();
}

TEST_F(process, an_inline_job_and_a_wait_for_it_can_be_cancelled)
{
	struct ktwheel_cron_entry entry = { .size = sizeof(entry) };
	pthread_t runner, waiter;

	NEW(KTWHEEL_CRON_INLINE);
	self->job.fn = hang;
	ADD("@every 1ms");
	ASSERT_EQ(0, pthread_create(&runner, NULL, run_scheduler, self->cron));
	sem_wait(&self->ran);
	ASSERT_EQ(0, pthread_create(&waiter, NULL, wait_for_jobs, self->cron));
	EXPECT_TRUE(cancel(waiter));
	EXPECT_TRUE(cancel(runner));

	EXPECT_EQ(0, ktwheel_cron_get_entry(self->cron, 1, &entry));
	EXPECT_EQ(0, entry.running);
	EXPECT_EQ(0, ktwheel_cron_remove(self->cron, 1));
	EXPECT_EQ(1, self->releases);
	EXPECT_EQ(0, ktwheel_cron_start(self->cron));
}
#endif

/* The program that it starts sends itself SIGTERM, and exits normally only if that is blocked. */
static void start_program(struct ktwheel_cron *cron, const struct ktwheel_cron_event *run,
			  void *arg)
{
	char *const argv[] = { "bash", "-c", "kill -TERM $$; exit 0", NULL };
	struct _test_data_process *self = arg;
	pid_t child;

	pthread_sigmask(SIG_BLOCK, NULL, &self->mask);
	if (!posix_spawnp(&child, argv[0], NULL, NULL, argv, environ))
		waitpid(child, &self->shell_status, 0);
	announce(cron, run, arg);
}

TEST_F(process, a_job_and_its_children_have_the_signal_mask_of_the_creator)
{
	sigset_t only_usr1, none;

	sigemptyset(&none);
	sigemptyset(&only_usr1);
	sigaddset(&only_usr1, SIGUSR1);
	self->job.fn = start_program;
	for (int flags = 0; flags <= (int)KTWHEEL_CRON_INLINE; flags++) {
		pthread_sigmask(SIG_SETMASK, &only_usr1, NULL);
		NEW(flags);
		pthread_sigmask(SIG_SETMASK, &none, NULL);
		ADD(NEVER_SPEC);
		ASSERT_EQ(0, ktwheel_cron_start(self->cron));
		ASSERT_EQ(0, ktwheel_cron_run_now(self->cron, 1));
		sem_wait(&self->ran);
		EXPECT_EQ(1, sigismember(&self->mask, SIGUSR1));
		EXPECT_EQ(0, sigismember(&self->mask, SIGTERM));
		EXPECT_EQ(SIGTERM, self->shell_status);
	}
}

TEST_F(process, an_idle_thread_of_the_scheduler_takes_no_signal)
{
	sigset_t only_usr1;
	int caught;

	NEW(0);
	ADD(NEVER_SPEC);
	ASSERT_EQ(0, ktwheel_cron_start(self->cron));
	ASSERT_EQ(0, ktwheel_cron_run_now(self->cron, 1));
	ASSERT_EQ(0, ktwheel_cron_wait(self->cron, -1));

	/* A thread that did not block the signal would take it, and end the process. */
	sigemptyset(&only_usr1);
	sigaddset(&only_usr1, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &only_usr1, NULL);
	kill(getpid(), SIGUSR1);
	EXPECT_EQ(0, sigwait(&only_usr1, &caught));
}

TEST_HARNESS_MAIN
