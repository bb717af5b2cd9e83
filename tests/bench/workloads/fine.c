// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An array at a tick of 1 us: how late a read is, and how often the module interrupts. */
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "../limiter.h"
#include "../peers/engine.h"
#include "workloads.h"

#define KEEPALIVE_NS	(2 * SEC)
#define ROUND_NS	(SEC / USUAL_RATE)
#define WARM_UP_ROUNDS	4
#define MEASURED_ROUNDS	12

static struct ktwheel_array *array;
static int fd;

static void open_array(uint32_t timers)
{
	struct ktwheel_options options =
		options_for(&(struct peer_setup) { .tick_ns = USEC }, KTWHEEL_ENGINE_KERNEL);

	if (peer != &array_peer)
		errx(1, "%s is not a peer of this workload", peer->name);
	check(ktwheel_array_open(&array, timers, &options), "ktwheel_array_open");
	fd = ktwheel_array_fd(array);
}

static bool wait_for_array(uint64_t deadline_ns)
{
	uint32_t index;

	return !ktwheel_array_set(array, 0, deadline_ns) &&
	       poll(&(struct pollfd) { .fd = fd, .events = POLLIN }, 1, -1) == 1 &&
	       ktwheel_array_read(array, &index, 1, 0) == 1;
}

static bool wait_for_timerfd(uint64_t deadline_ns)
{
	struct itimerspec when = { .it_value = timespec_of(deadline_ns) };
	uint64_t count;

	return !timerfd_settime(fd, TFD_TIMER_ABSTIME, &when, NULL) &&
	       poll(&(struct pollfd) { .fd = fd, .events = POLLIN }, 1, -1) == 1 &&
	       read(fd, &count, sizeof(count)) > 0;
}

void run_fine_read(uint32_t samples)
{
	uint64_t *late = allocate(samples, sizeof(*late));

	if (peer == &timerfd_peer)
		fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	else
		open_array(1);
	for (uint32_t i = 0; i < samples; i++) {
		uint64_t deadline = now_ns() + random_between(100 * USEC, 2 * MSEC);

		if (!(array ? wait_for_array(deadline) : wait_for_timerfd(deadline)))
			errx(1, "a wait gave no expiry");
		late[i] = require_passed(deadline) - deadline;
	}
	result("fine-read", (double)percentile(late, samples, 50) / USEC);
	free(late);
}

static int64_t interrupts(void)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
	return sum_field(path, "ktwheel-interrupts:");
}

/* Refreshes every timer once, in a random order, a burst each millisecond. */
static void keep_alive(uint32_t timers)
{
	uint32_t *order = shuffled_ids(timers), done = 0;
	uint64_t start = now_ns();

	for (uint64_t passed = MSEC; passed <= ROUND_NS; passed += MSEC) {
		sleep_until(start + passed);
		for (; done < timers * passed / ROUND_NS; done++)
			check(ktwheel_array_set(array, order[done], now_ns() + KEEPALIVE_NS),
			      "ktwheel_array_set");
	}
	free(order);
}

void run_fine_keepalive(uint32_t timers)
{
	int64_t before;
	uint64_t start;
	uint32_t index;

	open_array(timers);
	for (int round = 0; round < WARM_UP_ROUNDS; round++)
		keep_alive(timers);
	before = interrupts();
	start = now_ns();
	for (int round = 0; round < MEASURED_ROUNDS; round++)
		keep_alive(timers);
	result("fine-interrupts",
	       (double)(interrupts() - before) * SEC / (double)(now_ns() - start));
	if (ktwheel_array_read(array, &index, 1, 0))
		errx(1, "a timer that was kept alive fired");
}
