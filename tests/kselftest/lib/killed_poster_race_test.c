// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Posters that are killed at random instants cost nobody else a timer.
 *
 * In each round two victims set and clear timers at the same time, until POSIX timers kill
 * them. Once the wheel is idle, the survivor sets a timer near a change that was cut short.
 *
 * A ledger holds every deadline whose set returned. A read comes back empty only once the wheel
 * has caught up, so a timer that is a tick overdue by then has been passed over, however slow the
 * machine is. stopped_poster_test.c tries each point of a set in turn.
 */
#include "lib_shared_array.h"

#define VICTIMS		2
#define LONGEST_LIFE	(300 * USEC)

/* The timers lie in clusters of four lines, over several groups and two segments. */
#define CLUSTER_SLOTS	(4 * KTW_LINE_TIMERS)
#define CLUSTER_STRIDE	(KTW_SEGMENT_TIMERS / 4)
#define CLUSTERS	8
#define SLOTS		(CLUSTERS * CLUSTER_SLOTS)
#define NO_SLOT		UINT32_MAX

static struct victim {
	struct ktwheel_array *array;
	unsigned int seed;
	int number;
	pid_t pid;
	atomic_uint changing;	/* a slot, or NO_SLOT */
	max_align_t stack[4096];
} victims[VICTIMS];

static atomic_int ready_victims;
static uint64_t ledger[SLOTS];		/* each slot's deadline, or 0 unless it is pending */

static uint32_t index_of(uint32_t slot)
{
	return slot / CLUSTER_SLOTS * CLUSTER_STRIDE + slot % CLUSTER_SLOTS;
}

static uint32_t slot_of(uint32_t index)
{
	return index / CLUSTER_STRIDE * CLUSTER_SLOTS + index % CLUSTER_STRIDE;
}

/* Victims share every line, but no timer. random() has a lock, which a victim could die holding. */
static bool change_a_timer(struct victim *victim)
{
	uint32_t slot = rand_r(&victim->seed) % (SLOTS / VICTIMS) * VICTIMS + victim->number;
	uint64_t deadline = 0;
	bool right;

	if (rand_r(&victim->seed) % 4)
		deadline = now_ns() + rand_r(&victim->seed) % (4 * FINE_TICK);
	victim->changing = slot;
	if (deadline)
		right = !ktwheel_array_set(victim->array, index_of(slot), deadline);
	else
		right = ktwheel_array_clear(victim->array, index_of(slot)) ==
			(ledger[slot] ? 0 : -ENOENT);
	ledger[slot] = deadline;
	victim->changing = NO_SLOT;
	return right;
}

/* Returns only if a call gives a wrong result. */
static int post_until_killed(void *arg)
{
	struct sigevent death = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	struct victim *victim = arg;
	struct itimerspec life = { .it_value.tv_nsec = 1 + rand_r(&victim->seed) % LONGEST_LIFE };
	timer_t killer;

	if (timer_create(CLOCK_MONOTONIC, &death, &killer))
		return 1;
	ready_victims++;
	while (ready_victims < VICTIMS)
		sched_yield();
	if (timer_settime(killer, 0, &life, NULL))
		return 1;
	while (change_a_timer(victim))
		;
	return 2;
}

/* It is a process of its own, but shares this one's memory: a fork is slow under emulation. */
static void start_victim(struct ktwheel_array *array, int number)
{
	struct victim *victim = &victims[number];

	victim->array = array;
	victim->number = number;
	victim->seed = random();
	victim->changing = NO_SLOT;
	victim->pid = clone(post_until_killed, victim->stack + ARRAY_SIZE(victim->stack),
			    CLONE_VM | CLONE_FILES | CLONE_FS | SIGCHLD, victim);
}

/* Reads all that is due, and checks the ledger. Returns how many it read. */
static int audit(struct __test_metadata *_metadata, struct ktwheel_array *array)
{
	uint64_t overdue = now_ns() - FINE_TICK - KTW_WORD_STATE;
	uint32_t indexes[SLOTS];
	int count, total = 0;

	while ((count = ktwheel_array_read(array, indexes, SLOTS, 0)) > 0) {
		uint64_t now = now_ns();

		for (int i = 0; i < count; i++) {
			uint64_t *deadline = &ledger[slot_of(indexes[i])];

			ASSERT_NE(0, *deadline)
				TH_LOG("timer %u fired twice, or after its clear", indexes[i]);
			ASSERT_LE(*deadline, now)
				TH_LOG("timer %u fired early", indexes[i]);
			*deadline = 0;
		}
		total += count;
	}
	ASSERT_EQ(0, count);
	for (uint32_t slot = 0; slot < SLOTS; slot++) {
		ASSERT_FALSE(ledger[slot] && ledger[slot] <= overdue)
			TH_LOG("timer %u was passed over", index_of(slot));
	}
	return total;
}

/* The same timer, or one of the same line, group or segment. */
static uint32_t slot_near(uint32_t slot)
{
	static const uint32_t distances[] = { 0, 1, KTW_LINE_TIMERS, CLUSTER_SLOTS };

	return slot ^ distances[random() % ARRAY_SIZE(distances)];
}

TEST_F_TIMEOUT(shared, killed_posters_cost_no_other_timer, LONG_TEST_S)
{
	int kills = env_number("KTWHEEL_TEST_KILLS", on_checker_kernel() ? 200 : 500);
	unsigned int seed = env_number("KTWHEEL_TEST_SEED", 1);
	int cut_short = 0, expiries = 0;

	srandom(seed);
	ASSERT_EQ(0, ktwheel_array_grow(self->array, CLUSTERS * CLUSTER_STRIDE));
	for (int killed = 0; killed < kills; killed += VICTIMS) {
		uint32_t slot = random() % SLOTS;

		ready_victims = 0;
		for (int i = 0; i < VICTIMS; i++)
			start_victim(self->array, i);
		for (int i = 0; i < VICTIMS; i++) {
			uint32_t unfinished;

			ASSERT_EQ(-SIGKILL, child_result(victims[i].pid));
			unfinished = victims[i].changing;
			if (unfinished == NO_SLOT)
				continue;
			/* Nothing is promised of this timer. A clear leaves the posts alone. */
			ktwheel_array_clear(self->array, index_of(unfinished));
			ledger[unfinished] = 0;
			slot = slot_near(unfinished);
			cut_short++;
		}

		/* Another timer of the line would bring a look, and so hide a lost post. */
		sleep_ns(6 * FINE_TICK);
		expiries += audit(_metadata, self->array);
		ledger[slot] = now_ns() + random() % (2 * FINE_TICK);
		ASSERT_EQ(0, ktwheel_array_set(self->array, index_of(slot), ledger[slot]));
		sleep_ns(6 * FINE_TICK);
		expiries += audit(_metadata, self->array);
	}
	TH_LOG("seed %u: %d kills, %d of them during a change; %d expiries", seed, kills, cut_short,
	       expiries);
	EXPECT_GT(cut_short, kills / 10);
	EXPECT_GT(expiries, kills);
}

TEST_HARNESS_MAIN
