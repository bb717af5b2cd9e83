// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Signals and claims on two CPUs: against an exec, an exit, a drop and each other. */
#include <pthread.h>

#include "delivery.h"
#include "race.h"
#include "signals.h"
#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, array) {
	.flags = ARRAY_FLAGS,
	.tick = KTW_TICK_MIN_NS,
	.capacity = KTW_SEGMENT_TIMERS,
};

static int expire_for_ever(int fd, uint32_t *expiries)
{
	while (!ktw_add(fd, .flags = KTW_ABSOLUTE | KTW_REPLACE))
		__atomic_fetch_add(expiries, 1, __ATOMIC_SEQ_CST);
	return 1;
}

/* Starts a process that expires timer 0 over and over, on the other CPU. */
static pid_t start_expiring(int fd, uint32_t *expiries)
{
	pid_t child = START_CHILD(run_on_cpu(1) ?: expire_for_ever(fd, expiries));

	run_on_cpu(0);
	return child;
}

static bool sees_two_more(const uint32_t *expiries)
{
	uint32_t before = __atomic_load_n(expiries, __ATOMIC_SEQ_CST);

	return EVENTUALLY(__atomic_load_n(expiries, __ATOMIC_SEQ_CST) > before + 2);
}

static void do_nothing(int signo)
{
}

/* The exec removes the handler, so a signal that reaches the new program ends it. */
static int exec_as_a_target(int fd, uint32_t flags)
{
	signal(SIGUSR1, do_nothing);
	return -ktw_target(fd, .count = 1, .signo = SIGUSR1, .flags = flags) ?:
	       execlp("true", "true", NULL);
}

TEST_F_TIMEOUT(wheel, no_signal_crosses_an_exec, LONG_TEST_S)
{
	uint32_t *expiries = shared_page();
	pid_t sender;

	REQUIRE_SECOND_CPU();
	sender = start_expiring(self->fd, expiries);
	EXPECT_TRUE(sees_two_more(expiries));
	for (uint32_t round = race_rounds(24); round; round--)
		EXPECT_EQ(0, IN_CHILD(exec_as_a_target(self->fd, round % 2 * KTW_TARGET_THREAD)));
	kill(sender, SIGKILL);
	EXPECT_EQ(-SIGKILL, child_result(sender));
}

static void *return_at_once(void *unused)
{
	return NULL;
}

static int die_as_a_target(int fd, bool threaded)
{
	pthread_t thread;

	if (threaded && pthread_create(&thread, NULL, return_at_once, NULL))
		return 1;
	return -ktw_target(fd, .count = 1, .signo = SIGKILL) ?: pause();
}

/* The other CPU goes on sending while the target exits and is reaped. */
TEST_F_TIMEOUT(wheel, target_may_die_as_it_is_signalled, LONG_TEST_S)
{
	uint32_t *expiries = shared_page();
	pid_t sender;

	REQUIRE_SECOND_CPU();
	sender = start_expiring(self->fd, expiries);
	EXPECT_TRUE(sees_two_more(expiries));
	for (uint32_t round = race_rounds(60); round; round--)
		EXPECT_EQ(-SIGKILL, IN_CHILD(die_as_a_target(self->fd, round % 2)));
	EXPECT_TRUE(sees_two_more(expiries));
	kill(sender, SIGKILL);
	EXPECT_EQ(-SIGKILL, child_result(sender));
}

TEST_F_TIMEOUT(wheel, no_signal_is_sent_once_a_drop_has_returned, LONG_TEST_S)
{
	uint32_t *expiries = shared_page();
	pid_t sender;

	REQUIRE_SECOND_CPU();
	ASSERT_EQ(0, block_signals());
	sender = start_expiring(self->fd, expiries);
	for (uint32_t round = race_rounds(100); round && __test_passed(_metadata); round--) {
		EXPECT_EQ(0, ktw_target(self->fd, .count = 1, .signo = SIGUSR1));
		EXPECT_EQ(SIGUSR1, take_signal(NULL, PATIENCE_MS));
		EXPECT_EQ(0, ktw_target(self->fd, .count = 1));
		take_signal(NULL, 0);
		EXPECT_TRUE(sees_two_more(expiries));
		EXPECT_EQ(-EAGAIN, take_signal(NULL, 0));
	}
	kill(sender, SIGKILL);
	EXPECT_EQ(-SIGKILL, child_result(sender));
}

#define CLAIMERS	3
#define LEASES		1000

/* Counts each index that it claims, until it claims one past LEASES. */
static int count_claims(int fd, int cpu, uint8_t *claims)
{
	struct ktw_lease lease;

	run_on_cpu(cpu);
	while (ktw_claim(fd, &lease, 1, HOUR, from_now(PATIENCE_MS * MSEC)) == 1) {
		if (lease.index >= LEASES)
			return 0;
		__atomic_fetch_add(&claims[lease.index], 1, __ATOMIC_SEQ_CST);
	}
	return 1;
}

TEST_F_TIMEOUT(wheel, each_expiry_goes_to_one_claimer, LONG_TEST_S)
{
	uint8_t *claims = shared_page();
	pid_t claimers[CLAIMERS];
	int wrong = 0;

	ASSERT_EQ(0, ktw_reserve(self->fd, .count = LEASES + CLAIMERS));
	for (int i = 0; i < CLAIMERS; i++)
		claimers[i] = START_CHILD(count_claims(self->fd, i % 2, claims));
	ASSERT_EQ(0, start_series(&self->wheel, LEASES, from_now(MSEC), 200 * USEC));
	EXPECT_TRUE(EVENTUALLY(ktw_status(self->fd, 0).fired == LEASES));
	for (int i = 0; i < CLAIMERS; i++)
		ASSERT_EQ(0, start_at(&self->wheel, LEASES + i, PAST));
	for (int i = 0; i < CLAIMERS; i++)
		EXPECT_EQ(0, child_result(claimers[i]));
	for (int index = 0; index < LEASES; index++)
		wrong += claims[index] != 1;
	EXPECT_EQ(0, wrong);
}

TEST_HARNESS_MAIN
