// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* O_ASYNC: a signal for each batch of expiries, and for nothing else. */
#include "delivery.h"
#include "mapped_fixture.h"

FIXTURE_VARIANT_ADD(mapped, plain) { 0 };
FIXTURE_VARIANT_ADD(mapped, posting) { KTW_SETUP_POSTS };

/* Blocks the signal, so that a test can take it when it likes. Zero asks for plain SIGIO. */
static int ask_for_signal(int fd, int signo)
{
	struct f_owner_ex owner = { F_OWNER_TID, gettid() };
	sigset_t all;

	sigfillset(&all);
	return sigprocmask(SIG_BLOCK, &all, NULL) ?: fcntl(fd, F_SETOWN_EX, &owner) ?:
	       fcntl(fd, F_SETSIG, signo) ?: fcntl(fd, F_SETFL, O_NONBLOCK | O_ASYNC);
}

/* Returns the signal, or -EAGAIN. */
static int take_signal(siginfo_t *info, int timeout_ms)
{
	struct timespec timeout = { .tv_sec = timeout_ms / 1000 };
	sigset_t wanted;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGIO);
	sigaddset(&wanted, SIGRTMIN);
	return or_errno(sigtimedwait(&wanted, info, &timeout));
}

TEST_F(mapped, expiry_sends_sigio)
{
	uint64_t deadline = from_now(5 * MSEC);

	ASSERT_EQ(0, ask_for_signal(self->fd, 0));
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = 1));
	ASSERT_EQ(0, start_at(&self->wheel, 0, deadline));
	ASSERT_EQ(SIGIO, take_signal(NULL, PATIENCE_MS));
	EXPECT_LE(deadline, now_ns());
	EXPECT_EQ(1, fdinfo(self->fd, "unread"));
}

TEST_F(mapped, each_new_expiry_signals_once_and_names_the_descriptor)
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

TEST_F(mapped, clearing_o_async_ends_the_signals)
{
	ASSERT_EQ(0, ask_for_signal(self->fd, SIGRTMIN));
	ASSERT_EQ(0, add_series(self->fd, 1, PAST, 0));
	ASSERT_EQ(SIGRTMIN, take_signal(NULL, 0));
	ASSERT_EQ(0, fcntl(self->fd, F_SETFL, O_NONBLOCK));
	ASSERT_EQ(0, ktw_add(self->fd, .index = 1));
	EXPECT_EQ(-EAGAIN, take_signal(NULL, 0));
}

TEST_F(mapped, backlog_of_moved_deadlines_sends_no_signal)
{
	const uint32_t count = 8000;
	uint64_t deadline = after_adding(count);

	REQUIRE_GUEST();
	ASSERT_EQ(0, ask_for_signal(self->fd, SIGRTMIN));
	ASSERT_EQ(0, add_series(self->fd, count, deadline, 0));
	ASSERT_EQ(count, push_back(&self->wheel, count, deadline + HOUR));

	/* With one CPU this keeps the worker out, so that the backlog is handed over. */
	ASSERT_EQ(0, become_real_time(1));
	sleep_until(deadline - 2 * MSEC);
	while (now_ns() < deadline + 4 * MSEC)
		;
	ASSERT_TRUE(EVENTUALLY(fdinfo(self->fd, "refiled") >= count / KTW_LINE_TIMERS));
	EXPECT_TRUE(!time_is_bounded() || fdinfo(self->fd, "handovers") > 0);
	EXPECT_FALSE(ktw_readable(self->fd, 0));
	EXPECT_EQ(-EAGAIN, take_signal(NULL, 0));
}

TEST_HARNESS_MAIN
