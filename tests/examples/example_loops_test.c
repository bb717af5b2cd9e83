// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The examples that need no network: each event loop, the README's, an array, a manual clock. */
#include "examples.h"

#define IDLE_NS		(500 * MSEC)
#define GAP_NS		(150 * MSEC)
#define LINES		5

/* It must say "idle" once at the start, not while it is fed @lines, and once more afterwards. */
static void check_idle_watch(struct __test_metadata *_metadata, char *program, int lines)
{
	uint64_t sent_ns = now_ns();
	struct child child;

	child_start(&child, (char *[]) { program, NULL });
	ASSERT_STREQ("idle", child_line(&child));
	EXPECT_GE(now_ns() - sent_ns, IDLE_NS);
	for (int i = 0; i < lines; i++) {
		uint64_t previous_ns = sent_ns;

		sleep_ns(i ? GAP_NS : 0);
		sent_ns = now_ns();
		ASSERT_EQ(5, write(child.input, "busy\n", 5));
		/* If the machine has stalled since the last line, the input really was idle. */
		if (!strcmp("idle", child_line(&child)) && i && now_ns() - previous_ns >= IDLE_NS)
			child_line(&child);
		ASSERT_STREQ("busy", child.line);
	}
	ASSERT_STREQ("idle", child_line(&child));
	EXPECT_TOOK(sent_ns, IDLE_NS);
	EXPECT_EQ(0, child_finish(&child, 0));
}

TEST_EXAMPLE(every_loop_reports_idle_input)
{
	static const char *const loops[] = {
		"examples/epoll_fd", "examples/epoll_timeout", "examples/thread",
		"examples/libuv", "examples/libevent", "examples/io_uring",
	};

	for (size_t i = 0; i < ARRAY_SIZE(loops); i++) {
		TH_LOG("%s", loops[i]);
		check_idle_watch(_metadata, built(loops[i]), time_is_bounded() ? LINES : 1);
	}
}

TEST_EXAMPLE(hello_times_out_the_requests_that_were_not_cancelled)
{
	uint64_t start = now_ns();

	child_start(&self->child, (char *[]) { built("examples/hello"), NULL });
	EXPECT_STREQ("request 1 timed out", child_line(&self->child));
	EXPECT_STREQ("request 3 timed out", child_line(&self->child));
	EXPECT_STREQ("", child_line(&self->child));
	EXPECT_TOOK(start, 300 * MSEC);
	EXPECT_EQ(0, child_finish(&self->child, 0));
}

TEST_EXAMPLE(limit_stops_a_loop_that_would_never_end)
{
	child_start(&self->child, (char *[]) { built("examples/limit"), NULL });
	EXPECT_TRUE(strstr(child_line(&self->child), "stopped after"));
	EXPECT_EQ(0, child_finish(&self->child, 0));
}

TEST_EXAMPLE(array_times_sessions_out_unless_closed_and_later_if_kept_alive)
{
	uint64_t start = now_ns();

	child_start(&self->child, (char *[]) { built("examples/array"), NULL });
	EXPECT_STREQ("session 2 timed out", child_line(&self->child));
	EXPECT_STREQ("session 0 timed out", child_line(&self->child));
	EXPECT_STREQ("", child_line(&self->child));
	EXPECT_TOOK(start, 200 * MSEC);
	EXPECT_EQ(0, child_finish(&self->child, 0));
}

TEST_EXAMPLE(manual_clock_expires_the_session_an_hour_after_its_refresh)
{
	child_start(&self->child, (char *[]) { built("examples/manual_clock"), NULL });
	EXPECT_STREQ("session expired at minute 105", child_line(&self->child));
	EXPECT_STREQ("", child_line(&self->child));
	EXPECT_EQ(0, child_finish(&self->child, 0));
}

TEST_HARNESS_MAIN
