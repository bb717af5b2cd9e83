// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Setting timers through the mapping, with no library: words, bounds, posts and the kick. */
#include "delivery.h"
#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, mapping) { .flags = KTW_SETUP_POSTS };

static uint64_t next_look(const struct mapped_wheel *wheel)
{
	return word_load((uint64_t *)&header_of(wheel)->next_look_ns);
}

TEST_F(wheel, word_is_armed_then_held_then_idle)
{
	const uint64_t *word = word_of(&self->wheel, 5);
	struct ktw_expiry record, expected = { 5, 0, 0, from_now(5 * MSEC), 1 };
	uint64_t far = from_now(HOUR);

	ASSERT_EQ(0, ktw_reserve(self->fd, .count = 6));
	ASSERT_EQ(0, start_at(&self->wheel, 5, far));
	EXPECT_EQ(far | KTW_STATE_ARMED, word_load(word));
	ASSERT_EQ(0, start_at(&self->wheel, 5, expected.deadline_ns));
	ASSERT_TRUE(ktw_readable(self->fd, PATIENCE_MS));
	EXPECT_LE(expected.deadline_ns, now_ns());
	EXPECT_EQ(expected.deadline_ns | KTW_STATE_HELD, word_load(word));
	ASSERT_EQ(1, ktw_read(self->fd, &record, 1));
	EXPECT_EQ(0, memcmp(&expected, &record, sizeof(record)));
	EXPECT_EQ(expected.deadline_ns | KTW_STATE_IDLE, word_load(word));
	EXPECT_LT(expected.deadline_ns + MSEC, word_load(bound_of(&self->wheel, 5)));
}

TEST_F(wheel, highest_index_can_be_posted)
{
	const uint32_t index = KTW_CAPACITY_MAX - 1;
	struct ktw_expiry record;
	struct mapped_wheel wheel;

	ASSERT_EQ(0, open_mapped(&wheel, KTW_SETUP_POSTS, KTW_CAPACITY_MAX, 0));
	ASSERT_EQ(0, ktw_reserve(wheel.fd, .first = index, .count = 1));
	ASSERT_EQ(0, start_at(&wheel, index, from_now(MSEC)));
	EXPECT_EQ(index, ktw_wait(wheel.fd, &record));
}

TEST_F(wheel, kick_takes_the_posts_and_publishes_a_bound_and_the_next_look)
{
	struct ktw_posts *posts = &segment_of(&self->wheel, 0)->posts;
	uint64_t deadline = from_now(HOUR);

	ASSERT_EQ(0, ktw_reserve(self->fd, .count = KTW_GROUP_TIMERS + 17));
	ASSERT_EQ(-1, set_deadline(NO_CALLS, self->wheel.map, KTW_GROUP_TIMERS + 16, deadline));
	EXPECT_EQ(1 << 2, posts->lines[1]);
	ASSERT_EQ(0, ktw_kick(self->fd));

	EXPECT_EQ(0, posts->lines[1] | posts->groups | header_of(&self->wheel)->posted_segments[0]);
	EXPECT_EQ(round_to_tick(deadline),
		  word_load(bound_of(&self->wheel, KTW_GROUP_TIMERS + 16)));
	EXPECT_LE(next_look(&self->wheel), round_to_tick(deadline));
	EXPECT_GT(next_look(&self->wheel), now_ns());
}

TEST_F(wheel, deadlines_after_the_next_look_need_no_system_call)
{
	const uint32_t count = 3000;
	uint64_t first = after_preparing();

	REQUIRE_TIME_TO_PREPARE();
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = count));
	ASSERT_EQ(0, start_at(&self->wheel, 0, first));
	for (uint32_t i = count - 1; i; i--)
		ASSERT_EQ(0, set_deadline(NO_CALLS, self->wheel.map, i, first + i * 20 * USEC));
	expect_series(_metadata, self->fd, count, first, 20 * USEC);
}

TEST_F(wheel, deadline_after_the_bound_needs_no_post)
{
	uint64_t first = after_preparing();

	REQUIRE_TIME_TO_PREPARE();
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = KTW_LINE_TIMERS));
	ASSERT_EQ(0, start_at(&self->wheel, 0, first));
	for (uint32_t i = 1; i < KTW_LINE_TIMERS; i++)
		ASSERT_EQ(0, set_deadline(NO_CALLS, self->wheel.map, i, first + i * 3 * MSEC));
	EXPECT_EQ(0, segment_of(&self->wheel, 0)->posts.lines[0]);
	expect_series(_metadata, self->fd, KTW_LINE_TIMERS, first, 3 * MSEC);
}

TEST_F(wheel, deadline_may_move_earlier_after_it_was_refiled)
{
	uint64_t first = after_preparing(), earlier;

	REQUIRE_TIME_TO_PREPARE();
	ASSERT_EQ(0, add_series(self->fd, 1, first, 0));
	ASSERT_EQ(0, start_at(&self->wheel, 0, first + HOUR));
	sleep_until(first);
	ASSERT_TRUE(EVENTUALLY(fdinfo(self->fd, "refiled") == 1));
	EXPECT_EQ((first + HOUR) | KTW_STATE_ARMED, word_load(word_of(&self->wheel, 0)));
	EXPECT_FALSE(ktw_readable(self->fd, 0));

	earlier = from_now(5 * MSEC);
	ASSERT_EQ(0, start_at(&self->wheel, 0, earlier));
	expect_series(_metadata, self->fd, 1, earlier, 0);
}

TEST_F(wheel, only_armed_words_fire)
{
	uint64_t deadline = after_preparing();

	REQUIRE_TIME_TO_PREPARE();
	ASSERT_EQ(0, add_series(self->fd, 6, deadline, 0));
	*word_of(&self->wheel, 1) = deadline | KTW_STATE_STOPPED;
	*word_of(&self->wheel, 2) = deadline | KTW_STATE_IDLE;
	*word_of(&self->wheel, 3) = deadline | KTW_STATE_HELD;
	*word_of(&self->wheel, 4) = deadline | KTW_STATE_ARMED | 1ULL << 63;
	ASSERT_EQ(0, start_at(&self->wheel, 5, KTW_NEVER));
	expect_series(_metadata, self->fd, 1, deadline, 0);
	EXPECT_EQ(1, fdinfo(self->fd, "fired"));
}

TEST_F(wheel, past_deadline_is_readable_after_the_kick)
{
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = 1));
	ASSERT_EQ(0, start_at(&self->wheel, 0, PAST));
	EXPECT_EQ(1, fdinfo(self->fd, "unread"));
	expect_series(_metadata, self->fd, 1, PAST, 0);
}

TEST_F(wheel, setting_a_held_timer_withdraws_its_expiry)
{
	uint64_t deadline = from_now(HOUR);

	ASSERT_EQ(0, add_series(self->fd, 1, PAST, 0));
	ASSERT_EQ(0, start_at(&self->wheel, 0, deadline));
	EXPECT_FALSE(ktw_readable(self->fd, 0));
	EXPECT_EQ(deadline, ktw_deadline(self->fd, 0));
}

TEST_F(wheel, one_kick_collects_a_post_in_every_line)
{
	const uint32_t count = 2 * KTW_SEGMENT_TIMERS;
	uint64_t deadline = from_now(HOUR);
	uint32_t unfiled = 0;

	ASSERT_EQ(0, ktw_reserve(self->fd, .count = count));
	for (uint32_t index = 0; index < count; index += KTW_LINE_TIMERS)
		set_deadline(NO_CALLS, self->wheel.map, index, deadline);
	ASSERT_EQ(0, ktw_kick(self->fd));
	for (uint32_t index = 0; index < count; index += KTW_LINE_TIMERS)
		unfiled += word_load(bound_of(&self->wheel, index)) != round_to_tick(deadline);
	EXPECT_EQ(0, unfiled);
}

TEST_F(wheel, kick_needs_the_setup_flag_and_a_zero)
{
	EXPECT_EQ(0, ktw_kick(self->fd));
	EXPECT_EQ(-EINVAL, ktw_ioctl(self->fd, KTW_IOC_KICK, (void *)1));
	EXPECT_EQ(-EINVAL, ktw_kick(ktw_open()));
}

TEST_F(wheel, ioctls_see_a_timer_whose_post_is_not_yet_collected)
{
	struct ktw_query query, expected = { .index = 0, .deadline_ns = from_now(HOUR) };
	uint64_t soon = from_now(5 * MSEC);

	ASSERT_EQ(0, ktw_reserve(self->fd, .count = 2));
	set_deadline(NO_CALLS, self->wheel.map, 0, expected.deadline_ns);
	set_deadline(NO_CALLS, self->wheel.map, 1, expected.deadline_ns);
	ASSERT_EQ(0, ktw_query(self->fd, 0, &query));
	EXPECT_EQ(0, memcmp(&expected, &query, sizeof(query)));
	EXPECT_EQ(-EEXIST, ktw_add(self->fd, .index = 0));
	EXPECT_EQ(0, ktw_cancel(self->fd, .index = 1));
	EXPECT_EQ(KTW_STATE_IDLE, word_load(word_of(&self->wheel, 1)));
	EXPECT_EQ(-ENOENT, ktw_cancel(self->fd, .index = 1));
	EXPECT_EQ(0, ktw_refresh(self->fd, .index = 0, .flags = KTW_ABSOLUTE, .time_ns = soon));
	expect_series(_metadata, self->fd, 1, soon, 0);
}

TEST_F(wheel, kernel_trusts_no_bound_post_or_header)
{
	struct ktw_segment *segment = segment_of(&self->wheel, 0);
	uint64_t first = from_now(50 * MSEC);

	ASSERT_EQ(0, add_series(self->fd, CHUNK, first, 20 * USEC));
	/* Each fill is followed by a kick, and all ones post every line that could exist. */
	for (int fill = 0; fill <= 0xff; fill += 0x55) {
		memset(header_of(&self->wheel), fill, sizeof(struct ktw_header));
		memset(segment->bounds, fill, CHUNK / KTW_LINE_TIMERS * sizeof(uint64_t));
		memset(&segment->posts, fill, sizeof(segment->posts));
		ASSERT_EQ(0, ktw_kick(self->fd));
	}
	expect_series(_metadata, self->fd, CHUNK, first, 20 * USEC);
}

TEST_HARNESS_MAIN
