// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A time limit's flag, its deadline, its signal, and limits on CPU time. */
#include "lib_limit_fixture.h"

#define CPU_NS		(2 * MSEC)

static uint64_t cpu_ns(void)
{
	return clock_ns(CLOCK_THREAD_CPUTIME_ID);
}

TEST_F(limits, a_limit_is_reached_until_a_set_or_a_clear)
{
	EXPECT_FALSE(ktwheel_limit_reached(self->limit));
	ASSERT_TRUE(runs_out(self->limit));
	EXPECT_TRUE(ktwheel_limit_reached(self->limit));
	ASSERT_EQ(0, ktwheel_limit_set(self->limit, now_ns() + HOUR));
	EXPECT_FALSE(ktwheel_limit_reached(self->limit));
	ASSERT_TRUE(runs_out(self->limit));
	ktwheel_limit_clear(self->limit);
	EXPECT_FALSE(ktwheel_limit_reached(self->limit));
	EXPECT_TRUE(runs_out(self->limit));
}

TEST_F(limits, a_past_deadline_is_reached_when_the_set_returns)
{
	for (int i = 0; i < 100; i++) {
		/* This leaves the helper thread with a bound that it has yet to keep. */
		if (!ON_MODULE || time_is_counted())
			ASSERT_EQ(0, ktwheel_limit_set(self->limit, now_ns() + 20 * USEC));
		sleep_ns(i * USEC);
		ASSERT_EQ(0, ktwheel_limit_set(self->limit, i % 2 ? now_ns() - USEC : 0));
		ASSERT_TRUE(ktwheel_limit_reached(self->limit));
	}
}

TEST_F(limits, a_spinning_thread_sees_the_flag_within_microseconds)
{
	int late = 0;

	REQUIRE_DEVICE();
	REQUIRE_COUNTED_TIME();
	for (int i = 0; i < 100; i++) {
		uint64_t seen, deadline = now_ns() + 20 * USEC + i * 3701;

		ASSERT_EQ(0, ktwheel_limit_set(self->limit, deadline));
		while (!ktwheel_limit_reached(self->limit))
			;
		seen = now_ns();
		ASSERT_GE(seen, deadline);
		late += seen > deadline + 20 * USEC;
	}
	/* The scheduler's tick, or a chore of the kernel's, may come first. */
	EXPECT_LE(late, 5);
}

TEST_F(limits, the_deadline_reads_back_in_every_state)
{
	uint64_t deadline, wanted = (now_ns() + HOUR) | 1;

	EXPECT_EQ(-ENOENT, ktwheel_limit_deadline(self->limit, &deadline));
	ASSERT_EQ(0, ktwheel_limit_set(self->limit, wanted));
	ASSERT_EQ(0, ktwheel_limit_deadline(self->limit, &deadline));
	EXPECT_EQ((wanted + 7) / 8 * 8, deadline);

	ASSERT_EQ(0, ktwheel_limit_set(self->limit, 800));
	ASSERT_EQ(0, ktwheel_limit_deadline(self->limit, &deadline));
	EXPECT_EQ(800, deadline);
	ktwheel_limit_clear(self->limit);
	EXPECT_EQ(-ENOENT, ktwheel_limit_deadline(self->limit, &deadline));

	ASSERT_EQ(0, ktwheel_limit_set_cpu(self->limit, KTWHEEL_NEVER));
	EXPECT_EQ(-EINVAL, ktwheel_limit_deadline(self->limit, &deadline));
}

TEST_F(limits, deadlines_at_the_end_of_the_clock_do_not_wrap)
{
	const uint64_t ends[] = { KTWHEEL_NEVER, KTWHEEL_NEVER - 6, 1ULL << 63, INT64_MAX - 5 };
	uint64_t deadline;

	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		ASSERT_EQ(0, ktwheel_limit_set_cpu(self->limit, ends[i]));
		EXPECT_FALSE(ktwheel_limit_reached(self->limit));
		ASSERT_EQ(0, ktwheel_limit_set(self->limit, ends[i]));
		EXPECT_FALSE(ktwheel_limit_reached(self->limit));
		ASSERT_EQ(0, ktwheel_limit_deadline(self->limit, &deadline));
		EXPECT_EQ(KTWHEEL_NEVER, deadline);
	}
}

TEST_F(limits, the_boot_time_clock_works_beside_the_default_one)
{
	struct ktwheel_options in_effect = OPTIONS();
	struct ktwheel_limit *boot;

	self->options.clock = KTWHEEL_CLOCK_BOOTTIME;
	ASSERT_EQ(0, ktwheel_limit_open(&boot, &self->options));
	ASSERT_EQ(0, ktwheel_limit_get_options(boot, &in_effect));
	EXPECT_EQ(KTWHEEL_CLOCK_BOOTTIME, in_effect.clock);
	EXPECT_TRUE(runs_out(boot));
	EXPECT_TRUE(runs_out(self->limit));
	ktwheel_limit_close(boot);
}

TEST(each_manual_limit_has_its_own_clock_and_is_reached_on_its_tick)
{
	const struct ktwheel_options manual = OPTIONS(.clock = KTWHEEL_CLOCK_MANUAL);
	struct ktwheel_limit *limit, *other;

	REQUIRE_NATIVE();
	ASSERT_EQ(0, ktwheel_limit_open(&limit, &manual));
	ASSERT_EQ(0, signal_with(limit, SIGUSR1, count_signal));
	ASSERT_EQ(0, ktwheel_limit_set(limit, 10 * USEC));
	ASSERT_EQ(0, ktwheel_limit_set(limit, 50 * USEC));
	ASSERT_EQ(0, ktwheel_limit_advance(limit, 50 * USEC - 1));
	EXPECT_FALSE(ktwheel_limit_reached(limit));
	EXPECT_EQ(0, signals_here);
	ASSERT_EQ(0, ktwheel_limit_advance(limit, 1));
	EXPECT_TRUE(ktwheel_limit_reached(limit));
	EXPECT_TRUE(reaches(&signals_here, 1));

	ASSERT_EQ(0, ktwheel_limit_open(&other, &manual));
	EXPECT_EQ(0, ktwheel_limit_now(other));
	ASSERT_EQ(0, ktwheel_limit_set(other, 0));
	EXPECT_TRUE(ktwheel_limit_reached(other));
	ktwheel_limit_close(other);
	ktwheel_limit_close(limit);
}

static void *cancel(void *limit)
{
	return ktwheel_limit_set(limit, 0) || signals_here ? limit : NULL;
}

TEST_F(limits, another_thread_cancels_and_the_opener_gets_the_signal)
{
	ASSERT_EQ(0, signal_with(self->limit, SIGRTMIN, count_signal));
	ASSERT_EQ(0, ktwheel_limit_set(self->limit, now_ns() + HOUR));
	EXPECT_EQ(NULL, on_new_thread(cancel, self->limit));
	EXPECT_TRUE(ktwheel_limit_reached(self->limit));
	ASSERT_TRUE(reaches(&signals_here, 1));
	ASSERT_TRUE(runs_out(self->limit));
	ASSERT_TRUE(reaches(&signals_here, 2));
	EXPECT_EQ(2, signals_here);
}

TEST_F(limits, the_signal_ends_a_wait)
{
	uint64_t deadline = now_ns() + SOON;
	siginfo_t info;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
	ASSERT_EQ(0, ktwheel_limit_signal(self->limit, SIGUSR1));
	ASSERT_EQ(0, ktwheel_limit_set(self->limit, deadline));
	ASSERT_EQ(SIGUSR1, sigwaitinfo(&set, &info));
	EXPECT_GE(now_ns(), deadline);
	EXPECT_EQ(SI_TIMER, info.si_code);
	EXPECT_EQ(-1, info.si_timerid);
	EXPECT_TRUE(ktwheel_limit_reached(self->limit));
}

TEST_F(limits, the_signal_is_sent_for_a_limit_already_reached_and_not_once_it_is_off)
{
	ASSERT_TRUE(runs_out(self->limit));
	ASSERT_EQ(0, signal_with(self->limit, SIGUSR1, count_signal));
	ASSERT_TRUE(reaches(&signals_here, 1));
	EXPECT_EQ(-EINVAL, ktwheel_limit_signal(self->limit, -1));
	EXPECT_EQ(-EINVAL, ktwheel_limit_signal(self->limit, SIGRTMAX + 1));
	ASSERT_EQ(0, ktwheel_limit_signal(self->limit, 0));
	ASSERT_TRUE(runs_out(self->limit));
	ASSERT_EQ(0, ktwheel_limit_set(self->limit, 0));
	ASSERT_TRUE(runs_out(self->limit));
	EXPECT_EQ(1, signals_here);
}

#define LINKS	300

static struct {
	struct ktwheel_limit *limit;
	atomic_int faults;
} chain;

static void continue_chain(int signo)
{
	int before = errno;

	chain.faults += !ktwheel_limit_reached(chain.limit);
	ktwheel_limit_clear(chain.limit);
	if (++signals_here < LINKS)
		chain.faults += !!ktwheel_limit_set(chain.limit, now_ns() + 30 * USEC);
	chain.faults += errno != before;
}

TEST_F(limits, a_handler_sets_and_clears_while_it_interrupts_such_calls)
{
	uint64_t deadline = now_ns() + HOUR;
	struct ktwheel_limit *interrupted;

	ASSERT_EQ(0, ktwheel_limit_open(&interrupted, &self->options));
	chain.limit = self->limit;
	ASSERT_EQ(0, signal_with(self->limit, SIGUSR1, continue_chain));
	ASSERT_EQ(0, ktwheel_limit_set(self->limit, 0));
	while (signals_here < LINKS) {
		/* An ever earlier deadline keeps each set on the slow path. */
		deadline -= USEC;
		ASSERT_EQ(0, ktwheel_limit_set(interrupted, deadline));
		ktwheel_limit_clear(interrupted);
	}
	EXPECT_EQ(0, chain.faults);
	ktwheel_limit_close(interrupted);
}

TEST_F(limits, cpu_time_does_not_count_sleep)
{
	uint64_t used, start = cpu_ns(), allowed = time_is_bounded() ? CPU_NS : 25 * CPU_NS;

	ASSERT_EQ(0, ktwheel_limit_set_cpu(self->limit, allowed));
	for (int i = 0; i < 3; i++) {
		sleep_ns(allowed);
		ASSERT_FALSE(ktwheel_limit_reached(self->limit));
	}
	while (!ktwheel_limit_reached(self->limit))
		;
	used = cpu_ns() - start;
	EXPECT_GE(used, allowed);
	/* The user engine's helper thread must wait for the end of this one's time slice. */
	if (ON_MODULE && time_is_bounded())
		EXPECT_LE(used, allowed + WAKE_UP);
	EXPECT_TRUE(ktwheel_limit_reached(self->limit));

	ASSERT_EQ(0, ktwheel_limit_set_cpu(self->limit, HOUR));
	EXPECT_FALSE(ktwheel_limit_reached(self->limit));
}

TEST_F(limits, a_set_replaces_cpu_time)
{
	ASSERT_EQ(0, ktwheel_limit_set_cpu(self->limit, HOUR));
	EXPECT_TRUE(runs_out(self->limit));
}

static void *spend_twice_the_limit(void *limit)
{
	if (ktwheel_limit_set_cpu(limit, 10 * CPU_NS))
		return limit;
	while (cpu_ns() < 20 * CPU_NS)
		if (ktwheel_limit_reached(limit))
			return limit;
	return NULL;
}

TEST_F(limits, cpu_time_is_the_openers_whoever_sets_or_tests_it)
{
	EXPECT_EQ(NULL, on_new_thread(spend_twice_the_limit, self->limit));
}

TEST_F(limits, cpu_time_and_a_signal_exclude_each_other)
{
	ASSERT_EQ(0, ktwheel_limit_set_cpu(self->limit, HOUR));
	EXPECT_EQ(-EINVAL, signal_with(self->limit, SIGUSR1, count_signal));
	EXPECT_EQ(0, ktwheel_limit_signal(self->limit, 0));
	ktwheel_limit_clear(self->limit);
	ASSERT_EQ(0, ktwheel_limit_signal(self->limit, SIGUSR1));
	EXPECT_EQ(-EINVAL, ktwheel_limit_set_cpu(self->limit, 0));
	EXPECT_FALSE(ktwheel_limit_reached(self->limit));
	ASSERT_EQ(0, ktwheel_limit_signal(self->limit, 0));
	ASSERT_EQ(0, ktwheel_limit_set_cpu(self->limit, 0));
	EXPECT_TRUE(ktwheel_limit_reached(self->limit));
}

static void *open_with_cpu_time(void *options)
{
	struct ktwheel_limit *limit;

	if (!ktwheel_limit_open(&limit, options))
		ktwheel_limit_set_cpu(limit, 10 * CPU_NS);
	return limit;
}

TEST_F(limits, a_limit_outlives_its_thread_and_leaves_errno_alone)
{
	struct ktwheel_limit *limit = on_new_thread(open_with_cpu_time, &self->options);
	int result;

	ASSERT_NE(NULL, limit);
	EXPECT_TRUE(EVENTUALLY(ktwheel_limit_reached(limit)));
	errno = EDOM;
	result = ktwheel_limit_set_cpu(limit, CPU_NS);
	EXPECT_EQ(EDOM, errno);
	EXPECT_EQ(-ESRCH, result);
	EXPECT_TRUE(runs_out(limit));
	EXPECT_EQ(-ESRCH, ktwheel_limit_signal(limit, SIGUSR1));
	ktwheel_limit_close(limit);
}

TEST_HARNESS_MAIN
