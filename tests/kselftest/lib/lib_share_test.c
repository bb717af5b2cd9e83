// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* One array with several holders: how each gets it, and what they see of one another. */
#include <sys/resource.h>
#include <sys/timerfd.h>

#include "../../support/pass_descriptor.h"
#include "cut_short.h"
#include "lib_shared_array.h"

#define SUCCESSOR_FD	"KTWHEEL_TEST_SUCCESSOR_FD"

/* Another handle on the array behind @fd, or NULL. */
static struct ktwheel_array *attach_copy(int fd)
{
	struct ktwheel_array *array;

	ktwheel_array_attach(&array, dup(fd));
	return array;
}

/* A second holder waits for timer 1, clears timer 2 and sets timer 3. Returns 0 if it could. */
static int take_a_turn(struct ktwheel_array *array)
{
	return !array || next_expiry(array, PATIENCE_MS) != 1 || ktwheel_array_clear(array, 2) ||
	       ktwheel_array_set(array, 3, now_ns() + SOON);
}

static int attach_and_take_a_turn(int fd)
{
	struct ktwheel_array *array;
	int failed = ktwheel_array_attach(&array, fd) || take_a_turn(array);

	ktwheel_array_close(array);
	return failed;
}

/* @holder is an expression for a child, which takes a turn. */
#define EXPECT_TURN_TAKEN(holder) do {						\
	ASSERT_EQ(0, ktwheel_array_set(self->array, 1, now_ns() + SOON));	\
	ASSERT_EQ(0, ktwheel_array_set(self->array, 2, now_ns() + HOUR));	\
	ASSERT_EQ(0, IN_CHILD(holder));						\
	EXPECT_EQ(3, next_expiry(self->array, PATIENCE_MS));			\
	EXPECT_EQ(-ENOENT, ktwheel_array_clear(self->array, 1));		\
	EXPECT_EQ(-ENOENT, ktwheel_array_clear(self->array, 2));		\
} while (0)

TEST_F(shared, a_forked_child_uses_the_inherited_handle)
{
	EXPECT_TURN_TAKEN(take_a_turn(self->array));
}

TEST_F(shared, a_forked_child_attaches_to_the_inherited_descriptor)
{
	EXPECT_TURN_TAKEN(attach_and_take_a_turn(dup(self->fd)));
}

/* This program is its own successor, and then runs no test. */
static __attribute__((constructor)) void be_the_successor(void)
{
	if (getenv(SUCCESSOR_FD))
		_exit(attach_and_take_a_turn(env_number(SUCCESSOR_FD, 0)));
}

static int execute_successor(int fd)
{
	char number[16];

	snprintf(number, sizeof(number), "%d", fd);
	setenv(SUCCESSOR_FD, number, 1);
	fcntl(fd, F_SETFD, 0);
	return execl("/proc/self/exe", "successor", NULL);
}

TEST_F(shared, timers_carry_over_an_exec)
{
	EXPECT_TURN_TAKEN(execute_successor(self->fd));
}

static int receive_and_take_a_turn(struct ktwheel_array *inherited, int channel)
{
	ktwheel_array_close(inherited);
	return attach_and_take_a_turn(receive_descriptor(channel));
}

TEST_F(shared, a_descriptor_passed_over_a_socket_attaches)
{
	int channel[2];

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_DGRAM, 0, channel));
	ASSERT_TRUE(send_descriptor(channel[0], self->fd, "array"));
	EXPECT_TURN_TAKEN(receive_and_take_a_turn(self->array, channel[1]));
}

/* Meanwhile nothing but a message in a socket holds the array. */
TEST_F(shared, expiries_that_fell_due_with_no_holder_wait_in_order)
{
	uint64_t start = now_ns() + SOON;
	int channel[2];

	REQUIRE_COUNTED_TIME();
	for (uint32_t i = 0; i < 20; i++)
		ASSERT_EQ(0, ktwheel_array_set(self->array, 100 - 5 * i, start + i * TICK));
	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_DGRAM, 0, channel));
	ASSERT_TRUE(send_descriptor(channel[0], self->fd, "array"));
	ktwheel_array_close(self->array);
	sleep_until(start + 20 * TICK);

	ASSERT_EQ(0, ktwheel_array_attach(&self->array, receive_descriptor(channel[1])));
	for (int i = 0; i < 20; i++)
		EXPECT_EQ(100 - 5 * i, next_expiry(self->array, 0));
	EXPECT_EQ(NOTHING, next_expiry(self->array, 0));
}

TEST_F(shared, a_successor_lists_what_is_pending)
{
	const struct { uint32_t index; uint64_t deadline; } pending[] = {
		{ 0, from_now(HOUR) },
		{ 7, PAST },
		{ 8, KTWHEEL_NEVER },
		{ 2 * KTW_SEGMENT_TIMERS, from_now(2 * HOUR) },
	};
	struct ktwheel_array *successor;
	uint32_t index = 0;
	uint64_t deadline;

	ASSERT_EQ(0, ktwheel_array_grow(self->array, 2 * KTW_SEGMENT_TIMERS + 1));
	ASSERT_EQ(0, ktwheel_array_set(self->array, 3, PAST));
	ASSERT_EQ(3, next_expiry(self->array, PATIENCE_MS));
	ASSERT_EQ(0, ktwheel_array_set(self->array, 4, from_now(HOUR)));
	ASSERT_EQ(0, ktwheel_array_clear(self->array, 4));
	for (size_t i = 0; i < ARRAY_SIZE(pending); i++)
		ASSERT_EQ(0, ktwheel_array_set(self->array, pending[i].index, pending[i].deadline));

	successor = attach_copy(self->fd);
	ASSERT_TRUE(successor);
	for (size_t i = 0; i < ARRAY_SIZE(pending); i++, index++) {
		ASSERT_EQ(1, ktwheel_array_find(successor, &index, &deadline));
		EXPECT_EQ(pending[i].index, index);
		EXPECT_EQ(pending[i].deadline, deadline);
	}
	EXPECT_EQ(0, ktwheel_array_find(successor, &index, &deadline));
	EXPECT_EQ(7, next_expiry(successor, PATIENCE_MS));
	ktwheel_array_close(successor);
}

TEST_F(shared, a_successor_gets_the_settings_and_owns_the_descriptor)
{
	struct ktwheel_options options = OPTIONS(.engine = KTWHEEL_ENGINE_KERNEL, .capacity = 5000,
						 .clock = KTWHEEL_CLOCK_BOOTTIME, .tick_ns = SOON);
	struct ktwheel_array *first, *successor;
	int fd;

	ASSERT_EQ(0, ktwheel_array_open(&first, 123, &options));
	fd = dup(ktwheel_array_fd(first));
	ktwheel_array_close(first);
	ASSERT_EQ(0, ktwheel_array_attach(&successor, fd));

	options = OPTIONS();
	ASSERT_EQ(0, ktwheel_array_get_options(successor, &options));
	EXPECT_EQ(KTWHEEL_ENGINE_KERNEL, options.engine);
	EXPECT_EQ(KTWHEEL_CLOCK_BOOTTIME, options.clock);
	EXPECT_EQ(SOON, options.tick_ns);
	EXPECT_EQ(5000, options.capacity);
	EXPECT_EQ(123, ktwheel_array_count(successor));
	EXPECT_EQ(fd, ktwheel_array_fd(successor));
	EXPECT_EQ(FD_CLOEXEC, fcntl(fd, F_GETFD));
	ktwheel_array_close(successor);
	EXPECT_EQ(-1, fcntl(fd, F_GETFD));
}

TEST_F(shared, a_holder_withdraws_an_expiry_that_another_would_have_read)
{
	struct ktwheel_array *other = attach_copy(self->fd);

	ASSERT_EQ(0, ktwheel_array_set(self->array, 1, now_ns() + SOON));
	ASSERT_EQ(0, ktwheel_array_set(self->array, 2, now_ns() + SOON));
	ASSERT_TRUE(EVENTUALLY(fdinfo(self->fd, "unread") == 2));
	EXPECT_EQ(0, ktwheel_array_clear(other, 1));
	EXPECT_EQ(0, ktwheel_array_set(other, 2, from_now(HOUR)));
	EXPECT_EQ(NOTHING, next_expiry(self->array, 0));
	ktwheel_array_close(other);
}

TEST_F(shared, every_call_sees_another_holders_growth)
{
	struct ktwheel_array *other = attach_copy(self->fd);
	uint32_t index = KTW_SEGMENT_TIMERS, found = 0;
	uint64_t deadline;

	EXPECT_EQ(-ERANGE, ktwheel_array_set(self->array, COUNT, PAST));
	ASSERT_EQ(0, ktwheel_array_grow(other, index + 1));
	EXPECT_EQ(0, ktwheel_array_set(self->array, index, PAST));
	EXPECT_EQ(index, next_expiry(other, PATIENCE_MS));

	index += KTW_SEGMENT_TIMERS;
	ASSERT_EQ(0, ktwheel_array_grow(other, index + 1));
	ASSERT_EQ(0, ktwheel_array_set(other, index, PAST));
	EXPECT_EQ(index, next_expiry(self->array, PATIENCE_MS));

	index += KTW_SEGMENT_TIMERS;
	ASSERT_EQ(0, ktwheel_array_grow(other, index + 1));
	ASSERT_EQ(0, ktwheel_array_set(other, index, KTWHEEL_NEVER));
	EXPECT_EQ(0, ktwheel_array_clear(self->array, index));

	index += KTW_SEGMENT_TIMERS;
	ASSERT_EQ(0, ktwheel_array_grow(other, index + 1));
	ASSERT_EQ(0, ktwheel_array_set(other, index, KTWHEEL_NEVER));
	EXPECT_EQ(1, ktwheel_array_find(self->array, &found, &deadline));
	EXPECT_EQ(index, found);

	ASSERT_EQ(0, ktwheel_array_grow(other, index + 2));
	EXPECT_EQ(0, ktwheel_array_grow(self->array, COUNT));
	EXPECT_EQ(index + 2, ktwheel_array_count(self->array));
	EXPECT_EQ(-ERANGE, ktwheel_array_set(self->array, index + 2, PAST));
	ktwheel_array_close(other);
}

TEST_F(shared, attach_completes_a_set_that_was_cut_short)
{
	const uint32_t count = KTW_SEGMENT_TIMERS + COUNT;
	struct ktwheel_array *attached[4];

	ASSERT_EQ(0, ktwheel_array_grow(self->array, count));
	for (int writes = 1; writes <= 4; writes++) {
		uint32_t index = writes % 2 ? count - writes : (uint32_t)writes;

		ASSERT_TRUE(cut_a_set_short(self->fd, index, writes));
		sleep_past(SOON);
		ASSERT_EQ(0, fdinfo(self->fd, "unread"));
		attached[writes - 1] = attach_copy(self->fd);
		ASSERT_EQ(index, next_expiry(self->array, 0));
	}
	/* Not sooner: a close starts a sweep, which would complete the next set too. */
	for (size_t i = 0; i < ARRAY_SIZE(attached); i++)
		ktwheel_array_close(attached[i]);
}

TEST_F(shared, a_set_that_was_cut_short_does_not_hide_the_next)
{
	static const uint32_t neighbours[] = { 0, 1, KTW_LINE_TIMERS, KTW_GROUP_TIMERS };

	for (size_t i = 0; i < 4 * ARRAY_SIZE(neighbours); i++) {
		int index = neighbours[i / 4], expired;

		ASSERT_TRUE(cut_a_set_short(self->fd, 0, 1 + i % 4));
		ASSERT_EQ(0, ktwheel_array_set(self->array, index, now_ns() + SOON));
		sleep_past(SOON);
		do {
			expired = next_expiry(self->array, 0);
		} while (expired == 0 && index != 0);
		ASSERT_EQ(index, expired);
		/* Leaves no post behind, and lets the wheel fall idle. */
		ktwheel_array_clear(self->array, 0);
		ktwheel_array_close(attach_copy(self->fd));
	}
}

/* Returns attach's error, if it left no handle and did not close @fd. */
static int attach_error(int fd)
{
	struct ktwheel_array *array = (void *)&fd;
	int flags = fcntl(fd, F_GETFD), err = ktwheel_array_attach(&array, fd);

	return !array && fcntl(fd, F_GETFD) == flags ? err : 0;
}

TEST(attach_refuses_what_is_not_the_device)
{
	int pipe_ends[2];

	ASSERT_EQ(0, pipe(pipe_ends));
	EXPECT_EQ(-ENOTTY, attach_error(pipe_ends[0]));
	EXPECT_EQ(-ENOTTY, attach_error(open("/dev/null", O_RDWR)));
	EXPECT_EQ(-ENOTTY, attach_error(timerfd_create(CLOCK_MONOTONIC, 0)));
	EXPECT_EQ(-EBADF, attach_error(-1));
	EXPECT_EQ(-EINVAL, ktwheel_array_attach(NULL, pipe_ends[0]));
}

TEST(attach_refuses_the_user_engine)
{
	for (uint32_t clock = 0; clock <= KTWHEEL_CLOCK_MANUAL; clock++) {
		struct ktwheel_options options =
			OPTIONS(.engine = KTWHEEL_ENGINE_USER, .clock = clock);
		struct ktwheel_array *array;

		ASSERT_EQ(0, ktwheel_array_open(&array, COUNT, &options));
		EXPECT_EQ(-EOPNOTSUPP, attach_error(ktwheel_array_fd(array)));
		ktwheel_array_close(array);
	}
}

TEST_F(shared, attach_refuses_a_wheel_and_a_fresh_descriptor)
{
	struct ktwheel *wheel;

	ASSERT_EQ(0, ktwheel_open(&wheel, &OPTIONS(.engine = KTWHEEL_ENGINE_KERNEL)));
	EXPECT_EQ(-ENOTTY, attach_error(ktwheel_fd(wheel)));
	EXPECT_EQ(-ENOTTY, attach_error(ktw_open()));
	ktwheel_close(wheel);
}

TEST_F(shared, attach_refuses_another_time_namespace)
{
	REQUIRE_GUEST();
	ASSERT_EQ(0, unshare(CLONE_NEWTIME));
	ASSERT_EQ(0, write_file("/proc/self/timens_offsets", "monotonic 1000 0"));
	EXPECT_EQ(EXDEV, IN_CHILD(-attach_error(self->fd)));
}

TEST_F(shared, attach_without_address_space_fails_cleanly)
{
	struct rlimit usual, tight;
	int err;

	ASSERT_EQ(0, ktwheel_array_grow(self->array, 8 * KTW_SEGMENT_TIMERS));
	ASSERT_EQ(0, getrlimit(RLIMIT_AS, &usual));
	tight = usual;
	tight.rlim_cur = read_labelled("/proc/self/status", "VmSize:") * 1024 +
			 2 * sizeof(struct ktw_segment);
	ASSERT_EQ(0, setrlimit(RLIMIT_AS, &tight));
	err = attach_error(self->fd);
	ASSERT_EQ(0, setrlimit(RLIMIT_AS, &usual));
	EXPECT_EQ(-ENOMEM, err);
	EXPECT_TURN_TAKEN(attach_and_take_a_turn(dup(self->fd)));
}

TEST_HARNESS_MAIN
