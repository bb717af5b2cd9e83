// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Threads that race to set, clear, read and grow one array. */
#include <pthread.h>
#include <sched.h>

#include "lib_engines.h"

#define TIMERS		48
#define THREADS		3
#define ROUNDS		300
#define SHORTEST_TICK	(100 * USEC)

static struct {
	struct ktwheel_array *array;
	atomic_int next_thread, errors;
	atomic_int ended[TIMERS];	/* by a read or a clear */
	atomic_ullong deadlines[TIMERS];
	atomic_int arrivals;
} race;

static void read_and_count(void)
{
	uint32_t indexes[4];
	int count;

	ktwheel_array_advance(race.array, SHORTEST_TICK);
	count = ktwheel_array_read(race.array, indexes, ARRAY_SIZE(indexes), 1);
	race.errors += count < 0;
	for (int i = 0; i < count; i++) {
		race.errors += race.deadlines[indexes[i]] > ktwheel_array_now(race.array);
		race.ended[indexes[i]]++;
	}
}

/* Each thread sets one timer, beside the others' in one line, and reads anyone's. */
static void *set_clear_and_read(void *arg)
{
	int index = race.next_thread++;

	for (int round = 0; round < ROUNDS && race.ended[index] == round; round++) {
		uint64_t give_up = now_ns() + PATIENCE_MS * MSEC;

		race.deadlines[index] = ktwheel_array_now(race.array) + round % 3 * SHORTEST_TICK;
		race.errors += !!ktwheel_array_set(race.array, index, race.deadlines[index] + HOUR);
		race.errors += !!ktwheel_array_set(race.array, index, race.deadlines[index]);
		if (round % 4 == 1)
			sleep_ns(round * 7 % 200 * USEC);
		if (round % 2 && !ktwheel_array_clear(race.array, index))
			race.ended[index]++;
		while (race.ended[index] <= round && now_ns() < give_up)
			read_and_count();
	}
	return NULL;
}

/* Each thread grows the array past the others' timers, and sets the last of them. */
static void *grow_and_set(void *arg)
{
	for (int round = 0; round < TIMERS / THREADS; round++) {
		uint32_t count = (race.next_thread++ + 1) * 2000;

		race.errors += ktwheel_array_grow(race.array, count) ||
			       ktwheel_array_set(race.array, count - 1, 0);
	}
	return NULL;
}

/* Spins, since a barrier wakes its sleepers too far apart for them to race. */
static void wait_for_other_threads(int round)
{
	race.arrivals++;
	while (race.arrivals < (round + 1) * THREADS)
		sched_yield();
}

/* All map the same new segment at once, so the winner uses it while the others give theirs up. */
static void *grow_together_and_set(void *arg)
{
	int thread = race.next_thread++;

	for (int round = 0; round < TIMERS / THREADS; round++) {
		uint32_t first = round * KTW_SEGMENT_TIMERS;

		wait_for_other_threads(round);
		race.errors += ktwheel_array_grow(race.array, first + THREADS) ||
			       ktwheel_array_set(race.array, first + thread, 0);
	}
	return NULL;
}

static void run_threads(struct ktwheel_array *array, void *(*run)(void *))
{
	pthread_t threads[THREADS];

	race.array = array;
	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, run, NULL))
			abort();
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

TEST_F(engine, racing_sets_end_in_exactly_one_read_or_clear)
{
	uint32_t index;

	self->options.tick_ns = SHORTEST_TICK;
	OPEN_ARRAY(TIMERS);
	run_threads(self->array, set_clear_and_read);
	EXPECT_EQ(0, race.errors);
	for (int i = 0; i < THREADS; i++)
		EXPECT_EQ(ROUNDS, race.ended[i]);
	pass_array_time(self->array, TICK);
	EXPECT_EQ(0, ktwheel_array_read(self->array, &index, 1, 0));
}

TEST_F(engine, racing_growth_loses_no_timer)
{
	uint32_t indexes[TIMERS + 1];

	OPEN_ARRAY(0);
	run_threads(self->array, grow_and_set);
	EXPECT_EQ(0, race.errors);
	EXPECT_EQ(TIMERS * 2000, ktwheel_array_count(self->array));
	EXPECT_EQ(TIMERS, ktwheel_array_read(self->array, indexes, ARRAY_SIZE(indexes), 0));
}

TEST_F(engine, threads_that_map_one_segment_at_once_share_it)
{
	uint32_t indexes[TIMERS + 1];

	OPEN_ARRAY(0);
	run_threads(self->array, grow_together_and_set);
	EXPECT_EQ(0, race.errors);
	EXPECT_EQ(TIMERS, ktwheel_array_read(self->array, indexes, ARRAY_SIZE(indexes), 0));
}

TEST_HARNESS_MAIN
