// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A set that is cut short is repaired when its process's mapping of the array goes away. */
#include "delivery.h"
#include "wheel_fixture.h"

#define ARRAY		(KTW_SETUP_POSTS | KTW_SETUP_ARRAY)
#define LAST		(CAPACITY - 1)

FIXTURE_VARIANT_ADD(wheel, array) { .flags = ARRAY, .capacity = CAPACITY };

/* The steps of a set, of which a holder finishes only the first few. */
enum step { ARMED, LINE_POSTED, GROUP_POSTED, SEGMENT_POSTED, STEPS };

static void set_up_to(const struct mapped_wheel *wheel, uint32_t index, uint64_t deadline,
		      enum step last)
{
	struct ktw_posts *posts = &segment_of(wheel, index)->posts;
	uint32_t line = index % KTW_SEGMENT_TIMERS / KTW_LINE_TIMERS;

	*word_of(wheel, index) = deadline | KTW_STATE_ARMED;
	if (last >= LINE_POSTED)
		posts->lines[line / 64] |= 1ULL << line % 64;
	if (last >= GROUP_POSTED)
		posts->groups |= 1ULL << line / 64;
	if (last >= SEGMENT_POSTED)
		header_of(wheel)->posted_segments[0] |= 1ULL << index / KTW_SEGMENT_TIMERS;
}

static int die_in_a_set(const struct mapped_wheel *wheel, uint32_t index, uint64_t deadline,
			enum step last)
{
	set_up_to(wheel, index, deadline, last);
	return raise(SIGKILL);
}

/* Makes no call on the wheel until the word shows that the timer has fired. */
static void expect_to_fire(struct __test_metadata *_metadata, const struct mapped_wheel *wheel,
			   uint32_t index, uint64_t deadline)
{
	struct ktw_expiry record;

	if (time_is_bounded()) {
		sleep_until(MAX(deadline, now_ns()) + KTW_TICK_DEFAULT_NS + 100 * USEC);
		ASSERT_EQ(KTW_STATE_HELD, state_of(wheel, index));
	}
	ASSERT_TRUE(EVENTUALLY(state_of(wheel, index) == KTW_STATE_HELD));
	EXPECT_LE(deadline, now_ns());
	EXPECT_EQ(index, ktw_wait(wheel->fd, &record));
	EXPECT_EQ(deadline, record.deadline_ns);
}

TEST_F(wheel, killed_set_fires_within_a_tick_of_its_deadline_or_of_the_sweep)
{
	const uint32_t indexes[] = { 0, CHUNK + 9, LAST };

	for (size_t i = 0; i < ARRAY_SIZE(indexes); i++)
		ASSERT_EQ(0, ktw_reserve(self->fd, .first = indexes[i], .count = 1));
	for (int round = 0; round < 2 * STEPS; round++) {
		uint64_t deadline = round < STEPS ? from_now(20 * MSEC) : PAST;
		uint32_t index = indexes[round % ARRAY_SIZE(indexes)];

		ASSERT_EQ(-SIGKILL,
			  IN_CHILD(die_in_a_set(&self->wheel, index, deadline, round % STEPS)));
		expect_to_fire(_metadata, &self->wheel, index, deadline);
	}
	EXPECT_FALSE(ktw_readable(self->fd, 0));
}

TEST_F(wheel, killed_move_to_an_earlier_deadline_is_repaired)
{
	uint64_t sooner = from_now(20 * MSEC);

	ASSERT_EQ(0, start_series(&self->wheel, 1, from_now(HOUR), 0));
	ASSERT_EQ(-SIGKILL, IN_CHILD(die_in_a_set(&self->wheel, 0, sooner, ARMED)));
	expect_to_fire(_metadata, &self->wheel, 0, sooner);
}

static int exec_in_a_set(const struct mapped_wheel *wheel)
{
	set_up_to(wheel, 0, PAST, ARMED);
	return execlp("true", "true", NULL);
}

TEST_F(wheel, exec_and_the_unmapping_of_one_segment_sweep_too)
{
	void *segment = mmap(NULL, sizeof(struct ktw_segment), PROT_READ, MAP_SHARED, self->fd,
			     KTW_SEGMENT_OFFSET(LAST / KTW_SEGMENT_TIMERS));

	ASSERT_EQ(0, ktw_reserve(self->fd, .count = 1));
	ASSERT_EQ(0, IN_CHILD(exec_in_a_set(&self->wheel)));
	expect_to_fire(_metadata, &self->wheel, 0, PAST);

	ASSERT_EQ(0, ktw_reserve(self->fd, .first = LAST, .count = 1));
	set_up_to(&self->wheel, LAST, PAST, ARMED);
	ASSERT_EQ(0, munmap(segment, sizeof(struct ktw_segment)));
	expect_to_fire(_metadata, &self->wheel, LAST, PAST);
}

/* Reserves every index, and cuts a set short in each line but the first. */
static int fill_with_killed_sets(const struct mapped_wheel *wheel, uint64_t deadline)
{
	int err = ktw_reserve(wheel->fd, .count = CAPACITY);

	for (uint32_t index = KTW_LINE_TIMERS; index < CAPACITY && !err; index += KTW_LINE_TIMERS)
		set_up_to(wheel, index, deadline, ARMED);
	return err;
}

static int close_a_mapping(int fd)
{
	struct mapped_wheel another = { .fd = fd };

	return map_wheel(&another) ?: munmap(another.map, another.size);
}

TEST_F(wheel, sweep_of_a_large_array_delays_no_timer)
{
	uint64_t far = after_preparing() + HOUR, start, late = 0;

	REQUIRE_COUNTED_TIME();
	ASSERT_EQ(0, fill_with_killed_sets(&self->wheel, far));
	start = now_ns();
	ASSERT_EQ(0, close_a_mapping(self->fd));
	ASSERT_NE(far, word_load(bound_of(&self->wheel, LAST)));
	while (word_load(bound_of(&self->wheel, LAST)) != far && now_ns() < start + SEC) {
		uint64_t worst = probe(self->fd, 0, from_now(3 * MSEC));

		late = MAX(late, worst);
	}
	TH_LOG("a sweep of %u timers takes %" PRIu64 " us; a timer is %" PRIu64 " us late",
	       CAPACITY, (now_ns() - start) / 1000, late / 1000);
	EXPECT_GE(MSEC + WAKE_UP, late);
	EXPECT_EQ(far, word_load(bound_of(&self->wheel, LAST)));
}

TEST_F(wheel, set_that_is_cut_short_behind_a_sweep_gets_another)
{
	uint64_t far = after_preparing() + HOUR;

	ASSERT_EQ(0, fill_with_killed_sets(&self->wheel, far));
	ASSERT_EQ(0, close_a_mapping(self->fd));
	ASSERT_TRUE(EVENTUALLY(word_load(bound_of(&self->wheel, KTW_LINE_TIMERS)) == far));
	set_up_to(&self->wheel, 0, PAST, ARMED);
	ASSERT_EQ(0, close_a_mapping(self->fd));
	EXPECT_TRUE(EVENTUALLY(state_of(&self->wheel, 0) == KTW_STATE_HELD));
	EXPECT_TRUE(EVENTUALLY(word_load(bound_of(&self->wheel, LAST)) == far));
}

#define MAPPINGS	50

static int exit_with_many_mappings(int fd, uint64_t *exited)
{
	struct mapped_wheel another = { .fd = fd };
	int err = 0;

	for (int i = 0; i < MAPPINGS && !err; i++)
		err = map_wheel(&another);
	*exited = now_ns();
	return -err;
}

/* An exit cannot be interrupted, so its cost must not grow with the size of the array. */
TEST_F(wheel, process_with_many_mappings_of_a_large_array_exits_quickly)
{
	uint64_t *exited = shared_page(), took;

	REQUIRE_COUNTED_TIME();
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = CAPACITY));
	ASSERT_EQ(0, IN_CHILD(exit_with_many_mappings(self->fd, exited)));
	took = now_ns() - *exited;
	TH_LOG("the exit takes %" PRIu64 " us for each mapping", took / 1000 / MAPPINGS);
	EXPECT_GT(MAPPINGS * MSEC, took);
}

TEST_HARNESS_MAIN
