// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* O_ASYNC: a signal for each batch of expiries, and for nothing else. */
#include "delivery.h"
#include "signals.h"
#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, ioctls) {};
FIXTURE_VARIANT_ADD(wheel, mapping) { .flags = KTW_SETUP_POSTS };

/* Blocks the signal, so that a test can take it when it likes. Zero asks for plain SIGIO. */
static int ask_for_signal(int fd, int signo)
{
	struct f_owner_ex owner = { F_OWNER_TID, gettid() };

	return block_signals() ?: fcntl(fd, F_SETOWN_EX, &owner) ?:
	       fcntl(fd, F_SETSIG, signo) ?: fcntl(fd, F_SETFL, O_NONBLOCK | O_ASYNC);
}

TEST_F(wheel, expiry_sends_sigio)
{
	uint64_t deadline = from_now(5 * MSEC);

	ASSERT_EQ(0, ask_for_signal(self->fd, 0));
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = 1));
	ASSERT_EQ(0, start_at(&self->wheel, 0, deadline));
	ASSERT_EQ(SIGIO, take_signal(NULL, PATIENCE_MS));
	EXPECT_LE(deadline, now_ns());
	EXPECT_EQ(1, fdinfo(self->fd, "unread"));
}

TEST_F(wheel, each_new_expiry_signals_once_and_names_the_descriptor)
{
	struct ktw_expiry record;
	siginfo_t info;

	ASSERT_EQ(0, ask_for_signal(self->fd, SIGRTMIN));
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = 3));
	for (uint32_t index = 0; index < 3; index++) {
		ASSERT_EQ(0, start_at(&self->wheel, index, index ? from_now(2 * MSEC) : PAST));
		ASSERT_EQ(SIGRTMIN, take_signal(&info, PATIENCE_MS));
		EXPECT_EQ(self->fd, info.si_fd);
		EXPECT_EQ(POLL_IN, info.si_code);
	}
	ASSERT_EQ(1, ktw_read(self->fd, &record, 1));
	ASSERT_TRUE(ktw_readable(self->fd, 0));
	EXPECT_EQ(-EAGAIN, take_signal(NULL, 0));
}

TEST_F(wheel, clearing_o_async_ends_the_signals)
{
	ASSERT_EQ(0, ask_for_signal(self->fd, SIGRTMIN));
	ASSERT_EQ(0, add_series(self->fd, 1, PAST, 0));
	ASSERT_EQ(SIGRTMIN, take_signal(NULL, 0));
	ASSERT_EQ(0, fcntl(self->fd, F_SETFL, O_NONBLOCK));
	ASSERT_EQ(0, ktw_add(self->fd, .index = 1));
	EXPECT_EQ(-EAGAIN, take_signal(NULL, 0));
}

TEST_F(wheel, backlog_of_moved_deadlines_sends_no_signal)
{
	const uint32_t lines = on_checker_kernel() ? 2000 : 10000;
	uint64_t tick = after_preparing();

	REQUIRE_TIME_TO_PREPARE();
	ASSERT_EQ(0, ask_for_signal(self->fd, SIGRTMIN));
	ASSERT_EQ(0, pile_up(&self->wheel, lines, tick));
	sleep_until(tick);
	ASSERT_TRUE(EVENTUALLY(fdinfo(self->fd, "refiled") == lines));
	EXPECT_LT(0, fdinfo(self->fd, "handovers"));
	EXPECT_FALSE(ktw_readable(self->fd, 0));
	EXPECT_EQ(-EAGAIN, take_signal(NULL, 0));
}

TEST_HARNESS_MAIN
