// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* KTW_IOC_CLAIM: its arguments, the tickets that it gives, how it waits and whom it wakes. */
#include <sys/syscall.h>
#include <sys/time.h>

#include "delivery.h"
#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, array) { .flags = ARRAY_FLAGS, .capacity = KTW_SEGMENT_TIMERS };

#define CLAIMERS	4

/* Returns the index that it claimed for an hour, or -ETIMEDOUT, or the ioctl's error. */
static int claim_one(int fd, uint64_t until)
{
	struct ktw_lease lease;
	int got = ktw_claim(fd, &lease, 1, HOUR, until);

	return got == 1 ? (int)lease.index : got ?: -ETIMEDOUT;
}

TEST_F(wheel, refused_claim_takes_nothing)
{
	struct ktw_lease lease;
	const uintptr_t to = (uintptr_t)&lease;
	const struct ktw_claim refused[] = {
		{ .leases = to, .count = 0, .hold_ns = SEC },
		{ .leases = to, .count = 1, .hold_ns = 0 },
		{ .leases = to, .count = 1, .hold_ns = SEC, .flags = 1 },
		{ .leases = to, .count = 1, .hold_ns = SEC, .reserved[0] = 1 },
		{ .leases = to, .count = 1, .hold_ns = SEC, .reserved[1] = 1 },
	};

	ASSERT_EQ(0, start_series(&self->wheel, 1, PAST, 0));
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		EXPECT_EQ(-EINVAL, ktw_ioctl(self->fd, KTW_IOC_CLAIM, &refused[i]))
			TH_LOG("case %zu", i);
	}
	EXPECT_EQ(-EFAULT, ktw_claim(self->fd, NULL, 1, SEC, 0));
	EXPECT_EQ(-EFAULT, ktw_claim(self->fd, memory_edge() - 8, 1, SEC, KTW_NEVER));
	EXPECT_EQ(PAST | KTW_STATE_HELD, word_load(word_of(&self->wheel, 0)));
	EXPECT_EQ(0, claim_one(self->fd, 0));
}

TEST_F(wheel, ticket_is_the_armed_word_and_nothing_else_is_written)
{
	struct ktw_lease leases[2], expected[2];
	uint64_t before = now_ns();

	memset(leases, 0x5a, sizeof(leases));
	memset(expected, 0x5a, sizeof(expected));
	ASSERT_EQ(0, ktw_add_at(self->fd, 5, PAST));
	ASSERT_EQ(1, ktw_claim(self->fd, leases, 2, HOUR, 0));
	expected[0] = (struct ktw_lease){ 5, 0, word_load(word_of(&self->wheel, 5)) };
	EXPECT_EQ(0, memcmp(expected, leases, sizeof(leases)));
	EXPECT_EQ(KTW_STATE_ARMED, leases[0].ticket & KTW_WORD_STATE);
	EXPECT_LE(before + HOUR, leases[0].ticket & KTW_WORD_DEADLINE);
	EXPECT_GE(from_now(HOUR), leases[0].ticket & KTW_WORD_DEADLINE);
	EXPECT_FALSE(ktw_readable(self->fd, 0));
}

TEST_F(wheel, lease_expires_again_under_a_new_ticket)
{
	struct ktw_lease first, second;

	ASSERT_EQ(0, start_series(&self->wheel, 1, PAST, 0));
	for (uint64_t hold = 1; hold < SEC; hold *= 3000) {
		ASSERT_EQ(1, ktw_claim(self->fd, &first, 1, hold, KTW_NEVER));
		ASSERT_EQ(1, ktw_claim(self->fd, &second, 1, 1, KTW_NEVER));
		EXPECT_LE(first.ticket & KTW_WORD_DEADLINE, now_ns());
		EXPECT_LT(first.ticket, second.ticket);
	}
	ASSERT_EQ(1, ktw_claim(self->fd, &first, 1, UINT64_MAX, KTW_NEVER));
	EXPECT_EQ(KTW_NEVER | KTW_STATE_ARMED, first.ticket);
}

TEST_F(wheel, takes_as_many_as_fit_in_order_and_each_once)
{
	static struct ktw_lease leases[2000];
	uint32_t got = 0;

	ASSERT_EQ(0, add_series(self->fd, 1500, PAST, 0));
	ASSERT_EQ(3, ktw_claim(self->fd, leases, 3, HOUR, 0));
	for (got = 3; got < 1500;) {
		int more = ktw_claim(self->fd, leases + got, ARRAY_SIZE(leases) - got, HOUR, 0);

		ASSERT_LT(0, more);
		got += more;
	}
	for (uint32_t i = 0; i < got; i++)
		ASSERT_EQ(i, leases[i].index);
	EXPECT_EQ(1500, fdinfo(self->fd, "armed"));
	EXPECT_EQ(0, fdinfo(self->fd, "unread"));
}

TEST_F(wheel, buffer_that_ends_early_loses_no_expiry)
{
	struct ktw_lease *leases = (struct ktw_lease *)memory_edge() - 3;
	int got;

	ASSERT_EQ(0, add_series(self->fd, 10, PAST, 0));
	got = ktw_claim(self->fd, leases, 10, HOUR, 0);
	got = got == -EFAULT ? 0 : got;
	ASSERT_LE(0, got);
	EXPECT_GE(3, got);
	EXPECT_EQ(10 - got, fdinfo(self->fd, "unread"));
	EXPECT_EQ(got, claim_one(self->fd, 0));
}

TEST_F(wheel, waits_until_the_time_given_though_the_descriptor_does_not_block)
{
	uint64_t until = from_now(20 * MSEC) + 1;

	ASSERT_EQ(0, start_series(&self->wheel, 1, from_now(HOUR), 0));
	EXPECT_EQ(-ETIMEDOUT, claim_one(self->fd, 0));
	EXPECT_EQ(-ETIMEDOUT, claim_one(self->fd, PAST));
	EXPECT_EQ(-ETIMEDOUT, claim_one(self->fd, until));
	EXPECT_LE(until, now_ns());
	EXPECT_TRUE(!time_is_bounded() || now_ns() < until + WAKE_UP);

	until = from_now(5 * MSEC);
	ASSERT_EQ(0, start_at(&self->wheel, 0, until));
	EXPECT_EQ(0, claim_one(self->fd, UINT64_MAX));
	EXPECT_LE(until, now_ns());
	EXPECT_TRUE(!time_is_bounded() || now_ns() < until + MSEC + WAKE_UP);
}

TEST_F(wheel, claimer_works_off_a_backlog)
{
	const uint32_t lines = 4000;
	uint64_t tick = after_preparing();

	REQUIRE_TIME_TO_PREPARE();
	ASSERT_EQ(0, pile_up(&self->wheel, lines, tick));
	ASSERT_EQ(0, start_at(&self->wheel, lines * KTW_LINE_TIMERS, tick + MSEC));
	EXPECT_EQ(lines * KTW_LINE_TIMERS, claim_one(self->fd, KTW_NEVER));
	EXPECT_TRUE(!time_is_bounded() || now_ns() < tick + 2 * MSEC);
}

static void do_nothing(int signo)
{
}

TEST_F(wheel, handled_signal_gives_eintr_even_with_sa_restart)
{
	struct sigaction action = { .sa_handler = do_nothing, .sa_flags = SA_RESTART };
	struct itimerval every = { .it_interval.tv_usec = 10000, .it_value.tv_usec = 10000 };

	ASSERT_EQ(0, sigaction(SIGALRM, &action, NULL) ?: setitimer(ITIMER_REAL, &every, NULL));
	EXPECT_EQ(-EINTR, claim_one(self->fd, KTW_NEVER));
}

/* How often @pid has gone to sleep. */
static int64_t sleeps_of(pid_t pid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	return read_labelled(path, "voluntary_ctxt_switches:");
}

static bool sleeps_in_an_ioctl(pid_t pid)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/syscall", pid);
	return read_number(path) == SYS_ioctl;
}

/* Starts a process that exits with the index that it claims, and waits until it sleeps. */
static pid_t start_claimer(int fd)
{
	pid_t claimer = START_CHILD(claim_one(fd, from_now(PATIENCE_MS * MSEC)));

	return EVENTUALLY(sleeps_in_an_ioctl(claimer)) ? claimer : 0;
}

TEST_F(wheel, stop_and_continue_do_not_end_the_wait)
{
	pid_t claimer = start_claimer(self->fd);

	ASSERT_LT(0, claimer);
	kill(claimer, SIGSTOP);
	ASSERT_EQ(claimer, waitpid(claimer, NULL, WUNTRACED));
	kill(claimer, SIGCONT);
	ASSERT_EQ(0, ktw_add_in(self->fd, 7, 5 * MSEC));
	EXPECT_EQ(7, child_result(claimer));
}

TEST_F(wheel, expiry_wakes_one_claimer)
{
	pid_t claimers[CLAIMERS], woken;
	int64_t sleeps[CLAIMERS];
	int status;

	for (int i = 0; i < CLAIMERS; i++) {
		claimers[i] = start_claimer(self->fd);
		ASSERT_LT(0, claimers[i]);
		sleeps[i] = sleeps_of(claimers[i]);
	}
	ASSERT_EQ(0, ktw_add_in(self->fd, 7, 5 * MSEC));
	woken = wait(&status);
	EXPECT_EQ(7, WEXITSTATUS(status));
	for (int i = 0; i < CLAIMERS; i++) {
		if (claimers[i] == woken)
			continue;
		EXPECT_TRUE(EVENTUALLY(sleeps_in_an_ioctl(claimers[i])));
		EXPECT_EQ(sleeps[i], sleeps_of(claimers[i]));
		kill(claimers[i], SIGKILL);
		child_result(claimers[i]);
	}
}

TEST_F(wheel, claimer_that_leaves_expiries_wakes_the_next)
{
	uint64_t deadline;
	pid_t claimers[CLAIMERS];
	unsigned int seen = 0;

	for (int i = 0; i < CLAIMERS; i++)
		claimers[i] = start_claimer(self->fd);
	deadline = from_now(5 * MSEC);
	ASSERT_EQ(0, start_series(&self->wheel, CLAIMERS, deadline, 0));
	for (int i = 0; i < CLAIMERS; i++)
		seen |= 1U << (child_result(claimers[i]) & 31);
	EXPECT_EQ((1U << CLAIMERS) - 1, seen);
	EXPECT_GT(deadline + PATIENCE_MS * MSEC / 2, now_ns());
}

TEST_F(wheel, claimer_that_is_killed_as_it_wakes_passes_the_wake_up_on)
{
	uint64_t start = now_ns();
	pid_t first, second;

	/* On one CPU, neither claimer runs between the expiry and the kill. */
	REQUIRE_TIME_TO_PREPARE();
	first = start_claimer(self->fd);
	second = start_claimer(self->fd);
	ASSERT_EQ(0, become_real_time(1));
	ASSERT_EQ(0, ktw_add_at(self->fd, 7, PAST));
	kill(first, SIGKILL);
	EXPECT_EQ(-SIGKILL, child_result(first));
	/* If the first took the lease as it died, let that lease run out. */
	if (state_of(&self->wheel, 7) == KTW_STATE_ARMED && sleeps_in_an_ioctl(second))
		ASSERT_EQ(0, start_at(&self->wheel, 7, PAST));
	EXPECT_EQ(7, child_result(second));
	EXPECT_GT(start + SEC, now_ns());
}

TEST_F(wheel, poller_is_woken_beside_a_claimer)
{
	pid_t claimer = start_claimer(self->fd);

	ASSERT_LT(0, claimer);
	ASSERT_EQ(0, start_series(&self->wheel, 2, from_now(5 * MSEC), 0));
	EXPECT_TRUE(ktw_readable(self->fd, PATIENCE_MS));
	EXPECT_EQ(0, child_result(claimer));
}

TEST(claim_works_on_a_wheel_with_no_mapping_and_keeps_the_cookie)
{
	struct ktw_query query;
	int fd;

	REQUIRE_DEVICE();
	fd = ktw_open();
	EXPECT_EQ(-ETIMEDOUT, claim_one(fd, 0));
	ASSERT_EQ(0, ktw_add_in(fd, 3, MSEC));
	ASSERT_EQ(3, claim_one(fd, KTW_NEVER));
	ASSERT_EQ(0, ktw_query(fd, 3, &query));
	EXPECT_EQ(cookie_of(3), query.cookie);
	EXPECT_LT(from_now(HOUR / 2), query.deadline_ns);
}

TEST_HARNESS_MAIN
