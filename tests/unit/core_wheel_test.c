// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The wheel's geometry: the places where other wheels fired early, late or never. */
#include "kselftest_harness.h"
#include "poster.h"

FIXTURE(wheel) {
	struct ktw_core *wheel;
	u64 tick;
};

FIXTURE_VARIANT(wheel) {
	u64 tick_ns;
	bool mappable;
};

FIXTURE_VARIANT_ADD(wheel, smallest_tick) { KTW_TICK_MIN_NS };
FIXTURE_VARIANT_ADD(wheel, odd_tick) { 333331 };
FIXTURE_VARIANT_ADD(wheel, largest_tick) { KTW_TICK_MAX_NS };
FIXTURE_VARIANT_ADD(wheel, mapped_smallest_tick) { KTW_TICK_MIN_NS, true };
FIXTURE_VARIANT_ADD(wheel, mapped_odd_tick) { 333331, true };

FIXTURE_SETUP(wheel)
{
	self->tick = variant->tick_ns;
	self->wheel = host_new(self->tick, 0, variant->mappable);
}

FIXTURE_TEARDOWN(wheel)
{
	host_free(self->wheel);
}

/* By the word, if the wheel is mappable. */
static void start_at(struct ktw_core *wheel, u32 index, u64 deadline)
{
	if (wheel->mappable)
		poster_set(wheel, index, deadline);
	else
		REQUIRE(!host_add_at(wheel, index, deadline));
}

/* Exactly @count timers fire, in order and each at its tick, if woken only on request. */
static void expect_on_time(struct __test_metadata *_metadata, struct ktw_core *wheel, u32 count)
{
	struct ktw_expiry record;

	for (; count; count--) {
		ASSERT_TRUE(host_next_expiry(wheel, &record));
		ASSERT_EQ(due_time(record.deadline_ns, wheel->tick_ns), wheel->now);
	}
}

static u64 level_width(unsigned int level)
{
	return 1ULL << (level * KTW_LEVEL_SHIFT);
}

TEST_F(wheel, no_deadline_within_a_tick_is_early)
{
	u32 i;

	for (i = 0; i <= 1000; i++)
		start_at(self->wheel, i, 7 * self->tick + i * self->tick / 1000);
	start_at(self->wheel, i, 7 * self->tick + 1);
	expect_on_time(_metadata, self->wheel, i + 1);
}

/* Adds timers one tick either side of each level's width and span, as far as the clock goes. */
static u32 add_around_spans(struct ktw_core *wheel)
{
	static const u64 slots[] = { 1, 2, KTW_LEVEL_SLOTS - 1, KTW_LEVEL_SLOTS };
	unsigned int level, i;
	u32 count = 0;
	u64 tick;

	for (level = 0; level < KTW_LEVELS; level++) {
		for (i = 0; i < ARRAY_SIZE(slots); i++) {
			u64 edge = wheel->now_tick + slots[i] * level_width(level);

			for (tick = edge - 1; tick <= edge + 1; tick++) {
				if (tick > wheel->now_tick && tick < KTW_NEVER / wheel->tick_ns - 1)
					start_at(wheel, count++, tick * wheel->tick_ns);
			}
		}
	}
	return count;
}

TEST_F(wheel, each_span_is_on_time_from_every_cursor_position)
{
	unsigned int level;
	u64 slot;

	for (level = 0; level < KTW_LEVELS; level++) {
		for (slot = 0; slot < KTW_LEVEL_SLOTS; slot++) {
			/* The levels below stand at their first or their last position. */
			u64 cursor =
				slot * level_width(level) + slot % 2 * (level_width(level) - 1);
			struct ktw_core *wheel;
			u32 count;

			if (cursor >= KTW_NEVER / self->tick / 2)
				break;
			wheel = host_new(self->tick, cursor * self->tick, variant->mappable);
			count = add_around_spans(wheel);
			ASSERT_GT(count, 30);
			expect_on_time(_metadata, wheel, count);
			ASSERT_EQ(KTW_NEVER, ktw_core_next_read(wheel));
			host_free(wheel);
		}
	}
}

TEST_F(wheel, timers_years_ahead_do_not_wrap)
{
	u32 year;

	for (year = 1; year <= 292; year++)
		start_at(self->wheel, year, year * YEAR + year);
	start_at(self->wheel, 0, KTW_NEVER - 2 * self->tick);
	expect_on_time(_metadata, self->wheel, year);
}

TEST_F(wheel, a_saturated_deadline_never_fires)
{
	struct ktw_request forever = { .op = KTW_OP_ADD, .time_ns = ~0ULL };
	struct ktw_query query = {};

	host_run_to(self->wheel, YEAR);
	ASSERT_EQ(0, host_submit(self->wheel, forever));
	host_run_to(self->wheel, ~0ULL);
	ASSERT_EQ(0, ktw_core_query(self->wheel, &query));
	EXPECT_EQ(KTW_NEVER, query.deadline_ns);
	EXPECT_EQ(0, self->wheel->unread);
}

TEST_F(wheel, a_far_timer_hides_no_near_one_at_a_top_level_boundary)
{
	u64 last = KTW_NEVER / self->tick - 2000, width = level_width(KTW_LEVELS - 1), boundary;
	u32 i;

	while (width > last / 4)
		width >>= KTW_LEVEL_SHIFT;
	start_at(self->wheel, 1000, KTW_NEVER - 2 * self->tick);
	for (boundary = width; boundary < last; boundary += width) {
		host_run_to(self->wheel, (boundary - 600) * self->tick);
		for (i = 0; i < 60; i++)
			start_at(self->wheel, i, (boundary - 599 + 20ULL * i) * self->tick);
		expect_on_time(_metadata, self->wheel, i);
	}
	expect_on_time(_metadata, self->wheel, 1);
}

TEST_F(wheel, an_add_after_idle_years_needs_one_wake_up)
{
	start_at(self->wheel, 1, 200 * YEAR);
	ktw_core_enter(self->wheel, 30 * YEAR);
	start_at(self->wheel, 0, 30 * YEAR + 5 * self->tick);
	EXPECT_EQ(due_time(30 * YEAR + 5 * self->tick, self->tick),
		  ktw_core_next_wake(self->wheel));
	expect_on_time(_metadata, self->wheel, 2);
}

TEST_F(wheel, a_late_wheel_delivers_in_deadline_order)
{
	struct ktw_expiry record;
	u64 previous = 0, i;

	for (i = 0; i < 5000; i++)
		start_at(self->wheel, i, (1 + i * 7919 % 5000 * 53) * 4 * self->tick);
	host_run_to(self->wheel, YEAR);
	for (i = 0; i < 5000; i++) {
		ASSERT_TRUE(host_next_expiry(self->wheel, &record));
		ASSERT_GT(record.deadline_ns, previous);
		previous = record.deadline_ns;
	}
}

TEST_F(wheel, a_cascade_starts_a_slot_early_and_yields_to_due_work)
{
	struct ktw_core *wheel = self->wheel;
	u64 opens = 3 * level_width(1);
	u32 i;

	for (i = 0; i < 10000; i++)
		host_add_at(wheel, i, (4 * level_width(1) + 100) * self->tick);
	ASSERT_EQ(opens * self->tick, ktw_core_next_wake(wheel));

	ktw_core_enter(wheel, opens * self->tick);
	host_add_at(wheel, i, (opens + 4) * self->tick);
	ktw_core_advance(wheel, 32);
	EXPECT_EQ(32, wheel->counters.cascaded + wheel->counters.refiled);
	EXPECT_TRUE(ktw_core_has_work(wheel));
	EXPECT_FALSE(ktw_core_is_behind(wheel, wheel->now_tick));
	/* A mappable wheel must also collect its posts in each tick of the cascade. */
	EXPECT_EQ(opens + (variant->mappable ? 1 : 4), wheel->due_tick);

	ktw_core_enter(wheel, (opens + 4) * self->tick);
	ktw_core_advance(wheel, 1);
	EXPECT_EQ(1, wheel->unread);
	EXPECT_EQ(32, wheel->counters.cascaded + wheel->counters.refiled);
}

TEST(at_a_fine_tick_deadlines_that_moved_are_refiled_together)
{
	struct ktw_core *wheel = host_new(KTW_TICK_MIN_NS, 0, true);
	unsigned int wake_ups = 0;
	u32 i;

	for (i = 0; i < 8000; i++)
		host_add_at(wheel, i, SEC + i * 1000ULL);
	for (i = 0; i < 8000; i++)
		poster_set(wheel, i, 60 * SEC);
	for (; ktw_core_next_wake(wheel) < 2 * SEC; wake_ups++)
		host_run_to(wheel, ktw_core_next_wake(wheel));
	EXPECT_EQ(1000, wheel->counters.refiled);
	EXPECT_GE(2, wake_ups);
	host_free(wheel);
}

TEST(an_unmapped_wheel_with_no_timer_never_wakes)
{
	struct ktw_core *wheel = host_new(MSEC, 0, false);
	u32 i;

	for (i = 0; i < 20; i++)
		host_add_at(wheel, i, (1 + i) * SEC);
	for (i = 0; i < 20; i++) {
		EXPECT_GT(KTW_NEVER, ktw_core_next_wake(wheel));
		host_submit(wheel, (struct ktw_request) { .index = i, .op = KTW_OP_CANCEL });
	}
	EXPECT_EQ(KTW_NEVER, ktw_core_next_wake(wheel));
	host_free(wheel);
}

TEST_HARNESS_MAIN
