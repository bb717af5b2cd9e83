// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A mappable wheel: its promises, its collections, the order of its expiries, and its chunks. */
#include <string.h>

#include "kselftest_harness.h"
#include "poster.h"

#define LINE	KTW_LINE_TIMERS

FIXTURE(posting) {
	struct ktw_core *wheel;
};

FIXTURE_SETUP(posting)
{
	self->wheel = host_new(MSEC, 0, true);
}

FIXTURE_TEARDOWN(posting)
{
	before_word_access = NULL;
	audit_wheel(self->wheel);
	host_free(self->wheel);
}

static void expect_next(struct __test_metadata *_metadata, struct ktw_core *wheel, u32 index,
			u64 time)
{
	struct ktw_expiry record;

	ASSERT_TRUE(host_next_expiry(wheel, &record));
	ASSERT_EQ(index, record.index);
	ASSERT_EQ(time, wheel->now);
}

static void expect_no_more(struct __test_metadata *_metadata, struct ktw_core *wheel)
{
	struct ktw_expiry record;

	ASSERT_FALSE(host_next_expiry(wheel, &record));
}

static void post_without_kick(struct ktw_core *wheel, u32 index, u64 deadline)
{
	struct poster poster = poster_begin(wheel, index, deadline);

	poster_run_through(&poster, POSTER_LOADS_NEXT_LOOK);
}

TEST_F(posting, fresh_memory_promises_nothing)
{
	host_reserve(self->wheel, 0);
	EXPECT_EQ(KTW_NEVER, self->wheel->header->next_look_ns);
	EXPECT_EQ(KTW_NEVER, *host_bound(self->wheel, 0));
	EXPECT_EQ(KTW_NEVER, *host_bound(self->wheel, KTW_CHUNK_TIMERS - 1));
}

TEST_F(posting, only_a_deadline_before_the_tick_of_the_next_look_kicks)
{
	struct ktw_core *wheel = self->wheel;

	EXPECT_TRUE(poster_set(wheel, 0, 50 * MSEC - 8));
	EXPECT_EQ(50 * MSEC, *host_bound(wheel, 0));
	EXPECT_EQ(50 * MSEC, wheel->header->next_look_ns);
	EXPECT_FALSE(poster_set(wheel, 1, 70 * MSEC));
	EXPECT_EQ(0, wheel->header->posted_segments[0]);
	EXPECT_FALSE(poster_set(wheel, LINE, 60 * MSEC));
	EXPECT_FALSE(poster_set(wheel, 2 * LINE, 49 * MSEC + 4));
	EXPECT_EQ(1, wheel->header->posted_segments[0]);

	expect_next(_metadata, wheel, 0, 50 * MSEC);
	expect_next(_metadata, wheel, 2 * LINE, 50 * MSEC);
	EXPECT_TRUE(poster_set(wheel, 3 * LINE, 59 * MSEC));
	expect_next(_metadata, wheel, 3 * LINE, 59 * MSEC);
	expect_next(_metadata, wheel, LINE, 60 * MSEC);
	expect_next(_metadata, wheel, 1, 70 * MSEC);
	expect_no_more(_metadata, wheel);
	EXPECT_EQ(KTW_NEVER, wheel->header->next_look_ns);
}

TEST_F(posting, a_line_stopped_before_its_collection_takes_later_sets_with_no_post)
{
	struct ktw_core *wheel = self->wheel;
	u32 i;

	post_without_kick(wheel, 0, 5 * MSEC);
	post_without_kick(wheel, 1, 40 * MSEC);
	post_without_kick(wheel, 2, 30 * MSEC);
	for (i = 0; i < 3; i++)
		*host_word(wheel, i) = word_stopped(*host_word(wheel, i));
	ktw_core_enter(wheel, 10 * MSEC);
	ktw_core_kick(wheel);
	host_run_to(wheel, wheel->now);
	EXPECT_EQ(30 * MSEC, *host_bound(wheel, 0));

	EXPECT_FALSE(poster_set(wheel, 0, 50 * MSEC));
	EXPECT_EQ(0, wheel->header->posted_segments[0]);
	expect_next(_metadata, wheel, 0, 50 * MSEC);
	expect_no_more(_metadata, wheel);
}

TEST_F(posting, a_collection_keeps_its_budget_and_a_late_one_keeps_tick_order)
{
	struct ktw_core *wheel = self->wheel;
	u32 i, filed = 0;

	/* They span several groups and segments, and the last to be collected is due first. */
	poster_set(wheel, 1000 * 200, 10 * MSEC);
	for (i = 0; i < 1000; i++)
		ASSERT_FALSE(poster_set(wheel, i * 200, (1010 - i) * MSEC));
	ktw_core_enter(wheel, 2 * SEC);
	ktw_core_advance(wheel, 100);
	for (i = 0; i < 1000; i++)
		filed += *host_bound(wheel, i * 200) != KTW_NEVER;
	EXPECT_GT(filed, 0);
	EXPECT_LT(filed, 100);

	while (ktw_core_has_work(wheel))
		ktw_core_advance(wheel, 1);
	for (i = 1001; i--;)
		expect_next(_metadata, wheel, i * 200, 2 * SEC);
}

TEST_F(posting, a_past_deadline_is_readable_when_its_set_returns)
{
	host_run_to(self->wheel, 10 * MSEC + 400);
	poster_set(self->wheel, 0, 11 * MSEC);
	EXPECT_TRUE(poster_set(self->wheel, 1, 10 * MSEC + 400));
	EXPECT_TRUE(ktw_core_is_readable(self->wheel));
	expect_next(_metadata, self->wheel, 1, 10 * MSEC + 400);
	expect_next(_metadata, self->wheel, 0, 11 * MSEC);
}

TEST_F(posting, a_past_deadline_waits_for_the_ticks_before_its_set_and_no_others)
{
	struct ktw_core *wheel = self->wheel;

	poster_set(wheel, 0, 10 * MSEC);
	poster_set(wheel, LINE, 20 * MSEC);
	poster_set(wheel, 2 * LINE, 21 * MSEC);
	ktw_core_enter(wheel, 20 * MSEC);
	post_without_kick(wheel, 3 * LINE, 5 * MSEC);
	ktw_core_kick(wheel);
	while (!wheel->unread)
		ktw_core_advance(wheel, 1);
	ASSERT_EQ(0, host_add_at(wheel, 4 * LINE, 15 * MSEC));
	EXPECT_FALSE(ktw_core_is_readable(wheel));
	EXPECT_TRUE(ktw_core_must_catch_up(wheel, wheel->now_tick));

	host_run_to(wheel, SEC);
	expect_next(_metadata, wheel, 0, SEC);
	expect_next(_metadata, wheel, LINE, SEC);
	expect_next(_metadata, wheel, 3 * LINE, SEC);
	expect_next(_metadata, wheel, 4 * LINE, SEC);
	expect_next(_metadata, wheel, 2 * LINE, SEC);
}

TEST_F(posting, a_timer_keeps_its_place_if_the_collection_of_a_kick_is_held_up)
{
	struct ktw_core *wheel = self->wheel;

	poster_set(wheel, 0, 11 * MSEC);
	poster_set(wheel, LINE, 12 * MSEC);
	ASSERT_FALSE(poster_set(wheel, 2 * LINE, 10 * MSEC + 400));
	ktw_core_enter(wheel, 10 * MSEC + 800);
	ktw_core_kick(wheel);
	host_run_to(wheel, 20 * MSEC);
	expect_next(_metadata, wheel, 2 * LINE, 20 * MSEC);
	expect_next(_metadata, wheel, 0, 20 * MSEC);
	expect_next(_metadata, wheel, LINE, 20 * MSEC);
}

TEST_F(posting, an_old_kick_does_not_make_a_punctual_timer_count_as_set_late)
{
	struct ktw_core *wheel = self->wheel;

	poster_set(wheel, 0, 10 * MSEC + 400);
	poster_set(wheel, LINE, 12 * MSEC);
	ktw_core_enter(wheel, 10 * MSEC + 800);
	post_without_kick(wheel, 2 * LINE, SEC);
	ktw_core_kick(wheel);
	host_run_to(wheel, wheel->now);

	/* This has the first timer's line collected in the timer's own tick. */
	ktw_core_enter(wheel, 20 * MSEC);
	ASSERT_TRUE(poster_set(wheel, 1, MSEC));
	expect_next(_metadata, wheel, 0, 20 * MSEC);
	expect_next(_metadata, wheel, LINE, 20 * MSEC);
	expect_next(_metadata, wheel, 1, 20 * MSEC);
}

TEST_F(posting, a_timer_is_pending_from_its_arming_until_it_is_read_or_stopped)
{
	struct ktw_core *wheel = self->wheel;
	struct poster unfinished = poster_begin(wheel, KTW_CHUNK_TIMERS - 1, SEC);

	poster_step(&unfinished);
	poster_set(wheel, 0, MSEC);
	EXPECT_EQ(2, ktw_core_count_pending(wheel, 0));
	EXPECT_EQ(0, ktw_core_count_pending(wheel, KTW_CHUNK_TIMERS));
	host_run_to(wheel, MSEC);
	*host_word(wheel, unfinished.index) = word_stopped(*host_word(wheel, unfinished.index));
	EXPECT_EQ(1, ktw_core_count_pending(wheel, 0));
	EXPECT_FALSE(host_trim(wheel, 0));
	expect_next(_metadata, wheel, 0, MSEC);
	EXPECT_TRUE(host_trim(wheel, 0));
}

/* Returns false if the collection had ended within @budget. */
static bool trim_in_mid_collection(struct __test_metadata *_metadata, int budget, bool comes_back)
{
	struct ktw_core *wheel = host_new(MSEC, 0, true);
	bool collecting;
	u32 i;

	for (i = 0; i < 4; i++)
		post_without_kick(wheel, i * LINE, SEC);
	post_without_kick(wheel, KTW_SEGMENT_TIMERS, 3 * SEC);
	ktw_core_kick(wheel);
	ktw_core_advance(wheel, budget);
	collecting = wheel->collection.active;

	for (i = 0; i < 4; i++)
		*host_word(wheel, i * LINE) = KTW_STATE_STOPPED;
	ASSERT_TRUE(host_trim(wheel, 0));
	if (comes_back) {
		poster_set(wheel, 3 * LINE, 2 * SEC);
		expect_next(_metadata, wheel, 3 * LINE, 2 * SEC);
	}
	expect_next(_metadata, wheel, KTW_SEGMENT_TIMERS, 3 * SEC);
	expect_no_more(_metadata, wheel);
	audit_wheel(wheel);
	host_free(wheel);
	return collecting;
}

TEST(a_chunk_may_go_and_come_back_at_any_point_of_a_collection)
{
	int budget = 0;

	while (trim_in_mid_collection(_metadata, budget, false))
		trim_in_mid_collection(_metadata, budget++, true);
	EXPECT_GT(budget, 6);
}

TEST_F(posting, posts_for_what_does_not_exist_are_ignored)
{
	struct ktw_core *wheel = self->wheel;

	post_without_kick(wheel, 0, SEC);
	memset(wheel->header, 0xff, sizeof(*wheel->header));
	memset(wheel->table.leaves[0]->posts, 0xff, sizeof(struct ktw_posts));
	ktw_core_kick(wheel);
	expect_next(_metadata, wheel, 0, SEC);
	expect_no_more(_metadata, wheel);
}

static unsigned int accesses;

/* Each word is due, each bitmap has bits, and each compare-and-swap loses. */
static void always_interfere(u64 *target)
{
	REQUIRE(++accesses < 1000000);
	*target = (accesses % 2 ? 4 : 8) | KTW_STATE_ARMED;
}

TEST_F(posting, memory_that_never_rests_cannot_hold_the_wheel_in_a_tick)
{
	struct ktw_core *wheel = self->wheel;
	u64 tick;

	poster_set(wheel, 0, MSEC);
	before_word_access = always_interfere;
	for (tick = 1; tick <= 100; tick++) {
		host_run_to(wheel, tick * MSEC);
		ASSERT_EQ((tick + 1) * MSEC, ktw_core_next_wake(wheel));
	}
	EXPECT_EQ(0, wheel->unread);
}

TEST_F(posting, an_unread_timer_whose_word_is_armed_again_is_queued_once)
{
	struct ktw_core *wheel = self->wheel;

	poster_set(wheel, 0, MSEC);
	host_run_to(wheel, MSEC);
	*host_word(wheel, 0) = KTW_STATE_IDLE;
	poster_set(wheel, 0, 2 * MSEC);
	host_run_to(wheel, 2 * MSEC);
	EXPECT_EQ(1, wheel->unread);
}

TEST_F(posting, a_sweep_yields_to_due_work_and_goes_round_again_after_another_kill)
{
	struct ktw_core *wheel = self->wheel;
	struct poster killed = poster_begin(wheel, 0, SEC);

	poster_set(wheel, KTW_CHUNK_TIMERS, MSEC);
	ktw_core_start_sweep(wheel);
	ktw_core_advance(wheel, 8);
	ktw_core_enter(wheel, MSEC);
	ktw_core_advance(wheel, 2);
	EXPECT_EQ(1, wheel->unread);
	EXPECT_EQ(8 * LINE, wheel->sweep_next);

	poster_step(&killed);
	ktw_core_start_sweep(wheel);
	expect_next(_metadata, wheel, KTW_CHUNK_TIMERS, MSEC);
	expect_next(_metadata, wheel, 0, SEC);
	expect_no_more(_metadata, wheel);
}

/* As a host ends the kick ioctl. */
static bool set_and_defer(struct ktw_core *wheel, u32 index, u64 deadline)
{
	bool kicked = poster_set(wheel, index, deadline);

	if (kicked)
		ktw_core_defer_kicks(wheel);
	return kicked;
}

TEST_F(posting, past_deadlines_kick_once_for_each_read)
{
	struct ktw_core *wheel = self->wheel;
	u32 indexes[100], round, i;

	host_run_to(wheel, SEC);
	for (round = 0; round < 3; round++) {
		for (i = 0; i < 100; i++)
			ASSERT_EQ(i == 0, set_and_defer(wheel, i, MSEC));
		EXPECT_TRUE(set_and_defer(wheel, (100 + round) * LINE, (9 - round) * SEC));
		set_and_defer(wheel, 99, MSEC);
		ktw_core_prepare_read(wheel, 100, 1000);
		ASSERT_EQ(100, ktw_core_peek(wheel, indexes, 100));
		ktw_core_consume(wheel, 100);
		EXPECT_EQ(0, wheel->header->read_collects);
	}
}

TEST_F(posting, a_deferred_kick_is_made_when_a_read_comes_or_the_expiry_is_withdrawn)
{
	struct ktw_core *wheel = self->wheel;

	host_run_to(wheel, SEC);
	ASSERT_TRUE(set_and_defer(wheel, 0, MSEC));
	ASSERT_FALSE(set_and_defer(wheel, LINE, MSEC));
	ASSERT_EQ(0, host_submit(wheel, (struct ktw_request) { .op = KTW_OP_CANCEL }));
	host_catch_up(wheel);
	expect_next(_metadata, wheel, LINE, SEC);

	ASSERT_TRUE(set_and_defer(wheel, 0, MSEC));
	ASSERT_FALSE(set_and_defer(wheel, LINE, MSEC));
	ktw_core_prepare_read(wheel, 2, 1000);
	EXPECT_EQ(2, wheel->unread);
}

TEST_F(posting, the_age_of_an_unread_expiry_counts_from_its_deadline_or_its_set)
{
	struct ktw_core *wheel = self->wheel;

	poster_set(wheel, 0, SEC);
	host_run_to(wheel, 4 * SEC);
	EXPECT_EQ(3 * SEC, ktw_core_oldest_unread_ns(wheel, wheel->now));
	expect_next(_metadata, wheel, 0, 4 * SEC);
	EXPECT_EQ(0, ktw_core_oldest_unread_ns(wheel, wheel->now));

	poster_set(wheel, 0, 0);
	EXPECT_GE(MSEC, ktw_core_oldest_unread_ns(wheel, wheel->now));
	expect_next(_metadata, wheel, 0, 4 * SEC);
	EXPECT_EQ(3 * SEC, wheel->counters.worst_read_ns);
}

TEST_HARNESS_MAIN
