// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A pacer: each flow sends at its own gap, and sets its timer again when it expires. A flow that
 * has fallen behind sets deadlines that have passed, until it has caught up.
 */
#include <err.h>
#include <stdlib.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "../peers/engine.h"
#include "../peers/poller.h"
#include "workloads.h"

#define SHORTEST_GAP_NS	(20 * USEC)
#define LONGEST_GAP_NS	(200 * USEC)
#define RUN_NS		(200 * MSEC)

static struct flow {
	uint64_t gap_ns;
	uint64_t deadline_ns;
	int timerfd;
} *flows;

static struct ktwheel_array *array;
static uint64_t *lateness;
static size_t sent, wanted;

static void set(uint32_t id)
{
	struct flow *flow = &flows[id];

	flow->deadline_ns += flow->gap_ns;
	if (array) {
		check(ktwheel_array_set(array, id, flow->deadline_ns), "ktwheel_array_set");
	} else {
		struct itimerspec when = { .it_value = timespec_of(flow->deadline_ns) };

		if (timerfd_settime(flow->timerfd, TFD_TIMER_ABSTIME, &when, NULL))
			err(1, "timerfd_settime");
	}
}

static void send_and_set(uint32_t id, uint64_t now)
{
	if (now < flows[id].deadline_ns)
		errx(1, "timer %u fired early", id);
	if (sent < wanted)
		lateness[sent++] = now - flows[id].deadline_ns;
	set(id);
}

static void read_array(uint32_t unused)
{
	uint32_t ids[TURN_LENGTH];
	int count = check(ktwheel_array_read(array, ids, TURN_LENGTH, 0), "ktwheel_array_read");
	uint64_t now = now_ns();

	for (int i = 0; i < count; i++)
		send_and_set(ids[i], now);
}

/* Setting a timerfd also makes it unreadable, so it needs no read. */
static void on_timerfd(uint32_t id)
{
	send_and_set(id, now_ns());
}

static void open_timers(uint32_t count)
{
	struct ktwheel_options options =
		options_for(&(struct peer_setup) { .tick_ns = USEC },
			    peer == &array_peer ? KTWHEEL_ENGINE_KERNEL : KTWHEEL_ENGINE_USER);

	/* There is no other traffic, so that descriptor is never set. */
	poller_open(timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC));
	if (peer == &array_peer || peer == &user_array_peer) {
		check(ktwheel_array_open(&array, count, &options), "ktwheel_array_open");
		poller_watch(ktwheel_array_fd(array), 0);
		return;
	}
	if (peer != &timerfd_peer)
		errx(1, "%s is not a peer of this workload", peer->name);
	for (uint32_t id = 0; id < count; id++) {
		flows[id].timerfd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
		poller_watch(flows[id].timerfd, id);
	}
}

void run_pacing(uint32_t count)
{
	uint64_t start;

	flows = allocate(count, sizeof(*flows));
	for (uint32_t id = 0; id < count; id++) {
		flows[id].gap_ns = SHORTEST_GAP_NS + (LONGEST_GAP_NS - SHORTEST_GAP_NS) *
				   (2 * id + 1) / (2 * count);
		wanted += RUN_NS / flows[id].gap_ns;
	}
	lateness = allocate(wanted, sizeof(*lateness));
	touch_pages(lateness, wanted * sizeof(*lateness));
	open_timers(count);

	start = now_ns() + MSEC;
	for (uint32_t id = 0; id < count; id++) {
		flows[id].deadline_ns = start;
		set(id);
	}
	while (now_ns() < start + RUN_NS)
		poller_wait(-1, array ? read_array : on_timerfd);
	if (!sent)
		errx(1, "no timer fired");

	result("pacing-rate", 100.0 * (double)sent / (double)wanted);
	result("pacing-median", (double)percentile(lateness, sent, 50) / USEC);
	result("pacing-99", (double)percentile(lateness, sent, 99) / USEC);
}
