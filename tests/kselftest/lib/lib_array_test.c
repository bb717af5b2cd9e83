// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Arrays of deadlines: each state of a timer, ranges, growth, finding and waiting. */
#include <pthread.h>
#include <sys/time.h>

#include "lib_engines.h"

#define COUNT	100
#define INDEX	42

static int set_in(struct ktwheel_array *array, uint32_t index, uint64_t timeout_ns)
{
	return ktwheel_array_set(array, index, ktwheel_array_now(array) + timeout_ns);
}

/* Returns the next expired index, -EAGAIN if there is none, or the read's error. */
static int read_one(struct ktwheel_array *array, int timeout_ms)
{
	uint32_t index;
	int count = ktwheel_array_read(array, &index, 1, timeout_ms);

	return count == 1 ? (int)index : count ?: -EAGAIN;
}

static int read_after(struct ktwheel_array *array, uint64_t timeout_ns)
{
	pass_array_time(array, timeout_ns);
	return read_one(array, 0);
}

static bool array_is_readable(struct ktwheel_array *array, int timeout_ms)
{
	return ktw_readable(ktwheel_array_fd(array), timeout_ms);
}

/* The timer's deadline, or the call's error. */
static int64_t deadline_at(struct ktwheel_array *array, uint32_t index)
{
	uint64_t deadline;

	return ktwheel_array_deadline(array, index, &deadline) ?: (int64_t)deadline;
}

enum state { NEVER_SET, ARMED, CLEARED, UNREAD, READ, WITHDRAWN, STATES };

/* Puts the timer whose index is @state into that state, for each state. */
static void make_every_state(struct __test_metadata *_metadata, struct ktwheel_array *array)
{
	ASSERT_EQ(0, set_in(array, ARMED, HOUR));
	ASSERT_EQ(0, set_in(array, CLEARED, HOUR));
	ASSERT_EQ(0, ktwheel_array_clear(array, CLEARED));
	ASSERT_EQ(0, set_in(array, READ, TICK));
	ASSERT_EQ(0, set_in(array, UNREAD, 3 * TICK));
	ASSERT_EQ(0, set_in(array, WITHDRAWN, 3 * TICK));
	/* The user engine expires timers only in a call, so this read expires the other two. */
	ASSERT_EQ(READ, read_after(array, 3 * TICK));
	ASSERT_TRUE(array_is_readable(array, PATIENCE_MS));
	ASSERT_EQ(0, ktwheel_array_clear(array, WITHDRAWN));
}

TEST_F(engine, a_timer_is_pending_from_its_set_until_it_is_read_or_cleared)
{
	OPEN_ARRAY(STATES);
	make_every_state(_metadata, self->array);
	for (int state = 0; state < STATES; state++) {
		bool pending = state == ARMED || state == UNREAD;

		EXPECT_EQ(pending, deadline_at(self->array, state) != -ENOENT);
		EXPECT_EQ(pending ? 0 : -ENOENT, ktwheel_array_clear(self->array, state));
		EXPECT_EQ(-ENOENT, ktwheel_array_clear(self->array, state));
	}
	EXPECT_FALSE(array_is_readable(self->array, 0));
	EXPECT_EQ(-EAGAIN, read_after(self->array, SOON));
}

TEST_F(engine, a_set_from_any_state_expires_once_and_never_early)
{
	unsigned int seen = 0;
	uint64_t deadline;

	OPEN_ARRAY(STATES);
	make_every_state(_metadata, self->array);
	deadline = ktwheel_array_now(self->array) + 5 * MSEC;
	for (int state = 0; state < STATES; state++)
		ASSERT_EQ(0, ktwheel_array_set(self->array, state, deadline));
	ktwheel_array_advance(self->array, 5 * MSEC);
	for (int i = 0; i < STATES; i++) {
		int index = read_one(self->array, PATIENCE_MS);

		ASSERT_GE(index, 0);
		EXPECT_GE(ktwheel_array_now(self->array), deadline);
		seen |= 1U << index;
	}
	EXPECT_EQ((1U << STATES) - 1, seen);
	EXPECT_EQ(-EAGAIN, read_after(self->array, SOON));
}

TEST_F(engine, a_later_set_from_any_state_withdraws_what_was_pending)
{
	uint64_t deadline;

	OPEN_ARRAY(STATES);
	make_every_state(_metadata, self->array);
	deadline = ktwheel_array_now(self->array) + 2 * HOUR + 1;
	for (int state = 0; state < STATES; state++) {
		ASSERT_EQ(0, ktwheel_array_set(self->array, state, deadline));
		EXPECT_TRUE(is_deadline(deadline_at(self->array, state), deadline));
	}
	EXPECT_FALSE(array_is_readable(self->array, 0));
	EXPECT_EQ(-EAGAIN, read_after(self->array, SOON));
}

TEST_F(engine, an_unread_expiry_keeps_its_deadline)
{
	uint64_t deadline;

	OPEN_ARRAY(COUNT);
	deadline = ktwheel_array_now(self->array) + TICK + 1;
	ASSERT_EQ(0, ktwheel_array_set(self->array, INDEX, deadline));
	pass_array_time(self->array, 2 * TICK);
	ASSERT_TRUE(array_is_readable(self->array, PATIENCE_MS));
	EXPECT_TRUE(is_deadline(deadline_at(self->array, INDEX), deadline));
}

TEST_F(engine, a_deadline_in_the_past_is_due_at_once_and_never_is_never_due)
{
	uint64_t deadline;

	OPEN_ARRAY(COUNT);
	for (uint32_t index = 0; index < 5; index++) {
		ASSERT_EQ(0, ktwheel_array_set(self->array, index, KTWHEEL_NEVER - index));
		ASSERT_EQ(0, ktwheel_array_deadline(self->array, index, &deadline));
		EXPECT_EQ(KTWHEEL_NEVER, deadline);
	}
	ASSERT_EQ(0, ktwheel_array_set(self->array, INDEX, 0));
	EXPECT_EQ(INDEX, read_one(self->array, 0));
	ktwheel_array_advance(self->array, KTWHEEL_NEVER);
	EXPECT_EQ(-EAGAIN, read_after(self->array, SOON));
}

TEST_F(engine, an_index_past_the_count_is_erange)
{
	static const uint32_t past[] = { COUNT, KTW_SEGMENT_TIMERS, KTW_CAPACITY_MAX, UINT32_MAX };

	OPEN_ARRAY(COUNT);
	for (size_t i = 0; i < ARRAY_SIZE(past); i++) {
		EXPECT_EQ(-ERANGE, ktwheel_array_set(self->array, past[i], 0));
		EXPECT_EQ(-ERANGE, ktwheel_array_clear(self->array, past[i]));
		EXPECT_EQ(-ERANGE, deadline_at(self->array, past[i]));
	}
	EXPECT_EQ(COUNT, ktwheel_array_count(self->array));
	ASSERT_EQ(0, ktwheel_array_set(self->array, COUNT - 1, 0));
	EXPECT_EQ(COUNT - 1, read_after(self->array, 0));
	EXPECT_EQ(-EAGAIN, read_one(self->array, 0));
}

TEST_F(engine, the_count_grows_from_zero_to_the_capacity_and_never_shrinks)
{
	struct ktwheel_options actual = OPTIONS();

	self->options.capacity = COUNT;
	self->options.tick_ns = 2 * MSEC;
	EXPECT_EQ(-EINVAL, ktwheel_array_open(&self->array, COUNT + 1, &self->options));
	EXPECT_EQ(NULL, self->array);
	OPEN_ARRAY(0);
	EXPECT_EQ(-ERANGE, ktwheel_array_set(self->array, 0, 0));
	EXPECT_EQ(-ENOSPC, ktwheel_array_grow(self->array, COUNT + 1));
	EXPECT_EQ(0, ktwheel_array_count(self->array));
	EXPECT_EQ(0, ktwheel_array_grow(self->array, COUNT));
	EXPECT_EQ(0, ktwheel_array_grow(self->array, 1));
	EXPECT_EQ(COUNT, ktwheel_array_count(self->array));

	ASSERT_EQ(0, ktwheel_array_get_options(self->array, &actual));
	EXPECT_EQ(COUNT, actual.capacity);
	EXPECT_EQ(2 * MSEC, actual.tick_ns);
	EXPECT_EQ(variant->clock, actual.clock);
	EXPECT_EQ(ON_KERNEL ? KTWHEEL_ENGINE_KERNEL : KTWHEEL_ENGINE_USER, actual.engine);
}

TEST_F(engine, bad_arguments_are_refused)
{
	uint32_t index;

	EXPECT_EQ(-EINVAL, ktwheel_array_open(NULL, 1, &self->options));
	EXPECT_EQ(-EINVAL, ktwheel_array_open(&self->array, 1, &OPTIONS(.flags = 1U << 31)));
	EXPECT_EQ(-EINVAL, ktwheel_array_open(&self->array, UINT32_MAX, &self->options));
	OPEN_ARRAY(COUNT);
	EXPECT_EQ(-EINVAL, ktwheel_array_read(self->array, &index, 0, 0));
	EXPECT_EQ(-EINVAL, ktwheel_array_read(self->array, NULL, 1, 0));
	EXPECT_EQ(-EINVAL, ktwheel_array_get_stats(self->array, &(struct ktwheel_stats){}));
	EXPECT_EQ(-EINVAL, ktwheel_array_get_options(self->array, &(struct ktwheel_options){}));
	EXPECT_EQ(ON_MANUAL_CLOCK ? 0 : -EINVAL, ktwheel_array_advance(self->array, 1));
}

TEST_F(engine, growth_across_segments_keeps_the_timers_on_both_sides_of_each_border)
{
	static const uint32_t counts[] = {
		1, KTW_LINE_TIMERS, KTW_LINE_TIMERS + 1, KTW_GROUP_TIMERS, KTW_GROUP_TIMERS + 1,
		KTW_SEGMENT_TIMERS, KTW_SEGMENT_TIMERS + 1, 3 * KTW_SEGMENT_TIMERS + 5,
	};
	uint64_t now;

	OPEN_ARRAY(0);
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		ASSERT_EQ(0, ktwheel_array_grow(self->array, counts[i]));
		EXPECT_EQ(-ERANGE, set_in(self->array, counts[i], HOUR));
		EXPECT_EQ(-ENOENT, ktwheel_array_clear(self->array, counts[i] - 1));
		ASSERT_EQ(0, set_in(self->array, counts[i] - 1, HOUR));
	}
	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		now = ktwheel_array_now(self->array);
		EXPECT_GT(deadline_at(self->array, counts[i] - 1), (int64_t)now);
		ASSERT_EQ(0, ktwheel_array_set(self->array, counts[i] - 1, now + TICK));
		EXPECT_EQ(counts[i] - 1, read_after(self->array, TICK));
	}
}

TEST_F(engine, find_visits_each_pending_timer_in_order_of_index)
{
	static const uint32_t pending[] = { ARMED, UNREAD, KTW_GROUP_TIMERS, KTW_GROUP_TIMERS + 9 };
	uint32_t index = 0;
	uint64_t deadline;

	OPEN_ARRAY(KTW_GROUP_TIMERS + 10);
	EXPECT_EQ(0, ktwheel_array_find(self->array, &index, &deadline));
	make_every_state(_metadata, self->array);
	ASSERT_EQ(0, set_in(self->array, pending[2], 3 * HOUR));
	ASSERT_EQ(0, set_in(self->array, pending[3], 2 * HOUR));
	for (size_t i = 0; i < ARRAY_SIZE(pending); i++, index++) {
		ASSERT_EQ(1, ktwheel_array_find(self->array, &index, &deadline));
		EXPECT_EQ(pending[i], index);
		EXPECT_EQ(deadline_at(self->array, index), deadline);
	}
	EXPECT_EQ(0, ktwheel_array_find(self->array, &index, &deadline));
	index = UINT32_MAX;
	EXPECT_EQ(0, ktwheel_array_find(self->array, &index, &deadline));
}

TEST_F(engine, a_short_read_leaves_the_rest_pending_and_the_descriptor_readable)
{
	uint32_t indexes[COUNT] = { [3] = UINT32_MAX };
	int cleared = 0;

	OPEN_ARRAY(COUNT);
	for (uint32_t index = 0; index < COUNT; index++)
		ASSERT_EQ(0, ktwheel_array_set(self->array, index, 0));
	ASSERT_EQ(3, ktwheel_array_read(self->array, indexes, 3, PATIENCE_MS));
	EXPECT_EQ(UINT32_MAX, indexes[3]);
	EXPECT_TRUE(array_is_readable(self->array, 0));
	for (uint32_t index = 0; index < COUNT; index++)
		cleared += !ktwheel_array_clear(self->array, index);
	EXPECT_EQ(COUNT - 3, cleared);
	EXPECT_EQ(0, ktwheel_array_read(self->array, indexes, COUNT, 0));
}

TEST_F(engine, a_read_waits_out_its_timeout_despite_a_deadline_that_moved)
{
	uint64_t start = now_ns();

	OPEN_ARRAY(COUNT);
	ASSERT_EQ(0, set_in(self->array, INDEX, 5 * MSEC));
	ASSERT_EQ(0, set_in(self->array, INDEX, HOUR));
	EXPECT_EQ(-EAGAIN, read_one(self->array, ON_MANUAL_CLOCK ? -1 : 20));
	if (!ON_MANUAL_CLOCK)
		EXPECT_GE(now_ns() - start, 20 * MSEC);
}

static void *set_after_a_while(void *array)
{
	sleep_ns(5 * MSEC);
	set_in(array, INDEX, TICK);
	ktwheel_array_advance(array, TICK);
	return NULL;
}

TEST_F(engine, an_earlier_deadline_from_another_thread_ends_a_wait)
{
	pthread_t thread;

	OPEN_ARRAY(COUNT);
	ASSERT_EQ(0, set_in(self->array, INDEX, HOUR));
	ASSERT_EQ(0, pthread_create(&thread, NULL, set_after_a_while, self->array));
	if (ON_MANUAL_CLOCK)
		EXPECT_TRUE(array_is_readable(self->array, PATIENCE_MS));
	EXPECT_EQ(INDEX, read_one(self->array, -1));
	pthread_join(thread, NULL);
}

static void ignore_signal(int signo)
{
}

TEST_F(engine, a_signal_interrupts_a_read_that_waits)
{
	OPEN_ARRAY(COUNT);
	signal(SIGALRM, ignore_signal);
	ASSERT_EQ(0, setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 5000 }, { 0, 5000 } }, NULL));
	EXPECT_EQ(ON_MANUAL_CLOCK ? -EAGAIN : -EINTR, read_one(self->array, -1));
	setitimer(ITIMER_REAL, &(struct itimerval){}, NULL);
}

TEST_F(engine, stats_count_pending_timers_and_withdrawn_expiries)
{
	struct ktwheel_stats stats = SIZED(ktwheel_stats), grown = stats;

	OPEN_ARRAY(STATES);
	make_every_state(_metadata, self->array);
	ASSERT_EQ(0, ktwheel_array_get_stats(self->array, &stats));
	EXPECT_EQ(2, stats.pending);
	EXPECT_EQ(3, stats.fired);
	ASSERT_EQ(0, ktwheel_array_grow(self->array, KTW_SEGMENT_TIMERS));
	ASSERT_EQ(0, ktwheel_array_get_stats(self->array, &grown));
	EXPECT_GE(grown.memory_bytes, stats.memory_bytes + KTW_SEGMENT_TIMERS * sizeof(uint64_t));
}

/* The kernel's array is shared. In a child, the user engine's is a copy that cannot expire. */
TEST_F(engine, a_forked_child_shares_an_array_only_in_the_kernel)
{
	OPEN_ARRAY(COUNT);
	ASSERT_EQ(0, set_in(self->array, 1, HOUR));
	if (!ON_KERNEL) {
		EXPECT_EQ(ECHILD, IN_CHILD(-ktwheel_array_set(self->array, INDEX, 0)));
		EXPECT_EQ(ECHILD, IN_CHILD(-read_one(self->array, 0)));
		EXPECT_EQ(-EAGAIN, read_after(self->array, 0));
		return;
	}
	ASSERT_EQ(0, IN_CHILD(set_in(self->array, INDEX, TICK)));
	EXPECT_EQ(INDEX, read_one(self->array, PATIENCE_MS));
	ASSERT_EQ(0, set_in(self->array, INDEX, TICK));
	EXPECT_EQ(INDEX, IN_CHILD(read_one(self->array, PATIENCE_MS)));
	EXPECT_EQ(-ENOENT, ktwheel_array_clear(self->array, INDEX));
	EXPECT_EQ(0, IN_CHILD(ktwheel_array_clear(self->array, 1)));
	EXPECT_EQ(-ENOENT, deadline_at(self->array, 1));
}

static int close_array(struct ktwheel_array *array)
{
	ktwheel_array_close(array);
	return 0;
}

TEST_F(engine, close_in_a_child_leaves_the_parents_array_alone)
{
	OPEN_ARRAY(COUNT);
	ASSERT_EQ(0, set_in(self->array, INDEX, 10 * MSEC));
	ASSERT_EQ(0, IN_CHILD(close_array(self->array)));
	EXPECT_EQ(INDEX, read_after(self->array, 10 * MSEC));
}

TEST_HARNESS_MAIN
