// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The per-user caps, whose account a wheel is charged to, and the tick's floor. */
#include "../../support/pass_descriptor.h"
#include "delivery.h"
#include "users.h"

static const struct {
	const char *path;
	int value;
} defaults[] = {
	{ PARAMETERS "max_user_wheels", 1024 },
	{ PARAMETERS "max_user_timers", 1 << 24 },
	{ PARAMETERS "max_user_targets", 65536 },
	{ PARAMETERS "min_tick_ns", 1000 },
};

FIXTURE(limits) {
};

FIXTURE_SETUP(limits)
{
	REQUIRE_GUEST();
	REQUIRE_DEVICE();
	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++) {
		ASSERT_EQ(defaults[i].value, read_number(defaults[i].path))
			TH_LOG("%s", defaults[i].path);
	}
	ASSERT_EQ(0, admit_all_users());
}

FIXTURE_TEARDOWN(limits)
{
	for (size_t i = 0; i < ARRAY_SIZE(defaults); i++)
		write_file(defaults[i].path, "%d", defaults[i].value);
	restore_access_and_budget();
}

TEST_F(limits, wheels_are_capped_per_user)
{
	int first;

	ASSERT_EQ(0, write_file(PARAMETERS "max_user_wheels", "2"));
	first = open_as(USER);
	ASSERT_LE(0, open_as(USER));
	EXPECT_EQ(-EDQUOT, open_as(USER));
	EXPECT_LE(0, open_as(OTHER_USER));
	EXPECT_EQ(3, live_wheels());
	close(first);
	EXPECT_LE(0, open_as(USER));
	EXPECT_EQ(-EDQUOT, open_as(USER));
}

TEST_F(limits, root_is_not_exempt)
{
	ASSERT_EQ(0, write_file(PARAMETERS "max_user_wheels", "0"));
	EXPECT_EQ(-EDQUOT, ktw_open());
}

TEST_F(limits, timers_are_capped_over_all_of_the_openers_wheels)
{
	int first = open_as(USER), second = open_as(USER), other = open_as(OTHER_USER);
	struct ktw_request request = { .op = KTW_OP_ADD, .index = CHUNK };
	int32_t result;

	ASSERT_EQ(0, write_file(PARAMETERS "max_user_timers", "%u", 3 * CHUNK));
	ASSERT_EQ(0, add_series(first, 2 * CHUNK, KTW_NEVER, 0));
	ASSERT_EQ(0, ktw_add_in(second, 0, HOUR));

	EXPECT_EQ(-EDQUOT, ktw_add_in(second, CHUNK, HOUR));
	EXPECT_EQ(-EDQUOT, ktw_reserve(second, .first = CHUNK, .count = 1));
	ASSERT_EQ(1, ktw_batch(second, &request, &result, 1));
	EXPECT_EQ(-EDQUOT, result);
	EXPECT_EQ(3 * CHUNK, live_timers());
	EXPECT_EQ(0, ktw_add_in(second, CHUNK - 1, HOUR));
	EXPECT_EQ(0, ktw_reserve(other, .count = 3 * CHUNK));

	close(first);
	EXPECT_EQ(0, ktw_reserve(second, .count = 3 * CHUNK));
	EXPECT_EQ(-EDQUOT, ktw_add_in(second, 3 * CHUNK, HOUR));
}

TEST_F(limits, reserve_over_the_cap_allocates_nothing)
{
	int fd = ktw_open();

	ASSERT_EQ(0, write_file(PARAMETERS "max_user_timers", "%u", 3 * CHUNK));
	EXPECT_EQ(-EDQUOT, ktw_reserve(fd, .count = 4 * CHUNK));
	EXPECT_EQ(0, live_timers());
	EXPECT_EQ(0, ktw_setup(fd, .clock = CLOCK_BOOTTIME));
}

TEST_F(limits, lowered_cap_spares_what_exists)
{
	uint64_t first = from_now(10 * MSEC);
	int fd = ktw_open();

	ASSERT_EQ(0, ktw_reserve(fd, .count = 2 * CHUNK));
	ASSERT_EQ(0, write_file(PARAMETERS "max_user_timers", "1"));
	EXPECT_EQ(-EDQUOT, ktw_add_in(fd, 2 * CHUNK, HOUR));
	EXPECT_EQ(0, ktw_reserve(fd, .count = 2 * CHUNK));
	ASSERT_EQ(0, add_series(fd, 2 * CHUNK, first, 0));
	expect_series(_metadata, fd, 2 * CHUNK, first, 0);
}

TEST_F(limits, targets_are_capped_over_all_of_the_openers_wheels)
{
	int first = open_as(USER), second = open_as(USER), other = open_as(OTHER_USER);

	ASSERT_EQ(0, write_file(PARAMETERS "max_user_targets", "2"));
	ASSERT_EQ(0, ktw_target(first, .count = 1, .signo = SIGURG));
	ASSERT_EQ(0, ktw_target(second, .count = 1, .signo = SIGURG));
	EXPECT_EQ(-EDQUOT, ktw_target(second, .first = 1, .count = 1, .signo = SIGURG));
	EXPECT_EQ(1, fdinfo(second, "targets"));
	EXPECT_EQ(0, ktw_target(other, .count = 1, .signo = SIGURG));

	/* A drop and a close each give a target back. */
	ASSERT_EQ(0, ktw_target(second, .count = 1));
	EXPECT_EQ(0, ktw_target(second, .first = 1, .count = 1, .signo = SIGURG));
	close(first);
	EXPECT_EQ(0, ktw_target(second, .first = 2, .count = 1, .signo = SIGURG));
	EXPECT_EQ(-EDQUOT, ktw_target(second, .first = 3, .count = 1, .signo = SIGURG));
}

TEST_F(limits, target_can_be_replaced_at_the_cap)
{
	int fd = ktw_open();

	ASSERT_EQ(0, write_file(PARAMETERS "max_user_targets", "1"));
	ASSERT_EQ(0, ktw_target(fd, .count = 1, .signo = SIGURG));
	EXPECT_EQ(0, ktw_target(fd, .count = 1, .signo = SIGWINCH));
}

/* Workers that come and go must not use up the quota of a wheel that stays. */
TEST_F(limits, targets_that_have_exited_do_not_count)
{
	int fd = ktw_open(), failed = 0;

	ASSERT_EQ(0, write_file(PARAMETERS "max_user_targets", "4"));
	for (uint32_t index = 0; index < 12; index++)
		failed += IN_CHILD(!!ktw_target(fd, .first = index, .count = 1, .signo = SIGURG));
	EXPECT_EQ(0, failed);
}

/* A user namespace: who makes it, its map of ids, and which of those ids then opens the device. */
struct container {
	uid_t creator;
	const char *map;
	uid_t user;
	bool nests;	/* @user first makes a namespace of its own */
};

/* Stops for its parent to map its ids. */
static int open_inside(const struct container *container, int socket)
{
	char text[] = "wheel";

	if (become_user(container->creator) || unshare(CLONE_NEWUSER))
		return 1;
	raise(SIGSTOP);
	if (setresgid(0, 0, 0) || become_user(container->user) ||
	    (container->nests && unshare(CLONE_NEWUSER)))
		return 2;
	return !send_descriptor(socket, ktw_open(), text);
}

/* Returns a wheel that was opened in a new container. */
static int open_in(struct container container)
{
	int sockets[2];
	char path[64];
	pid_t child;

	if (socketpair(AF_UNIX, SOCK_DGRAM, 0, sockets))
		return -errno;
	child = START_CHILD(open_inside(&container, sockets[0]));
	waitpid(child, NULL, WUNTRACED);
	for (const char *kind = "ug"; *kind; kind++) {
		snprintf(path, sizeof(path), "/proc/%d/%cid_map", child, *kind);
		write_file(path, "%s", container.map);
	}
	kill(child, SIGCONT);
	return child_result(child) ? -ECHILD : receive_descriptor(sockets[1]);
}

#define OPEN_IN(who, ids, ...) \
	open_in((struct container){ .creator = (who), .map = (ids), __VA_ARGS__ })

#define FIRST_RANGE	"0 100000 65536"
#define SECOND_RANGE	"0 200000 65536"

TEST_F(limits, each_of_roots_containers_has_its_own_account)
{
	int first = OPEN_IN(0, FIRST_RANGE), second = OPEN_IN(0, SECOND_RANGE), root = ktw_open();

	ASSERT_EQ(0, write_file(PARAMETERS "max_user_timers", "%u", CHUNK));
	ASSERT_EQ(0, ktw_reserve(first, .count = CHUNK));
	EXPECT_EQ(0, ktw_reserve(second, .count = CHUNK));
	EXPECT_EQ(0, ktw_reserve(root, .count = CHUNK));
	EXPECT_EQ(100000, fdinfo(first, "account"));
	EXPECT_EQ(200000, fdinfo(second, "account"));
	EXPECT_EQ(0, fdinfo(root, "account"));
	/* A namespace that keeps the ids as they are is no container. */
	EXPECT_EQ(5, fdinfo(OPEN_IN(0, "0 0 65536", .user = 5), "account"));
}

TEST_F(limits, container_gains_no_account_by_its_other_ids_or_by_nesting)
{
	ASSERT_EQ(0, write_file(PARAMETERS "max_user_timers", "%u", CHUNK));
	ASSERT_EQ(0, ktw_reserve(OPEN_IN(0, FIRST_RANGE), .count = CHUNK));
	EXPECT_EQ(-EDQUOT, ktw_reserve(OPEN_IN(0, FIRST_RANGE, .user = 5), .count = 1));
	EXPECT_EQ(-EDQUOT, ktw_reserve(OPEN_IN(0, FIRST_RANGE, .user = 5, .nests = true),
				       .count = 1));
}

TEST_F(limits, user_gains_no_account_by_making_a_namespace)
{
	int fd = OPEN_IN(USER, FIRST_RANGE, .user = 5);

	ASSERT_EQ(0, write_file(PARAMETERS "max_user_timers", "%u", CHUNK));
	ASSERT_EQ(0, ktw_reserve(open_as(USER), .count = CHUNK));
	EXPECT_EQ(-EDQUOT, ktw_reserve(fd, .count = 1));
	EXPECT_EQ(-EDQUOT, ktw_reserve(OPEN_IN(USER, SECOND_RANGE), .count = 1));
	EXPECT_EQ(USER, fdinfo(fd, "account"));
}

TEST_F(limits, tick_has_an_adjustable_floor)
{
	int fd = ktw_open();

	EXPECT_EQ(-EINVAL, write_file(PARAMETERS "min_tick_ns", "%u", KTW_TICK_MIN_NS - 1));
	EXPECT_EQ(-EINVAL, write_file(PARAMETERS "min_tick_ns", "%u", KTW_TICK_MAX_NS + 1));
	ASSERT_EQ(0, write_file(PARAMETERS "min_tick_ns", "%llu", 5 * MSEC));
	EXPECT_EQ(-EINVAL, ktw_setup(fd, .clock = CLOCK_MONOTONIC, .tick_ns = 5 * MSEC - 1));
	EXPECT_EQ(0, ktw_setup(fd, .clock = CLOCK_MONOTONIC, .tick_ns = 5 * MSEC));
	/* The default tick is no way round the floor. */
	EXPECT_EQ(5 * MSEC, ktw_info(ktw_open()).tick_ns);
	EXPECT_EQ(5 * MSEC, ktw_info(ktw_open_with(CLOCK_MONOTONIC, 0)).tick_ns);
}

TEST_HARNESS_MAIN
