// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A timer that nobody waits on, and that only sends a signal, is on time beside other work. */
#include <pthread.h>
#include <semaphore.h>

#include "busy_array.h"
#include "users.h"

FIXTURE(neighbour) {
};

FIXTURE_VARIANT(neighbour) {
	bool spins;		/* else the watched thread sleeps, at a real-time priority */
	bool third_user;
};

FIXTURE_VARIANT_ADD(neighbour, sleeping) { false, false };
FIXTURE_VARIANT_ADD(neighbour, spinning) { true, false };
FIXTURE_VARIANT_ADD(neighbour, sleeping_beside_a_third_user) { false, true };
FIXTURE_VARIANT_ADD(neighbour, spinning_beside_a_third_user) { true, true };

FIXTURE_SETUP(neighbour)
{
	REQUIRE_DEVICE();
	REQUIRE_COUNTED_TIME();
}

FIXTURE_TEARDOWN(neighbour)
{
}

TEST_F_TIMEOUT(neighbour, busy_array_does_not_delay_a_watchdog, LONG_TEST_S)
{
	uint64_t *expiries = shared_page(), start = now_ns();
	pid_t busy = START_CHILD(keep_an_array_busy(expiries));
	pid_t loop = START_CHILD(variant->third_user ?
				 become_user(OTHER_USER) ?: spin_until(KTW_NEVER) : pause());
	struct ktwheel_array *array = open_watchdog(1, 0);
	int64_t worst = array ? 0 : INT64_MAX, sent;

	EXPECT_EQ(0, variant->spins ? 0 : become_real_time(1));
	/* The budget would be spent well within this time. */
	while (now_ns() < start + 300 * MSEC && worst < 100 * (int)MSEC) {
		int64_t late = run_out(array, WATCHDOG_NS, variant->spins, SEC);

		EXPECT_LE(0, late);
		worst = MAX(worst, late);
	}
	kill(busy, SIGKILL);
	kill(loop, SIGKILL);
	TH_LOG("beside %" PRIu64 " expiries a second",
	       (uint64_t)(*expiries * SEC / (now_ns() - start)));
	EXPECT_EQ(-SIGKILL, child_result(busy));
	EXPECT_EQ(-SIGKILL, child_result(loop));
	ASSERT_GT(INT64_MAX, worst);

	/* A thread that spins handles the signal only when the scheduler gives it its turn. */
	sent = fdinfo(ktwheel_array_fd(array), "worst-late-ns");
	TH_LOG("the signal is sent %" PRId64 " us late, and handled %" PRId64 " us late",
	       sent / 1000, worst / 1000);
	EXPECT_GT(2 * (int)MSEC, variant->spins ? sent : worst);
}

#define THREADS		64
#define LIMIT_NS	(500 * USEC)
#define REQUEST_NS	(SEC / 37000)
#define REQUESTS	10000
/* The first requests do no work. They spend the budget, which would otherwise take seconds. */
#define RUSHED		5000
/* Of the others, one in so many runs until its limit. */
#define OVERRUN_EVERY	199

/* Threads that serve requests in turn. Only the one whose turn it is touches the counts. */
static struct {
	sem_t turns[THREADS];
	pthread_barrier_t ready;
	int requests;
	int failures;
	uint64_t rush_ended;
	int64_t worst;
} relay;

static void serve_one_request(struct ktwheel_array *array)
{
	static uint64_t end;

	if (++relay.requests <= RUSHED) {
		relay.failures += !!ktwheel_array_set(array, 0, now_ns() + LIMIT_NS);
		relay.rush_ended = now_ns();
	} else if (relay.requests % OVERRUN_EVERY) {
		/* Setting the limit and passing the turn on are part of a request's time. */
		end = MAX(end + REQUEST_NS, now_ns());
		relay.failures += !!ktwheel_array_set(array, 0, now_ns() + LIMIT_NS);
		spin_until(end);
	} else {
		int64_t late = run_out(array, LIMIT_NS, true, 100 * MSEC);

		relay.failures += late < 0;
		relay.worst = MAX(relay.worst, late);
	}
	relay.failures += ktwheel_array_clear(array, 0) < 0;
}

static void *serve_in_turn(void *argument)
{
	struct ktwheel_array *array = open_watchdog(1, 100 * USEC);
	sem_t *turn = argument;
	bool more = true;

	if (!array)
		abort();
	pthread_barrier_wait(&relay.ready);
	while (more) {
		while (sem_wait(turn))
			;
		more = relay.requests < REQUESTS;
		if (more)
			serve_one_request(array);
		sem_post(&relay.turns[(turn - relay.turns + 1) % THREADS]);
	}
	return NULL;
}

TEST(limits_of_64_threads_in_turn_are_on_time)
{
	pthread_t threads[THREADS];

	REQUIRE_DEVICE();
	REQUIRE_COUNTED_TIME();
	pthread_barrier_init(&relay.ready, NULL, THREADS + 1);
	for (int i = 0; i < THREADS; i++) {
		sem_init(&relay.turns[i], 0, 0);
		ASSERT_EQ(0, pthread_create(&threads[i], NULL, serve_in_turn, &relay.turns[i]));
	}
	pthread_barrier_wait(&relay.ready);
	sem_post(&relay.turns[0]);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);

	TH_LOG("%" PRIu64 " requests a second; the signal is %" PRId64 " us late",
	       (uint64_t)((REQUESTS - RUSHED) * SEC / (now_ns() - relay.rush_ended)),
	       relay.worst / 1000);
	EXPECT_EQ(0, relay.failures);
	EXPECT_GT((int)MSEC, relay.worst);
}

TEST(spinner_is_signalled_soon_after_a_million_postponed_timers)
{
	const uint32_t count = 1000000;
	struct ktwheel_array *array;
	uint64_t tick;
	int64_t late;
	int err = 0;

	REQUIRE_DEVICE();
	REQUIRE_COUNTED_TIME();
	REQUIRE_SIGHT_OF_THE_INTERRUPTED_TASK();
	array = open_watchdog(count + 1, 0);
	ASSERT_NE(NULL, array);
	tick = after_preparing();
	for (uint32_t index = 0; index < count; index++)
		err |= ktwheel_array_set(array, index, tick);
	err |= ktw_kick(ktwheel_array_fd(array));
	for (uint32_t index = 0; index < count; index++)
		err |= ktwheel_array_set(array, index, tick + HOUR);
	ASSERT_EQ(0, err | ktwheel_array_set(array, count, tick + MSEC));
	ASSERT_GT(tick - SEC, now_ns());

	/* The thread is stuck from before the wheel moves the million down a level. */
	sleep_until(tick - 600 * MSEC);
	late = await_signal(tick + MSEC, true, SEC);
	TH_LOG("the signal is %" PRId64 " us late", late / 1000);
	EXPECT_LE(0, late);
	EXPECT_GT(80 * (int)MSEC, late);
}

TEST_HARNESS_MAIN
