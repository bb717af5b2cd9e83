// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Two threads move timers of one peer as fast as they can. An array needs no lock for that, and the
 * bare wheel is put behind a mutex. The figure is elapsed time, so it needs two idle CPUs.
 */
#include <err.h>
#include <pthread.h>

#include "workloads.h"

#define THREADS		2
/* For each thread, and each timer. */
#define CHANGES		2
#define SHORTEST_NS	(30 * SEC)
#define LONGEST_NS	(60 * SEC)
#define LAST_TIMEOUT_NS	(100 * MSEC)

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void *apply(void *arg)
{
	const struct traffic *traffic = arg;
	const struct change *change = traffic->changes, *end = change + traffic->count;
	timer_op set = peer->operations[OP_SET];
	bool locks = peer == &wheel_peer;

	for (; change < end; change++) {
		if (locks)
			pthread_mutex_lock(&lock);
		set(change->id, change->timeout_us);
		if (locks)
			pthread_mutex_unlock(&lock);
	}
	return NULL;
}

static void write_traffic(struct traffic traffic[THREADS], uint32_t timers, bool interleaved)
{
	uint32_t share = timers / THREADS;

	for (uint32_t thread = 0; thread < THREADS; thread++) {
		for (uint32_t i = 0; i < CHANGES * timers; i++) {
			uint32_t own = random_between(0, share - 1);

			traffic_append(&traffic[thread], OP_SET,
				       interleaved ? own * THREADS + thread : thread * share + own,
				       random_between(SHORTEST_NS, LONGEST_NS));
		}
	}
}

/* Returns the nanoseconds per change. */
static double measure(struct traffic traffic[THREADS])
{
	pthread_t threads[THREADS];
	uint64_t start = now_ns();

	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, apply, &traffic[i]))
			errx(1, "cannot start a thread");
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
	return (double)(now_ns() - start) / THREADS / (double)traffic[0].count;
}

void run_threads(uint32_t timers)
{
	static struct traffic adds, warm_up[THREADS], own[THREADS], interleaved[THREADS], last;

	if (peer != &array_peer && peer != &user_array_peer && peer != &wheel_peer)
		errx(1, "%s is not a peer of this workload", peer->name);
	if (timers < THREADS)
		errx(1, "each thread needs a timer");
	adds = traffic_for_each(OP_ADD, 0, timers, LONGEST_NS);
	write_traffic(warm_up, timers, false);
	write_traffic(own, timers, false);
	write_traffic(interleaved, timers, true);
	last = traffic_for_each(OP_SET, 0, timers, LAST_TIMEOUT_NS);

	loop_open(timers, 0);
	loop_apply(&adds);
	measure(warm_up);
	result("threads-own", measure(own));
	result("threads-interleaved", measure(interleaved));
	/* If the threads have damaged the peer, some of these will not fire. */
	loop_apply(&last);
	loop_finish(now_ns() + LAST_TIMEOUT_NS);
}
