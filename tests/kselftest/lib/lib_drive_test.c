// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Driving a wheel: dispatch, the descriptor, the next timeout, the run loop and arrays. */
#include <signal.h>
#include <sys/epoll.h>
#include <sys/time.h>

#include "lib_fixture.h"

#define BACKLOG	3000

static struct ktwheel *wheel_to_break;

static void on_alarm(int signal)
{
	if (wheel_to_break)
		ktwheel_break(wheel_to_break);
}

/* The signals repeat, so that one is sure to find the caller asleep. Zero ends them. */
static void signal_every(suseconds_t microseconds, int flags)
{
	struct sigaction action = { .sa_handler = on_alarm, .sa_flags = flags };
	struct itimerval interval = { { 0, microseconds }, { 0, microseconds } };

	sigaction(SIGALRM, &action, NULL);
	setitimer(ITIMER_REAL, &interval, NULL);
}

static void break_loop(struct ktwheel *wheel, uint64_t id, uint64_t count, void *arg)
{
	probe_fired(wheel, id, count, arg);
	ktwheel_break(wheel);
}

static int add_backlog(struct ktwheel *wheel, struct probe *probe)
{
	int err = 0;

	for (uint64_t id = 0; id < BACKLOG && !err; id++)
		err = ktwheel_add(wheel, id, 0, probe_fired, probe);
	sleep_past(0);
	return err;
}

TEST_F(lib, dispatch_waits_out_its_timeout)
{
	uint64_t start = now_ns();

	/* The engine wakes for this one, and finds nothing to deliver. */
	ASSERT_EQ(0, ktwheel_add(self->wheel, 7, SOON, NULL, NULL));
	ASSERT_EQ(0, ktwheel_cancel(self->wheel, 7));
	EXPECT_EQ(0, ktwheel_dispatch(self->wheel, 0));
	EXPECT_EQ(0, ktwheel_dispatch(self->wheel, 20));
	EXPECT_GE(now_ns() - start, 20 * MSEC);
	if (time_is_bounded())
		EXPECT_LE(now_ns() - start, 23 * MSEC);
}

TEST_F(lib, dispatch_is_bounded_and_keeps_no_record_back)
{
	ASSERT_EQ(0, add_backlog(self->wheel, &self->probe));
	while (self->probe.calls < BACKLOG) {
		int before = self->probe.calls, ran;

		ASSERT_TRUE(readable(self->wheel, PATIENCE_MS));
		ASSERT_EQ(0, ktwheel_next_timeout_ms(self->wheel));
		ran = ktwheel_dispatch(self->wheel, 0);
		ASSERT_GT(ran, 0);
		ASSERT_LT(ran, BACKLOG);
		ASSERT_EQ(before + ran, self->probe.calls);
	}
	EXPECT_EQ(0, ktwheel_dispatch(self->wheel, 0));
	EXPECT_FALSE(readable(self->wheel, 0));
}

TEST_F(lib, dispatch_finds_a_due_timer_behind_many_that_moved)
{
	uint64_t deadline = ktwheel_now(self->wheel) + 30 * MSEC;

	for (int i = 0; i <= BACKLOG; i++) {
		NEW_TIMER(probe_fired);
		ASSERT_EQ(0, ktwheel_timer_start_at(self->timer, deadline));
		if (i != BACKLOG / 2)
			ASSERT_EQ(0, ktwheel_timer_start(self->timer, HOUR));
	}
	sleep_until(deadline + TICK);
	EXPECT_EQ(1, ktwheel_dispatch(self->wheel, 0));
}

TEST_F(lib, signal_interrupts_dispatch_and_loses_nothing)
{
	struct ktwheel_expiry expiry = SIZED(ktwheel_expiry);

	ASSERT_EQ(0, ktwheel_add(self->wheel, 7, HOUR, NULL, NULL));
	for (int flags = 0; flags <= SA_RESTART; flags += SA_RESTART) {
		signal_every(5000, flags);
		EXPECT_EQ(-EINTR, ktwheel_dispatch(self->wheel, -1));
		EXPECT_EQ(-EINTR, ktwheel_dispatch(self->wheel, PATIENCE_MS));
		EXPECT_EQ(-EINTR, ktwheel_read(self->wheel, &expiry, 1, -1));
	}
	signal_every(0, 0);
	EXPECT_EQ(0, ktwheel_cancel(self->wheel, 7));
}

TEST_F(lib, edge_triggered_epoll_sees_every_expiry)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int epoll = epoll_create1(EPOLL_CLOEXEC);

	ASSERT_EQ(0, epoll_ctl(epoll, EPOLL_CTL_ADD, ktwheel_fd(self->wheel), &event));
	for (int round = 1; round <= 3; round++) {
		for (uint64_t id = 0; id < 300; id++)
			ASSERT_EQ(0, ktwheel_add(self->wheel, id, id % 5 * MSEC, probe_fired,
						 &self->probe));
		while (self->probe.calls < round * 300) {
			ASSERT_EQ(1, epoll_wait(epoll, &event, 1, PATIENCE_MS));
			ASSERT_GE(drain(self->wheel), 0);
		}
	}
}

TEST_F(lib, next_timeout_is_never_with_nothing_to_wait_for)
{
	EXPECT_EQ(KTWHEEL_NEVER, ktwheel_next_timeout_ns(self->wheel));
	ASSERT_EQ(0, ktwheel_add(self->wheel, 7, 0, NULL, NULL));
	ASSERT_EQ(1, drain_after(self->wheel, 0));
	EXPECT_EQ(KTWHEEL_NEVER, ktwheel_next_timeout_ns(self->wheel));
	EXPECT_EQ(-1, ktwheel_next_timeout_ms(self->wheel));
}

TEST_F(lib, next_timeout_never_oversleeps_or_overflows)
{
	for (uint64_t timeout = 100000 * HOUR; timeout > MSEC; timeout /= 37) {
		uint64_t start = ktwheel_now(self->wheel), left;

		ASSERT_EQ(0, ktwheel_add(self->wheel, timeout, timeout, NULL, NULL));
		left = ktwheel_next_timeout_ns(self->wheel);
		EXPECT_LE(left, timeout + TICK);
		EXPECT_GE(ktwheel_next_timeout_ms(self->wheel), 0);
		EXPECT_LE(ktwheel_next_timeout_ms(self->wheel), (left + MSEC - 1) / MSEC);
		EXPECT_GE(ktwheel_now(self->wheel) - start + left, timeout / 4);
	}
}

TEST_F(lib, next_timeout_alone_drives_a_loop_without_spinning)
{
	static const uint64_t timeouts[] = { SOON, 10 * MSEC, 30 * MSEC };
	int turns = 0;

	for (size_t id = 0; id < ARRAY_SIZE(timeouts); id++)
		ASSERT_EQ(0, ktwheel_add(self->wheel, id, timeouts[id], probe_fired, &self->probe));
	while (self->probe.calls < (int)ARRAY_SIZE(timeouts)) {
		int timeout_ms = ktwheel_next_timeout_ms(self->wheel);

		ASSERT_GE(timeout_ms, 0);
		poll(NULL, 0, timeout_ms);
		ASSERT_GE(ktwheel_dispatch(self->wheel, 0), 0);
		ASSERT_LE(++turns, 3 * ARRAY_SIZE(timeouts));
	}
}

TEST_F(lib, run_goes_on_through_signals_until_a_callback_breaks_it)
{
	signal_every(3000, 0);
	for (int run = 1; run <= 2; run++) {
		ASSERT_EQ(0, ktwheel_add(self->wheel, 1, SOON, probe_fired, &self->other));
		ASSERT_EQ(0, ktwheel_add(self->wheel, 2, 15 * MSEC, break_loop, &self->probe));
		EXPECT_EQ(0, ktwheel_run(self->wheel));
		EXPECT_EQ(run, self->other.calls);
		EXPECT_EQ(run, self->probe.calls);
	}
	signal_every(0, 0);
}

TEST_F(lib, signal_handler_breaks_the_loop)
{
	wheel_to_break = self->wheel;
	signal_every(5000, SA_RESTART);
	EXPECT_EQ(0, ktwheel_run(self->wheel));
	signal_every(0, 0);
}

TEST_F(lib, break_before_run_ends_the_next_loop_only)
{
	ktwheel_break(self->wheel);
	ktwheel_break(self->wheel);
	ASSERT_EQ(0, ktwheel_add(self->wheel, 1, SOON, NULL, NULL));
	EXPECT_EQ(1, ktwheel_dispatch(self->wheel, -1));
	EXPECT_FALSE(readable(self->wheel, 0));
	EXPECT_EQ(0, ktwheel_run(self->wheel));

	ASSERT_EQ(0, ktwheel_add(self->wheel, 1, SOON, break_loop, &self->probe));
	EXPECT_EQ(0, ktwheel_run(self->wheel));
	EXPECT_EQ(1, self->probe.calls);
}

static void start_second_loops(struct ktwheel *wheel, uint64_t id, uint64_t count, void *arg)
{
	int *results = arg;

	results[0] = ktwheel_run(wheel);
	results[1] = ktwheel_thread_start(wheel);
	ktwheel_break(wheel);
}

TEST_F(lib, only_one_loop_runs)
{
	int results[2] = {};

	ASSERT_EQ(0, ktwheel_add(self->wheel, 1, 0, start_second_loops, results));
	EXPECT_EQ(0, ktwheel_run(self->wheel));
	EXPECT_EQ(-EBUSY, results[0]);
	EXPECT_EQ(-EBUSY, results[1]);
}

TEST_F(lib, read_describes_an_object_and_calls_nothing)
{
	uint64_t deadline = ktwheel_now(self->wheel) + SOON;
	struct ktwheel_expiry expiry;

	memset(&expiry, 0xff, sizeof(expiry));
	expiry.size = sizeof(expiry);
	NEW_TIMER(probe_fired);
	EXPECT_EQ(0, ktwheel_read(self->wheel, &expiry, 1, 0));
	ASSERT_EQ(0, ktwheel_timer_start_at(self->timer, deadline));
	ASSERT_EQ(1, ktwheel_read(self->wheel, &expiry, 1, -1));
	EXPECT_EQ(sizeof(expiry), expiry.size);
	EXPECT_EQ(0, expiry.flags);
	EXPECT_EQ(TIMER_ID, expiry.id);
	EXPECT_EQ(1, expiry.count);
	EXPECT_TRUE(is_deadline(expiry.deadline_ns, deadline));
	EXPECT_EQ(&self->probe, expiry.arg);
	EXPECT_EQ(self->timer, expiry.timer);
	EXPECT_NULL(expiry.release);
	EXPECT_NULL(expiry.reserved);
	EXPECT_EQ(0, self->probe.calls);
	EXPECT_EQ(-ENOENT, ktwheel_timer_stop(self->timer));
}

TEST_F(lib, read_hands_over_the_release_of_a_final_expiry_only)
{
	struct ktwheel_expiry expiry = SIZED(ktwheel_expiry);

	ASSERT_EQ(0, set_probed(self->wheel, 1, 0, 0, probe_fired, &self->probe));
	ASSERT_EQ(1, ktwheel_read(self->wheel, &expiry, 1, PATIENCE_MS));
	EXPECT_NULL(expiry.timer);
	EXPECT_EQ(&probe_released, expiry.release);
	EXPECT_EQ(-ENOENT, ktwheel_query(self->wheel, 1, NULL));

	ASSERT_EQ(0, set_probed(self->wheel, 2, 0, TICK, probe_fired, &self->other));
	sleep_past(3 * TICK);
	ASSERT_EQ(1, ktwheel_read(self->wheel, &expiry, 1, 0));
	EXPECT_GE(expiry.count, 4);
	EXPECT_NULL(expiry.release);
	CLOSE_WHEEL();
	EXPECT_EQ(0, self->probe.releases);
	EXPECT_EQ(1, self->other.releases);
}

TEST_F(lib, read_stores_no_more_than_asked_at_the_stride_given)
{
	enum { MAX = 7 };
	struct {
		struct ktwheel_expiry known;
		uint64_t newer;
	} expiries[MAX + 1] = { { .known.size = sizeof(expiries[0]) } };
	static bool seen[BACKLOG];

	ASSERT_EQ(0, add_backlog(self->wheel, &self->probe));
	for (int total = 0, count; total < BACKLOG; total += count) {
		expiries[0].newer = 1;
		count = ktwheel_read(self->wheel, &expiries[0].known, MAX, 0);
		ASSERT_GT(count, 0);
		ASSERT_LE(count, MAX);
		for (int i = 0; i < count; i++) {
			ASSERT_LT(expiries[i].known.id, BACKLOG);
			ASSERT_FALSE(seen[expiries[i].known.id]);
			ASSERT_EQ(0, expiries[i].newer);
			seen[expiries[i].known.id] = true;
		}
	}
	EXPECT_EQ(0, expiries[MAX].known.count);
	EXPECT_EQ(0, drain(self->wheel));
}

TEST_F(lib, bad_read_consumes_nothing)
{
	struct ktwheel_expiry expiry = { .size = sizeof(expiry) - 8 };

	ASSERT_EQ(0, ktwheel_add(self->wheel, 7, 0, NULL, NULL));
	sleep_past(0);
	EXPECT_EQ(-EINVAL, ktwheel_read(self->wheel, &expiry, 1, 0));
	expiry.size = sizeof(expiry);
	EXPECT_EQ(-EINVAL, ktwheel_read(self->wheel, &expiry, 0, 0));
	EXPECT_EQ(1, drain(self->wheel));
}

TEST_HARNESS_MAIN
