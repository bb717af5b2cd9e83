// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The wheel hands a backlog to its owner, so a timer is on time even if the interrupt has no
 * budget. Each test piles up deadlines that were postponed, and waits for one timer behind them.
 */
#include <sys/epoll.h>
#include <sys/select.h>

#include "delivery.h"
#include "ring.h"
#include "spin.h"
#include "users.h"

/* The lines that are piled up, and the index of the timer behind them. */
#define LINES		(on_checker_kernel() ? 2000U : 12500U)
#define AWAITED		(LINES * KTW_LINE_TIMERS)

enum way {
	BY_POLL,
	BY_SELECT,
	BY_EPOLL_LEVEL,
	BY_EPOLL_EDGE,
	BY_READ,
	BY_RING_POLL,
	BY_RING_READ,
};

FIXTURE(owner) {
	struct mapped_wheel wheel;
	enum way way;
	int epoll;
	struct ring ring;
	struct ktw_expiry record;
};

FIXTURE_VARIANT(owner) {
	enum way way;
	uint64_t flags;
};

FIXTURE_VARIANT_ADD(owner, poll) { BY_POLL, KTW_SETUP_POSTS };
FIXTURE_VARIANT_ADD(owner, select) { BY_SELECT, KTW_SETUP_POSTS };
FIXTURE_VARIANT_ADD(owner, epoll_level) { BY_EPOLL_LEVEL, KTW_SETUP_POSTS };
FIXTURE_VARIANT_ADD(owner, epoll_edge) { BY_EPOLL_EDGE, KTW_SETUP_POSTS };
FIXTURE_VARIANT_ADD(owner, read) { BY_READ, KTW_SETUP_POSTS };
FIXTURE_VARIANT_ADD(owner, io_uring_poll) { BY_RING_POLL, KTW_SETUP_POSTS };
FIXTURE_VARIANT_ADD(owner, io_uring_read) { BY_RING_READ, KTW_SETUP_POSTS };
FIXTURE_VARIANT_ADD(owner, ioctls_epoll_edge) { BY_EPOLL_EDGE, 0 };

typedef FIXTURE_DATA(owner) owner_t;

static void open_owner(struct __test_metadata *_metadata, owner_t *self, enum way way,
		       uint64_t flags)
{
	struct epoll_event event = { .events = EPOLLIN };

	self->way = way;
	ASSERT_EQ(0, open_mapped(&self->wheel, flags, 0, 0));
	ASSERT_EQ(0, fcntl(self->wheel.fd, F_SETFL, 0));
	if (way == BY_EPOLL_LEVEL || way == BY_EPOLL_EDGE) {
		event.events |= way == BY_EPOLL_EDGE ? EPOLLET : 0;
		self->epoll = epoll_create1(0);
		ASSERT_EQ(0, epoll_ctl(self->epoll, EPOLL_CTL_ADD, self->wheel.fd, &event));
	} else if (way == BY_RING_POLL || way == BY_RING_READ) {
		ASSERT_EQ(0, ring_open(&self->ring));
	}
}

FIXTURE_SETUP(owner)
{
	REQUIRE_GUEST();
	REQUIRE_DEVICE();
	REQUIRE_TIME_TO_PREPARE();
	ASSERT_EQ(0, write_file(PERCENT, "1"));
	open_owner(_metadata, self, variant->way, variant->flags);
}

/* PREEMPT_RT runs the wheel's hrtimer in this thread, at priority 1. Others have no such thread. */
static void set_timer_thread_priority(int priority)
{
	for (pid_t pid = 2; in_guest() && pid < 64; pid++) {
		char path[32];

		snprintf(path, sizeof(path), "/proc/%d/comm", pid);
		if (read_labelled(path, "ktimers/") == 0)
			sched_setscheduler(pid, SCHED_FIFO,
					   &(struct sched_param){ .sched_priority = priority });
	}
}

FIXTURE_TEARDOWN(owner)
{
	set_timer_thread_priority(1);
	restore_access_and_budget();
}

/* One wait. The result is positive if the wheel ended it. */
static int wait_once(owner_t *self, int timeout_ms)
{
	struct io_uring_sqe request = { .fd = self->wheel.fd };
	struct epoll_event event;
	fd_set readable;

	switch (self->way) {
	case BY_POLL:
		return ktw_readable(self->wheel.fd, timeout_ms);
	case BY_SELECT:
		FD_ZERO(&readable);
		FD_SET(self->wheel.fd, &readable);
		return select(self->wheel.fd + 1, &readable, NULL, NULL,
			      timeout_ms < 0 ? NULL : &(struct timeval){ 0, timeout_ms * 1000L });
	case BY_READ:
		return ktw_read(self->wheel.fd, &self->record, 1);
	case BY_RING_POLL:
		request.opcode = IORING_OP_POLL_ADD;
		request.poll_events = POLLIN;
		return ring_run(&self->ring, request, timeout_ms);
	case BY_RING_READ:
		request.opcode = IORING_OP_READ;
		request.addr = (uintptr_t)&self->record;
		request.len = RECORD;
		return ring_run(&self->ring, request, timeout_ms);
	default:
		return epoll_wait(self->epoll, &event, 1, timeout_ms);
	}
}

/* Call it as the wait returns, which must be for AWAITED and not for a deadline that moved. */
static void expect_expiry(struct __test_metadata *_metadata, owner_t *self, uint64_t deadline)
{
	uint64_t now = now_ns();

	ASSERT_LE(deadline, now);
	if (!self->record.count) {
		ASSERT_EQ(1, fdinfo(self->wheel.fd, "unread"));
		ASSERT_EQ(1, ktw_read(self->wheel.fd, &self->record, 1));
	}
	EXPECT_EQ(AWAITED, self->record.index);
	TH_LOG("late by %" PRIu64 " us", (now - deadline) / 1000);
	if (time_is_bounded())
		EXPECT_GT(3 * MSEC, now - deadline);
}

/* The spinner is another user's, so the interrupts that land on it are charged. */
TEST_F(owner, is_on_time_above_a_real_time_spinner)
{
	uint64_t tick = after_preparing(), due = tick + 2 * MSEC;
	pid_t spinner;

	set_timer_thread_priority(60);
	ASSERT_EQ(0, pile_up(&self->wheel, LINES, tick) ?: start_at(&self->wheel, AWAITED, due));
	ASSERT_EQ(0, become_real_time(50));
	spinner = START_CHILD(become_real_time(10) ?: become_user(OTHER_USER) ?:
			      spin_between(tick - MSEC, tick + 200 * MSEC));

	EXPECT_LT(0, wait_once(self, -1));
	expect_expiry(_metadata, self, due);
	kill(spinner, SIGKILL);
	EXPECT_EQ(-SIGKILL, child_result(spinner));
	EXPECT_LT(0, fdinfo(self->wheel.fd, "handovers"));
}

TEST_F(owner, is_on_time_if_it_polls_and_never_sleeps)
{
	uint64_t tick = after_preparing(), due = tick + 2 * MSEC;

	ASSERT_EQ(0, pile_up(&self->wheel, LINES, tick) ?: start_at(&self->wheel, AWAITED, due));
	ASSERT_EQ(0, fcntl(self->wheel.fd, F_SETFL, self->way == BY_READ ? O_NONBLOCK : 0));
	sleep_until(tick - 100 * USEC);
	while (wait_once(self, 0) <= 0)
		ASSERT_GT(due + SEC, now_ns());
	expect_expiry(_metadata, self, due);
}

/* A loop's other timers rely on the timeout of its wait. */
TEST(a_backlog_does_not_hold_up_the_timeout_of_a_wait)
{
	REQUIRE_GUEST();
	REQUIRE_DEVICE();
	REQUIRE_COUNTED_TIME();
	ASSERT_EQ(0, become_real_time(1));
	for (enum way way = BY_POLL; way <= BY_EPOLL_EDGE; way++) {
		uint64_t tick = after_preparing(), took;
		owner_t owner = {};

		open_owner(_metadata, &owner, way, KTW_SETUP_POSTS);
		ASSERT_EQ(0, pile_up(&owner.wheel, 40000, tick));
		spin_between(tick - MSEC, tick + 100 * USEC);
		took = now_ns();
		EXPECT_EQ(0, wait_once(&owner, 1));
		took = now_ns() - took;
		TH_LOG("a wait of 1 ms took %" PRIu64 " us", took / 1000);
		EXPECT_GT(3 * MSEC, took);
		close_mapped(&owner.wheel);
	}
}

TEST_HARNESS_MAIN
