// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Very many timers, and the system calls that the shared word saves, as the kernel counts them. */
#include "lib_fixture.h"
#include "syscall_counter.h"

#define SLOW_TEST_S	900

static void count_call(struct ktwheel *wheel, uint64_t id, uint64_t count, void *deliveries)
{
	((uint8_t *)deliveries)[id] += count;
}

TEST_F_TIMEOUT(lib, each_of_very_many_timers_is_delivered_once, SLOW_TEST_S)
{
	/* kselftest/device has the module's own million. */
	const int timers = runs_slowly() ? 40000 : 1000000;
	static uint8_t deliveries[1000000];
	int delivered = 0, wrong = 0, err = 0;

	for (int id = 0; id < timers && !err; id++)
		err = ktwheel_add(self->wheel, id, id % 64 * MSEC, count_call, deliveries);
	ASSERT_EQ(0, err);
	while (delivered < timers) {
		int ran = ktwheel_dispatch(self->wheel, PATIENCE_MS);

		ASSERT_GT(ran, 0);
		delivered += ran;
	}
	EXPECT_EQ(0, drain_after(self->wheel, 64 * MSEC));
	for (int id = 0; id < timers; id++)
		wrong += deliveries[id] != 1;
	EXPECT_EQ(0, wrong);
}

FIXTURE(fast_path) {
	struct ktwheel *wheel;
	int ioctls;
	int64_t counted;
};

FIXTURE_VARIANT(fast_path) {};
FIXTURE_VARIANT_ADD(fast_path, kernel) {};

FIXTURE_SETUP(fast_path)
{
	REQUIRE_DEVICE();
	REQUIRE_COUNTED_TIME();
	ASSERT_EQ(0, ktwheel_open(&self->wheel, &OPTIONS(.engine = KTWHEEL_ENGINE_KERNEL)));
	self->ioctls = syscall_counter_open(SYS_ioctl);
	ASSERT_GE(self->ioctls, 0);
}

FIXTURE_TEARDOWN(fast_path)
{
	ktwheel_close(self->wheel);
}

/* Since the last call. An ioctl is the only system call that changes a timer. */
static int64_t new_ioctls(FIXTURE_DATA(fast_path) * self)
{
	int64_t before = self->counted;

	self->counted = syscall_counter_read(self->ioctls);
	return self->counted - before;
}

TEST_F_TIMEOUT(fast_path, refreshes_keep_100000_timers_alive_with_no_system_call, SLOW_TEST_S)
{
	enum { EACH_KIND = 50000 };
	static struct ktwheel_timer *timers[EACH_KIND];
	const int timeout_ms = 2000;

	for (int i = 0; i < EACH_KIND; i++) {
		ASSERT_EQ(0, ktwheel_add(self->wheel, i, timeout_ms * MSEC, NULL, NULL));
		ASSERT_EQ(0, ktwheel_timer_new(&timers[i], self->wheel, i, NULL, NULL, NULL));
		ASSERT_EQ(0, ktwheel_timer_start(timers[i], timeout_ms * MSEC));
	}
	ASSERT_GE(new_ioctls(self), 1);

	for (int round = 0; round < 5; round++) {
		for (int i = 0; i < EACH_KIND; i++) {
			ASSERT_EQ(0, ktwheel_refresh(self->wheel, i));
			ASSERT_EQ(0, ktwheel_timer_refresh(timers[i]));
		}
		ASSERT_FALSE(readable(self->wheel, timeout_ms * 2 / 3));
	}
	EXPECT_EQ(0, new_ioctls(self));
	EXPECT_EQ(0, fdinfo(ktwheel_fd(self->wheel), "fired"));
	EXPECT_EQ(2 * EACH_KIND, fdinfo(ktwheel_fd(self->wheel), "armed"));
	EXPECT_GE(fdinfo(ktwheel_fd(self->wheel), "refiled"), 2 * 2 * EACH_KIND / KTW_LINE_TIMERS);
}

/* The bound on system calls for @changes: under 2 per 1,000. */
#define EXPECT_FEW_IOCTLS_FOR(changes)	EXPECT_LT(new_ioctls(self) * 1000, 2 * (changes))

#define OBJECTS		20000

static struct ktwheel_timer *objects[OBJECTS];

static int create_objects(struct ktwheel *wheel)
{
	int err = 0;

	for (int i = 0; i < OBJECTS && !err; i++)
		err = ktwheel_timer_new(&objects[i], wheel, i, NULL, NULL, NULL);
	return err;
}

TEST_F(fast_path, first_starts_earlier_deadlines_and_restarts_make_few_system_calls)
{
	ASSERT_EQ(0, create_objects(self->wheel));
	for (int i = 0; i < OBJECTS; i++)
		ASSERT_EQ(0, ktwheel_timer_start(objects[i], HOUR + i * 7919 % 1000 * SEC));
	EXPECT_FEW_IOCTLS_FOR(OBJECTS);

	for (int i = 0; i < OBJECTS; i++)
		ASSERT_EQ(0, ktwheel_timer_start(objects[i], 100 * MSEC + i * 7919 % 200 * MSEC));
	EXPECT_FEW_IOCTLS_FOR(OBJECTS);

	ASSERT_EQ(OBJECTS, drain_after(self->wheel, 400 * MSEC));
	for (int i = 0; i < OBJECTS; i++)
		ASSERT_EQ(0, ktwheel_timer_start(objects[i], 100 * MSEC));
	EXPECT_FEW_IOCTLS_FOR(OBJECTS);
	EXPECT_EQ(OBJECTS, drain_after(self->wheel, 200 * MSEC));
}

/* The one call has the lines collected and filed, after which no start needs a post. */
TEST_F(fast_path, a_deadline_for_each_request_costs_at_most_one_system_call_in_all)
{
	enum { IN_FLIGHT = 64, REQUESTS = 20000 };
	static const uint64_t timeouts[] = { 5 * SEC, 30 * SEC, HOUR, 2 * SEC };

	for (uint64_t id = 0; id < REQUESTS; id++) {
		if (id >= IN_FLIGHT)
			ASSERT_EQ(0, ktwheel_cancel(self->wheel, id - IN_FLIGHT));
		ASSERT_EQ(0, ktwheel_add(self->wheel, id, timeouts[id % ARRAY_SIZE(timeouts)], NULL,
					 NULL));
		if (id == IN_FLIGHT - 1)
			ASSERT_GE(new_ioctls(self), 1);
	}
	EXPECT_LE(new_ioctls(self), 1);
}

TEST_F(fast_path, stopping_and_alternating_between_timeouts_cost_no_system_call)
{
	struct ktwheel_timer *timer;

	ASSERT_EQ(0, ktwheel_timer_new(&timer, self->wheel, 0, NULL, NULL, NULL));
	ASSERT_EQ(0, ktwheel_timer_start(timer, 5 * SEC));
	ASSERT_GE(new_ioctls(self), 1);
	for (int i = 0; i < 1000; i++) {
		ASSERT_EQ(0, ktwheel_timer_start(timer, 60 * SEC));
		ASSERT_EQ(0, ktwheel_timer_start(timer, 5 * SEC));
		ASSERT_EQ(0, ktwheel_timer_stop(timer));
	}
	EXPECT_EQ(0, new_ioctls(self));
}

TEST_F(fast_path, stopping_and_restarting_later_cost_no_system_call)
{
	ASSERT_EQ(0, create_objects(self->wheel));
	for (int i = 0; i < OBJECTS; i++)
		ASSERT_EQ(0, ktwheel_timer_start(objects[i], HOUR));
	ASSERT_GE(new_ioctls(self), 1);
	for (int i = 0; i < OBJECTS; i++)
		ASSERT_EQ(0, ktwheel_timer_stop(objects[i]));
	EXPECT_EQ(0, new_ioctls(self));
	for (int i = 0; i < OBJECTS; i++)
		ASSERT_EQ(0, ktwheel_timer_start(objects[i], 2 * HOUR));
	EXPECT_EQ(0, new_ioctls(self));
}

TEST_F(fast_path, start_many_makes_few_system_calls)
{
	static uint64_t times[OBJECTS];

	ASSERT_EQ(0, create_objects(self->wheel));
	for (int i = 0; i < OBJECTS; i++)
		times[i] = HOUR;
	new_ioctls(self);
	ASSERT_EQ(0, ktwheel_timer_start_many(self->wheel, objects, times, OBJECTS, 0));
	EXPECT_FEW_IOCTLS_FOR(OBJECTS);
	EXPECT_EQ(OBJECTS, fdinfo(ktwheel_fd(self->wheel), "pending"));
}

TEST_F(fast_path, an_arrays_sets_and_clears_make_few_system_calls_and_stats_count_them)
{
	struct ktwheel_stats before = SIZED(ktwheel_stats), after = before;
	const uint64_t now = now_ns();
	struct ktwheel_array *array;
	int64_t ioctls;

	ASSERT_EQ(0,
		  ktwheel_array_open(&array, OBJECTS, &OPTIONS(.engine = KTWHEEL_ENGINE_KERNEL)));
	ASSERT_EQ(0, ktwheel_array_get_stats(array, &before));
	new_ioctls(self);
	for (int i = 0; i < OBJECTS; i++) {
		ASSERT_EQ(0, ktwheel_array_set(array, i, now + HOUR));
		ASSERT_EQ(0, ktwheel_array_set(array, i, now + 60 * SEC + i * 7919 % 1000 * SEC));
		ASSERT_EQ(0, ktwheel_array_clear(array, i));
	}
	ioctls = new_ioctls(self);
	EXPECT_LT(ioctls * 1000, 2 * OBJECTS);
	ASSERT_EQ(0, ktwheel_array_get_stats(array, &after));
	EXPECT_EQ(ioctls, after.kernel_calls - before.kernel_calls);
	ktwheel_array_close(array);
}

TEST_F(fast_path, without_the_shared_word_each_refresh_is_a_system_call)
{
	ktwheel_close(self->wheel);
	ASSERT_EQ(0, ktwheel_open(&self->wheel, &OPTIONS(.engine = KTWHEEL_ENGINE_KERNEL,
							 .flags = KTWHEEL_NO_SHARED_WORD)));
	ASSERT_EQ(0, ktwheel_add(self->wheel, 7, HOUR, NULL, NULL));
	new_ioctls(self);
	for (int i = 0; i < 100; i++)
		ASSERT_EQ(0, ktwheel_refresh(self->wheel, 7));
	EXPECT_EQ(100, new_ioctls(self));
}

TEST_HARNESS_MAIN
