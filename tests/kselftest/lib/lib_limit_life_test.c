// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opening and closing time limits: engines, descriptors, the helper thread, and fork. */
#include <sys/resource.h>

#include "lib_limit_fixture.h"

#ifdef __SANITIZE_THREAD__
#define UNDER_TSAN	true
#else
#define UNDER_TSAN	false
#endif

/* The engine that a limit with @options gets, or the error. */
static int engine_for(const struct ktwheel_options *options)
{
	struct ktwheel_options in_effect = OPTIONS();
	struct ktwheel_limit *limit;
	int err = ktwheel_limit_open(&limit, options);

	if (!err)
		err = ktwheel_limit_get_options(limit, &in_effect);
	ktwheel_limit_close(limit);
	return err ?: (int)in_effect.engine;
}

TEST(the_default_engine_is_the_environments_else_auto)
{
	bool has_module = !access(DEVICE_PATH, R_OK | W_OK);

	unsetenv("KTWHEEL_ENGINE");
	EXPECT_EQ(has_module ? KTWHEEL_ENGINE_KERNEL : KTWHEEL_ENGINE_USER, engine_for(NULL));
	setenv("KTWHEEL_ENGINE", "user", 1);
	EXPECT_EQ(KTWHEEL_ENGINE_USER, engine_for(NULL));
	setenv("KTWHEEL_ENGINE", "kernel", 1);
	EXPECT_EQ(has_module, engine_for(NULL) > 0);
	setenv("KTWHEEL_ENGINE", "abacus", 1);
	EXPECT_EQ(-EINVAL, engine_for(NULL));
}

TEST(auto_takes_the_user_engine_if_the_module_cannot_serve)
{
	int64_t finest = read_number(PARAMETERS "min_tick_ns");
	struct ktwheel_options options = OPTIONS(.flags = KTWHEEL_NO_SHARED_WORD);

	REQUIRE_GUEST();
	EXPECT_EQ(KTWHEEL_ENGINE_USER, engine_for(&options));
	options.engine = KTWHEEL_ENGINE_KERNEL;
	EXPECT_EQ(-EOPNOTSUPP, engine_for(&options));

	ASSERT_EQ(0, write_file(PARAMETERS "min_tick_ns", "100000"));
	EXPECT_EQ(KTWHEEL_ENGINE_USER, engine_for(NULL));
	EXPECT_GT(0, engine_for(&OPTIONS(.engine = KTWHEEL_ENGINE_KERNEL)));
	EXPECT_EQ(KTWHEEL_ENGINE_KERNEL, engine_for(&OPTIONS(.tick_ns = 100 * USEC)));
	ASSERT_EQ(0, write_file(PARAMETERS "min_tick_ns", "%" PRId64, finest));
}

TEST(a_limit_adopts_a_descriptor)
{
	struct ktwheel_limit *limit;
	int fd;

	REQUIRE_DEVICE();
	fd = open(DEVICE_PATH, O_RDWR);
	ASSERT_EQ(0, ktwheel_limit_open(&limit, &OPTIONS(.flags = KTWHEEL_ADOPT_FD, .fd = fd)));
	EXPECT_TRUE(runs_out(limit));
	ktwheel_limit_close(limit);
	EXPECT_EQ(-1, fcntl(fd, F_GETFD));
}

TEST(a_set_that_cannot_reach_the_module_fails_and_leaves_the_limit_clear)
{
	struct ktwheel_limit *limit;
	uint64_t deadline;
	int fd, result;

	REQUIRE_DEVICE();
	fd = open(DEVICE_PATH, O_RDWR);
	ASSERT_EQ(0, ktwheel_limit_open(&limit, &OPTIONS(.flags = KTWHEEL_ADOPT_FD, .fd = fd)));
	ASSERT_EQ(fd, dup2(open("/dev/null", O_RDONLY), fd));
	errno = EDOM;
	result = ktwheel_limit_set(limit, now_ns() + HOUR);
	EXPECT_EQ(EDOM, errno);
	EXPECT_EQ(-ENOTTY, result);
	EXPECT_EQ(-ENOENT, ktwheel_limit_deadline(limit, &deadline));
	ktwheel_limit_close(limit);
}

TEST_F(limits, the_default_tick_is_a_microsecond_and_bad_options_are_refused)
{
	struct ktwheel_options options = OPTIONS();

	ASSERT_EQ(0, ktwheel_limit_get_options(self->limit, &options));
	EXPECT_EQ(USEC, options.tick_ns);
	EXPECT_EQ(-EINVAL, ktwheel_limit_advance(self->limit, 1));
	EXPECT_EQ(-EINVAL, ktwheel_limit_open(NULL, NULL));
	EXPECT_EQ(-EINVAL, engine_for(&OPTIONS(.flags = 1U << 31)));
	EXPECT_GT(0, engine_for(&OPTIONS(.engine = variant->engine, .tick_ns = USEC - 1)));
}

TEST_F(limits, a_reused_line_has_no_flag_and_no_signal)
{
	struct ktwheel_limit *limit;
	void *word;

	ASSERT_EQ(0, ktwheel_limit_open(&limit, &self->options));
	ASSERT_EQ(0, signal_with(limit, SIGUSR1, count_signal));
	ASSERT_TRUE(runs_out(limit));
	ASSERT_TRUE(reaches(&signals_here, 1));
	word = limit->word;
	ktwheel_limit_close(limit);

	ASSERT_EQ(0, ktwheel_limit_open(&limit, &self->options));
	if (!ON_MODULE || time_is_counted())
		ASSERT_EQ(word, limit->word);
	EXPECT_FALSE(ktwheel_limit_reached(limit));
	ASSERT_TRUE(runs_out(limit));
	ASSERT_TRUE(runs_out(limit));
	EXPECT_EQ(1, signals_here);
	ktwheel_limit_close(limit);
}

TEST_F(limits, the_last_close_leaves_no_descriptor_and_no_thread)
{
	int descriptors, threads = count_entries("/proc/self/task") - !ON_MODULE;
	struct ktwheel_limit *coarse;

	ktwheel_limit_close(self->limit);
	self->limit = NULL;
	ASSERT_TRUE(EVENTUALLY(count_entries("/proc/self/task") == threads));
	descriptors = count_entries("/proc/self/fd");

	ASSERT_EQ(0, ktwheel_limit_open(&coarse, &OPTIONS(.engine = variant->engine,
							  .tick_ns = MSEC)));
	ASSERT_EQ(0, ktwheel_limit_open(&self->limit, &self->options));
	EXPECT_EQ(threads + !ON_MODULE, count_entries("/proc/self/task"));
	ktwheel_limit_close(coarse);
	EXPECT_TRUE(runs_out(self->limit));
	ktwheel_limit_close(self->limit);
	self->limit = NULL;
	EXPECT_EQ(descriptors, count_entries("/proc/self/fd"));
	EXPECT_TRUE(EVENTUALLY(count_entries("/proc/self/task") == threads));
}

static struct {
	const struct ktwheel_options *options;
	pthread_barrier_t all_open;
	atomic_int signalled;
} crowd;

/* SIGUSR1 is blocked. */
static void *await_own_signal(void *unused)
{
	struct ktwheel_limit *limit;
	int err = ktwheel_limit_open(&limit, crowd.options) ?: ktwheel_limit_signal(limit, SIGUSR1);
	sigset_t set;

	pthread_barrier_wait(&crowd.all_open);
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	if (!err && !ktwheel_limit_set(limit, now_ns() + SOON) && sigwaitinfo(&set, NULL) > 0)
		crowd.signalled += ktwheel_limit_reached(limit);
	ktwheel_limit_close(limit);
	return NULL;
}

TEST_F(limits, more_threads_than_descriptors_have_one_each)
{
	const int count = env_number("KTWHEEL_TEST_THREADS", UNDER_TSAN ? 200 : 1100);
	pthread_t threads[count];
	pthread_attr_t small_stack;
	sigset_t set;

	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &(struct rlimit) { 1024, 1024 }));
	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	crowd.options = &self->options;
	pthread_barrier_init(&crowd.all_open, NULL, count);
	pthread_attr_init(&small_stack);
	pthread_attr_setstacksize(&small_stack, 128 << 10);
	for (int i = 0; i < count; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], &small_stack, await_own_signal, NULL));
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	EXPECT_EQ(count, crowd.signalled);
}

/* Returns the number of the first call that went wrong, or 0. */
static int use_inherited(struct ktwheel_limit *limit)
{
	int descriptors = count_entries("/proc/self/fd");
	uint64_t deadline;

	if (ktwheel_limit_reached(limit))
		return 1;
	if (ktwheel_limit_set(limit, 0) != -ECHILD ||
	    ktwheel_limit_set(limit, KTWHEEL_NEVER) != -ECHILD)
		return 2;
	if (ktwheel_limit_set_cpu(limit, 0) != -ECHILD)
		return 3;
	if (ktwheel_limit_signal(limit, 0) != -ECHILD)
		return 4;
	if (ktwheel_limit_deadline(limit, &deadline) != -ECHILD)
		return 5;
	ktwheel_limit_clear(limit);
	ktwheel_limit_close(limit);
	return count_entries("/proc/self/fd") < descriptors ? 0 : 6;
}

TEST_F(limits, a_child_gets_echild_and_harms_nothing)
{
	ASSERT_EQ(0, signal_with(self->limit, SIGUSR1, count_signal));
	ASSERT_EQ(0, ktwheel_limit_set(self->limit, 0));
	ASSERT_TRUE(reaches(&signals_here, 1));
	EXPECT_EQ(0, IN_CHILD(use_inherited(self->limit)));
	EXPECT_TRUE(ktwheel_limit_reached(self->limit));
	ASSERT_TRUE(runs_out(self->limit));
	EXPECT_TRUE(reaches(&signals_here, 2));
}

static int open_own(struct ktwheel_limit *inherited, const struct ktwheel_options *options)
{
	struct ktwheel_limit *own;

	if (ktwheel_limit_open(&own, options) || signal_with(own, SIGUSR1, count_signal))
		return 1;
	if (use_inherited(inherited))
		return 2;
	if (!runs_out(own) || !reaches(&signals_here, 1))
		return 3;
	ktwheel_limit_close(own);
	return 0;
}

TEST_F(limits, a_child_opens_its_own)
{
	SKIP_UNLESS(!UNDER_TSAN, "ThreadSanitizer lets no child of several threads start one");
	EXPECT_EQ(0, IN_CHILD(open_own(self->limit, &self->options)));
	EXPECT_FALSE(ktwheel_limit_reached(self->limit));
	EXPECT_TRUE(runs_out(self->limit));
}

TEST(the_helper_interrupts_a_real_time_thread)
{
	struct ktwheel_limit *limit;
	uint64_t deadline;

	REQUIRE_GUEST();
	REQUIRE_COUNTED_TIME();
	SKIP_UNLESS(!on_preempt_rt(), "on PREEMPT_RT this thread would keep any timerfd waiting");
	ASSERT_EQ(0, become_real_time(10));
	ASSERT_EQ(0, ktwheel_limit_open(&limit, &OPTIONS(.engine = KTWHEEL_ENGINE_USER)));
	deadline = now_ns() + SOON;
	ASSERT_EQ(0, ktwheel_limit_set(limit, deadline));
	while (!ktwheel_limit_reached(limit) && now_ns() < deadline + WAKE_UP)
		;
	EXPECT_TRUE(ktwheel_limit_reached(limit));
	ktwheel_limit_close(limit);
}

TEST_HARNESS_MAIN
