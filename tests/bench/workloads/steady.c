// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Servers in a steady state. Each workload warms up until the work that a peer puts off falls due
 * as fast as it is put off, so the measured stretch includes that work.
 */
#include <err.h>
#include <stdlib.h>
#include <sys/param.h>

#include "workloads.h"

#define KEEPALIVE_NS	(2 * SEC)
#define IDLE_NS		(30 * SEC)
#define DEADLINE_NS	(500 * MSEC)
/* A peer that puts nothing off needs no warming up, and so many system calls emulate slowly. */
#define SHORT_RUN_MS	500

struct workload {
	const char *metric;
	/* Appends the next few changes, which the figure counts as @step_counts. */
	void (*step)(struct traffic *traffic);
	uint32_t step_counts;
	uint64_t changes_per_second;
	uint32_t warm_up_ms;
	uint32_t measured_ms;
	/* The traffic ends with this long a silence, in which enough timers fire to be checked. */
	uint64_t silence_ns;
	bool counts_wakeups;
};

static struct workload workload;
static struct traffic adds, warm_up, measured, afterwards;
static uint32_t live, *ids;
static size_t measured_count;

static void play(void)
{
	uint64_t wakeups;

	loop_open(adds.count, 0);
	if (!loop_without_timers) {
		loop_play(&adds, USUAL_RATE * adds.count);
		loop_play(&warm_up, workload.changes_per_second);
	}

	wakeups = loop_counts.wakeups;
	cost_begin();
	loop_play(&measured, workload.changes_per_second);
	cost_end(workload.metric, measured_count);
	if (workload.counts_wakeups && cost_is_printed())
		result("wakeups", (double)(loop_counts.wakeups - wakeups) *
		       (double)workload.changes_per_second / (double)measured.count);

	loop_apply(&afterwards);
	loop_finish(now_ns() + workload.silence_ns);
}

/* Returns the number of steps. */
static size_t write_traffic(struct traffic *traffic, uint32_t duration_ms)
{
	size_t steps = 0;

	for (; traffic->count * 1000 < workload.changes_per_second * duration_ms; steps++)
		workload.step(traffic);
	return steps;
}

static void run(struct workload chosen)
{
	workload = chosen;
	if (peer->hrtimer_each) {
		workload.warm_up_ms = 0;
		workload.measured_ms = SHORT_RUN_MS;
	}
	write_traffic(&warm_up, workload.warm_up_ms);
	measured_count = write_traffic(&measured, workload.measured_ms) * workload.step_counts;
	cost_measure(play, true);
}

static void refresh_oldest_first(struct traffic *traffic)
{
	for (uint32_t id = 0; id < live; id++)
		traffic_append(traffic, OP_REFRESH, id, KEEPALIVE_NS);
}

/* A new order in each round, rather than independent picks, so that no timer is left to expire. */
static void refresh_in_random_order(struct traffic *traffic)
{
	uint32_t *order = shuffled_ids(live);

	for (uint32_t i = 0; i < live; i++)
		traffic_append(traffic, OP_REFRESH, order[i], KEEPALIVE_NS);
	free(order);
}

static void run_keepalive(uint32_t timers, const char *metric, void (*round)(struct traffic *))
{
	live = timers;
	adds = traffic_for_each(OP_ADD, 0, live, KEEPALIVE_NS);
	run((struct workload) {
		.metric = metric,
		.step = round,
		.step_counts = live,
		.changes_per_second = USUAL_RATE * live,
		.warm_up_ms = 2000,
		/* A lazy wheel reaches each timer every 1.5 or 2 s. This is a multiple of both. */
		.measured_ms = 6000,
		.silence_ns = KEEPALIVE_NS,
		.counts_wakeups = round == refresh_in_random_order,
	});
}

void run_keepalive_ordered(uint32_t timers)
{
	run_keepalive(timers, "keepalive-ordered", refresh_oldest_first);
}

void run_keepalive_random(uint32_t timers)
{
	run_keepalive(timers, "keepalive-random", refresh_in_random_order);
}

/* At a request a second for each connection, this makes a request last 20 ms on average. */
static uint32_t requests_in_flight(void)
{
	return howmany(live, 50);
}

/* One request ends and another begins. ids[] begins with the connections that have one. */
static void swap_requests(struct traffic *traffic)
{
	uint32_t busy = random_between(0, requests_in_flight() - 1);
	uint32_t idle = random_between(requests_in_flight(), live - 1);
	uint32_t answered = ids[busy];

	ids[busy] = ids[idle];
	ids[idle] = answered;
	traffic_append(traffic, OP_SET, answered, IDLE_NS);
	traffic_append(traffic, OP_SET, ids[busy], DEADLINE_NS);
}

void run_request(uint32_t timers)
{
	if (timers < 2)
		errx(1, "requests need at least two connections");
	live = timers;
	ids = shuffled_ids(live);
	adds = traffic_for_each(OP_ADD, 0, live, IDLE_NS);
	run((struct workload) {
		.metric = "request",
		.step = swap_requests,
		.step_counts = 2,
		.changes_per_second = USUAL_RATE * live,
		.warm_up_ms = 1500,
		.measured_ms = 2000,
		.silence_ns = DEADLINE_NS,
	});
}

static void rearm_a_sender(struct traffic *traffic)
{
	uint32_t sender = ids[random_between(0, howmany(live, 10) - 1)];

	traffic_append(traffic, OP_SET, sender, random_between(25 * MSEC, 300 * MSEC));
}

void run_retransmit(uint32_t timers)
{
	live = timers;
	ids = shuffled_ids(live);
	adds = traffic_for_each(OP_ADD, 0, live, IDLE_NS);
	run((struct workload) {
		.metric = "retransmit",
		.step = rearm_a_sender,
		.step_counts = 1,
		/* Fewer than 100,000 timers get fewer changes, at the same rate for each. */
		.changes_per_second = MIN(10 * (uint64_t)live, 1000000),
		.warm_up_ms = 500,
		.measured_ms = 1000,
		.silence_ns = 300 * MSEC,
	});
}

static uint64_t mixed_timeout(void)
{
	return random_between(SEC, 120 * SEC);
}

static void replace_a_timer(struct traffic *traffic)
{
	uint32_t id = random_between(0, live - 1);

	traffic_append(traffic, OP_FREE, id, 0);
	traffic_append(traffic, OP_ADD, id, mixed_timeout());
}

void run_churn(uint32_t timers)
{
	live = timers;
	for (uint32_t id = 0; id < live; id++)
		traffic_append(&adds, OP_ADD, id, mixed_timeout());
	run((struct workload) {
		.metric = "churn",
		.step = replace_a_timer,
		.step_counts = 1,
		.changes_per_second = USUAL_RATE * live,
		/* The earliest of a few such timeouts, where a lazy peer looks, is seconds away. */
		.warm_up_ms = 6000,
		.measured_ms = 2000,
		.silence_ns = 100 * MSEC,
	});
}

static void start_and_stop_spares(struct traffic *traffic)
{
	traffic_append_start_stop(traffic, live, IDLE_NS);
}

void run_start_stop(uint32_t timers)
{
	live = timers;
	/* The spares are later than the rest, which is a heap's best case. */
	adds = traffic_for_each(OP_ADD, 0, live + SPARES, IDLE_NS);
	warm_up = traffic_for_each(OP_STOP, live, SPARES, 0);
	afterwards = traffic_for_each(OP_START, live, SPARES / 2, MSEC);
	run((struct workload) {
		.metric = "start-stop",
		.step = start_and_stop_spares,
		.step_counts = SPARES,
		.changes_per_second = 200000,
		.warm_up_ms = 100,
		.measured_ms = 1000,
		.silence_ns = MSEC,
	});
}

static void meet_a_deadline(struct traffic *traffic)
{
	uint32_t id = random_between(0, live - 1);

	traffic_append(traffic, OP_START, id, DEADLINE_NS);
	traffic_append(traffic, OP_STOP, id, 0);
}

/* Each of @timers workers runs short statements, with a deadline on each. */
void run_deadline(uint32_t timers)
{
	live = timers;
	adds = traffic_for_each(OP_ADD, 0, live, IDLE_NS);
	warm_up = traffic_for_each(OP_STOP, 0, live, 0);
	afterwards = traffic_for_each(OP_START, 0, 1, DEADLINE_NS);
	run((struct workload) {
		.metric = "deadline",
		.step = meet_a_deadline,
		.step_counts = 1,
		.changes_per_second = 200000,
		.warm_up_ms = 500,
		.measured_ms = 2000,
		.silence_ns = DEADLINE_NS,
	});
}
