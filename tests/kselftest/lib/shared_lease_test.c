// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Leases between processes: who is woken, and which calls enter the kernel. */
#include "lib_shared_array.h"
#include "syscall_counter.h"

#define CLAIMERS	32
#define EXPIRIES	100

/* Returns the index, or NOTHING or an error as an exit status. */
static int claim_one(struct ktwheel_array *array)
{
	struct ktwheel_lease lease;
	int count = ktwheel_lease_claim(array, &lease, 1, HOUR, PATIENCE_MS);

	return count == 1 ? (int)lease.index : count ?: NOTHING;
}

static int end_each_lease(struct ktwheel_array *array, atomic_int *ended)
{
	struct ktwheel_lease lease;

	while (ktwheel_lease_claim(array, &lease, 1, HOUR, -1) == 1 &&
	       !ktwheel_lease_end(array, &lease))
		++*ended;
	return 1;
}

static int64_t sleeps_of(const pid_t *pids, int count)
{
	int64_t sleeps = 0;
	char path[32];

	for (int i = 0; i < count; i++) {
		snprintf(path, sizeof(path), "/proc/%d/status", pids[i]);
		sleeps += read_labelled(path, "voluntary_ctxt_switches:");
	}
	return sleeps;
}

/* In counted time, on one CPU, a sleep ends only after the others have run until they wait. */
static void let_others_run(void)
{
	sleep_ns(50 * MSEC);
}

static int start_soon(struct ktwheel_array *array, uint32_t index)
{
	struct ktwheel_lease lease;

	return ktwheel_lease_start(array, index, now_ns() + SOON, &lease);
}

TEST_F(shared, an_expiry_wakes_one_claimer)
{
	atomic_int *ended = shared_memory(sizeof(*ended));
	pid_t claimers[CLAIMERS];
	int64_t sleeps;

	REQUIRE_COUNTED_TIME();
	for (int i = 0; i < CLAIMERS; i++)
		claimers[i] = START_CHILD(end_each_lease(self->array, ended));
	let_others_run();
	sleeps = sleeps_of(claimers, CLAIMERS);
	for (int i = 0; i < EXPIRIES; i++) {
		EXPECT_EQ(0, start_soon(self->array, 0));
		EXPECT_TRUE(reaches(ended, i + 1));
	}
	let_others_run();
	EXPECT_EQ(EXPIRIES, sleeps_of(claimers, CLAIMERS) - sleeps);
	for (int i = 0; i < CLAIMERS; i++) {
		kill(claimers[i], SIGKILL);
		EXPECT_EQ(-SIGKILL, child_result(claimers[i]));
	}
}

TEST_F(shared, a_claimer_that_leaves_some_wakes_the_next)
{
	struct ktwheel_lease lease;
	uint64_t deadline, claimed = 0;
	pid_t claimers[CLAIMERS];

	for (int i = 0; i < CLAIMERS; i++)
		claimers[i] = START_CHILD(claim_one(self->array));
	let_others_run();
	deadline = now_ns() + SOON;
	for (int i = 0; i < CLAIMERS; i++)
		ASSERT_EQ(0, ktwheel_lease_start(self->array, i, deadline, &lease));
	for (int i = 0; i < CLAIMERS; i++)
		claimed |= 1ULL << child_result(claimers[i]) % 64;
	EXPECT_EQ((1ULL << CLAIMERS) - 1, claimed);
	if (time_is_bounded())
		EXPECT_LT(now_ns(), deadline + 100 * MSEC);
}

/* This process has the CPU to itself, so the first claimer is woken and gets @signo unrun. */
static void expect_wake_up_to_pass_on(struct __test_metadata *_metadata,
				      struct ktwheel_array *array, int signo)
{
	pid_t first = START_CHILD(claim_one(array)), second;
	uint64_t start;

	let_others_run();
	second = START_CHILD(claim_one(array));
	let_others_run();
	ASSERT_EQ(0, become_real_time(1));
	ASSERT_EQ(0, start_soon(array, 7));
	for (start = now_ns(); now_ns() < start + SOON + 2 * FINE_TICK;)
		;
	ASSERT_EQ(0, kill(first, signo));
	EXPECT_EQ(7, child_result(second));
	EXPECT_LT(now_ns(), start + 100 * MSEC);
	kill(first, SIGKILL);
	EXPECT_EQ(-SIGKILL, child_result(first));
}

TEST_F(shared, a_claimer_that_is_killed_as_it_wakes_passes_the_wake_up_on)
{
	REQUIRE_COUNTED_TIME();
	expect_wake_up_to_pass_on(_metadata, self->array, SIGKILL);
}

TEST_F(shared, a_claimer_that_is_stopped_as_it_wakes_passes_the_wake_up_on)
{
	REQUIRE_COUNTED_TIME();
	expect_wake_up_to_pass_on(_metadata, self->array, SIGSTOP);
}

static int grow_and_start(struct ktwheel_array *array, uint32_t index, uint64_t deadline,
			  struct ktwheel_lease *lease)
{
	return ktwheel_array_grow(array, index + 1) ?:
	       ktwheel_lease_start(array, index, deadline, lease);
}

TEST_F(shared, a_ticket_and_a_claim_work_in_a_part_that_another_holder_added)
{
	struct ktwheel_lease *lease = shared_memory(sizeof(*lease));

	ASSERT_EQ(0, IN_CHILD(grow_and_start(self->array, KTW_SEGMENT_TIMERS, UINT64_MAX, lease)));
	EXPECT_EQ(0, ktwheel_lease_renew(self->array, lease, now_ns() + HOUR));
	EXPECT_EQ(0, ktwheel_lease_end(self->array, lease));

	ASSERT_EQ(0, IN_CHILD(grow_and_start(self->array, 2 * KTW_SEGMENT_TIMERS, 0, lease)));
	EXPECT_EQ(2 * KTW_SEGMENT_TIMERS, claim_one(self->array));
}

TEST_F(shared, a_claim_never_returns_an_index_past_the_count)
{
	struct ktw_segment *segment = mmap(NULL, sizeof(*segment), PROT_READ | PROT_WRITE,
					   MAP_SHARED, self->fd, KTW_SEGMENT_OFFSET(0));
	struct ktwheel_lease lease;

	ASSERT_NE(MAP_FAILED, segment);
	segment->words[COUNT] = KTW_STATE_ARMED;
	ASSERT_EQ(0, munmap(segment, sizeof(*segment)));
	EXPECT_EQ(0, ktwheel_lease_claim(self->array, &lease, 1, HOUR, 5));
	EXPECT_EQ(1, fdinfo(self->fd, "fired"));
}

TEST_F(shared, a_call_that_cannot_reach_the_kernel_changes_nothing)
{
	struct ktwheel_lease lease, unused = {};
	int saved = dup(self->fd);

	ASSERT_EQ(0, ktwheel_lease_start(self->array, 0, now_ns() + HOUR, &lease));
	close(self->fd);
	EXPECT_EQ(-EBADF, ktwheel_lease_start(self->array, 1, 0, &unused));
	EXPECT_EQ(-EBADF, ktwheel_lease_renew(self->array, &lease, 0));
	ASSERT_EQ(self->fd, dup2(saved, self->fd));
	EXPECT_EQ(0, unused.ticket);
	EXPECT_EQ(0, ktwheel_lease_end(self->array, &lease));
	EXPECT_EQ(0, ktwheel_lease_start(self->array, 1, 0, &lease));
}

TEST_F(shared, only_the_first_start_enters_the_kernel_and_a_batch_is_one_claim)
{
	static struct ktwheel_lease leases[COUNT];
	int ioctls;
	int64_t before;

	REQUIRE_COUNTED_TIME();
	ioctls = syscall_counter_open(SYS_ioctl);
	ASSERT_GE(ioctls, 0);
	before = syscall_counter_read(ioctls);
	for (int i = 0; i < COUNT; i++) {
		ASSERT_EQ(0, ktwheel_lease_start(self->array, i, now_ns() + SEC, &leases[i]));
		ASSERT_EQ(0, ktwheel_lease_renew(self->array, &leases[i], now_ns() + 2 * SEC));
		ASSERT_EQ(0, ktwheel_lease_end(self->array, &leases[i]));
		ASSERT_EQ(0, ktwheel_lease_start(self->array, i, now_ns() + SEC, &leases[i]));
	}
	EXPECT_EQ(0, ktwheel_lease_claim(self->array, leases, COUNT, SEC, 0));
	EXPECT_EQ(before + 1, syscall_counter_read(ioctls));

	sleep_past(SEC);
	ASSERT_EQ(COUNT, ktwheel_lease_claim(self->array, leases, COUNT, SEC, -1));
	for (int i = 0; i < COUNT; i++)
		ASSERT_EQ(0, ktwheel_lease_end(self->array, &leases[i]));
	EXPECT_EQ(before + 2, syscall_counter_read(ioctls));
}

TEST_HARNESS_MAIN
