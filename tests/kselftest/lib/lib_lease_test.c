// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Leases in one process, on each engine: tickets, claims and waiting. */
#include <pthread.h>
#include <sys/time.h>

#include "lib_engines.h"

#define COUNT	1000
#define INDEX	42

/* With no shared words, checks instead that every call is refused, and leaves the test. */
#define OPEN_LEASES() do {							\
	OPEN_ARRAY(COUNT);							\
	if (variant->flags & KTWHEEL_NO_SHARED_WORD) {				\
		expect_no_leases(_metadata, self->array);			\
		return;								\
	}									\
} while (0)

static void expect_no_leases(struct __test_metadata *_metadata, struct ktwheel_array *array)
{
	struct ktwheel_lease lease = { .ticket = KTW_STATE_ARMED };

	EXPECT_EQ(-EOPNOTSUPP, ktwheel_lease_start(array, INDEX, KTWHEEL_NEVER, &lease));
	EXPECT_EQ(-EOPNOTSUPP, ktwheel_lease_renew(array, &lease, KTWHEEL_NEVER));
	EXPECT_EQ(-EOPNOTSUPP, ktwheel_lease_end(array, &lease));
	EXPECT_EQ(-EOPNOTSUPP, ktwheel_lease_claim(array, &lease, 1, HOUR, 0));
}

static int start_for(struct ktwheel_array *array, uint32_t index, uint64_t term_ns,
		     struct ktwheel_lease *lease)
{
	return ktwheel_lease_start(array, index, ktwheel_array_now(array) + term_ns, lease);
}

static int claim_after(struct ktwheel_array *array, uint64_t wait_ns, uint64_t hold_ns,
		       struct ktwheel_lease *lease)
{
	pass_array_time(array, wait_ns);
	return ktwheel_lease_claim(array, lease, 1, hold_ns, 0);
}

/* The deadline, or 0 if the index is not pending. */
static uint64_t pending_until(struct ktwheel_array *array, uint32_t index)
{
	uint64_t deadline;

	return ktwheel_array_deadline(array, index, &deadline) ? 0 : deadline;
}

static void expect_stale(struct __test_metadata *_metadata, struct ktwheel_array *array,
			 struct ktwheel_lease lease)
{
	uint64_t ticket = lease.ticket, deadline = pending_until(array, lease.index);

	EXPECT_EQ(-ESTALE, ktwheel_lease_renew(array, &lease, KTWHEEL_NEVER));
	EXPECT_EQ(-ESTALE, ktwheel_lease_end(array, &lease));
	EXPECT_EQ(ticket, lease.ticket);
	EXPECT_EQ(deadline, pending_until(array, lease.index));
}

TEST_F(engine, an_index_is_busy_from_a_start_until_an_end)
{
	struct ktwheel_lease first = { .reserved = 1 }, second = {}, claimed;

	OPEN_LEASES();
	ASSERT_EQ(0, start_for(self->array, INDEX, HOUR, &first));
	EXPECT_EQ(INDEX, first.index);
	EXPECT_EQ(0, first.reserved);
	EXPECT_EQ(-EBUSY, start_for(self->array, INDEX, SOON, &second));
	EXPECT_EQ(0, second.ticket);
	ASSERT_EQ(0, ktwheel_lease_end(self->array, &first));
	EXPECT_EQ(0, pending_until(self->array, INDEX));

	/* The claim of an earlier lease leaves the second one expired and unclaimed. */
	ASSERT_EQ(0, start_for(self->array, 0, TICK, &first));
	ASSERT_EQ(0, start_for(self->array, INDEX, 3 * TICK, &second));
	ASSERT_EQ(1, claim_after(self->array, 3 * TICK, HOUR, &claimed));
	EXPECT_EQ(-EBUSY, start_for(self->array, INDEX, HOUR, &first));
	ASSERT_EQ(1, ktwheel_lease_claim(self->array, &claimed, 1, HOUR, 0));
	EXPECT_EQ(-EBUSY, start_for(self->array, INDEX, HOUR, &first));
	ASSERT_EQ(0, ktwheel_lease_end(self->array, &claimed));
	EXPECT_EQ(0, start_for(self->array, INDEX, HOUR, &first));
}

TEST_F(engine, a_renewal_moves_the_deadline_later_or_earlier)
{
	struct ktwheel_lease lease, claimed;

	OPEN_LEASES();
	ASSERT_EQ(0, start_for(self->array, INDEX, TIME_IS_EXACT ? SOON : HOUR, &lease));
	ASSERT_EQ(0, ktwheel_lease_renew(self->array, &lease, UINT64_MAX));
	EXPECT_EQ(KTWHEEL_NEVER, pending_until(self->array, INDEX));
	EXPECT_EQ(0, claim_after(self->array, SOON, HOUR, &claimed));
	ASSERT_EQ(0, ktwheel_lease_renew(self->array, &lease,
					 ktwheel_array_now(self->array) + SOON));
	EXPECT_EQ(1, claim_after(self->array, SOON, HOUR, &claimed));
}

TEST_F(engine, a_lease_is_claimed_again_and_again_until_it_is_ended)
{
	struct ktwheel_lease owners[5];

	OPEN_LEASES();
	ASSERT_EQ(0, start_for(self->array, INDEX, SOON, &owners[0]));
	for (int i = 1; i < 5; i++) {
		ASSERT_EQ(1, claim_after(self->array, SOON, i < 4 ? SOON : HOUR, &owners[i]));
		EXPECT_EQ(INDEX, owners[i].index);
		for (int earlier = 0; earlier < i; earlier++)
			expect_stale(_metadata, self->array, owners[earlier]);
	}
	ASSERT_EQ(0, ktwheel_lease_end(self->array, &owners[4]));
	EXPECT_EQ(0, pending_until(self->array, INDEX));
}

TEST_F(engine, a_claim_holds_the_lease_for_the_hold_time)
{
	struct ktwheel_lease lease;
	uint64_t before;

	OPEN_LEASES();
	ASSERT_EQ(0, start_for(self->array, 0, SOON, &lease));
	pass_array_time(self->array, SOON);
	before = ktwheel_array_now(self->array);
	ASSERT_EQ(1, ktwheel_lease_claim(self->array, &lease, 1, HOUR, 0));
	EXPECT_GE(pending_until(self->array, 0), before + HOUR);
	EXPECT_LT(pending_until(self->array, 0), ktwheel_array_now(self->array) + HOUR + 4);

	ASSERT_EQ(0, ktwheel_lease_renew(self->array, &lease, 0));
	ASSERT_EQ(1, claim_after(self->array, 1, UINT64_MAX, &lease));
	EXPECT_EQ(KTWHEEL_NEVER, pending_until(self->array, 0));
}

TEST_F(engine, a_ticket_is_stale_before_the_expiry_is_claimed)
{
	struct ktwheel_lease earlier, lease;

	OPEN_LEASES();
	ASSERT_EQ(0, start_for(self->array, 0, TICK, &earlier));
	ASSERT_EQ(0, start_for(self->array, INDEX, 3 * TICK, &lease));
	/* The user engine expires timers only in a call, so this claim expires both. */
	ASSERT_EQ(1, claim_after(self->array, 3 * TICK, HOUR, &earlier));
	if (TIME_IS_EXACT)
		expect_stale(_metadata, self->array, lease);
	EXPECT_EQ(1, ktwheel_lease_claim(self->array, &lease, 1, HOUR, 0));
}

TEST_F(engine, a_lost_ticket_stays_stale_if_its_deadline_is_asked_for_again)
{
	struct ktwheel_lease lost, lease;
	uint64_t deadline;

	OPEN_LEASES();
	ASSERT_EQ(0, start_for(self->array, INDEX, SOON, &lost));
	deadline = pending_until(self->array, INDEX);
	ASSERT_EQ(1, claim_after(self->array, SOON, HOUR, &lease));
	ASSERT_EQ(0, ktwheel_lease_renew(self->array, &lease, deadline));
	expect_stale(_metadata, self->array, lost);

	ASSERT_EQ(1, claim_after(self->array, 1, HOUR, &lease));
	ASSERT_EQ(0, ktwheel_lease_end(self->array, &lease));
	ASSERT_EQ(0, ktwheel_lease_start(self->array, INDEX, deadline, &lease));
	expect_stale(_metadata, self->array, lost);
	EXPECT_EQ(1, claim_after(self->array, 1, HOUR, &lease));
}

TEST_F(engine, a_zeroed_lease_owns_nothing)
{
	OPEN_LEASES();
	expect_stale(_metadata, self->array, (struct ktwheel_lease) {});
}

TEST_F(engine, a_claim_takes_a_batch_and_leaves_the_rest)
{
	static struct ktwheel_lease leases[COUNT];

	OPEN_LEASES();
	for (int i = 0; i < COUNT; i++)
		ASSERT_EQ(0, start_for(self->array, i, SOON, &leases[i]));
	pass_array_time(self->array, SOON + TICK);
	ASSERT_EQ(10, ktwheel_lease_claim(self->array, leases, 10, HOUR, 0));
	ASSERT_EQ(COUNT - 10, ktwheel_lease_claim(self->array, leases + 10, SIZE_MAX, HOUR, 0));
	for (int i = 0; i < COUNT; i++)
		ASSERT_EQ(0, ktwheel_lease_end(self->array, &leases[i]));
	EXPECT_EQ(0, ktwheel_array_find(self->array, &(uint32_t) { 0 }, &(uint64_t) { 0 }));
}

TEST_F(engine, set_clear_and_read_act_on_a_lease_by_force)
{
	struct ktwheel_lease lease;
	uint32_t index;

	OPEN_LEASES();
	ASSERT_EQ(0, start_for(self->array, INDEX, HOUR, &lease));
	ASSERT_EQ(0, ktwheel_array_clear(self->array, INDEX));
	expect_stale(_metadata, self->array, lease);

	ASSERT_EQ(0, start_for(self->array, INDEX, HOUR, &lease));
	ASSERT_EQ(0, ktwheel_array_set(self->array, INDEX, 0));
	expect_stale(_metadata, self->array, lease);
	ASSERT_EQ(1, claim_after(self->array, 0, SOON, &lease));

	pass_array_time(self->array, SOON);
	ASSERT_EQ(1, ktwheel_array_read(self->array, &index, 1, 0));
	expect_stale(_metadata, self->array, lease);
	EXPECT_EQ(0, pending_until(self->array, INDEX));
}

TEST_F(engine, bad_arguments_are_refused_and_claim_nothing)
{
	struct ktwheel_lease lease, outside = { .index = COUNT, .ticket = KTW_STATE_ARMED };

	OPEN_LEASES();
	EXPECT_EQ(-ERANGE, start_for(self->array, COUNT, SOON, &lease));
	EXPECT_EQ(-ERANGE, ktwheel_lease_renew(self->array, &outside, 0));
	EXPECT_EQ(-ERANGE, ktwheel_lease_end(self->array, &outside));
	EXPECT_EQ(-EINVAL, start_for(self->array, INDEX, SOON, NULL));
	EXPECT_EQ(-EINVAL, ktwheel_lease_renew(self->array, NULL, 0));
	EXPECT_EQ(-EINVAL, ktwheel_lease_end(self->array, NULL));

	ASSERT_EQ(0, start_for(self->array, INDEX, SOON, &lease));
	EXPECT_EQ(-EINVAL, claim_after(self->array, SOON, 0, &lease));
	EXPECT_EQ(-EINVAL, ktwheel_lease_claim(self->array, NULL, 1, HOUR, 0));
	EXPECT_EQ(-EINVAL, ktwheel_lease_claim(self->array, &lease, 0, HOUR, 0));
	EXPECT_EQ(1, ktwheel_lease_claim(self->array, &lease, 1, HOUR, 0));
}

TEST_F(engine, a_claim_waits_for_an_expiry_or_its_timeout)
{
	struct ktwheel_lease lease;
	uint64_t start;

	OPEN_LEASES();
	if (ON_MANUAL_CLOCK) {
		EXPECT_EQ(0, ktwheel_lease_claim(self->array, &lease, 1, HOUR, -1));
		return;
	}
	start = now_ns();
	EXPECT_EQ(0, ktwheel_lease_claim(self->array, &lease, 1, HOUR, 5));
	EXPECT_GE(now_ns(), start + 5 * MSEC);
	ASSERT_EQ(0, ktwheel_lease_start(self->array, INDEX, start + 10 * MSEC, &lease));
	EXPECT_EQ(1, ktwheel_lease_claim(self->array, &lease, 1, HOUR, -1));
	EXPECT_GE(now_ns(), start + 10 * MSEC);
	if (time_is_bounded())
		EXPECT_LE(now_ns(), start + 10 * MSEC + TICK + WAKE_UP);
}

FIXTURE(waiting) {
	struct ktwheel_array *array;
};

FIXTURE_VARIANT(waiting) {
	enum ktwheel_engine engine;
};

FIXTURE_VARIANT_ADD(waiting, kernel) { KTWHEEL_ENGINE_KERNEL };
FIXTURE_VARIANT_ADD(waiting, user) { KTWHEEL_ENGINE_USER };

FIXTURE_SETUP(waiting)
{
	if (ON_KERNEL)
		REQUIRE_DEVICE();
	ASSERT_EQ(0, ktwheel_array_open(&self->array, COUNT, &OPTIONS(.engine = variant->engine)));
}

FIXTURE_TEARDOWN(waiting)
{
	ktwheel_array_close(self->array);
}

TEST_F(waiting, an_array_with_no_index_yet_has_nothing_to_claim)
{
	struct ktwheel_array *empty;
	struct ktwheel_lease lease;

	ASSERT_EQ(0, ktwheel_array_open(&empty, 0, &OPTIONS(.engine = variant->engine)));
	EXPECT_EQ(0, ktwheel_lease_claim(empty, &lease, 1, HOUR, 0));
	EXPECT_EQ(0, ktwheel_lease_claim(empty, &lease, 1, HOUR, 1));
	ktwheel_array_close(empty);
}

TEST_F(waiting, a_forked_child_has_the_leases_only_on_the_kernel_engine)
{
	int expected = ON_KERNEL ? 0 : ECHILD;
	struct ktwheel_lease lease;

	ASSERT_EQ(0, start_for(self->array, INDEX, HOUR, &lease));
	EXPECT_EQ(expected, IN_CHILD(-start_for(self->array, 0, HOUR, &lease)));
	EXPECT_EQ(expected, IN_CHILD(-ktwheel_lease_claim(self->array, &lease, 1, HOUR, 0)));
	EXPECT_EQ(expected, IN_CHILD(-ktwheel_lease_end(self->array, &lease)));
	EXPECT_EQ(ON_KERNEL ? -ESTALE : 0, ktwheel_lease_end(self->array, &lease));
}

static void ignore_signal(int signo)
{
}

TEST_F(waiting, a_signal_interrupts_a_claim)
{
	struct sigaction action = { .sa_handler = ignore_signal, .sa_flags = SA_RESTART };
	struct itimerval often = { .it_value.tv_usec = 5000, .it_interval.tv_usec = 5000 };
	struct ktwheel_lease lease;

	ASSERT_EQ(0, sigaction(SIGALRM, &action, NULL));
	ASSERT_EQ(0, setitimer(ITIMER_REAL, &often, NULL));
	EXPECT_EQ(-EINTR, ktwheel_lease_claim(self->array, &lease, 1, HOUR, PATIENCE_MS));
	setitimer(ITIMER_REAL, &(struct itimerval) {}, NULL);
}

static void *claim_patiently(void *array)
{
	static struct ktwheel_lease lease;

	ktwheel_lease_claim(array, &lease, 1, HOUR, PATIENCE_MS);
	return NULL;
}

TEST_F(waiting, a_thread_that_waits_can_be_cancelled)
{
	struct ktwheel_lease lease;
	pthread_t thread;
	void *result;

	ASSERT_EQ(0, pthread_create(&thread, NULL, claim_patiently, self->array));
	EXPECT_EQ(0, ktwheel_lease_claim(self->array, &lease, 1, HOUR, 5));
	ASSERT_EQ(0, pthread_cancel(thread));
	ASSERT_EQ(0, pthread_join(thread, &result));
	EXPECT_EQ(PTHREAD_CANCELED, result);

	ASSERT_EQ(0, start_for(self->array, INDEX, SOON, &lease));
	EXPECT_EQ(1, ktwheel_lease_claim(self->array, &lease, 1, HOUR, PATIENCE_MS));
}

TEST_HARNESS_MAIN
