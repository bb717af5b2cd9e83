// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Seeded random operations: the manual clock against a model, and one engine against the other. */
#include "lib_model.h"

static struct model_timer model[IDS];
static struct subject subject, reference;

static uint64_t random_below(uint64_t limit)
{
	return ((uint64_t)random() << 31 | random()) % limit;
}

/* From @least up, with every order of magnitude below 2^@bits about as likely. */
static uint64_t random_time(uint64_t least, int bits)
{
	return least + random_below(2ULL << (bits - 1 - random_below(bits / 2)));
}

static struct operation random_operation(uint64_t least_timeout, uint64_t least_period, int bits)
{
	struct operation op;

	/* Refreshes are the commonest call, and the one with the most paths. */
	op.verb = random_below(4) ? random_below(VERBS) : REFRESH;
	op.id = (int)random_below(IDS);
	op.timeout = random_time(least_timeout, bits);
	op.period = random_time(least_period, bits);
	return op;
}

#define LOG_STEP() TH_LOG("step %d, KTWHEEL_TEST_SEED=%u", step, seed)

FIXTURE(modelled) {};

FIXTURE_VARIANT(modelled) {
	uint64_t tick_ns;
	uint32_t flags;
	int time_bits;
};

FIXTURE_VARIANT_ADD(modelled, seconds) { MSEC, 0, 32 };
FIXTURE_VARIANT_ADD(modelled, no_shared_word) { MSEC, KTWHEEL_NO_SHARED_WORD, 32 };
FIXTURE_VARIANT_ADD(modelled, days_at_the_smallest_tick) { 100 * USEC, 0, 48 };
FIXTURE_VARIANT_ADD(modelled, odd_tick) { 777777, 0, 36 };
FIXTURE_VARIANT_ADD(modelled, largest_tick) { SEC, 0, 44 };

FIXTURE_SETUP(modelled)
{
	REQUIRE_NATIVE();
	ASSERT_EQ(0, ktwheel_open(&subject.wheel, &OPTIONS(.clock = KTWHEEL_CLOCK_MANUAL,
							   .tick_ns = variant->tick_ns,
							   .flags = variant->flags,
							   .capacity = IDS + 1)));
}

FIXTURE_TEARDOWN(modelled)
{
	ktwheel_close(subject.wheel);
}

TEST_F(modelled, manual_clock_matches_the_model)
{
	const unsigned int seed = env_number("KTWHEEL_TEST_SEED", 1);
	const int steps = runs_slowly() ? 2000 : 100000;
	/* A deadline may be rounded up to 4 before it is rounded up to the tick. */
	const uint64_t slack = variant->tick_ns + 3;
	uint64_t now = 0, delivered = 0;

	srandom(seed);
	for (int step = 0; step < steps; step++) {
		struct operation op = random_operation(1, 1, variant->time_bits);
		uint64_t promised = ktwheel_next_timeout_ns(subject.wheel);
		uint64_t delta = random_time(0, variant->time_bits - 2);

		ASSERT_EQ(0, ktwheel_advance(subject.wheel, delta));
		now += delta;
		/* Some expiries are left undelivered, for the next operations to meet. */
		if (random_below(2)) {
			bool was_readable = readable(subject.wheel, 0);
			int ran = drain(subject.wheel);

			ASSERT_TRUE(!ran || (ran > 0 && was_readable && promised <= delta))
				LOG_STEP();
			for (int id = 0; id < IDS; id++) {
				ASSERT_LE(subject.counts[id], model_due(&model[id], now))
					LOG_STEP();
				model_deliver(&model[id], subject.counts[id]);
				ASSERT_FALSE(now > slack && model_due(&model[id], now - slack))
					LOG_STEP();
				subject.counts[id] = 0;
			}
			delivered += ran;
		}
		ASSERT_EQ(model_apply(model, &op, now), subject_apply(&subject, &op))
			LOG_STEP();
	}
	EXPECT_GT(delivered, steps / 10);
}

/* Long, so that a step and the guest's own background work take a small part of it. */
#define DIFFERENTIAL_TICK	(20 * MSEC)
/* Two ticks, and one for the time that a step takes. */
#define CLEARANCE		(3 * DIFFERENTIAL_TICK)

FIXTURE(differential) {};

FIXTURE_VARIANT(differential) {
	uint32_t flags;
};

FIXTURE_VARIANT_ADD(differential, kernel) { 0 };
FIXTURE_VARIANT_ADD(differential, kernel_ioctl) { KTWHEEL_NO_SHARED_WORD };

FIXTURE_SETUP(differential)
{
	struct ktwheel_options options = OPTIONS(.engine = KTWHEEL_ENGINE_USER,
						 .tick_ns = DIFFERENTIAL_TICK);

	REQUIRE_DEVICE();
	REQUIRE_COUNTED_TIME();
	ASSERT_EQ(0, ktwheel_open(&reference.wheel, &options));
	options.engine = KTWHEEL_ENGINE_KERNEL;
	options.flags = variant->flags;
	ASSERT_EQ(0, ktwheel_open(&subject.wheel, &options));
}

FIXTURE_TEARDOWN(differential)
{
	ktwheel_close(subject.wheel);
	ktwheel_close(reference.wheel);
}

static bool near_a_deadline(uint64_t time)
{
	for (int id = 0; id < IDS; id++)
		if (model_due(&model[id], time - CLEARANCE) !=
		    model_due(&model[id], time + CLEARANCE))
			return true;
	return false;
}

TEST_F_TIMEOUT(differential, both_engines_give_the_same_results_and_expiries, 3600)
{
	const unsigned int seed = env_number("KTWHEEL_TEST_SEED", 1);
	const int steps = 600, bits = 34;
	uint64_t now = now_ns(), delivered = 0;

	srandom(seed);
	for (int step = 0; step < steps; step++) {
		now += random_time(DIFFERENTIAL_TICK, bits - 3);
		while (near_a_deadline(now))
			now += DIFFERENTIAL_TICK;
		sleep_until(now);

		for (int i = 0; i < 3; i++) {
			struct operation op = random_operation(CLEARANCE, 12 * CLEARANCE, bits);
			int result = subject_apply(&reference, &op);

			ASSERT_EQ(result, subject_apply(&subject, &op))
				LOG_STEP();
			ASSERT_EQ(result, model_apply(model, &op, now))
				LOG_STEP();
		}

		ASSERT_EQ(drain(reference.wheel), drain(subject.wheel))
			LOG_STEP();
		for (int id = 0; id < IDS; id++) {
			ASSERT_EQ(reference.counts[id], subject.counts[id])
				LOG_STEP();
			ASSERT_EQ(model_due(&model[id], now), subject.counts[id])
				LOG_STEP();
			model_deliver(&model[id], subject.counts[id]);
			delivered += subject.counts[id];
			subject.counts[id] = 0;
			reference.counts[id] = 0;
		}
	}
	EXPECT_GT(delivered, steps / 10);
}

TEST_HARNESS_MAIN
