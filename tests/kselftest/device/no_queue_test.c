// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* KTW_SETUP_NO_QUEUE: an expiry only makes its word held, and a process may overwrite that. */
#include "delivery.h"
#include "spin.h"
#include "wheel_fixture.h"

#define FLAGS		(KTW_SETUP_POSTS | KTW_SETUP_NO_QUEUE)

FIXTURE_VARIANT_ADD(wheel, smallest_tick) { .flags = FLAGS, .tick = KTW_TICK_MIN_NS };
FIXTURE_VARIANT_ADD(wheel, array) { .flags = FLAGS | KTW_SETUP_ARRAY, .tick = KTW_TICK_DEFAULT_NS };

static bool becomes_held(const struct mapped_wheel *wheel, uint32_t index, uint64_t deadline)
{
	return EVENTUALLY(word_load(word_of(wheel, index)) == (deadline | KTW_STATE_HELD)) &&
	       now_ns() >= deadline;
}

TEST_F(wheel, expiry_is_never_readable)
{
	uint64_t deadline = from_now(2 * MSEC);
	struct ktw_expiry record;

	ASSERT_EQ(0, start_series(&self->wheel, 100, deadline, 0));
	ASSERT_TRUE(becomes_held(&self->wheel, 99, deadline));
	ASSERT_EQ(0, start_at(&self->wheel, 100, PAST));
	EXPECT_EQ(PAST | KTW_STATE_HELD, word_load(word_of(&self->wheel, 100)));

	EXPECT_FALSE(ktw_readable(self->fd, 0));
	EXPECT_EQ(-EAGAIN, ktw_read(self->fd, &record, 1));
	EXPECT_EQ(0, fdinfo(self->fd, "unread"));
	EXPECT_EQ(101, fdinfo(self->fd, "fired"));
	EXPECT_EQ(0, header_of(&self->wheel)->read_collects);
	EXPECT_EQ(KTW_STATE_HELD, state_of(&self->wheel, 0));
}

TEST_F(wheel, held_word_may_be_set_again_with_no_request)
{
	uint64_t deadline = PAST;

	ASSERT_EQ(0, start_series(&self->wheel, 1, deadline, 0));
	for (int round = 0; round < 10; round++) {
		ASSERT_TRUE(becomes_held(&self->wheel, 0, deadline));
		*word_of(&self->wheel, 0) = KTW_STATE_STOPPED;
		deadline = round % 2 ? from_now(300 * USEC) : deadline + 4;
		ASSERT_EQ(0, start_at(&self->wheel, 0, deadline));
	}
	ASSERT_TRUE(becomes_held(&self->wheel, 0, deadline));
	EXPECT_EQ(11, fdinfo(self->fd, "fired"));
}

TEST_F(wheel, held_timer_is_no_longer_pending)
{
	uint64_t deadline = from_now(HOUR);

	ASSERT_EQ(0, add_series(self->fd, 1, PAST, 0));
	EXPECT_EQ(-ENOENT, ktw_cancel(self->fd, .index = 0));
	EXPECT_EQ(-ENOENT, ktw_refresh(self->fd, .flags = KTW_ABSOLUTE, .time_ns = deadline));
	EXPECT_EQ(0, fdinfo(self->fd, "pending"));
	ASSERT_EQ(0, add_series(self->fd, 1, deadline, 0));
	EXPECT_EQ(deadline | KTW_STATE_ARMED, word_load(word_of(&self->wheel, 0)));
}

TEST_F(wheel, spinning_thread_sees_its_word_within_microseconds_of_the_tick)
{
	uint64_t worst = 0;

	REQUIRE_COUNTED_TIME();
	/* So that no chore of the kernel's takes the CPU. On PREEMPT_RT the interrupt is one. */
	ASSERT_EQ(0, on_preempt_rt() ? 0 : become_real_time(1));
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = 1));
	for (int round = 0; round < 20; round++) {
		uint64_t deadline = from_now(50 * USEC + round * 37 * USEC);
		uint64_t tick = roundup(deadline, variant->tick), seen;

		*word_of(&self->wheel, 0) = KTW_STATE_IDLE;
		ASSERT_EQ(0, start_at(&self->wheel, 0, deadline));
		while (state_of(&self->wheel, 0) != KTW_STATE_HELD)
			run_instructions(1);
		seen = now_ns();
		ASSERT_LE(deadline, seen);
		/* A deadline that passed during the start does not wait for its tick. */
		worst = MAX(worst, seen - MIN(seen, tick));
	}
	TH_LOG("at worst %" PRIu64 " ns after the tick", worst);
	if (!on_preempt_rt())
		EXPECT_GT(WAKE_UP, worst);
	EXPECT_GT(variant->tick + 40 * USEC, ktw_status(self->fd, 0).worst_late_ns);
}

TEST_HARNESS_MAIN
