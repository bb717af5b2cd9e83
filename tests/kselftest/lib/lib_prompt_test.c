// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Long calls hold up nobody's timers, and calls that find nothing stay out of the kernel. */
#include <sys/param.h>

#include "lib_engines.h"
#include "lib_shared_array.h"

#define FLOWS	100

/* How late the latest of @probes timers was read, one after another. */
static uint64_t worst_lateness(struct ktwheel_array *array, int probes)
{
	uint64_t worst = 0;

	while (probes--) {
		uint64_t deadline = now_ns() + MSEC;

		if (ktwheel_array_set(array, 0, deadline) || next_expiry(array, PATIENCE_MS))
			return UINT64_MAX;
		worst = MAX(worst, now_ns() - deadline);
	}
	return worst;
}

static int attach_and_stay(int fd, atomic_int *attached)
{
	struct ktwheel_array *array;

	if (ktwheel_array_attach(&array, fd))
		return 1;
	++*attached;
	return pause();
}

TEST_F(shared, an_attach_delays_no_timer_even_if_it_is_killed)
{
	atomic_int *attached = shared_memory(sizeof(*attached));
	uint32_t count = env_number("KTWHEEL_TEST_CROWD", 1500000);
	pid_t whole, cut_short;
	uint64_t worst = 0;

	REQUIRE_COUNTED_TIME();
	ASSERT_EQ(0, ktwheel_array_grow(self->array, count));
	ASSERT_EQ(0, or_errno(sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK,
						 &(struct sched_param) { .sched_priority = 50 })));
	whole = START_CHILD(attach_and_stay(self->fd, attached));
	for (int i = 0; i < PATIENCE_MS && !*attached; i++) {
		uint64_t lateness = worst_lateness(self->array, 1);

		worst = MAX(worst, lateness);
	}
	ASSERT_EQ(1, *attached);
	EXPECT_LT(worst, 3 * MSEC);

	cut_short = START_CHILD(attach_and_stay(self->fd, attached));
	EXPECT_LT(worst_lateness(self->array, 5), 3 * MSEC);
	kill(cut_short, SIGKILL);
	EXPECT_EQ(1, *attached);
	EXPECT_LT(worst_lateness(self->array, count / 20000), 3 * MSEC);
	kill(whole, SIGKILL);
	EXPECT_EQ(-SIGKILL, child_result(cut_short));
	EXPECT_EQ(-SIGKILL, child_result(whole));
}

/* A wheel whose thread runs a callback in every millisecond. */
FIXTURE(beating) {
	struct ktwheel *wheel;
	uint64_t last_ns, longest_gap_ns;
	atomic_int beats;
};

FIXTURE_VARIANT(beating) {
	enum ktwheel_engine engine;
};

FIXTURE_VARIANT_ADD(beating, kernel) { KTWHEEL_ENGINE_KERNEL };
FIXTURE_VARIANT_ADD(beating, user_in_guest) { KTWHEEL_ENGINE_USER };

static void beat(struct ktwheel *wheel, uint64_t id, uint64_t count, void *arg)
{
	FIXTURE_DATA(beating) * self = arg;
	uint64_t now = now_ns();

	if (self->beats++)
		self->longest_gap_ns = MAX(self->longest_gap_ns, now - self->last_ns);
	self->last_ns = now;
}

FIXTURE_SETUP(beating)
{
	REQUIRE_COUNTED_TIME();
	REQUIRE_DEVICE();
	ASSERT_EQ(0, ktwheel_open(&self->wheel, &OPTIONS(.engine = variant->engine)));
	ASSERT_EQ(0, ktwheel_set(self->wheel, 0, &SETTING(.time_ns = MSEC, .period_ns = MSEC,
							  .fn = beat, .arg = self)));
	/* The thread inherits a priority with which only the wheel can hold it up. */
	ASSERT_EQ(0, become_real_time(50));
	ASSERT_EQ(0, ktwheel_thread_start(self->wheel));
	ASSERT_EQ(0, sched_setscheduler(0, SCHED_OTHER, &(struct sched_param) {}));
	ASSERT_TRUE(reaches(&self->beats, 1));
}

FIXTURE_TEARDOWN(beating)
{
	ktwheel_close(self->wheel);
}

#define EXPECT_NO_GAP() do {							\
	ASSERT_TRUE(reaches(&self->beats, self->beats + 1));			\
	EXPECT_LT(self->longest_gap_ns, 5 * MSEC);				\
	self->longest_gap_ns = 0;						\
} while (0)

TEST_F(beating, callbacks_go_on_during_a_reserve_and_a_trim)
{
	const int count = env_number("KTWHEEL_TEST_CROWD", 250000);

	ASSERT_EQ(0, ktwheel_reserve(self->wheel, count));
	EXPECT_NO_GAP();
	/* So that the id table has to shrink too. */
	for (int id = 1; id < count; id++)
		ASSERT_EQ(0, ktwheel_add(self->wheel, id, KTWHEEL_NEVER, NULL, NULL));
	for (int id = 1; id < count; id++)
		ASSERT_EQ(0, ktwheel_cancel(self->wheel, id));
	ASSERT_EQ(0, ktwheel_trim(self->wheel));
	EXPECT_NO_GAP();
}

static uint64_t array_calls(struct ktwheel_array *array)
{
	struct ktwheel_stats stats = SIZED(ktwheel_stats);

	ktwheel_array_get_stats(array, &stats);
	return stats.kernel_calls;
}

#define SHARES_WORDS	(!(variant->flags & KTWHEEL_NO_SHARED_WORD))

TEST_F(engine, a_read_enters_the_kernel_only_from_the_timers_tick)
{
	uint64_t calls;

	OPEN_ARRAY(0);
	EXPECT_EQ(NOTHING, next_expiry(self->array, 0));
	ASSERT_EQ(0, ktwheel_array_grow(self->array, COUNT));
	ASSERT_EQ(0, ktwheel_array_set(self->array, 1, ktwheel_array_now(self->array) + HOUR));
	calls = array_calls(self->array);
	EXPECT_EQ(NOTHING, next_expiry(self->array, 0));
	if (SHARES_WORDS)
		EXPECT_EQ(calls, array_calls(self->array));

	for (int i = 0; i < 20; i++) {
		uint64_t tick = (ktwheel_array_now(self->array) / TICK + 2) * TICK;

		ASSERT_EQ(0, ktwheel_array_set(self->array, 8 * i, tick - i * USEC));
		if (ktwheel_array_advance(self->array, tick - ktwheel_array_now(self->array)))
			sleep_until(tick);
		ASSERT_EQ(8 * i, next_expiry(self->array, 0));
	}
}

TEST_F(engine, an_idle_turn_of_a_polling_loop_makes_no_system_call)
{
	uint64_t calls;

	OPEN_WHEEL();
	calls = stats_of(self->wheel).kernel_calls;
	EXPECT_EQ(0, ktwheel_dispatch(self->wheel, 0));
	EXPECT_EQ(KTWHEEL_NEVER, ktwheel_next_timeout_ns(self->wheel));
	EXPECT_EQ(calls, stats_of(self->wheel).kernel_calls);

	ASSERT_EQ(0, ktwheel_add(self->wheel, 1, HOUR, NULL, NULL));
	calls = stats_of(self->wheel).kernel_calls;
	EXPECT_EQ(0, ktwheel_dispatch(self->wheel, 0));
	EXPECT_GT(ktwheel_next_timeout_ns(self->wheel), 0);
	EXPECT_LE(ktwheel_next_timeout_ns(self->wheel), HOUR + TICK);
	if (SHARES_WORDS)
		EXPECT_EQ(calls, stats_of(self->wheel).kernel_calls);
	ASSERT_EQ(0, ktwheel_add(self->wheel, 2, 0, NULL, NULL));
	EXPECT_EQ(0, ktwheel_next_timeout_ns(self->wheel));
	EXPECT_EQ(1, ktwheel_dispatch(self->wheel, 0));
}

/* One for the first set, and one for the read. The user engine's both set its timerfd. */
#define CALLS_PER_BATCH	2

TEST_F(engine, sets_to_the_past_make_one_call_for_each_batch)
{
	uint32_t indexes[FLOWS];

	OPEN_ARRAY(COUNT);
	for (int batch = 0; batch < 3; batch++) {
		uint64_t calls = array_calls(self->array), now = ktwheel_array_now(self->array);

		for (int flow = 0; flow < FLOWS; flow++)
			ASSERT_EQ(0, ktwheel_array_set(self->array, 9 * flow, now));
		ASSERT_EQ(FLOWS, ktwheel_array_read(self->array, indexes, FLOWS, 0));
		if (SHARES_WORDS)
			EXPECT_LE(array_calls(self->array) - calls, CALLS_PER_BATCH);
	}
}

TEST_F(engine, starts_in_the_past_make_one_call_for_each_batch)
{
	struct ktwheel_timer *timers[FLOWS];

	OPEN_WHEEL();
	ASSERT_EQ(0, ktwheel_reserve(self->wheel, 2 * FLOWS));
	for (int flow = 0; flow < FLOWS; flow++)
		ASSERT_EQ(0, ktwheel_timer_new(&timers[flow], self->wheel, 0, NULL, NULL, NULL));
	for (int batch = 0; batch < 3; batch++) {
		uint64_t calls = stats_of(self->wheel).kernel_calls, now = ktwheel_now(self->wheel);

		for (int flow = 0; flow < FLOWS; flow++) {
			ASSERT_EQ(0, ktwheel_add(self->wheel, flow, 0, NULL, NULL));
			ASSERT_EQ(0, flow % 2 ? ktwheel_timer_start(timers[flow], 0) :
						ktwheel_timer_start_at(timers[flow], now));
		}
		ASSERT_EQ(2 * FLOWS, ktwheel_dispatch(self->wheel, 0));
		if (SHARES_WORDS)
			EXPECT_LE(stats_of(self->wheel).kernel_calls - calls, CALLS_PER_BATCH);
	}
}

TEST_HARNESS_MAIN
