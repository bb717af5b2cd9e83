// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Wheels ending at awkward moments, and outliving their descriptor or their process. */
#include <sys/syscall.h>

#include "../../support/pass_descriptor.h"
#include "delivery.h"
#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, ioctls) {};
FIXTURE_VARIANT_ADD(wheel, mapping) { .flags = KTW_SETUP_POSTS };

TEST_F(wheel, inherited_descriptor_is_the_same_wheel)
{
	struct ktw_expiry record;

	ASSERT_EQ(0, ktw_reserve(self->fd, .count = 5));
	ASSERT_EQ(0, IN_CHILD(start_at(&self->wheel, 4, from_now(20 * MSEC))));
	EXPECT_EQ(4, ktw_wait(self->fd, &record));
}

static int send_armed_wheel(int socket, uint64_t flags, uint64_t first)
{
	struct mapped_wheel wheel;
	char text[] = "wheel";

	return open_mapped(&wheel, flags, 0, 0) || start_series(&wheel, 100, first, MSEC) ||
	       !send_descriptor(socket, wheel.fd, text);
}

TEST_F(wheel, wheel_passed_over_a_socket_outlives_its_opener)
{
	uint64_t first = from_now(10 * MSEC);
	int sockets[2], fd;

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets));
	ASSERT_EQ(0, IN_CHILD(send_armed_wheel(sockets[0], variant->flags, first)));
	fd = receive_descriptor(sockets[1]);
	expect_series(_metadata, fd, 100, first, MSEC);
	/* This one is never received, and goes with the socket. */
	EXPECT_EQ(0, IN_CHILD(send_armed_wheel(sockets[0], variant->flags, first + SEC)));
}

/* These start and must end with no wheel anywhere. */
FIXTURE(alone) {
};

FIXTURE_SETUP(alone)
{
	REQUIRE_GUEST();
	EXPECT_NOTHING_LIVE();
}

FIXTURE_TEARDOWN(alone)
{
	EXPECT_NOTHING_LIVE();
}

static int unload_module(void)
{
	return or_errno(syscall(SYS_delete_module, "ktwheel", O_NONBLOCK));
}

TEST_F(alone, mapping_keeps_the_wheel_and_the_module)
{
	struct mapped_wheel wheel = { .fd = ktw_open() };

	EXPECT_EQ(-EWOULDBLOCK, unload_module());
	ASSERT_EQ(0, ktw_setup(wheel.fd, .clock = CLOCK_MONOTONIC, .flags = ARRAY_FLAGS));
	ASSERT_EQ(0, map_wheel(&wheel));
	ASSERT_EQ(0, start_series(&wheel, 1, from_now(50 * MSEC), 0));
	close(wheel.fd);

	EXPECT_TRUE(EVENTUALLY(state_of(&wheel, 0) == KTW_STATE_HELD));
	EXPECT_EQ(1, live_wheels());
	EXPECT_EQ(-EWOULDBLOCK, unload_module());
	munmap(wheel.map, wheel.size);
}

TEST_F_TIMEOUT(alone, close_while_a_crowd_expires, LONG_TEST_S)
{
	uint32_t count = crowd_size() / 2;
	uint64_t deadline = after_preparing();
	struct mapped_wheel wheel;

	REQUIRE_TIME_TO_PREPARE();
	ASSERT_EQ(0, open_mapped(&wheel, KTW_SETUP_POSTS, count, 0));
	ASSERT_EQ(0, start_series(&wheel, count, deadline, 0));
	ASSERT_EQ(0, become_real_time(1));
	ASSERT_TRUE(ktw_readable(wheel.fd, -1));
	EXPECT_TRUE(!time_is_bounded() || ktw_status(wheel.fd, 0).fired < count);
	close_mapped(&wheel);
}

enum call {
	OPEN_AND_CLOSE, SET_UP, INFO, RESERVE, ADD, REFRESH, CANCEL, QUERY, BATCH, READ, BLOCK,
	POLL, MAP, POST, TARGET, CLAIM, CALLS
};

static void make_call(enum call call, struct mapped_wheel *wheel, uint32_t index)
{
	struct ktw_expiry records[64];
	struct ktw_lease leases[8];
	int fd = wheel->fd;

	switch (call) {
	case OPEN_AND_CLOSE:
		close(ktw_open());
		break;
	case SET_UP:
		close(ktw_open_with(CLOCK_BOOTTIME, SEC));
		break;
	case INFO:
		ktw_info(fd);
		break;
	case RESERVE:
		fd = ktw_open();
		ktw_reserve(fd, .count = 1 << 20);
		close(fd);
		break;
	case ADD:
		ktw_add(fd, .index = index, .flags = KTW_REPLACE, .time_ns = MSEC);
		break;
	case REFRESH:
		ktw_refresh(fd, .index = index);
		break;
	case CANCEL:
		ktw_cancel(fd, .index = index);
		ktw_add_in(fd, index, MSEC);
		break;
	case QUERY:
		ktw_deadline(fd, index);
		break;
	case BATCH:
		add_series(fd, KTW_BATCH_MAX, PAST, 0);
		break;
	case READ:
		ktw_add_at(fd, index, PAST);
		ktw_read(fd, records, ARRAY_SIZE(records));
		break;
	case BLOCK:
		ktw_read(open(DEVICE_PATH, O_RDONLY), records, 1);
		break;
	case POLL:
		ktw_readable(ktw_open(), -1);
		break;
	case MAP:
		munmap(wheel->map, wheel->size);
		map_wheel(wheel);
		word_load(word_of(wheel, index));
		break;
	case POST:
		start_at(wheel, index, from_now(HOUR));
		start_at(wheel, index, PAST);
		break;
	case TARGET:
		ktw_target(fd, .first = index, .count = 2, .signo = SIGURG);
		ktw_add(fd, .index = index, .flags = KTW_REPLACE, .time_ns = 0);
		break;
	default:
		ktw_claim(fd, leases, ARRAY_SIZE(leases), USEC, KTW_NEVER);
	}
}

static int repeat_call(enum call call, struct mapped_wheel *wheel, int started)
{
	close(started);
	for (uint32_t i = 0; i < UINT32_MAX; i++)
		make_call(call, wheel, i % 64);
	return 0;
}

TEST_F_TIMEOUT(alone, sigkill_in_any_call_leaves_a_shared_wheel_whole, LONG_TEST_S)
{
	int rounds = env_number("KTWHEEL_TEST_ROUNDS", 2 * CALLS), fd;
	struct mapped_wheel wheel;
	uint64_t first;

	ASSERT_EQ(0, open_mapped(&wheel, KTW_SETUP_POSTS | KTW_SETUP_ARRAY, KTW_BATCH_MAX, 0));
	fd = wheel.fd;
	ASSERT_EQ(0, add_series(fd, 64, from_now(MSEC), MSEC));
	/* So that the kill comes when the sleep ends, and not at the end of a time slice. */
	ASSERT_EQ(0, or_errno(sched_setscheduler(0, SCHED_FIFO | SCHED_RESET_ON_FORK,
						 &(struct sched_param){ .sched_priority = 1 })));
	for (int round = 0; round < rounds; round++) {
		int started[2];
		pid_t child;
		char byte;

		ASSERT_EQ(0, pipe(started));
		child = START_CHILD(repeat_call(round % CALLS, &wheel, started[1]));
		close(started[1]);
		ASSERT_EQ(0, read(started[0], &byte, 1));
		close(started[0]);
		sleep_ns(200 * USEC + round % 100 * 17 * USEC);
		kill(child, SIGKILL);
		ASSERT_EQ(-SIGKILL, child_result(child));
	}
	for (uint32_t i = 0; i < KTW_BATCH_MAX; i++)
		ktw_cancel(fd, .index = i);
	first = from_now(MSEC);
	ASSERT_EQ(0, add_series(fd, KTW_BATCH_MAX, first, USEC));
	expect_series(_metadata, fd, KTW_BATCH_MAX, first, USEC);
	close_mapped(&wheel);
}

TEST_F_TIMEOUT(alone, loads_and_unloads, LONG_TEST_S)
{
	const char *path = getenv("KTWHEEL_TEST_MODULE");
	int rounds = env_number("KTWHEEL_TEST_ROUNDS", 6), module;

	ASSERT_NE(NULL, path);
	module = open(path, O_RDONLY);
	for (int i = 0; i < rounds; i++) {
		int fd = ktw_open();

		/* The wheel is closed with its hrtimer armed, or in the middle of a backlog. */
		ASSERT_EQ(0, add_series(fd, 500, from_now(MSEC), 0));
		ASSERT_TRUE(i % 2 || ktw_readable(fd, PATIENCE_MS));
		close(fd);
		ASSERT_EQ(0, unload_module());
		EXPECT_EQ(-ENOENT, ktw_open());
		ASSERT_EQ(0, or_errno(syscall(SYS_finit_module, module, "", 0)));
	}
}

TEST_HARNESS_MAIN
