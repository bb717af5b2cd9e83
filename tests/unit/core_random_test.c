// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Seeded random operations on the core, against the sorted list, over simulated years. */
#include <stdlib.h>

#include "kselftest_harness.h"
#include "model.h"

FIXTURE(core) {
	struct model model;
	unsigned short seed[3];
};

FIXTURE_VARIANT(core) {
	u64 tick_ns;
	bool mappable;
};

FIXTURE_VARIANT_ADD(core, smallest_tick) { KTW_TICK_MIN_NS };
FIXTURE_VARIANT_ADD(core, odd_tick) { 333331 };
FIXTURE_VARIANT_ADD(core, default_tick) { KTW_TICK_DEFAULT_NS };
FIXTURE_VARIANT_ADD(core, largest_tick) { KTW_TICK_MAX_NS };
FIXTURE_VARIANT_ADD(core, mapped_smallest_tick) { KTW_TICK_MIN_NS, true };
FIXTURE_VARIANT_ADD(core, mapped_odd_tick) { 333331, true };
FIXTURE_VARIANT_ADD(core, mapped_largest_tick) { KTW_TICK_MAX_NS, true };

static u64 draw_seeded(void *seed, unsigned int bytes)
{
	u64 high = (u32)jrand48(seed);

	return (high << 32 | (u32)jrand48(seed)) >> (64 - 8 * bytes);
}

FIXTURE_SETUP(core)
{
	const char *seed = getenv("KTWHEEL_TEST_SEED");

	self->seed[1] = seed ? strtoul(seed, NULL, 0) : 1;
	self->model = (struct model) {
		.wheel = host_new(variant->tick_ns, 0, variant->mappable),
		.draw = draw_seeded,
		.source = self->seed,
	};
}

FIXTURE_TEARDOWN(core)
{
	host_free(self->model.wheel);
}

static void run(struct __test_metadata *_metadata, struct model *model, unsigned int jump_bits)
{
	unsigned int step;

	model->max_jump_bits = jump_bits;
	for (step = 0; step < 100000; step++)
		model_step(model);

	/* The run has to have been worth something. */
	EXPECT_GT(model->delivered, 1000);
	EXPECT_GT(model->claims, 100);
	EXPECT_GT(model->wheel->counters.refiled, 20);
	EXPECT_GT(model->trims, 100);
	if (model->wheel->mappable) {
		EXPECT_GT(model->word_writes, 1000);
		EXPECT_GT(model->sweeps, 10);
		EXPECT_GT(model->kicks, 100);
		EXPECT_GT(model->deaths, 100);
	}
}

TEST_F(core, agrees_with_a_sorted_list_in_small_steps)
{
	run(_metadata, &self->model, 34);
}

TEST_F(core, agrees_with_a_sorted_list_over_years)
{
	run(_metadata, &self->model, 52);
	EXPECT_GT(self->model.now, 10 * YEAR);
	/* At the smallest tick a cascade is a look, and counts as one. */
	if (variant->tick_ns > KTW_TICK_MIN_NS)
		EXPECT_GT(self->model.wheel->counters.cascaded, 100);
}

TEST_F(core, agrees_with_a_sorted_list_up_to_the_end_of_the_clock)
{
	self->model.now = KTW_NEVER - 20 * YEAR;
	ktw_core_enter(self->model.wheel, self->model.now);
	run(_metadata, &self->model, 53);
	EXPECT_EQ(self->model.now, KTW_NEVER - 1);
}

TEST_F(core, stays_whole_under_nonsense_and_agrees_again_afterwards)
{
	self->model.nonsense = true;
	run(_metadata, &self->model, 36);
}

TEST_HARNESS_MAIN
