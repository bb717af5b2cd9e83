// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A thread ends, and a later one gets its id. Nothing that was meant for the first reaches it. */
#include "lib_limit_fixture.h"

FIXTURE_VARIANT_ADD(limits, user_in_guest) { KTWHEEL_ENGINE_USER };

/* A thread that does one job, and then waits to be ended. */
struct worker {
	void (*job)(struct worker *worker);
	const struct ktwheel_options *options;
	struct ktwheel_limit *limit;
	struct ktwheel_array *array;
	pthread_t thread;
	atomic_int id, may_end;
	int result, signals;
};

#define WORKER(its_job)	{ .job = (its_job), .options = &self->options }

static void *work(void *arg)
{
	struct worker *worker = arg;

	if (worker->job)
		worker->job(worker);
	worker->id = (int)syscall(SYS_gettid);
	reaches(&worker->may_end, 1);
	/* A signal that is pending arrives as a system call returns. */
	sched_yield();
	worker->signals = signals_here;
	return NULL;
}

static bool start(struct worker *worker)
{
	return !pthread_create(&worker->thread, NULL, work, worker) && reaches(&worker->id, 1) &&
	       !worker->result;
}

/* Returns how many signals the thread caught. */
static int end(struct worker *worker)
{
	worker->may_end = 1;
	pthread_join(worker->thread, NULL);
	return worker->signals;
}

/* May fail at first: an id is freed a moment after its thread is joined. */
static bool start_with_id(struct worker *worker, int id)
{
	*worker = (struct worker) {};
	if (write_file("/proc/sys/kernel/ns_last_pid", "%d", id - 1) || !start(worker))
		return false;
	if (worker->id != id)
		end(worker);
	return worker->id == id;
}

#define REQUIRE_CHOICE_OF_ID() do {						\
	REQUIRE_GUEST();							\
	SKIP_UNLESS(!access("/proc/sys/kernel/ns_last_pid", W_OK),		\
		    "this kernel cannot choose the next pid");			\
} while (0)

#define REPLACE(first, heir) do {						\
	end(first);								\
	ASSERT_TRUE(EVENTUALLY(start_with_id(heir, (first)->id)));		\
} while (0)

static void open_limit(struct worker *worker)
{
	worker->result = ktwheel_limit_open(&worker->limit, worker->options);
}

static void open_limit_with_signal(struct worker *worker)
{
	open_limit(worker);
	worker->result = worker->result ?: signal_with(worker->limit, SIGUSR1, count_signal);
}

TEST_F(limits, an_expiry_does_not_signal_the_heir_to_the_openers_id)
{
	struct worker opener = WORKER(open_limit_with_signal), heir;

	REQUIRE_CHOICE_OF_ID();
	ASSERT_TRUE(start(&opener));
	REPLACE(&opener, &heir);
	EXPECT_TRUE(runs_out(opener.limit));
	/* This waits for a send that is under way. */
	ktwheel_limit_close(opener.limit);
	EXPECT_EQ(0, end(&heir));
}

TEST_F(limits, a_cancel_does_not_signal_the_heir_to_the_openers_id)
{
	struct worker opener = WORKER(open_limit_with_signal), heir;

	REQUIRE_CHOICE_OF_ID();
	ASSERT_TRUE(start(&opener));
	REPLACE(&opener, &heir);
	EXPECT_EQ(0, ktwheel_limit_set(opener.limit, 0));
	EXPECT_TRUE(ktwheel_limit_reached(opener.limit));
	EXPECT_EQ(0, end(&heir));
	ktwheel_limit_close(opener.limit);
}

TEST_F(limits, the_heir_to_the_openers_id_is_not_taken_for_the_opener)
{
	struct worker opener = WORKER(open_limit), heir;

	REQUIRE_CHOICE_OF_ID();
	ASSERT_TRUE(start(&opener));
	ASSERT_EQ(0, ktwheel_limit_set_cpu(opener.limit, HOUR));
	REPLACE(&opener, &heir);
	EXPECT_EQ(-ESRCH, ktwheel_limit_set_cpu(opener.limit, HOUR));
	ktwheel_limit_clear(opener.limit);
	EXPECT_EQ(-ESRCH, signal_with(opener.limit, SIGUSR1, count_signal));
	end(&heir);
	ktwheel_limit_close(opener.limit);
}

static void take_the_arrays_signal(struct worker *worker)
{
	worker->result = ktwheel_array_signal(worker->array, SIGUSR1, (pid_t)syscall(SYS_gettid));
}

TEST_F(limits, an_array_does_not_signal_the_heir_to_its_targets_id)
{
	REQUIRE_CHOICE_OF_ID();
	signal(SIGUSR1, count_signal);
	for (int by_itself = 0; by_itself < 2; by_itself++) {
		struct worker target = WORKER(by_itself ? take_the_arrays_signal : NULL), heir;
		uint32_t index;

		ASSERT_EQ(0, ktwheel_array_open(&target.array, 1, &self->options));
		ASSERT_TRUE(start(&target));
		if (!by_itself)
			ASSERT_EQ(0, ktwheel_array_signal(target.array, SIGUSR1, target.id));
		REPLACE(&target, &heir);
		ASSERT_EQ(0, ktwheel_array_set(target.array, 0, now_ns() + SOON));
		ASSERT_EQ(1, ktwheel_array_read(target.array, &index, 1, PATIENCE_MS));
		ktwheel_array_close(target.array);
		EXPECT_EQ(0, end(&heir));
	}
}

TEST_F(limits, a_signal_that_another_thread_turned_on_reaches_the_opener)
{
	struct worker opener = WORKER(open_limit);

	ASSERT_TRUE(start(&opener));
	ASSERT_EQ(0, signal_with(opener.limit, SIGUSR1, count_signal));
	EXPECT_TRUE(runs_out(opener.limit));
	ktwheel_limit_close(opener.limit);
	EXPECT_EQ(1, end(&opener));
}

static pthread_key_t programs_key;

static void run_out_at_exit(void *arg)
{
	struct worker *worker = arg;

	worker->signals = runs_out(worker->limit) && reaches(&signals_here, 1);
}

static void open_limit_for_a_destructor(struct worker *worker)
{
	open_limit_with_signal(worker);
	pthread_setspecific(programs_key, worker);
}

TEST_F(limits, a_limit_still_signals_in_its_threads_destructors)
{
	struct worker opener = WORKER(open_limit_for_a_destructor);

	ASSERT_EQ(0, pthread_key_create(&programs_key, run_out_at_exit));
	ASSERT_TRUE(start(&opener));
	EXPECT_EQ(1, end(&opener));
	ktwheel_limit_close(opener.limit);
}

TEST_HARNESS_MAIN
