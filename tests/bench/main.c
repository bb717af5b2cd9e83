// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * One measurement: measure counted|native PEER SCENARIO TIMERS
 *
 * Prints "metric value" lines, and exits with 1 if the wrong timers fired.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "process.h"
#include "workloads/workloads.h"

#define MOST_TIMERS	16000000

static const struct peer *const peers[] = {
	&leases_peer, &shared_heap_peer,
	&array_peer, &object_peer, &keyed_peer, &user_array_peer, &user_object_peer,
	&user_keyed_peer, &libev_peer, &wheel_peer, &timerfd_peer, &posix_timer_peer,
	&limit_peer, &user_limit_peer, &lazy_timer_peer, &ticker_peer, &clock_peer, NULL,
};

static const struct scenario {
	const char *name;
	void (*run)(uint32_t timers);
} scenarios[] = {
	{ "fill-ordered", run_fill_ordered },
	{ "fill-random", run_fill_random },
	{ "keepalive-ordered", run_keepalive_ordered },
	{ "keepalive-random", run_keepalive_random },
	{ "request", run_request },
	{ "retransmit", run_retransmit },
	{ "churn", run_churn },
	{ "start-stop", run_start_stop },
	{ "deadline", run_deadline },
	{ "restart", run_restart },
	{ "lease-renew", run_lease_renew },
	{ "lease-claim", run_lease_claim },
	{ "lease-wake", run_lease_wake },
	{ "idle", run_idle },
	{ "pacing", run_pacing },
	{ "threads", run_threads },
	{ "scale", run_scale },
	{ "cascade", run_cascade },
	{ "pushback", run_pushback },
	{ "polled-pushback", run_polled_pushback },
	{ "realtime", run_realtime },
	{ "weighted", run_weighted },
	{ "bystander", run_bystander },
	{ "limit-cost", run_limit_cost },
	{ "limit-threads", run_limit_threads },
	{ "limit-late", run_limit_late },
	{ "limit-cpu", run_limit_cpu },
	{ "fine-read", run_fine_read },
	{ "fine-keepalive", run_fine_keepalive },
	{},
};

static const struct peer *find_peer(const char *name)
{
	for (const struct peer *const *each = peers; *each; each++)
		if (!strcmp((*each)->name, name))
			return *each;
	errx(2, "no peer is called \"%s\"", name);
}

static const struct scenario *find_scenario(const char *name)
{
	for (const struct scenario *each = scenarios; each->name; each++)
		if (!strcmp(each->name, name))
			return each;
	errx(2, "no scenario is called \"%s\"", name);
}

static void allow_all_descriptors(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_NOFILE, &limit);
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

int main(int argc, char **argv)
{
	const struct scenario *scenario;
	unsigned long timers;
	char *end;

	if (argc != 5 || (strcmp(argv[1], "counted") != 0 && strcmp(argv[1], "native") != 0))
		errx(2, "usage: measure counted|native PEER SCENARIO TIMERS");
	counted = !strcmp(argv[1], "counted");
	peer = find_peer(argv[2]);
	scenario = find_scenario(argv[3]);
	if (!strncmp(scenario->name, "limit-", strlen("limit-")) != !!peer->limiter)
		errx(2, "%s is not a peer of %s", peer->name, scenario->name);
	timers = strtoul(argv[4], &end, 10);
	if (*end || !timers || timers > MOST_TIMERS)
		errx(2, "\"%s\" is not a number from 1 to %d", argv[4], MOST_TIMERS);
	if (!strncmp(scenario->name, "lease-", strlen("lease-")) != !!peer->lessor)
		errx(2, "%s is not a peer of %s", peer->name, scenario->name);

	setlinebuf(stdout);
	allow_all_descriptors();
	wait_for_quiet();
	scenario->run(timers);
	return 0;
}
