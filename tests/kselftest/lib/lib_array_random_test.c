// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An array under seeded random calls against a model. */
#include "lib_engines.h"

/* Neighbours share a line, and the last third of them lie in a second segment. */
#define TIMERS		48
#define FIRST		(KTW_SEGMENT_TIMERS - 32)
#define NOT_PENDING	UINT64_MAX

#define LOG_STEP() TH_LOG("step %d, KTWHEEL_TEST_SEED=%u", step, seed)

/* Each timer's deadline. */
static uint64_t model[TIMERS];

/* Mostly within a few ticks, sometimes in the past, and sometimes in a high level of the wheel. */
static uint64_t random_deadline(uint64_t now)
{
	uint64_t distance = random() % (8 * TICK);

	if (!(random() % 8))
		return now > distance ? now - distance : 0;
	return now + (random() % 4 ? distance : distance << random() % 16);
}

/* Reads all that is due. Returns how many, or -1 if the model disagrees. */
static int read_against_model(struct ktwheel_array *array)
{
	uint64_t before = ktwheel_array_now(array);
	uint32_t indexes[TIMERS];
	int count, total = 0;

	while ((count = ktwheel_array_read(array, indexes, 1 + random() % TIMERS, 0)) > 0) {
		for (int i = 0; i < count; i++) {
			uint32_t timer = indexes[i] - FIRST;

			if (timer >= TIMERS || model[timer] > ktwheel_array_now(array))
				return -1;
			model[timer] = NOT_PENDING;
		}
		total += count;
	}
	/* A deadline is rounded up to 4, and then to the tick. */
	for (int timer = 0; timer < TIMERS; timer++)
		if (model[timer] < before && before - model[timer] > TICK + 3)
			return -1;
	return count < 0 ? -1 : total;
}

static bool finds_what_the_model_does(struct ktwheel_array *array, int timer)
{
	uint32_t index = FIRST + timer;
	uint64_t deadline;
	int found = ktwheel_array_find(array, &index, &deadline);

	while (timer < TIMERS && model[timer] == NOT_PENDING)
		timer++;
	if (timer == TIMERS)
		return !found;
	return found == 1 && index - FIRST == (uint32_t)timer &&
	       is_deadline(deadline, model[timer]);
}

TEST_F(engine, random_calls_match_the_model)
{
	const unsigned int seed = env_number("KTWHEEL_TEST_SEED", 1);
	const int steps = ON_MANUAL_CLOCK && !runs_slowly() ? 100000 : 3000;
	int expired = 0;

	srandom(seed);
	memset(model, 0xff, sizeof(model));
	OPEN_ARRAY(FIRST + TIMERS);
	for (int step = 0; step < steps; step++) {
		int timer = random() % TIMERS, choice = random() % 16, count;
		uint64_t pause = random() % (2 * TICK);

		if (choice < 9) {
			model[timer] = random_deadline(ktwheel_array_now(self->array));
			ASSERT_EQ(0, ktwheel_array_set(self->array, FIRST + timer, model[timer]))
				LOG_STEP();
		} else if (choice < 11) {
			ASSERT_EQ(model[timer] == NOT_PENDING ? -ENOENT : 0,
				  ktwheel_array_clear(self->array, FIRST + timer))
				LOG_STEP();
			model[timer] = NOT_PENDING;
		} else if (choice < 13) {
			ASSERT_TRUE(finds_what_the_model_does(self->array, timer))
				LOG_STEP();
		} else if (choice < 15) {
			if (ktwheel_array_advance(self->array, pause << (random() % 64 ? 0 : 14)))
				sleep_ns(pause);
		} else {
			count = read_against_model(self->array);
			ASSERT_GE(count, 0)
				LOG_STEP();
			expired += count;
		}
	}
	EXPECT_GT(expired, steps / 10);
}

TEST_HARNESS_MAIN
