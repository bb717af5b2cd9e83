// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Getting expiries out: poll, epoll, and read in its blocking, vectored and faulting forms. */
#include <sys/epoll.h>
#include <sys/time.h>
#include <sys/uio.h>

#include "delivery.h"
#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, ioctls) {};
FIXTURE_VARIANT_ADD(wheel, mapping) { .flags = KTW_SETUP_POSTS };

static int make_blocking(int fd)
{
	return fcntl(fd, F_SETFL, 0);
}

/* Blocks for one record, and returns its index. */
static int read_index(int fd)
{
	struct ktw_expiry record;

	return ktw_read(fd, &record, 1) == 1 ? (int)record.index : UINT8_MAX;
}

TEST_F(wheel, is_readable_exactly_while_an_expiry_is_unread)
{
	struct pollfd every_event = { .fd = self->fd, .events = POLLIN | POLLOUT | POLLPRI };
	struct ktw_expiry record;

	ASSERT_EQ(0, ktw_add_in(self->fd, 9, HOUR));
	EXPECT_EQ(0, poll(&every_event, 1, 0));
	ASSERT_EQ(0, start_series(&self->wheel, 2, PAST, 0));
	for (int i = 0; i < 2; i++) {
		EXPECT_EQ(1, poll(&every_event, 1, 0));
		EXPECT_EQ(POLLIN, every_event.revents);
		EXPECT_EQ(1, ktw_read(self->fd, &record, 1));
	}
	EXPECT_EQ(0, poll(&every_event, 1, 0));
	EXPECT_EQ(-EAGAIN, ktw_read(self->fd, &record, 1));
}

TEST_F(wheel, edge_triggered_epoll_sees_each_new_expiry)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET };
	int epoll = epoll_create1(0);

	ASSERT_EQ(0, epoll_ctl(epoll, EPOLL_CTL_ADD, self->fd, &event));
	for (int i = 0; i < 4; i++) {
		EXPECT_EQ(0, epoll_wait(epoll, &event, 1, 0));
		ASSERT_EQ(0, ktw_add_in(self->fd, i, i % 2 ? 5 * MSEC : 0));
		EXPECT_EQ(1, epoll_wait(epoll, &event, 1, PATIENCE_MS));
		EXPECT_EQ(i, read_index(self->fd));
	}
}

TEST_F(wheel, takes_whole_records_only)
{
	struct ktw_expiry records[4];

	ASSERT_EQ(0, start_series(&self->wheel, 4, PAST, 0));
	EXPECT_EQ(-EINVAL, or_errno(read(self->fd, records, RECORD - 1)));
	EXPECT_EQ(2 * RECORD, read(self->fd, records, 3 * RECORD - 1));
	EXPECT_EQ(2 * RECORD, read(self->fd, records, 4 * RECORD));
	EXPECT_EQ(2, records[0].index);
	EXPECT_EQ(3, records[1].index);
}

TEST_F(wheel, one_call_fills_a_large_buffer)
{
	static struct ktw_expiry records[3000];

	ASSERT_EQ(0, start_series(&self->wheel, 3001, PAST, 0));
	ASSERT_EQ(3000, ktw_read(self->fd, records, 3000));
	EXPECT_EQ(2999, records[2999].index);
	EXPECT_EQ(1, fdinfo(self->fd, "unread"));
}

TEST_F(wheel, readv_splits_records_across_segments)
{
	struct ktw_expiry records[3];
	char *bytes = (char *)records;
	struct iovec segments[] = {
		{ bytes, 5 }, { NULL, 0 }, { bytes + 5, RECORD }, { bytes + 5 + RECORD, RECORD },
	};

	ASSERT_EQ(0, start_series(&self->wheel, 3, PAST, 0));
	ASSERT_EQ(2 * RECORD, readv(self->fd, segments, ARRAY_SIZE(segments)));
	EXPECT_EQ(PAST, records[0].deadline_ns);
	EXPECT_EQ(1, records[1].index);
	EXPECT_EQ(1, records[1].count);
	EXPECT_EQ(2, read_index(self->fd));
}

TEST_F(wheel, nowait_does_not_block_a_blocking_descriptor)
{
	struct ktw_expiry record = {};
	struct iovec segment = { &record, RECORD };

	ASSERT_EQ(0, make_blocking(self->fd));
	EXPECT_EQ(-EAGAIN, or_errno(preadv2(self->fd, &segment, 1, -1, RWF_NOWAIT)));
	ASSERT_EQ(0, ktw_add_at(self->fd, 3, PAST));
	EXPECT_EQ(RECORD, preadv2(self->fd, &segment, 1, -1, RWF_NOWAIT));
	EXPECT_EQ(3, record.index);
}

TEST_F(wheel, blocks_until_the_deadline)
{
	uint64_t deadline = from_now(20 * MSEC);

	ASSERT_EQ(0, make_blocking(self->fd));
	ASSERT_EQ(0, ktw_add_at(self->fd, 5, deadline));
	EXPECT_EQ(5, read_index(self->fd));
	EXPECT_GE(now_ns(), deadline);
}

TEST_F(wheel, every_blocked_reader_gets_a_record_of_its_own)
{
	unsigned int seen = 0;
	pid_t readers[3];

	ASSERT_EQ(0, make_blocking(self->fd));
	for (int i = 0; i < 3; i++)
		readers[i] = START_CHILD(read_index(self->fd));
	ASSERT_EQ(0, start_series(&self->wheel, 3, from_now(50 * MSEC), 0));
	for (int i = 0; i < 3; i++)
		seen |= 1U << (child_result(readers[i]) & 31);
	EXPECT_EQ(7, seen);
}

static void do_nothing(int signal)
{
}

static int signal_every_10_ms(int flags)
{
	struct sigaction action = { .sa_handler = do_nothing, .sa_flags = flags };
	struct itimerval every = { .it_interval.tv_usec = 10000, .it_value.tv_usec = 10000 };

	return sigaction(SIGALRM, &action, NULL) ?: setitimer(ITIMER_REAL, &every, NULL);
}

TEST_F(wheel, signal_interrupts_or_restarts_it)
{
	struct ktw_expiry record;

	ASSERT_EQ(0, make_blocking(self->fd));
	ASSERT_EQ(0, signal_every_10_ms(0));
	EXPECT_EQ(-EINTR, ktw_read(self->fd, &record, 1));

	ASSERT_EQ(0, signal_every_10_ms(SA_RESTART));
	ASSERT_EQ(0, ktw_add_in(self->fd, 1, 50 * MSEC));
	EXPECT_EQ(1, read_index(self->fd));
}

TEST_F(wheel, partly_unmapped_buffer_loses_nothing)
{
	char *edge = memory_edge();
	struct ktw_expiry last;

	ASSERT_EQ(0, start_series(&self->wheel, 4, PAST, 0));
	EXPECT_EQ(-EFAULT, or_errno(read(self->fd, edge, RECORD)));
	EXPECT_EQ(-EFAULT, or_errno(read(self->fd, edge - RECORD + 1, 4 * RECORD)));
	EXPECT_EQ(4, fdinfo(self->fd, "unread"));

	ASSERT_EQ(2 * RECORD, read(self->fd, edge - 2 * RECORD - 8, 4 * RECORD));
	memcpy(&last, edge - RECORD - 8, RECORD);
	EXPECT_EQ(1, last.index);
	EXPECT_EQ(2, read_index(self->fd));
	EXPECT_EQ(3, read_index(self->fd));
}

/* A copy that faults may report less than it wrote, and how much less depends on alignment. */
TEST_F(wheel, every_record_before_a_hole_is_delivered)
{
	char *edge = memory_edge();

	ASSERT_EQ(0, start_series(&self->wheel, 1000, PAST, 0));
	for (int room = RECORD; room < 5 * RECORD; room++) {
		/* Once into a page that must be faulted in, and once into one that is there. */
		ASSERT_EQ(0, madvise(edge - PAGE, PAGE, MADV_DONTNEED));
		for (int i = 0; i < 2; i++)
			ASSERT_EQ(room - room % RECORD, read(self->fd, edge - room, 32 * RECORD));
	}
}

TEST_F(wheel, fault_does_not_advance_a_periodic_timer)
{
	ASSERT_EQ(0, ktw_add(self->fd, .flags = KTW_ABSOLUTE, .time_ns = PAST, .period_ns = HOUR));
	EXPECT_EQ(-EFAULT, ktw_read(self->fd, memory_edge(), 1));
	EXPECT_EQ(PAST, ktw_deadline(self->fd, 0));
	EXPECT_TRUE(ktw_readable(self->fd, 0));
}

TEST_F(wheel, faults_in_untouched_pages)
{
	char *pages = mmap(NULL, 4 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);
	/* The offset puts a record across each page boundary. */
	struct ktw_expiry *records = (struct ktw_expiry *)(pages + PAGE - 8);
	int count = 2 * PAGE / RECORD, got = 0;

	ASSERT_EQ(0, start_series(&self->wheel, count, PAST, 0));
	while (got < count) {
		int more = ktw_read(self->fd, records + got, count - got);

		ASSERT_LT(0, more);
		got += more;
	}
	for (int i = 0; i < count; i++)
		got -= records[i].index == (uint32_t)i && records[i].count == 1;
	EXPECT_EQ(0, got);
}

TEST(buffer_may_be_the_wheels_own_mapping)
{
	struct ktw_expiry *record;
	struct mapped_wheel wheel;

	REQUIRE_DEVICE();
	SKIP_UNLESS(open_mapped(&wheel, KTW_SETUP_POSTS, 0, 0) != -ENODEV,
		    "no shared word on this kernel");
	ASSERT_EQ(0, ktw_reserve(wheel.fd, .count = 2 * CHUNK));
	ASSERT_EQ(0, ktw_add_at(wheel.fd, 3, PAST));
	record = (struct ktw_expiry *)word_of(&wheel, CHUNK);
	ASSERT_EQ(1, ktw_read(wheel.fd, record, 1));
	EXPECT_EQ(cookie_of(3), record->cookie);
}

TEST_HARNESS_MAIN
