// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A thread is cancelled in a callback, in a release or while it waits. The wheel carries on. */
#include <pthread.h>

#include "lib_engines.h"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>

/* A cancellation leaves ASan's marks on the stack, and its own sigaltstack() then trips on them. */
const char *__asan_default_options(void)
{
	return "use_sigaltstack=0";
}

/* A pointer, since gcc drops a direct call at -O0. */
void (*unmark_stack)(void) = __asan_handle_no_return;
#endif

static struct id_log delivered;
/* How many times a thread has come to where it is to be cancelled. */
static atomic_int arrivals;

static void await_cancellation(void)
{
#ifdef __SANITIZE_ADDRESS__
	/* The callers will never return to take their marks off the stack. */
	unmark_stack();
#endif
	arrivals++;
	for (;;) {
		pthread_testcancel();
		sched_yield();
	}
}

static void block_in_callback(struct ktwheel *wheel, uint64_t id, uint64_t count, void *arg)
{
	probe_fired(wheel, id, count, arg);
	await_cancellation();
}

static void block_in_release(void *arg)
{
	probe_released(arg);
	await_cancellation();
}

static void *dispatch_once(void *wheel)
{
	ktwheel_dispatch(wheel, -1);
	return NULL;
}

static void *run_loop(void *wheel)
{
	ktwheel_run(wheel);
	return NULL;
}

/* Runs @body on a thread and cancels it at its arrival. Returns whether it ended that way. */
static bool cancel_in(void *(*body)(void *), struct ktwheel *wheel)
{
	int expected = arrivals + 1;
	pthread_t thread;
	void *result;

	return !pthread_create(&thread, NULL, body, wheel) && reaches(&arrivals, expected) &&
	       !pthread_cancel(thread) && !pthread_join(thread, &result) &&
	       result == PTHREAD_CANCELED;
}

/* Makes the keyed timers 2 to 5 due, behind whatever was started before with no timeout. */
static int add_due_followers(struct ktwheel *wheel)
{
	int err = 0;

	for (int id = 2; id <= 5 && !err; id++)
		err = ktwheel_add(wheel, id, id * TICK, log_id, &delivered);
	pass_time(wheel, 5 * TICK);
	return err;
}

#define EXPECT_FOLLOWERS_RUN(ids) do {						\
	EXPECT_TRUE(readable(self->wheel, 0));					\
	EXPECT_EQ(0, ktwheel_next_timeout_ns(self->wheel));			\
	EXPECT_GT(drain(self->wheel), 0);					\
	EXPECT_STREQ(ids, logged_ids(&delivered));				\
	EXPECT_FALSE(readable(self->wheel, 0));					\
} while (0)

TEST_F(engine, a_cancelled_callback_is_released_once_and_the_others_run_later_in_order)
{
	OPEN_WHEEL();
	ASSERT_EQ(0, set_probed(self->wheel, 1, 0, 0, block_in_callback, &self->probe));
	ASSERT_EQ(0, add_due_followers(self->wheel));
	ASSERT_TRUE(cancel_in(dispatch_once, self->wheel));
	EXPECT_EQ(1, self->probe.releases);
	EXPECT_EQ(-ENOENT, ktwheel_cancel_sync(self->wheel, 1));
	ASSERT_EQ(0, ktwheel_add(self->wheel, 6, 0, log_id, &delivered));
	EXPECT_FOLLOWERS_RUN("2 3 4 5 6");
	EXPECT_EQ(1, self->probe.calls);
	EXPECT_EQ(1, self->probe.releases);
}

TEST_F(engine, a_cancelled_release_is_not_repeated)
{
	OPEN_WHEEL();
	ASSERT_EQ(0, ktwheel_set(self->wheel, 1, &SETTING(.arg = &self->probe,
							  .release = block_in_release)));
	ASSERT_EQ(0, add_due_followers(self->wheel));
	ASSERT_TRUE(cancel_in(dispatch_once, self->wheel));
	EXPECT_FOLLOWERS_RUN("2 3 4 5");
	EXPECT_EQ(1, self->probe.releases);
}

static void free_own_timer(struct ktwheel *wheel, uint64_t id, uint64_t count, void *arg)
{
	struct probe *probe = arg;

	ktwheel_timer_free(probe->timer);
}

static void free_and_block(struct ktwheel *wheel, uint64_t id, uint64_t count, void *arg)
{
	free_own_timer(wheel, id, count, arg);
	await_cancellation();
}

/* Its release is put off until the callback ends, and the cancellation comes in either. */
TEST_F(engine, an_object_that_frees_itself_is_released_once)
{
	struct probe *probe = &self->probe;

	OPEN_WHEEL();
	for (int in_release = 0; in_release < 2; in_release++) {
		delivered.count = 0;
		ASSERT_EQ(0, ktwheel_timer_new(&probe->timer, self->wheel, 1,
					       in_release ? free_own_timer : free_and_block, probe,
					       in_release ? block_in_release : probe_released));
		ASSERT_EQ(0, ktwheel_timer_start(probe->timer, 0));
		ASSERT_EQ(0, add_due_followers(self->wheel));
		ASSERT_TRUE(cancel_in(dispatch_once, self->wheel));
		EXPECT_FOLLOWERS_RUN("2 3 4 5");
		EXPECT_EQ(1 + in_release, probe->releases);
	}
}

TEST_F(engine, a_periodic_timer_outlives_a_cancelled_callback)
{
	OPEN_WHEEL();
	ASSERT_EQ(0, set_probed(self->wheel, 1, 0, HOUR, block_in_callback, &self->probe));
	ASSERT_TRUE(cancel_in(dispatch_once, self->wheel));
	EXPECT_EQ(0, self->probe.releases);
	EXPECT_EQ(0, ktwheel_cancel_sync(self->wheel, 1));
	EXPECT_EQ(1, self->probe.releases);
}

TEST_F(engine, timers_left_behind_are_still_pending_and_can_be_changed)
{
	OPEN_WHEEL();
	ASSERT_EQ(0, ktwheel_add(self->wheel, 1, 0, block_in_callback, &self->probe));
	ASSERT_EQ(0, add_due_followers(self->wheel));
	ASSERT_TRUE(cancel_in(dispatch_once, self->wheel));
	EXPECT_EQ(4, stats_of(self->wheel).pending);
	EXPECT_EQ(0, ktwheel_cancel(self->wheel, 2));
	EXPECT_EQ(0, ktwheel_set(self->wheel, 4, &SETTING(.time_ns = HOUR, .fn = log_id,
							  .arg = &delivered)));
	EXPECT_FOLLOWERS_RUN("3 5");
	EXPECT_EQ(0, ktwheel_cancel(self->wheel, 4));
}

TEST_F(engine, one_batch_survives_two_cancellations)
{
	OPEN_WHEEL();
	for (int id = 0; id < 2; id++)
		ASSERT_EQ(0, set_probed(self->wheel, id, 0, 0, block_in_callback, &self->probe));
	ASSERT_EQ(0, add_due_followers(self->wheel));
	ASSERT_TRUE(cancel_in(dispatch_once, self->wheel));
	ASSERT_TRUE(cancel_in(run_loop, self->wheel));
	EXPECT_FOLLOWERS_RUN("2 3 4 5");
	EXPECT_EQ(2, self->probe.releases);
}

TEST_F(engine, an_expiry_that_was_left_behind_counts_once_and_is_not_late)
{
	OPEN_WHEEL();
	ktwheel_advance(self->wheel, HOUR);
	ASSERT_EQ(0, ktwheel_add(self->wheel, 1, 0, block_in_callback, &self->probe));
	ASSERT_EQ(0, add_due_followers(self->wheel));
	ASSERT_TRUE(cancel_in(dispatch_once, self->wheel));
	EXPECT_FOLLOWERS_RUN("2 3 4 5");
	if (TIME_IS_EXACT)
		EXPECT_LT(stats_of(self->wheel).worst_late_ns, SEC);
	EXPECT_EQ(5, stats_of(self->wheel).fired);
}

static void *arrive_and_dispatch(void *wheel)
{
	arrivals++;
	for (;;) {
		ktwheel_dispatch(wheel, -1);
		/* On the manual clock, dispatch never waits. */
		if (options_of(wheel).clock == KTWHEEL_CLOCK_MANUAL)
			pthread_testcancel();
	}
	return NULL;
}

static void *arrive_and_run(void *wheel)
{
	arrivals++;
	return run_loop(wheel);
}

TEST_F(engine, a_thread_cancelled_while_it_waits_leaves_the_wheel_to_the_next_loop)
{
	OPEN_WHEEL();
	ASSERT_TRUE(cancel_in(arrive_and_dispatch, self->wheel));
	ASSERT_TRUE(cancel_in(arrive_and_run, self->wheel));
	ASSERT_EQ(0, ktwheel_thread_start(self->wheel));
	ASSERT_EQ(0, ktwheel_add(self->wheel, 1, 0, probe_fired, &self->probe));
	EXPECT_TRUE(reaches(&self->probe.calls, 1));
	EXPECT_EQ(0, ktwheel_thread_stop(self->wheel));
}

static void *run_with_a_cancellation_pending(void *wheel)
{
	pthread_cancel(pthread_self());
	return run_loop(wheel);
}

TEST_F(engine, a_cancellation_that_meets_an_early_break_leaves_the_wheel_unlocked)
{
	pthread_t thread;
	void *result;

	OPEN_WHEEL();
	ktwheel_break(self->wheel);
	ASSERT_EQ(0, pthread_create(&thread, NULL, run_with_a_cancellation_pending, self->wheel));
	ASSERT_EQ(0, pthread_join(thread, &result));
	EXPECT_EQ(PTHREAD_CANCELED, result);
	EXPECT_EQ(0, ktwheel_run(self->wheel));
}

TEST_HARNESS_MAIN
