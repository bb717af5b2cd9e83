// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* One timer with both a word and a side entry: its cookie, timeout and period under writes. */
#include "delivery.h"
#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, default_tick) { .flags = KTW_SETUP_POSTS };
FIXTURE_VARIANT_ADD(wheel, smallest_tick) { .flags = KTW_SETUP_POSTS, .tick = KTW_TICK_MIN_NS };

#define PERIOD		(10 * MSEC)

/* Expects timer 3's record next, and not early. */
static void expect_record(struct __test_metadata *_metadata, int fd, uint64_t cookie,
			  uint64_t deadline)
{
	struct ktw_expiry record;

	ASSERT_EQ(3, ktw_wait(fd, &record));
	EXPECT_LE(deadline, now_ns());
	EXPECT_EQ(cookie, record.cookie);
	EXPECT_EQ(deadline, record.deadline_ns);
}

TEST_F(wheel, cookie_comes_back_from_a_timer_moved_earlier_through_the_mapping)
{
	uint64_t sooner = from_now(5 * MSEC);

	ASSERT_EQ(0, ktw_add_in(self->fd, 3, HOUR));
	ASSERT_EQ(0, set_deadline(self->fd, self->wheel.map, 3, sooner));
	expect_record(_metadata, self->fd, cookie_of(3), sooner);
}

TEST_F(wheel, word_follows_the_requests)
{
	uint64_t deadline = from_now(HOUR), *word = word_of(&self->wheel, 3);

	ASSERT_EQ(0, ktw_add_at(self->fd, 3, deadline - 1));
	EXPECT_EQ(deadline | KTW_STATE_ARMED, word_load(word));
	EXPECT_EQ(deadline - 1, ktw_deadline(self->fd, 3));
	ASSERT_EQ(0, ktw_refresh(self->fd, .index = 3, .flags = KTW_ABSOLUTE, .time_ns = PAST));
	EXPECT_EQ(PAST | KTW_STATE_HELD, word_load(word));
	expect_record(_metadata, self->fd, cookie_of(3), PAST);
	EXPECT_EQ(PAST | KTW_STATE_IDLE, word_load(word));

	ASSERT_EQ(0, ktw_add_in(self->fd, 3, HOUR));
	ASSERT_EQ(0, ktw_cancel(self->fd, .index = 3));
	EXPECT_EQ(KTW_STATE_IDLE, state_of(&self->wheel, 3));
}

TEST_F(wheel, write_keeps_the_cookie_and_the_timeout)
{
	uint64_t later = from_now(5 * HOUR), before;
	struct ktw_query query, expected = {
		.index = 3, .cookie = cookie_of(3), .deadline_ns = later, .timeout_ns = HOUR,
	};

	ASSERT_EQ(0, ktw_add_in(self->fd, 3, HOUR));
	ASSERT_EQ(0, set_deadline(NO_CALLS, self->wheel.map, 3, later));
	ASSERT_EQ(0, ktw_query(self->fd, 3, &query));
	EXPECT_EQ(0, memcmp(&expected, &query, sizeof(query)));

	before = now_ns();
	ASSERT_EQ(0, ktw_refresh(self->fd, .index = 3));
	EXPECT_LE(before + HOUR, ktw_deadline(self->fd, 3));
	EXPECT_GE(from_now(HOUR), ktw_deadline(self->fd, 3));
}

TEST_F(wheel, cookie_outlasts_a_read_until_the_next_add)
{
	ASSERT_EQ(0, ktw_add_at(self->fd, 3, PAST));
	expect_record(_metadata, self->fd, cookie_of(3), PAST);
	ASSERT_EQ(0, start_at(&self->wheel, 3, 2 * PAST));
	expect_record(_metadata, self->fd, cookie_of(3), 2 * PAST);
	ASSERT_EQ(0, ktw_add(self->fd, .index = 3, .flags = KTW_ABSOLUTE, .time_ns = PAST));
	expect_record(_metadata, self->fd, 0, PAST);
}

TEST_F(wheel, timer_fires_at_the_last_deadline_written)
{
	uint64_t first = after_preparing(), step = 10 * MSEC, *words = word_of(&self->wheel, 0);

	REQUIRE_TIME_TO_PREPARE();
	ASSERT_EQ(0, add_series(self->fd, 3, first, 0));
	/* Back to the ioctl's deadline; postponed; stopped and armed again. */
	ASSERT_TRUE(word_change(&words[0], first + HOUR, KTW_STATE_ARMED));
	ASSERT_EQ(0, start_at(&self->wheel, 0, first));
	ASSERT_EQ(0, start_at(&self->wheel, 1, first + step));
	ASSERT_TRUE(word_change(&words[2], first, KTW_STATE_STOPPED));
	ASSERT_EQ(0, start_at(&self->wheel, 2, first + 2 * step));
	expect_series(_metadata, self->fd, 3, first, step);
}

TEST_F(wheel, stopped_is_idle_to_the_ioctls)
{
	uint64_t deadline = from_now(HOUR), *word = word_of(&self->wheel, 0);

	ASSERT_EQ(0, ktw_add_at(self->fd, 0, deadline));
	ASSERT_TRUE(word_change(word, deadline, KTW_STATE_STOPPED));
	EXPECT_EQ(-ENOENT, ktw_deadline(self->fd, 0));
	EXPECT_EQ(-ENOENT, ktw_refresh(self->fd, .index = 0));
	ASSERT_EQ(0, ktw_add_at(self->fd, 0, deadline));
	EXPECT_EQ(1, fdinfo(self->fd, "armed"));
	ASSERT_TRUE(word_change(word, deadline, KTW_STATE_STOPPED));
	EXPECT_EQ(-ENOENT, ktw_cancel(self->fd, .index = 0));
}

TEST_F(wheel, write_over_a_held_word_neither_loses_nor_doubles_the_expiry)
{
	struct ktw_expiry records[2];

	ASSERT_EQ(0, ktw_add_at(self->fd, 3, PAST));
	*word_of(&self->wheel, 3) = PAST | KTW_STATE_STOPPED;
	ASSERT_EQ(0, start_at(&self->wheel, 3, PAST));
	ASSERT_EQ(1, ktw_read(self->fd, records, 2));
	EXPECT_EQ(cookie_of(3), records[0].cookie);
	EXPECT_EQ(-EAGAIN, ktw_read(self->fd, records, 2));
}

TEST_F(wheel, periodic_word_is_held_only_while_unread)
{
	uint64_t *word = word_of(&self->wheel, 3), first = now_ns() & KTW_WORD_DEADLINE;

	ASSERT_EQ(0, ktw_add(self->fd, .index = 3, .flags = KTW_ABSOLUTE, .time_ns = first,
			     .period_ns = HOUR));
	EXPECT_EQ(first | KTW_STATE_HELD, word_load(word));
	expect_record(_metadata, self->fd, 0, first);
	EXPECT_EQ((first + HOUR) | KTW_STATE_ARMED, word_load(word));
}

TEST_F(wheel, period_goes_on_from_a_written_deadline)
{
	uint64_t deadline = from_now(5 * MSEC);
	struct ktw_expiry record;

	ASSERT_EQ(0, ktw_add(self->fd, .cookie = 7, .time_ns = HOUR, .period_ns = PERIOD));
	ASSERT_EQ(0, start_at(&self->wheel, 0, deadline));
	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(0, ktw_wait(self->fd, &record));
		EXPECT_LE(deadline, now_ns());
		EXPECT_EQ(deadline, record.deadline_ns);
		EXPECT_EQ(7, record.cookie);
		deadline += record.count * PERIOD;
	}
}

TEST_F(wheel, stop_pauses_a_period_and_a_cancel_or_an_add_ends_it)
{
	const struct ktw_request periodic = {
		.index = 3, .flags = KTW_REPLACE, .time_ns = HOUR, .period_ns = HOUR,
	};

	ASSERT_EQ(0, ktw_ioctl(self->fd, KTW_IOC_ADD, &periodic));
	ASSERT_TRUE(word_change(word_of(&self->wheel, 3), PAST, KTW_STATE_STOPPED));
	EXPECT_EQ(0, fdinfo(self->fd, "pending"));
	ASSERT_EQ(0, start_at(&self->wheel, 3, PAST));
	expect_record(_metadata, self->fd, 0, PAST);
	EXPECT_EQ(KTW_STATE_ARMED, state_of(&self->wheel, 3));

	ASSERT_EQ(0, ktw_cancel(self->fd, .index = 3));
	ASSERT_EQ(0, start_at(&self->wheel, 3, PAST));
	expect_record(_metadata, self->fd, 0, PAST);
	EXPECT_EQ(KTW_STATE_IDLE, state_of(&self->wheel, 3));

	ASSERT_EQ(0, ktw_ioctl(self->fd, KTW_IOC_ADD, &periodic));
	ASSERT_EQ(0, ktw_add(self->fd, .index = 3, .flags = KTW_ABSOLUTE | KTW_REPLACE,
			     .time_ns = PAST));
	expect_record(_metadata, self->fd, 0, PAST);
	EXPECT_EQ(KTW_STATE_IDLE, state_of(&self->wheel, 3));
}

TEST_F(wheel, bare_deadline_records_no_timeout)
{
	uint64_t deadline = from_now(HOUR);

	ASSERT_EQ(0, ktw_add_in(self->fd, 3, HOUR));
	ASSERT_EQ(0, ktw_add(self->fd, .index = 3, .flags = KTW_ABSOLUTE | KTW_REPLACE,
			     .time_ns = deadline - 1));
	EXPECT_EQ(deadline, ktw_deadline(self->fd, 3));
	EXPECT_EQ(-EINVAL, ktw_refresh(self->fd, .index = 3));
	EXPECT_EQ(0, ktw_refresh(self->fd, .index = 3, .flags = KTW_NEW_TIMEOUT, .time_ns = HOUR));
	EXPECT_EQ(0, ktw_refresh(self->fd, .index = 3));
}

TEST_F(wheel, side_table_is_allocated_only_for_chunks_that_use_it)
{
	int64_t bare, one;

	ASSERT_EQ(0, start_series(&self->wheel, 4 * CHUNK, from_now(HOUR), 0));
	bare = fdinfo(self->fd, "memory-bytes");
	ASSERT_EQ(0, ktw_add(self->fd, .flags = KTW_ABSOLUTE | KTW_REPLACE, .time_ns = KTW_NEVER));
	ASSERT_EQ(0, ktw_refresh(self->fd, .flags = KTW_ABSOLUTE, .time_ns = KTW_NEVER));
	ASSERT_EQ(0, ktw_cancel(self->fd, .index = 0));
	EXPECT_EQ(bare, fdinfo(self->fd, "memory-bytes"));

	ASSERT_EQ(0, ktw_add_in(self->fd, 0, HOUR));
	one = fdinfo(self->fd, "memory-bytes") - bare;
	EXPECT_LE(CHUNK * 2 * sizeof(uint64_t), one);
	ASSERT_EQ(0, ktw_refresh(self->fd, .index = CHUNK - 1, .flags = KTW_NEW_TIMEOUT,
				 .time_ns = HOUR));
	EXPECT_EQ(bare + one, fdinfo(self->fd, "memory-bytes"));
	ASSERT_EQ(0, ktw_refresh(self->fd, .index = 3 * CHUNK, .flags = KTW_NEW_TIMEOUT,
				 .time_ns = HOUR));
	EXPECT_EQ(bare + 2 * one, fdinfo(self->fd, "memory-bytes"));
}

TEST_HARNESS_MAIN
