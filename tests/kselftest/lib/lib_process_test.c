// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A wheel across fork and exec, and the descriptors that it holds. */
#include <sys/resource.h>

#include "lib_fixture.h"

#define DESCRIPTORS	64

/* A bit for each open descriptor that has all of @flags. */
static uint64_t descriptors_with(int flags)
{
	uint64_t found = 0;

	for (int fd = 0; fd < DESCRIPTORS; fd++) {
		int actual = fcntl(fd, F_GETFD);

		if (actual >= 0 && (actual & flags) == flags)
			found |= 1ULL << fd;
	}
	return found;
}

/* Returns 0 if that closed the descriptor and did not touch @probe. */
static int close_quietly(struct ktwheel *wheel, struct probe *probe)
{
	int before = probe->calls + probe->releases;
	int fd = ktwheel_fd(wheel);

	ktwheel_close(wheel);
	return probe->calls + probe->releases != before || fcntl(fd, F_GETFD) >= 0;
}

TEST_F(lib, close_in_a_child_leaves_the_parents_timers_alone)
{
	NEW_TIMER(probe_fired);
	ASSERT_EQ(0, ktwheel_timer_start(self->timer, 30 * MSEC));
	ASSERT_EQ(0, set_probed(self->wheel, 1, 0, 0, probe_fired, &self->probe));
	ASSERT_EQ(0, set_probed(self->wheel, 2, 0, HOUR, probe_fired, &self->probe));
	ASSERT_EQ(0, IN_CHILD(close_quietly(self->wheel, &self->probe)));
	while (self->probe.calls < 3) {
		ASSERT_TRUE(readable(self->wheel, PATIENCE_MS));
		ASSERT_GE(ktwheel_dispatch(self->wheel, 0), 0);
	}
}

TEST_F(lib, close_in_a_child_neither_waits_for_nor_stops_a_busy_thread)
{
	ASSERT_EQ(0, set_probed(self->wheel, 1, 0, TICK, probe_fired, &self->probe));
	ASSERT_EQ(0, ktwheel_thread_start(self->wheel));
	for (int i = 0; i < 5; i++) {
		ASSERT_EQ(0, IN_CHILD(close_quietly(self->wheel, &self->probe)));
		ASSERT_TRUE(reaches(&self->probe.calls, self->probe.calls + 2));
	}
}

TEST_F(lib, every_descriptor_closes_on_exec_and_on_close)
{
	uint64_t before, inherited;

	CLOSE_WHEEL();
	before = descriptors_with(0);
	inherited = before & ~descriptors_with(FD_CLOEXEC);
	REOPEN_WHEEL();
	ASSERT_EQ(0, ktwheel_thread_start(self->wheel));
	EXPECT_TRUE((descriptors_with(0) & ~before) >> ktwheel_fd(self->wheel) & 1);
	EXPECT_EQ(inherited, descriptors_with(0) & ~descriptors_with(FD_CLOEXEC));
	CLOSE_WHEEL();
	EXPECT_EQ(before, descriptors_with(0));
}

TEST_F(lib, open_without_enough_descriptors_fails_cleanly)
{
	struct rlimit usual, limit;
	uint64_t before;
	int err = -EMFILE;

	CLOSE_WHEEL();
	before = descriptors_with(0);
	ASSERT_EQ(0, getrlimit(RLIMIT_NOFILE, &usual));
	limit = usual;
	for (limit.rlim_cur = 0; err == -EMFILE && limit.rlim_cur < DESCRIPTORS; limit.rlim_cur++) {
		EXPECT_EQ(before, descriptors_with(0));
		ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &limit));
		err = ktwheel_open(&self->wheel, &self->options);
	}
	ASSERT_EQ(0, setrlimit(RLIMIT_NOFILE, &usual));
	EXPECT_EQ(0, err);
}

TEST_HARNESS_MAIN
