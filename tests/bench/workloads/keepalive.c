// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The steady state of a server whose connections all stay alive. Traffic comes in a burst every
 * 10 ms, and reaches each connection four times per timeout. Work that a peer put off when it
 * was refreshed falls due here.
 */
#include <sys/param.h>

#include "workloads.h"

#define BURST_GAP_MS		10
#define ROUNDS_PER_TIMEOUT	4
#define MEASURED_TIMEOUTS	2

static uint32_t live, bursts_per_round, bursts_done;
static uint32_t *orders[ROUNDS_PER_TIMEOUT];
static struct timeout timeout;
static uint64_t epoch;

/* Connections arrive at the pace at which they will talk, so their deadlines are spread out. */
static void burst(void)
{
	uint32_t round = bursts_done / bursts_per_round;
	uint64_t place = bursts_done % bursts_per_round;
	uint32_t first = live * place / bursts_per_round;
	uint32_t end = live * (place + 1) / bursts_per_round;

	apply(round ? peer->refresh : peer->start, orders[round % ROUNDS_PER_TIMEOUT] + first,
	      end - first, &timeout);
	bursts_done++;
}

/* Returns the wake-ups that were not for traffic. */
static uint64_t keep_alive(uint32_t rounds)
{
	uint64_t wakeups = 0;

	for (uint32_t i = 0; i < rounds * bursts_per_round; i++)
		wakeups += loop_call_at(epoch + BURST_GAP_MS * MSEC * bursts_done, burst);
	return wakeups;
}

/* With an hrtimer for each timer the idle time cannot be read, but nothing is deferred either. */
static uint64_t work_done_ns(void)
{
	return counted && !peer->hrtimer_each ? now_ns() - idle_time_ns() : thread_time_ns();
}

/* Apart, because counting makes each system call dearer. */
static void count_system_calls(void)
{
	int meter = syscall_meter_open();

	if (meter < 0)
		return;
	keep_alive(ROUNDS_PER_TIMEOUT);
	result("syscalls", (double)syscall_meter_finish(meter) / timeout.seconds);
}

void run_keepalive(uint32_t timers)
{
	uint32_t rounds = MEASURED_TIMEOUTS * ROUNDS_PER_TIMEOUT;
	uint64_t start, wakeups;

	live = timers;
	timeout = timeout_of(UINT64_C(2000) * MAX(live / 100000, 1));
	bursts_per_round = timeout.ms / ROUNDS_PER_TIMEOUT / BURST_GAP_MS;
	for (int i = 0; i < ROUNDS_PER_TIMEOUT; i++)
		orders[i] = ids_shuffled(live);
	loop_open((struct peer_setup) { .timers = live, .usual = timeout, .refreshes = true });
	apply(peer->create, ids_in_order(live), live, &timeout);

	/* Until the first deadlines have passed, nothing deferred is due. */
	epoch = now_ns();
	keep_alive(1 + ROUNDS_PER_TIMEOUT);

	start = work_done_ns();
	wakeups = keep_alive(rounds);
	result("steady", (double)(work_done_ns() - start) / rounds / live - loop_overhead);
	result("wakeups", (double)wakeups / MEASURED_TIMEOUTS / timeout.seconds);
	count_system_calls();

	/* No timer was expected so far. Now the traffic ends, and all are. */
	start = now_ns();
	keep_alive(1);
	expect(orders[0], live, start, &timeout);
	loop_finish();
}
