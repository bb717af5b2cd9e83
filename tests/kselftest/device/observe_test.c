// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What an operator sees: fdinfo, the module's live counts and the tracepoints. */
#include <sys/stat.h>

#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, ioctls) {};

#define INSTANCE	"/sys/kernel/tracing/instances/ktwheel_test/"

static bool has_line_ending(const char *path, const char *ending)
{
	FILE *file = fopen(path, "re");
	bool found = false;
	char line[256];

	while (file && !found && fgets(line, sizeof(line), file))
		found = strstr(line, ending);
	if (file)
		fclose(file);
	return found;
}

TEST_F(wheel, fdinfo_gives_the_settings)
{
	int other = ktw_open();
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", self->fd);
	EXPECT_TRUE(has_line_ending(path, "ktwheel-clock:\tmonotonic\n"));
	ASSERT_EQ(0, ktw_setup(self->fd, .clock = CLOCK_BOOTTIME, .capacity = 77, .tick_ns = SEC));
	EXPECT_TRUE(has_line_ending(path, "ktwheel-clock:\tboottime\n"));
	EXPECT_EQ(77, fdinfo(self->fd, "capacity"));
	EXPECT_EQ(SEC, fdinfo(self->fd, "tick-ns"));
	EXPECT_NE(fdinfo(other, "id"), fdinfo(self->fd, "id"));
	EXPECT_EQ(fdinfo(other, "id"), fdinfo(dup(other), "id"));
}

TEST_F(wheel, fdinfo_follows_the_timers)
{
	static const char *const zero_at_first[] = {
		"reserved", "armed", "unread", "fired", "refiled", "cascaded", "interrupts",
		"worst-late-ns", "pending", "handovers", "cpu-us", "oldest-unread-ns",
		"worst-read-ns", "held-back-ns", "targets",
	};
	uint64_t start = now_ns();
	struct ktw_expiry record;

	for (size_t i = 0; i < ARRAY_SIZE(zero_at_first); i++) {
		EXPECT_EQ(0, fdinfo(self->fd, zero_at_first[i]))
			TH_LOG("%s", zero_at_first[i]);
	}
	ASSERT_EQ(0, ktw_add_in(self->fd, 0, 0));
	ASSERT_EQ(0, ktw_add_in(self->fd, 1, MSEC));
	ASSERT_EQ(0, ktw_add_in(self->fd, 2, 20 * MSEC));
	ASSERT_EQ(0, ktw_add_in(self->fd, 3, HOUR));
	ASSERT_TRUE(EVENTUALLY(fdinfo(self->fd, "unread") == 3));
	ASSERT_EQ(1, ktw_read(self->fd, &record, 1));
	EXPECT_EQ(1, fdinfo(self->fd, "armed"));
	EXPECT_EQ(2, fdinfo(self->fd, "unread"));
	EXPECT_EQ(3, fdinfo(self->fd, "pending"));
	EXPECT_EQ(3, fdinfo(self->fd, "fired"));
	EXPECT_LE(1, fdinfo(self->fd, "cpu-us"));
	EXPECT_LE(1, fdinfo(self->fd, "interrupts"));
	EXPECT_LT(0, fdinfo(self->fd, "worst-late-ns"));
	EXPECT_GE(now_ns() - start, fdinfo(self->fd, "worst-late-ns"));
}

TEST_F(wheel, fdinfo_shows_a_slow_reader)
{
	uint64_t deadline = from_now(MSEC);
	struct ktw_expiry record;

	ASSERT_EQ(0, ktw_add_at(self->fd, 0, deadline));
	ASSERT_EQ(0, ktw_add_at(self->fd, 1, deadline + 30 * MSEC));
	sleep_until(deadline + 50 * MSEC);
	ASSERT_TRUE(EVENTUALLY(fdinfo(self->fd, "unread") == 2));
	EXPECT_LE(50 * MSEC, fdinfo(self->fd, "oldest-unread-ns"));
	EXPECT_EQ(0, fdinfo(self->fd, "worst-read-ns"));

	ASSERT_EQ(0, ktw_wait(self->fd, &record));
	EXPECT_LE(20 * MSEC, fdinfo(self->fd, "oldest-unread-ns"));
	EXPECT_TRUE(!time_is_bounded() || fdinfo(self->fd, "oldest-unread-ns") < 25 * (int)MSEC);
	ASSERT_EQ(1, ktw_wait(self->fd, &record));
	EXPECT_EQ(0, fdinfo(self->fd, "oldest-unread-ns"));
	EXPECT_LE(50 * MSEC, fdinfo(self->fd, "worst-read-ns"));
	EXPECT_GE(now_ns() - deadline, fdinfo(self->fd, "worst-read-ns"));
}

TEST_F(wheel, memory_grows_with_the_indexes)
{
	int64_t empty = fdinfo(self->fd, "memory-bytes");

	ASSERT_LT(0, empty);
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = 16 * CHUNK));
	/* At least a word and a cookie each. */
	EXPECT_LE(empty + 16 * CHUNK * 16, fdinfo(self->fd, "memory-bytes"));
}

TEST_F(wheel, module_counts_live_wheels_and_timers)
{
	int other;

	REQUIRE_GUEST();
	other = ktw_open();
	ASSERT_EQ(0, ktw_add_in(self->fd, 0, HOUR));
	ASSERT_EQ(0, ktw_reserve(other, .count = 2 * CHUNK));
	EXPECT_EQ(2, live_wheels());
	EXPECT_EQ(3 * CHUNK, live_timers());
	EXPECT_EQ(-EACCES, write_file(PARAMETERS "live_wheels", "0"));
	EXPECT_EQ(-EACCES, write_file(PARAMETERS "live_timers", "0"));
	close(other);
	EXPECT_EQ(1, live_wheels());
	EXPECT_EQ(CHUNK, live_timers());
}

FIXTURE(tracing) {
	struct mapped_wheel wheel;
	int fd;
};

FIXTURE_SETUP(tracing)
{
	REQUIRE_GUEST();
	REQUIRE_TIME_TO_PREPARE();
	ASSERT_EQ(0, open_mapped(&self->wheel, KTW_SETUP_POSTS, 0, 0));
	self->fd = self->wheel.fd;
	ASSERT_EQ(0, mkdir(INSTANCE, 0700));
	ASSERT_EQ(0, write_file(INSTANCE "events/ktwheel/enable", "1"));
}

FIXTURE_TEARDOWN(tracing)
{
	rmdir(INSTANCE);
	close_mapped(&self->wheel);
}

static bool traced(int fd, const char *event, uint32_t index, uint64_t deadline)
{
	char ending[128];

	snprintf(ending, sizeof(ending),
		 "ktwheel_%s: wheel=%" PRId64 " index=%u deadline=%" PRIu64 "\n",
		 event, fdinfo(fd, "id"), index, deadline);
	return has_line_ending(INSTANCE "trace", ending);
}

TEST_F(tracing, each_event_names_its_wheel_timer_and_deadline)
{
	uint64_t soon = after_preparing(), far = soon + HOUR;

	/* A refile names the first index of its line. */
	ASSERT_EQ(0, ktw_add_at(self->fd, 8, soon));
	ASSERT_EQ(0, start_at(&self->wheel, 8, far));
	ASSERT_EQ(0, ktw_add_at(self->fd, 2, far));
	ASSERT_EQ(0, ktw_refresh(self->fd, .index = 2, .flags = KTW_ABSOLUTE, .time_ns = soon));
	ASSERT_EQ(0, ktw_add_at(self->fd, 3, far));
	ASSERT_EQ(-EEXIST, ktw_add_at(self->fd, 3, soon));
	ASSERT_EQ(0, ktw_cancel(self->fd, .index = 3));
	ASSERT_TRUE(ktw_readable(self->fd, PATIENCE_MS));

	EXPECT_TRUE(traced(self->fd, "add", 8, soon));
	EXPECT_TRUE(traced(self->fd, "refile", 8, far));
	EXPECT_TRUE(traced(self->fd, "refresh", 2, soon));
	EXPECT_TRUE(traced(self->fd, "expire", 2, soon));
	EXPECT_TRUE(traced(self->fd, "cancel", 3, far));
	EXPECT_FALSE(traced(self->fd, "add", 3, soon));
	EXPECT_FALSE(traced(self->fd, "expire", 8, soon));
}

TEST_HARNESS_MAIN
