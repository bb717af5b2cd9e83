// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A crowd of timers that are all due in the same millisecond, and what that does to a 10 ms
 * probe: while the crowd cascades, while it expires, and while it turns out to have been
 * pushed back.
 */
#include <err.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workloads.h"

#define PROBE_MS	10
/* One starts about every millisecond, so that no stall can pass between two. */
#define PROBES		16
#define PROBE_GAP_NS	(1013 * USEC)
#define MARGIN_NS	(20 * MSEC)
#define LAST_MOMENT_NS	(150 * MSEC)

static uint32_t crowd, *ids;
static uint64_t deadline, worst_ns;
static struct timeout usual;

static void start_crowd(void)
{
	apply(peer->create, ids, crowd + PROBES, &usual);
	for (uint32_t done = 0; done < crowd; done += TURN_LENGTH) {
		uint64_t now = now_ns();
		struct timeout rest = timeout_of((deadline - now) / MSEC);

		if (now + 2 * MARGIN_NS > deadline)
			errx(1, "starting the timers took longer than their timeout");
		arm(peer->start, ids + done, MIN(TURN_LENGTH, crowd - done), &rest);
	}
}

static void start_probe(void)
{
	struct timeout timeout = timeout_of(PROBE_MS);

	for (uint32_t id = crowd; id < crowd + PROBES; id++) {
		if (!tally.due_ns[id]) {
			arm(peer->start, &id, 1, &timeout);
			return;
		}
	}
}

static void record(uint32_t id, uint64_t late_ns)
{
	if (id >= crowd)
		worst_ns = MAX(worst_ns, late_ns);
}

static void probe_until(uint64_t end)
{
	while (now_ns() < end)
		loop_call_at(now_ns() + PROBE_GAP_NS, start_probe);
}

static void open_and_fill(bool refreshes)
{
	ids = ids_in_order(crowd + PROBES);
	loop_open((struct peer_setup) {
		.timers = crowd + PROBES,
		.usual = usual,
		.refreshes = refreshes,
		.precise = true,
	});
	tally.observer = record;
	loop_call_at(now_ns(), start_crowd);
}

static void plan(uint32_t timers)
{
	crowd = timers;
	usual = timeout_of(timeout_to_fill(crowd).ms + 1000);
	/* Just short of a tick's end, so that rounding a timeout down stays within that tick. */
	deadline = roundup(now_ns() + usual.ns, MSEC) - USEC;
}

/* Another process, with a wheel or a loop of its own. */
static void start_neighbour(const char *metric)
{
	uint64_t end = deadline + MARGIN_NS + 2 * USEC * crowd;
	pid_t child = fork();

	if (child < 0)
		err(1, "fork");
	if (child)
		return;

	crowd = 0;
	open_and_fill(false);
	sleep_until(deadline - 5 * MARGIN_NS);
	probe_until(end);
	loop_finish();
	result(metric, (double)worst_ns / USEC);
	exit(0);
}

static void wait_for_neighbour(void)
{
	int status;

	if (wait(&status) < 0 || status)
		errx(1, "the neighbour failed");
}

void run_slot(uint32_t timers)
{
	plan(timers);
	start_neighbour("late-neighbour");
	open_and_fill(false);
	probe_until(deadline - MARGIN_NS);
	loop_finish();
	result("late-cascade", (double)worst_ns / USEC);
	wait_for_neighbour();
}

/* The owner sleeps through the rush, so the neighbour competes with the kernel's work alone. */
void run_unread(uint32_t timers)
{
	plan(timers);
	start_neighbour("late-unread");
	open_and_fill(false);
	wait_for_neighbour();
	loop_finish();
}

static void push_crowd_back(void)
{
	apply(peer->refresh, ids, crowd, &usual);
	for (uint32_t id = 0; id < crowd; id++)
		tally_expect(id, deadline + MARGIN_NS);
}

void run_pushback(uint32_t timers)
{
	plan(timers);
	open_and_fill(true);
	/* The worst moment: after the cascade, which would have found the new deadlines in time. */
	loop_call_at(deadline - LAST_MOMENT_NS, push_crowd_back);
	probe_until(MAX(deadline, now_ns()) + MARGIN_NS + USEC * crowd / 2);
	loop_call_at(now_ns() + MARGIN_NS, NULL);
	result("late-pushback", (double)worst_ns / USEC);
	loop_finish();
}
