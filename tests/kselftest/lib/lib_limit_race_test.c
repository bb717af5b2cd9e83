// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Time limits under threads that race: none is early, and no set or cancel is lost. */
#include "lib_limit_fixture.h"

#define THREADS		4
#define ROUNDS		300

static atomic_int faults;

/* Each round opens a limit, so lines, arrays and the helper thread come and go. */
static void *open_wait_and_close(void *options)
{
	for (int i = 0; i < ROUNDS; i++) {
		uint64_t deadline = now_ns() + i % 50 * 7 * USEC;
		struct ktwheel_limit *limit;

		if (ktwheel_limit_open(&limit, options))
			abort();
		faults += ktwheel_limit_reached(limit);
		faults += signal_with(limit, SIGRTMIN, count_signal) ||
			  ktwheel_limit_set(limit, deadline);
		faults += !reaches(&signals_here, i + 1) || now_ns() < deadline;
		faults += !ktwheel_limit_reached(limit) || signals_here != i + 1;
		ktwheel_limit_close(limit);
	}
	return NULL;
}

TEST_F(limits, each_expiry_signals_its_own_thread_once)
{
	pthread_t threads[THREADS];

	ktwheel_limit_close(self->limit);
	self->limit = NULL;
	for (int i = 0; i < THREADS; i++)
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, open_wait_and_close,
					    &self->options));
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	EXPECT_EQ(0, faults);
}

static atomic_bool finished;

static void *keep_testing(void *limit)
{
	while (!finished)
		ktwheel_limit_reached(limit);
	return NULL;
}

/* The opener sleeps, so the other thread's tests arm its CPU limit again and again. */
TEST_F(limits, a_set_or_clear_wins_over_arming_for_the_cpu_time_left)
{
	pthread_t tester;
	uint64_t deadline;

	ASSERT_EQ(0, pthread_create(&tester, NULL, keep_testing, self->limit));
	for (int i = 0; i < ROUNDS; i++) {
		ASSERT_EQ(0, ktwheel_limit_set_cpu(self->limit, i % 30 * 5 * USEC));
		sleep_ns(200 * USEC);
		if (i % 2)
			ktwheel_limit_clear(self->limit);
		else
			ASSERT_EQ(0, ktwheel_limit_set(self->limit, KTWHEEL_NEVER));
		sleep_ns(50 * USEC);
		EXPECT_FALSE(ktwheel_limit_reached(self->limit));
		EXPECT_EQ(i % 2 ? -ENOENT : 0, ktwheel_limit_deadline(self->limit, &deadline));
	}
	finished = true;
	pthread_join(tester, NULL);
}

TEST_HARNESS_MAIN
