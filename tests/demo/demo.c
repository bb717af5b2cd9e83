// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The demo, for a guest with counted time: demo ECHO_SERVER
 *
 * Its first part is an echo server, and limits.c and leases.c have the others.
 * Connections first talk in rounds for longer than the idle timeout. Between rounds the server
 * has nothing to do, yet the deadlines that it gave the kernel pass. Then a third go silent.
 */
#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "child.h"
#include "counters.h"
#include "jobs.h"
#include "load.h"
#include "report.h"

#define CONNECTIONS	10000
#define IDLE_SECONDS	5
#define BUSY_ROUNDS	3
/* A first start is a write to memory. The calls that remain grow the wheel, or kick it. */
#define OPENING_CALLS_LIMIT	100
/* A tick of 1 ms, and one more to close that tick's connections on a busy CPU. */
#define MAX_LATE_MS	2.0
/* The kernel's threads are still busy for a while after boot. */
#define SETTLE_SECONDS	15

struct phases {
	struct counts connecting, talking, pausing, closing;
};

static void run_load(struct load *load, struct child *server, struct phases *phases)
{
	uint16_t port = child_port(server);
	struct counters counters;

	if (!port)
		errx(1, "the server did not start");
	sleep(SETTLE_SECONDS);
	counters_open(&counters, server->pid);

	announce("Connecting");
	load_connect(load, port, IDLE_SECONDS * UINT64_C(1000000000), CONNECTIONS);
	counters_collect(&counters, &phases->connecting);

	announce("Keeping every connection busy past its first deadline");
	for (int round = 0; round < BUSY_ROUNDS; round++) {
		load_pause(load);
		counters_collect(&counters, &phases->pausing);
		load_round(load);
		counters_collect(&counters, &phases->talking);
	}

	announce("Letting a third of them go silent");
	load_go_silent(load);
	counters_collect(&counters, &phases->closing);
}

/* A counter that must read zero is also required to count in another phase. */
static bool report_counts(const struct phases *phases, int silent)
{
	int64_t refreshes = phases->talking.of[REPLIES];
	int64_t calls = phases->talking.of[TIMER_CALLS] + phases->pausing.of[TIMER_CALLS];
	int64_t refiled = phases->pausing.of[REFILED], wake_ups = phases->pausing.of[WAKE_UPS];
	int64_t opening_calls = phases->connecting.of[TIMER_CALLS];
	int64_t expired = phases->closing.of[EXPIRED];
	bool right = true;

	announce("\nCounted by the kernel while every connection was busy");
	right &= report_count(refreshes == (int64_t)BUSY_ROUNDS * CONNECTIONS, "timer refreshes",
			      refreshes);
	right &= report_count(!calls, "timer system calls", calls);
	right &= report_count(refiled > 0, "old deadlines passed between rounds", refiled);
	right &= report_count(!wake_ups, "wake-ups of the server between rounds", wake_ups);
	right &= report_count(phases->talking.of[WAKE_UPS] > 0, "wake-ups for traffic",
			      phases->talking.of[WAKE_UPS]);

	announce("\nCounted by the kernel before and after");
	right &= report_count(opening_calls > 0 && opening_calls < OPENING_CALLS_LIMIT,
			      "timer system calls to open them all", opening_calls);
	report_count(true, "timer system calls to close the idle",
		     phases->closing.of[TIMER_CALLS]);
	right &= report_count(expired == silent, "timers expired", expired);
	return right;
}

int main(int argc, char **argv)
{
	static struct phases phases;
	static struct load load;
	struct child server;
	char idle_ms[16];
	double late_ms;
	bool right;

	if (argc != 2)
		errx(2, "usage: demo ECHO_SERVER");
	snprintf(idle_ms, sizeof(idle_ms), "%d", IDLE_SECONDS * 1000);
	setenv("KTWHEEL_ENGINE", "kernel", 1);
	printf("1. Timeouts: an epoll echo server, with a %d s idle timeout\n", IDLE_SECONDS);
	child_start(&server, (char *[]) { argv[1], "0", idle_ms, NULL });
	run_load(&load, &server, &phases);

	announce("\nSeen by the client");
	right = load_report(&load);
	late_ms = (double)load_lateness_ns(&load, 100) / 1e6;
	right &= report(late_ms <= MAX_LATE_MS, "worst lateness at the client", "%.2f ms", late_ms);
	right &= report_counts(&phases, load.silent);
	if (child_finish(&server, SIGTERM))
		errx(1, "the server did not exit cleanly");
	/* The kernel is still freeing the connections. */
	sleep(SETTLE_SECONDS);
	right &= demo_limits();
	right &= demo_leases();

	announce(right ? "\nAll results are right." : "\nSome results are WRONG.");
	return !right;
}
