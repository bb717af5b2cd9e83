// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Changes among many live timers: refreshes in random order, and deadlines that are cancelled. */
#include <err.h>
#include <float.h>
#include <pthread.h>
#include <sys/param.h>

#include "workloads.h"

/* Requests in flight at once, and the timers that they take in turn. */
#define IN_FLIGHT	TURN_LENGTH
#define SPARES		(4 * IN_FLIGHT)
/* Long enough that a refresh which did nothing shows as an early expiry. */
#define AGE_NS		(50 * MSEC)
#define NATIVE_PASSES	5

static uint32_t live, operations, passes, *ids, *picks;
static struct timeout timeout;

static double best_of_passes(double (*pass)(void))
{
	double best = DBL_MAX;

	for (uint32_t i = 0; i < passes; i++) {
		double cost = pass();

		best = MIN(best, cost);
	}
	return best;
}

static double refresh_pass(void)
{
	return measure(peer->refresh, picks, operations, &timeout);
}

static void *refresh_second_half(void *cost)
{
	*(double *)cost = measure(peer->refresh, picks + operations / 2, operations / 2, &timeout);
	return NULL;
}

static double two_thread_pass(void)
{
	double first, second;
	pthread_t thread;

	if (pthread_create(&thread, NULL, refresh_second_half, &second))
		errx(1, "cannot start a thread");
	first = measure(peer->refresh, picks, operations / 2, &timeout);
	pthread_join(thread, NULL);
	return (first + second) / 2;
}

/* The deadline equals the other timers' timeout, which is a heap's best case. */
static void serve_requests(uint32_t requests)
{
	for (uint32_t done = 0; done < requests; done += IN_FLIGHT) {
		const uint32_t *spares = ids + live + done % SPARES;

		apply(peer->start, spares, IN_FLIGHT, &timeout);
		apply(peer->stop, spares, IN_FLIGHT, &timeout);
	}
}

static double cancel_pass(void)
{
	uint64_t start = busy_time_ns();

	serve_requests(operations);
	return (double)(busy_time_ns() - start) / operations - 2 * loop_overhead;
}

static void change_timers(void)
{
	uint64_t refreshed;

	apply(peer->create, ids, live + SPARES, &timeout);
	arm(peer->start, ids, live, &timeout);
	serve_requests(SPARES);
	result("cancel", best_of_passes(cancel_pass));

	sleep_until(now_ns() + AGE_NS);
	refreshed = now_ns();
	result("refresh", best_of_passes(refresh_pass));
	/* Last, since libc's locks are cheaper in a process that has never had a second thread. */
	if (!counted && peer->thread_safe)
		result("refresh-2-threads", best_of_passes(two_thread_pass));
	expect(picks, operations, refreshed, &timeout);
}

static uint32_t choose_operations(void)
{
	if (peer->walks_list)
		return SPARES;
	return SPARES * (counted || peer->hrtimer_each ? 100 : 500);
}

void run_change(uint32_t timers)
{
	live = timers;
	operations = choose_operations();
	passes = counted ? 1 : NATIVE_PASSES;
	ids = ids_in_order(live + SPARES);
	picks = ids_picked(live, operations);
	/* It has to outlast the passes. Waiting is free only in a counted guest. */
	timeout = timeout_of(counted ? 60000 : 1500 + (peer->walks_list ? live : live / 500));
	loop_open((struct peer_setup) {
		.timers = live + SPARES,
		.usual = timeout,
		.refreshes = true,
	});
	loop_call_at(now_ns(), change_timers);
	loop_finish();
}
