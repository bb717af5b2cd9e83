// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A wheel in a forked child: refused and harmless, until the child takes it over. */
#include <pthread.h>
#include <sys/syscall.h>

#include "cut_short.h"
#include "lib_engines.h"
#include "lib_posting_wheel.h"

#define KEYED_ID	7
#define TIMEOUT		(20 * MSEC)

/* Opens the wheel with an object and a keyed timer, which report to self->probe. */
#define OPEN_WITH_TIMERS(timeout) do {							\
	OPEN_WHEEL();									\
	ASSERT_EQ(0, ktwheel_timer_new(&self->probe.timer, self->wheel, 0, probe_fired,	\
				       &self->probe, probe_released));			\
	ASSERT_EQ(0, ktwheel_timer_start(self->probe.timer, timeout));			\
	ASSERT_EQ(0, set_probed(self->wheel, KEYED_ID, timeout, 0, probe_fired,		\
				&self->probe));						\
} while (0)

/* Runs the callbacks of OPEN_WITH_TIMERS(TIMEOUT), woken only by the descriptor. */
static bool both_timers_fire(struct ktwheel *wheel, struct probe *probe)
{
	ktwheel_advance(wheel, TIMEOUT);
	while (probe->calls < 2)
		if (!readable(wheel, PATIENCE_MS) || ktwheel_dispatch(wheel, 0) < 0)
			return false;
	return probe->calls == 2;
}

/* Returns 0, or the position from 1 of the first call that did not give -ECHILD. */
static int first_call_not_refused(struct ktwheel *wheel, struct ktwheel_timer *timer)
{
	uint64_t time = HOUR, now = ktwheel_now(wheel);
	struct ktwheel_timer *new;
	uint32_t cursor = 0;
	const int results[] = {
		ktwheel_timer_refresh(timer),
		ktwheel_timer_refresh_from(timer, now + HOUR),
		ktwheel_timer_start(timer, HOUR),
		ktwheel_timer_start_from(timer, HOUR, now),
		ktwheel_timer_start_at(timer, now + HOUR),
		ktwheel_timer_start_periodic(timer, HOUR, HOUR, 0),
		ktwheel_timer_start_many(wheel, &timer, &time, 1, 0),
		ktwheel_timer_stop(timer),
		ktwheel_timer_stop_sync(timer),
		ktwheel_timer_deadline(timer, &time),
		ktwheel_timer_pending(timer),
		ktwheel_timer_new(&new, wheel, 0, NULL, NULL, NULL),
		ktwheel_add(wheel, KEYED_ID + 1, 0, NULL, NULL),
		ktwheel_set(wheel, KEYED_ID, &SETTING(.time_ns = HOUR)),
		ktwheel_refresh(wheel, KEYED_ID),
		ktwheel_query(wheel, KEYED_ID, NULL),
		ktwheel_cancel(wheel, KEYED_ID),
		ktwheel_cancel_sync(wheel, KEYED_ID),
		ktwheel_get_options(wheel, &OPTIONS()),
		ktwheel_get_stats(wheel, &SIZED(ktwheel_stats)),
		ktwheel_walk(wheel, &cursor, &SIZED(ktwheel_pending)),
		ktwheel_advance(wheel, HOUR),
		ktwheel_reserve(wheel, 1),
		ktwheel_trim(wheel),
		ktwheel_dispatch(wheel, -1),
		ktwheel_read(wheel, &SIZED(ktwheel_expiry), 1, -1),
		ktwheel_run(wheel),
		ktwheel_thread_start(wheel),
		ktwheel_thread_stop(wheel),
	};

	for (size_t i = 0; i < ARRAY_SIZE(results); i++)
		if (results[i] != -ECHILD)
			return i + 1;
	return 0;
}

TEST_F(engine, every_call_that_can_fail_gives_echild_and_changes_nothing)
{
	OPEN_WITH_TIMERS(TIMEOUT);
	EXPECT_EQ(0, IN_CHILD(first_call_not_refused(self->wheel, self->probe.timer)));
	EXPECT_TRUE(both_timers_fire(self->wheel, &self->probe));
	EXPECT_FALSE(readable(self->wheel, 0));
}

static int free_and_close(struct ktwheel *wheel, struct probe *probe)
{
	ktwheel_timer_free(probe->timer);
	ktwheel_close(wheel);
	return probe->calls + probe->releases;
}

TEST_F(engine, free_and_close_in_a_child_are_silent_and_spare_the_parent)
{
	OPEN_WITH_TIMERS(TIMEOUT);
	EXPECT_EQ(0, IN_CHILD(free_and_close(self->wheel, &self->probe)));
	pass_time(self->wheel, TIMEOUT);
	EXPECT_EQ(2, drain(self->wheel));
}

static struct ktwheel_timer *freed_by_handler;

static void free_in_fork_handler(void)
{
	ktwheel_timer_free(freed_by_handler);
}

TEST_F(engine, a_fork_handler_older_than_the_wheel_spares_the_parent)
{
	ASSERT_EQ(0, pthread_atfork(NULL, NULL, free_in_fork_handler));
	OPEN_WITH_TIMERS(TIMEOUT);
	freed_by_handler = self->probe.timer;
	EXPECT_EQ(0, IN_CHILD(self->probe.releases));
	EXPECT_TRUE(both_timers_fire(self->wheel, &self->probe));
}

TEST_F(engine, a_child_made_without_fork_handlers_spares_the_parent)
{
	pid_t child;

	OPEN_WITH_TIMERS(TIMEOUT);
	child = syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
	if (!child)
		_exit(free_and_close(self->wheel, &self->probe));
	EXPECT_EQ(0, child_result(child));
	EXPECT_TRUE(both_timers_fire(self->wheel, &self->probe));
}

static int break_loop(struct ktwheel *wheel)
{
	ktwheel_break(wheel);
	return 0;
}

TEST_F(engine, break_in_a_child_does_not_end_the_parents_loop)
{
	OPEN_WHEEL();
	ASSERT_EQ(0, ktwheel_thread_start(self->wheel));
	EXPECT_EQ(0, IN_CHILD(break_loop(self->wheel)));
	ASSERT_EQ(0, ktwheel_add(self->wheel, KEYED_ID, 0, probe_fired, &self->probe));
	EXPECT_TRUE(reaches(&self->probe.calls, 1));
}

static int accepts_any_of_2000_timers(struct ktwheel *wheel)
{
	int refused = 0;

	for (int id = 100; id < 2100; id++)
		refused += ktwheel_add(wheel, id, 0, NULL, NULL) == -ECHILD;
	return refused != 2000;
}

TEST_F(engine, a_child_cannot_add_timers_to_its_parents_wheel)
{
	OPEN_WITH_TIMERS(TIMEOUT);
	EXPECT_FALSE(IN_CHILD(accepts_any_of_2000_timers(self->wheel)));
	pass_time(self->wheel, TIMEOUT);
	EXPECT_EQ(2, drain(self->wheel));
}

static bool opens_a_working_wheel(const struct ktwheel_options *options)
{
	struct ktwheel *wheel;

	return !ktwheel_open(&wheel, options) && !ktwheel_add(wheel, 1, 0, NULL, NULL) &&
	       ktwheel_dispatch(wheel, PATIENCE_MS) == 1;
}

TEST_F(engine, a_child_may_open_a_wheel_of_its_own)
{
	OPEN_WITH_TIMERS(TIMEOUT);
	EXPECT_EQ(true, IN_CHILD(opens_a_working_wheel(&self->options)));
}

/* Returns 0, or the number of the step that failed. */
static int take_over(struct ktwheel *wheel, struct probe *probe)
{
	if (ktwheel_timer_refresh(probe->timer) != -ECHILD)
		return 1;
	if (ktwheel_after_fork(wheel))
		return 2;
	if (!both_timers_fire(wheel, probe))
		return 3;
	if (ktwheel_timer_start(probe->timer, HOUR) || ktwheel_timer_stop(probe->timer))
		return 4;
	if (!accepts_any_of_2000_timers(wheel) || drain(wheel) != 2000)
		return 5;
	if (IN_CHILD(-ktwheel_timer_start(probe->timer, HOUR)) != ECHILD)
		return 6;
	ktwheel_close(wheel);
	return probe->releases == 2 ? 0 : 7;
}

/* The process that opens the wheel exits in daemon(), so the result goes through a pipe. */
static int open_and_daemonize(struct __test_metadata *_metadata, FIXTURE_DATA(engine) * self,
			      int result_fd)
{
	char result;

	OPEN_WITH_TIMERS(TIMEOUT);
	if (daemon(true, true))
		return 1;
	result = take_over(self->wheel, &self->probe);
	return write(result_fd, &result, 1) != 1;
}

TEST_F(engine, a_daemon_takes_the_wheel_over_with_its_timers)
{
	char result = -1;
	int ends[2];

	ASSERT_EQ(0, pipe(ends));
	ASSERT_EQ(0, IN_CHILD(open_and_daemonize(_metadata, self, ends[1])));
	close(ends[1]);
	EXPECT_EQ(1, read(ends[0], &result, 1));
	EXPECT_EQ(0, result);
	close(ends[0]);
}

TEST_F(engine, after_fork_in_the_owner_changes_nothing)
{
	OPEN_WITH_TIMERS(TIMEOUT);
	ASSERT_EQ(0, ktwheel_thread_start(self->wheel));
	EXPECT_EQ(0, ktwheel_after_fork(self->wheel));
	EXPECT_EQ(0, ktwheel_thread_stop(self->wheel));
	EXPECT_TRUE(both_timers_fire(self->wheel, &self->probe));
}

static void fork_and_take_over(struct ktwheel *wheel, uint64_t id, uint64_t count, void *arg)
{
	struct probe *probe = arg;

	probe->result = -IN_CHILD(-ktwheel_after_fork(wheel));
}

TEST_F(engine, a_fork_during_a_callback_cannot_take_over)
{
	OPEN_WHEEL();
	ASSERT_EQ(0, ktwheel_add(self->wheel, KEYED_ID, 0, fork_and_take_over, &self->probe));
	ASSERT_EQ(1, ktwheel_dispatch(self->wheel, PATIENCE_MS));
	EXPECT_EQ(-EBUSY, self->probe.result);
}

static void fork_and_return(struct ktwheel *wheel, uint64_t id, uint64_t count, void *arg)
{
	struct probe *probe = arg;

	probe->result = fork();
}

TEST_F(engine, a_child_that_returns_from_a_callback_runs_no_more_of_them)
{
	int ran;

	OPEN_WHEEL();
	ASSERT_EQ(0, set_probed(self->wheel, 1, 0, 0, fork_and_return, &self->probe));
	ASSERT_EQ(0, set_probed(self->wheel, 2, 0, 0, probe_fired, &self->probe));
	ran = drain_after(self->wheel, 0);
	if (!self->probe.result)
		_exit(ran != -ECHILD || self->probe.calls || self->probe.releases);
	EXPECT_EQ(0, child_result(self->probe.result));
	EXPECT_EQ(2, ran);
	EXPECT_EQ(2, self->probe.releases);
}

static void fork_in_release(void *arg)
{
	struct probe *probe = arg;

	probe->result = fork();
}

static void free_own_timer(struct ktwheel *wheel, uint64_t id, uint64_t count, void *arg)
{
	struct probe *probe = arg;

	ktwheel_timer_free(probe->timer);
}

TEST_F(engine, a_child_that_returns_from_a_release_runs_no_more_callbacks)
{
	struct probe *probe = &self->probe;
	int ran;

	OPEN_WHEEL();
	ASSERT_EQ(0, ktwheel_timer_new(&probe->timer, self->wheel, 0, free_own_timer, probe,
				       fork_in_release));
	ASSERT_EQ(0, ktwheel_timer_start(probe->timer, 0));
	ASSERT_EQ(0, ktwheel_add(self->wheel, KEYED_ID, SOON, probe_fired, probe));
	pass_time(self->wheel, SOON);
	ran = drain(self->wheel);
	if (!probe->result)
		_exit(ran != -ECHILD || probe->calls);
	EXPECT_EQ(0, child_result(probe->result));
	EXPECT_EQ(2, ran);
}

TEST_F(engine, a_child_that_returns_from_a_release_during_close_runs_no_more_of_them)
{
	OPEN_WHEEL();
	ASSERT_EQ(0, ktwheel_set(self->wheel, 1, &SETTING(.time_ns = HOUR, .arg = &self->probe,
							  .release = fork_in_release)));
	ASSERT_EQ(0, set_probed(self->wheel, 2, HOUR, 0, NULL, &self->probe));
	ktwheel_close(self->wheel);
	self->wheel = NULL;
	if (!self->probe.result)
		_exit(self->probe.releases);
	EXPECT_EQ(0, child_result(self->probe.result));
	EXPECT_EQ(1, self->probe.releases);
}

/* Timer 0 is pending. Returns 0, or the position from 1 of the first call not to give @error. */
static int first_array_call_without(int error, struct ktwheel_array *array)
{
	uint32_t index = 0;
	uint64_t deadline;
	const int results[] = {
		ktwheel_array_set(array, 0, ktwheel_array_now(array) + HOUR),
		ktwheel_array_deadline(array, 0, &deadline),
		ktwheel_array_find(array, &index, &deadline),
		ktwheel_array_clear(array, 0),
		ktwheel_array_read(array, &index, 1, 0),
		ktwheel_array_grow(array, 1),
		ktwheel_array_count(array),
		ktwheel_array_signal(array, SIGUSR1, 0),
		ktwheel_array_get_stats(array, &SIZED(ktwheel_stats)),
	};

	ktwheel_array_close(array);
	for (size_t i = 0; i < ARRAY_SIZE(results); i++)
		if (results[i] != error)
			return i + 1;
	return 0;
}

TEST(a_child_gets_echild_from_an_array_of_the_user_engine)
{
	struct ktwheel_array *array;

	REQUIRE_NATIVE();
	ASSERT_EQ(0, ktwheel_array_open(&array, 1, &OPTIONS(.engine = KTWHEEL_ENGINE_USER)));
	ASSERT_EQ(0, ktwheel_array_set(array, 0, KTWHEEL_NEVER));
	EXPECT_EQ(0, IN_CHILD(first_array_call_without(-ECHILD, array)));
	ktwheel_array_close(array);
}

static int shift_the_clock_of_children(void)
{
	return or_errno(unshare(CLONE_NEWTIME)) ?:
	       write_file("/proc/self/timens_offsets", "monotonic 1000 0");
}

FIXTURE(other_time) {};
FIXTURE_VARIANT(other_time) {
	enum ktwheel_engine engine;
};

FIXTURE_VARIANT_ADD(other_time, kernel) { KTWHEEL_ENGINE_KERNEL };
FIXTURE_VARIANT_ADD(other_time, user_in_guest) { KTWHEEL_ENGINE_USER };

FIXTURE_SETUP(other_time)
{
	REQUIRE_GUEST();
}

FIXTURE_TEARDOWN(other_time)
{
}

TEST_F(other_time, a_child_cannot_use_an_array)
{
	int error = variant->engine == KTWHEEL_ENGINE_KERNEL ? -EXDEV : -ECHILD;
	struct ktwheel_array *array;

	ASSERT_EQ(0, ktwheel_array_open(&array, 1, &OPTIONS(.engine = variant->engine)));
	ASSERT_EQ(0, ktwheel_array_set(array, 0, KTWHEEL_NEVER));
	ASSERT_EQ(0, shift_the_clock_of_children());
	EXPECT_EQ(0, IN_CHILD(first_array_call_without(error, array)));
	ktwheel_array_close(array);
}

TEST_F(other_time, a_child_cannot_take_a_wheel_over)
{
	struct ktwheel *wheel;

	ASSERT_EQ(0, ktwheel_open(&wheel, &OPTIONS(.engine = variant->engine)));
	ASSERT_EQ(0, ktwheel_add(wheel, KEYED_ID, 5 * SEC, NULL, NULL));
	ASSERT_EQ(0, shift_the_clock_of_children());
	EXPECT_EQ(EXDEV, IN_CHILD(-ktwheel_after_fork(wheel)));
	ktwheel_close(wheel);
}

static int take_over_and_dispatch(struct ktwheel *wheel)
{
	return ktwheel_after_fork(wheel) ?: ktwheel_dispatch(wheel, PATIENCE_MS);
}

/* The thread that was starting the timer does not exist in the child, so it never posts. */
TEST_F(posting, taking_over_completes_a_start_that_the_fork_cut_short)
{
	struct ktwheel_timer *timer;
	struct probe probe = {};

	ASSERT_EQ(0, ktwheel_timer_new(&timer, self->wheel, 0, probe_fired, &probe, NULL));
	ASSERT_TRUE(cut_a_set_short(ktwheel_fd(self->wheel), FIRST_INDEX, 1));
	sleep_past(SOON);
	ASSERT_FALSE(readable(self->wheel, 0));
	EXPECT_EQ(1, IN_CHILD(take_over_and_dispatch(self->wheel)));
}

FIXTURE(stray) {};
FIXTURE_VARIANT(stray) {
	uint32_t flags;
};

FIXTURE_VARIANT_ADD(stray, kernel) { 0 };
FIXTURE_VARIANT_ADD(stray, kernel_ioctl) { KTWHEEL_NO_SHARED_WORD };

FIXTURE_SETUP(stray)
{
	REQUIRE_DEVICE();
}

FIXTURE_TEARDOWN(stray)
{
}

/* Any holder of the descriptor can add timers that the library knows nothing of. */
TEST_F(stray, a_record_with_an_unknown_index_is_dropped)
{
	static const uint32_t unknown[] = { 1, 600, 5000, KTW_CAPACITY_DEFAULT - 1 };
	struct ktwheel *wheel;
	struct probe probe = {};

	ASSERT_EQ(0, ktwheel_open(&wheel, &OPTIONS(.engine = KTWHEEL_ENGINE_KERNEL,
						   .flags = variant->flags)));
	ASSERT_EQ(0, ktwheel_add(wheel, KEYED_ID, SOON, probe_fired, &probe));
	for (size_t i = 0; i < ARRAY_SIZE(unknown); i++) {
		ASSERT_EQ(0, ktw_reserve(ktwheel_fd(wheel), .first = unknown[i], .count = 1));
		ASSERT_EQ(0, ktw_add(ktwheel_fd(wheel), .index = unknown[i]));
	}
	EXPECT_EQ(1, drain_after(wheel, SOON));
	EXPECT_EQ(1, probe.calls);
	EXPECT_FALSE(readable(wheel, 0));
	ktwheel_close(wheel);
}

TEST_HARNESS_MAIN
