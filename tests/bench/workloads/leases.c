// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Leases between processes: this one owns them, and its children claim those that expire. */
#include <err.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "../lessor.h"
#include "../process.h"
#include "workloads.h"

#define TERM		(2 * SEC)
#define ROUND		(TERM / 4)
/* Long enough for the first deadlines to come twice, which is when put-off work is done. */
#define ROUNDS		8
#define CLAIM_AT_ONCE	256
#define MANY_CLAIMERS	32
/* Expiries this far apart each need a wake-up. */
#define LONE_STEP	(5 * MSEC)

static uint32_t live;
static struct ktwheel_lease *leases;
static pid_t claimers[MANY_CLAIMERS];
static int claimer_count;

/* Shared with the claimers. */
static struct {
	size_t ended;
	uint64_t deadlines[];
} *book;

static void claim_and_end(void)
{
	struct ktwheel_lease claimed[CLAIM_AT_ONCE];

	for (;;) {
		int count = peer->lessor->claim(claimed, CLAIM_AT_ONCE, TERM);
		uint64_t now = now_ns();

		for (int i = 0; i < count; i++) {
			if (book->deadlines[claimed[i].index] > now)
				errx(1, "lease %u was claimed early", claimed[i].index);
			peer->lessor->end(&claimed[i]);
		}
		__atomic_fetch_add(&book->ended, count, __ATOMIC_RELAXED);
	}
}

static void open_leases(void)
{
	leases = allocate(live, sizeof(*leases));
	book = allocate_shared(sizeof(*book) + live * sizeof(*book->deadlines));
	peer->lessor->open(live);
	for (int i = 0; i < claimer_count; i++) {
		claimers[i] = process_start();
		if (!claimers[i])
			claim_and_end();
	}
}

static void start_lease(uint32_t index, uint64_t deadline_ns)
{
	book->deadlines[index] = deadline_ns;
	if (!loop_without_timers)
		peer->lessor->start(index, deadline_ns, &leases[index]);
}

static void finish(size_t expected)
{
	for (int i = 0; i < claimer_count; i++) {
		int status;

		kill(claimers[i], SIGKILL);
		if (waitpid(claimers[i], &status, 0) < 0 || !WIFSIGNALED(status))
			errx(1, "a claimer failed");
	}
	if (!loop_without_timers && book->ended != expected)
		errx(1, "%zu leases were claimed and ended, not %zu", book->ended, expected);
}

/* Calls @change for each of @indexes, spread over a round, with one reading of the clock a turn. */
static void play_round(const uint32_t *indexes, void (*change)(uint32_t, uint64_t))
{
	uint64_t start = now_ns(), deadline = 0;

	for (uint32_t i = 0; i < live; i++) {
		if (i % TURN_LENGTH == 0) {
			sleep_until(start + ROUND * i / live);
			deadline = now_ns() + TERM;
		}
		change(indexes[i], deadline);
	}
	sleep_until(start + ROUND);
}

static void renew_lease(uint32_t index, uint64_t deadline_ns)
{
	if (!loop_without_timers)
		peer->lessor->renew(&leases[index], deadline_ns);
}

static void play_renewals(void)
{
	uint32_t *orders[ROUNDS + 1];

	for (int round = 0; round <= ROUNDS; round++)
		orders[round] = shuffled_ids(live);
	open_leases();
	play_round(orders[ROUNDS], start_lease);
	cost_begin();
	for (int round = 0; round < ROUNDS; round++)
		play_round(orders[round], renew_lease);
	cost_end("lease-renew", (size_t)live * ROUNDS);
	finish(0);
}

/* The leases expire in a random order, evenly over @span_ns. Their starts are not counted. */
static void play_expiries(const char *metric, uint64_t span_ns)
{
	uint32_t *order = shuffled_ids(live);
	uint64_t first;

	open_leases();
	first = now_ns() + SEC + USEC * live;
	for (uint32_t i = 0; i < live; i++)
		start_lease(i, middle_of_tick(first + span_ns * order[i] / live));
	cost_begin();
	/* Past the hold time, to include the looks that the claims leave behind. */
	sleep_until(first + span_ns + TERM + SEC);
	cost_end(metric, live);
	finish(live);
	free(order);
}

static void play_claims(void)
{
	play_expiries("lease-claim", ROUND);
}

static void play_lone_expiries(void)
{
	play_expiries(claimer_count == 1 ? "lease-wake-one" : "lease-wake-many", live * LONE_STEP);
}

/* The cost is the whole machine's, which only a counted guest can tell. */
static void measure(void (*play)(void), uint32_t timers, int how_many_claimers)
{
	require_guest();
	live = timers;
	claimer_count = how_many_claimers;
	cost_measure(play, false);
}

void run_lease_renew(uint32_t timers)
{
	measure(play_renewals, timers, 1);
}

void run_lease_claim(uint32_t timers)
{
	measure(play_claims, timers, 1);
}

void run_lease_wake(uint32_t timers)
{
	measure(play_lone_expiries, timers, 1);
	measure(play_lone_expiries, timers, MANY_CLAIMERS);
}
