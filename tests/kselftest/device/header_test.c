// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The header's promises that spare a system call: the next read, and that a read will collect. */
#include "delivery.h"
#include "signals.h"
#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, default_tick) { .flags = KTW_SETUP_POSTS, .tick = KTW_TICK_DEFAULT_NS };
FIXTURE_VARIANT_ADD(wheel, smallest_tick) { .flags = KTW_SETUP_POSTS, .tick = KTW_TICK_MIN_NS };

#define HEADER(field) word_load((uint64_t *)&header_of(&self->wheel)->field)

TEST_F(wheel, next_read_is_ahead_until_something_is_unread)
{
	uint64_t deadline = from_now(HOUR);
	struct ktw_expiry record;

	ASSERT_EQ(0, start_series(&self->wheel, 2, deadline, 0));
	EXPECT_LT(now_ns(), HEADER(next_read_ns));
	EXPECT_GE(HEADER(next_look_ns), HEADER(next_read_ns));

	ASSERT_EQ(0, start_at(&self->wheel, 0, from_now(MSEC)));
	ASSERT_TRUE(ktw_readable(self->fd, PATIENCE_MS));
	EXPECT_EQ(0, HEADER(next_read_ns));
	ASSERT_EQ(1, ktw_read(self->fd, &record, 1));
	EXPECT_LT(now_ns(), HEADER(next_read_ns));

	ASSERT_EQ(0, ktw_add_at(self->fd, 0, PAST));
	EXPECT_EQ(0, HEADER(next_read_ns));
	ASSERT_EQ(0, ktw_cancel(self->fd, .index = 0));
	EXPECT_LT(now_ns(), HEADER(next_read_ns));
}

TEST_F(wheel, read_before_the_next_read_finds_nothing)
{
	unsigned short seed[3] = { env_number("KTWHEEL_TEST_SEED", 1) };
	struct ktw_expiry records[64];
	int spared = 0, found = 0;

	REQUIRE_TIME_TO_PREPARE();
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = 64));
	for (int round = 0; round < 500; round++) {
		uint64_t deadline = from_now(nrand48(seed) % (8 * MSEC)) - MSEC, promise;
		uint32_t index = nrand48(seed) % 64;
		int got;

		ASSERT_EQ(0, round % 3 ? start_at(&self->wheel, index, deadline) :
			     ktw_add(self->fd, .index = index, .time_ns = deadline,
				     .flags = KTW_ABSOLUTE | KTW_REPLACE));
		sleep_ns(nrand48(seed) % MSEC);
		promise = HEADER(next_read_ns);
		ASSERT_GE(HEADER(next_look_ns), promise);
		got = ktw_read(self->fd, records, ARRAY_SIZE(records));
		ASSERT_TRUE(got == -EAGAIN || now_ns() >= promise);
		spared += now_ns() < promise;
		found += got > 0;
	}
	EXPECT_LT(50, spared);
	EXPECT_LT(50, found);
}

enum collector { READ, CLAIM, REQUEST, COLLECTORS };

static int call(int fd, enum collector collector)
{
	struct ktw_expiry record;
	struct ktw_lease lease;

	if (collector == READ)
		return ktw_read(fd, &record, 1) - 1;
	if (collector == CLAIM)
		return ktw_claim(fd, &lease, 1, HOUR, 0) - 1;
	return ktw_cancel(fd, .index = 0);
}

TEST_F(wheel, next_read_claim_or_request_collects_a_post_that_made_no_kick)
{
	const uint32_t posted = 3 * KTW_LINE_TIMERS;
	struct ktw_expiry record;

	ASSERT_EQ(0, ktw_reserve(self->fd, .count = CHUNK));
	for (enum collector collector = READ; collector < COLLECTORS; collector++) {
		ASSERT_EQ(0, HEADER(read_collects));
		ASSERT_EQ(0, start_at(&self->wheel, 0, PAST));
		ASSERT_NE(0, HEADER(read_collects));

		/* The set posts its line, and then fails to kick. */
		ASSERT_EQ(-1, set_deadline(NO_CALLS, self->wheel.map, posted, PAST));
		ASSERT_EQ(0, call(self->fd, collector));
		ASSERT_TRUE(ktw_readable(self->fd, 0))
			TH_LOG("collector %d", collector);
		ASSERT_EQ(posted, ktw_wait(self->fd, &record));
	}
}

TEST_F(wheel, kick_that_leaves_nothing_unread_promises_no_read)
{
	ASSERT_EQ(0, start_series(&self->wheel, 1, from_now(HOUR), 0));
	EXPECT_EQ(0, HEADER(read_collects));
}

/* Whoever relies on a signal may never read. */
TEST_F(wheel, no_read_is_promised_where_an_expiry_signals)
{
	ASSERT_EQ(0, block_signals() ?: start_series(&self->wheel, 1, PAST, 0));
	ASSERT_NE(0, HEADER(read_collects));
	ASSERT_EQ(0, ktw_target(self->fd, .first = 9, .count = 1, .signo = SIGUSR1));
	EXPECT_EQ(0, HEADER(read_collects));
	ASSERT_EQ(0, start_at(&self->wheel, 1, PAST));
	EXPECT_EQ(0, HEADER(read_collects));

	ASSERT_EQ(0, ktw_target(self->fd, .count = CHUNK) ?: start_at(&self->wheel, 2, PAST));
	ASSERT_NE(0, HEADER(read_collects));
	ASSERT_EQ(0, fcntl(self->fd, F_SETFL, O_NONBLOCK | O_ASYNC));
	EXPECT_EQ(0, HEADER(read_collects));
	ASSERT_EQ(0, start_at(&self->wheel, 3, PAST));
	EXPECT_EQ(0, HEADER(read_collects));
}

TEST_HARNESS_MAIN
