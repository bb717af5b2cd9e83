// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Time limits on requests: what one costs when it is met, and how late it is when it is not.
 * The CPU never idles while a cost is measured, so elapsed time includes every interrupt.
 */
#include <err.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "../limiter.h"
#include "../process.h"
#include "workloads.h"

/* The median leaves out a stretch in which the kernel ran a chore of its own. */
#define STRETCHES		5
#define REQUESTS_PER_STRETCH	4000
#define STEPS			10

#define REQUESTS_PER_THREAD	400
#define SHORTEST_MIXED_NS	(200 * USEC)
#define CPU_LIMIT_NS		(2 * MSEC)

static double time_per_request(const struct limiter *limiter, uint32_t steps, uint64_t limit_ns)
{
	uint64_t spent[STRETCHES];

	limiter->open(limit_ns);
	for (int i = 0; i < STRETCHES; i++) {
		uint64_t start = now_ns();

		limiter->serve(REQUESTS_PER_STRETCH, steps, limit_ns);
		spent[i] = now_ns() - start;
	}
	return (double)percentile(spent, STRETCHES, 50) / REQUESTS_PER_STRETCH;
}

/* In a process of its own, so that no timer or ticker is left from the last figure. */
static void measure_request(const char *metric, uint32_t steps, uint64_t limit_ns)
{
	pid_t child = process_start();
	double baseline;

	if (child) {
		process_wait(child);
		wait_for_quiet();
		return;
	}
	baseline = time_per_request(&no_limiter, steps, limit_ns);
	result(metric, time_per_request(peer->limiter, steps, limit_ns) - baseline);
	exit(0);
}

void run_limit_cost(uint32_t timers)
{
	measure_request("limit-50us", STEPS / 2, 50 * USEC);
	measure_request("limit-200us", STEPS, 200 * USEC);
	measure_request("limit-20ms", STEPS, 20 * MSEC);
	measure_request("limit-set-clear", 0, SEC);
}

static struct {
	const struct limiter *limiter;
	pthread_barrier_t barrier;
} team;

/* A thread yields after each request, as a server's would wait for the next. */
static void *serve_in_turn(void *arg)
{
	const uint64_t *limits = arg;

	team.limiter->open(SHORTEST_MIXED_NS);
	pthread_barrier_wait(&team.barrier);
	pthread_barrier_wait(&team.barrier);
	for (int i = 0; i < REQUESTS_PER_THREAD; i++) {
		team.limiter->serve(1, STEPS, limits[i]);
		sched_yield();
	}
	pthread_barrier_wait(&team.barrier);
	/* A thread's exit would count against the threads that have yet to finish. */
	pthread_barrier_wait(&team.barrier);
	return NULL;
}

static double time_team(const struct limiter *limiter, uint32_t threads, uint64_t *limits)
{
	pthread_t *ids = allocate(threads, sizeof(*ids));
	uint64_t start, spent;

	team.limiter = limiter;
	pthread_barrier_init(&team.barrier, NULL, threads + 1);
	for (size_t i = 0; i < threads; i++)
		if (pthread_create(&ids[i], NULL, serve_in_turn, limits + i * REQUESTS_PER_THREAD))
			errx(1, "cannot start a thread");
	pthread_barrier_wait(&team.barrier);
	start = now_ns();
	pthread_barrier_wait(&team.barrier);
	pthread_barrier_wait(&team.barrier);
	spent = now_ns() - start;
	pthread_barrier_wait(&team.barrier);
	for (size_t i = 0; i < threads; i++)
		pthread_join(ids[i], NULL);
	pthread_barrier_destroy(&team.barrier);
	free(ids);
	return (double)spent / threads / REQUESTS_PER_THREAD;
}

/* Each request has a limit of its own, from 200 us to 1 s, evenly spread on a log scale. */
void run_limit_threads(uint32_t threads)
{
	size_t requests = (size_t)threads * REQUESTS_PER_THREAD;
	uint64_t *limits = allocate(requests, sizeof(*limits));
	double baseline;

	for (size_t i = 0; i < requests; i++) {
		double place = (double)random_between(0, 1000) / 1000;

		limits[i] = (uint64_t)(SHORTEST_MIXED_NS * pow(1e9 / SHORTEST_MIXED_NS, place));
	}
	baseline = time_team(&no_limiter, threads, limits);
	wait_for_quiet();
	result("limit-threads", time_team(peer->limiter, threads, limits) - baseline);
	free(limits);
}

/* Each overrun follows a few requests that met their limits. */
void run_limit_late(uint32_t samples)
{
	uint64_t *late = allocate(samples, sizeof(*late));

	peer->limiter->open(200 * USEC);
	for (uint32_t i = 0; i < samples; i++) {
		uint64_t deadline, limit_ns = random_between(200 * USEC, 300 * USEC);

		peer->limiter->serve(3, STEPS, limit_ns);
		deadline = now_ns() + limit_ns;
		late[i] = peer->limiter->overrun(deadline) - deadline;
	}
	result("limit-late-median", (double)percentile(late, samples, 50) / USEC);
	result("limit-late-99", (double)percentile(late, samples, 99) / USEC);
	free(late);
}

static void sleep_a_while(void)
{
	sleep_until(now_ns() + random_between(0, 2 * CPU_LIMIT_NS));
}

void run_limit_cpu(uint32_t samples)
{
	uint64_t *over = allocate(samples, sizeof(*over));

	if (!peer->limiter->overrun_cpu)
		errx(1, "%s cannot limit CPU time", peer->name);
	peer->limiter->open(CPU_LIMIT_NS);
	for (uint32_t i = 0; i < samples; i++) {
		uint64_t end = thread_time_ns() + CPU_LIMIT_NS, stopped;

		peer->limiter->overrun_cpu(CPU_LIMIT_NS, sleep_a_while);
		stopped = thread_time_ns();
		if (stopped < end)
			errx(1, "a limit on CPU time was reached early");
		over[i] = stopped - end;
	}
	result("limit-cpu", (double)percentile(over, samples, 100) / USEC);
	free(over);
}
