// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An array's signal with no module, which the helper thread sends. */
#include <pthread.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "lib_helpers.h"

#define CROWD	200000

static struct ktwheel_array *array;
static atomic_int signals, expiries, depth, deepest;

FIXTURE(helper) {
};

FIXTURE_SETUP(helper)
{
	REQUIRE_NATIVE();
	ASSERT_EQ(0, ktwheel_array_open(&array, CROWD, &OPTIONS(.engine = KTWHEEL_ENGINE_USER)));
}

FIXTURE_TEARDOWN(helper)
{
	ktwheel_array_close(array);
}

static void count_signal(int signo)
{
	signals++;
}

static void read_everything(int signo)
{
	int count, saved = errno;
	uint32_t indexes[64];

	if (++depth > deepest)
		deepest = depth;
	while ((count = ktwheel_array_read(array, indexes, ARRAY_SIZE(indexes), 0)) > 0)
		expiries += count;
	depth--;
	errno = saved;
}

static int signal_with(int signo, void (*handler)(int), pid_t thread)
{
	sigaction(signo, &(struct sigaction) { .sa_handler = handler, .sa_flags = SA_NODEFER },
		  NULL);
	return ktwheel_array_signal(array, signo, thread);
}

static bool has_expiry(void)
{
	struct pollfd watched = { .fd = ktwheel_array_fd(array), .events = POLLIN };

	return poll(&watched, 1, 0) == 1;
}

TEST_F(helper, each_new_expiry_signals_and_stays_to_be_read)
{
	uint32_t indexes[4];

	ASSERT_EQ(0, signal_with(SIGRTMIN, count_signal, 0));
	ASSERT_EQ(0, ktwheel_array_set(array, 100, now_ns() + HOUR));
	for (int i = 0; i < 3; i++) {
		uint64_t deadline = i == 1 ? 0 : now_ns() + SOON;

		ASSERT_EQ(0, ktwheel_array_set(array, i, deadline));
		ASSERT_TRUE(reaches(&signals, i + 1));
		EXPECT_GE(now_ns(), deadline);
	}
	EXPECT_TRUE(has_expiry());
	EXPECT_EQ(3, ktwheel_array_read(array, indexes, ARRAY_SIZE(indexes), 0));
	EXPECT_EQ(3, signals);
}

TEST_F(helper, an_unread_expiry_is_signalled_and_signal_zero_turns_it_off)
{
	uint32_t index;

	ASSERT_EQ(0, ktwheel_array_set(array, 7, 0));
	ASSERT_EQ(0, signal_with(SIGUSR1, count_signal, syscall(SYS_gettid)));
	ASSERT_TRUE(reaches(&signals, 1));
	EXPECT_EQ(-ESRCH, ktwheel_array_signal(array, SIGUSR1, INT32_MAX));
	ASSERT_EQ(1, ktwheel_array_read(array, &index, 1, 0));
	ASSERT_EQ(0, ktwheel_array_signal(array, 0, 0));
	ASSERT_EQ(0, ktwheel_array_set(array, 7, now_ns() + SOON));
	ASSERT_EQ(1, ktwheel_array_read(array, &index, 1, PATIENCE_MS));
	EXPECT_EQ(1, signals);
}

TEST_F(helper, a_handler_reads_while_it_interrupts_calls_that_lock)
{
	ASSERT_EQ(0, signal_with(SIGUSR1, read_everything, syscall(SYS_gettid)));
	for (int i = 0; i < 100; i++) {
		ASSERT_EQ(0, ktwheel_array_set(array, 0, now_ns() + 100 * USEC));
		while (expiries == i)
			ASSERT_EQ(CROWD, ktwheel_array_count(array));
	}
}

TEST_F(helper, draining_a_crowd_does_not_nest_handlers)
{
	uint64_t deadline = now_ns() + 200 * MSEC;

	for (int i = 0; i < CROWD; i++)
		ASSERT_EQ(0, ktwheel_array_set(array, i, deadline));
	ASSERT_EQ(0, signal_with(SIGUSR1, read_everything, syscall(SYS_gettid)));
	ASSERT_TRUE(reaches(&expiries, CROWD));
	EXPECT_LE(deepest, 3);
}

TEST_F(helper, a_real_time_signal_is_sent_once_its_queue_has_room)
{
	struct rlimit usual, none;

	ASSERT_EQ(0, getrlimit(RLIMIT_SIGPENDING, &usual));
	none = (struct rlimit) { 0, usual.rlim_max };
	ASSERT_EQ(0, setrlimit(RLIMIT_SIGPENDING, &none));
	ASSERT_EQ(0, signal_with(SIGRTMIN, count_signal, 0));
	ASSERT_EQ(0, ktwheel_array_set(array, 0, 0));
	ASSERT_TRUE(EVENTUALLY(has_expiry()));
	EXPECT_EQ(0, signals);
	ASSERT_EQ(0, setrlimit(RLIMIT_SIGPENDING, &usual));
	EXPECT_TRUE(reaches(&signals, 1));
}

TEST(a_backlog_holds_no_signal_back_from_a_target_that_is_not_reading)
{
	const struct timespec silence = { .tv_sec = 1 };
	uint64_t last, longest = 0;
	sigset_t wanted;

	REQUIRE_COUNTED_TIME();
	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	pthread_sigmask(SIG_BLOCK, &wanted, NULL);
	ASSERT_EQ(0, ktwheel_array_open(&array, CROWD, &OPTIONS(.engine = KTWHEEL_ENGINE_USER)));
	ASSERT_EQ(0, ktwheel_array_signal(array, SIGUSR1, 0));
	/* Only now, so that this thread outranks the helper. */
	ASSERT_EQ(0, become_real_time(10));
	last = now_ns() + 500 * MSEC;
	for (int i = 0; i < CROWD; i++)
		ASSERT_EQ(0, ktwheel_array_set(array, i, last));

	ASSERT_EQ(SIGUSR1, sigtimedwait(&wanted, NULL, &silence));
	for (last = now_ns(); sigtimedwait(&wanted, NULL, &silence) > 0; last = now_ns()) {
		longest = MAX(longest, now_ns() - last);
		signals++;
	}
	EXPECT_GT(signals, 2);
	EXPECT_LE(longest, MSEC + WAKE_UP);
	ktwheel_array_close(array);
}

static int turn_off_and_close(void)
{
	int err = ktwheel_array_signal(array, 0, 0);

	ktwheel_array_close(array);
	return err != -ECHILD;
}

TEST_F(helper, a_child_cannot_turn_the_signal_off)
{
	ASSERT_EQ(0, signal_with(SIGUSR1, count_signal, 0));
	EXPECT_EQ(0, IN_CHILD(turn_off_and_close()));
	ASSERT_EQ(0, ktwheel_array_set(array, 0, now_ns() + SOON));
	EXPECT_TRUE(reaches(&signals, 1));
}

TEST_HARNESS_MAIN
