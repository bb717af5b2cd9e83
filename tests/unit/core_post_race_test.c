// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A poster against the core, in every interleaving, after another poster has died
 * at any of its steps. The deadline that was set must fire once, and on time.
 *
 * A step commutes with an access to any other word. So it is enough to choose, before
 * each access to a word that the poster has yet to touch, which of the two goes first.
 */
#include "kselftest_harness.h"
#include "poster.h"

#define NOW		(100 * MSEC)
#define NEXT		(110 * MSEC)	/* the next look, after the one at NOW */
#define ELSEWHERE	KTW_SEGMENT_TIMERS

enum operation { LOOKS_AT_LINE, LOOKS_ELSEWHERE, COLLECTS_LINE, ADDS_NEIGHBOUR };

struct scene {
	enum operation operation;
	int budget;
	u64 old_deadline;	/* or zero */
	u64 deadline;
	enum poster_step death;	/* the other poster's last step */
};

static struct poster poster;

/* Bit N of the path is the Nth choice, which is set if the poster goes first. */
static u64 path;
static unsigned int choices;

static bool poster_goes_first(void)
{
	REQUIRE(choices < 64);
	return path >> choices++ & 1;
}

/* Depth first: turns the last choice that was for the core, and forgets those after it. */
static bool next_path(void)
{
	while (choices && (path >> (choices - 1) & 1))
		path &= ~(1ULL << --choices);
	if (choices)
		path |= 1ULL << (choices - 1);
	return choices;
}

static void interleave(u64 *target)
{
	enum poster_step step;

	for (step = poster.step; step != POSTER_DONE && step < POSTER_KICKS; step++) {
		if (poster_target(&poster, step) == target && poster_goes_first())
			poster_run_through(&poster, step);
	}
}

static struct ktw_core *prepare(const struct scene *scene)
{
	struct ktw_core *wheel = host_new(MSEC, 0, true);
	struct poster other;

	poster_set(wheel, ELSEWHERE, NEXT);
	if (scene->old_deadline)
		poster_set(wheel, 0, scene->old_deadline);
	if (scene->operation == LOOKS_AT_LINE)
		poster_set(wheel, 1, NOW);
	if (scene->operation == LOOKS_ELSEWHERE)
		poster_set(wheel, ELSEWHERE + KTW_LINE_TIMERS, NOW);
	other = poster_begin(wheel, 2, NEXT + 20 * MSEC);
	poster_run_through(&other, scene->death);
	ktw_core_enter(wheel, NOW);
	return wheel;
}

static void operate(struct ktw_core *wheel, const struct scene *scene)
{
	struct poster neighbour = poster_begin(wheel, 1, NOW + 2 * MSEC);

	if (scene->operation == COLLECTS_LINE)
		poster_run_through(&neighbour, POSTER_LOADS_NEXT_LOOK);
	before_word_access = interleave;
	if (scene->operation == COLLECTS_LINE)
		ktw_core_kick(wheel);
	if (scene->operation == ADDS_NEIGHBOUR)
		host_add_at(wheel, neighbour.index, neighbour.deadline);
	while (ktw_core_has_work(wheel)) {
		ktw_core_advance(wheel, scene->budget);
		/* The host drops its lock here, so the poster's call can come in. */
		if (poster.step >= POSTER_KICKS && poster_goes_first())
			poster_step(&poster);
	}
	before_word_access = NULL;
}

static bool fires_once_on_time(const struct scene *scene)
{
	u64 due = scene->deadline <= NOW ? NOW : due_time(scene->deadline, MSEC);
	struct ktw_core *wheel = prepare(scene);
	unsigned int fired = 0, on_time = 0;
	struct ktw_expiry record;

	choices = 0;
	poster = poster_begin(wheel, 0, scene->deadline);
	operate(wheel, scene);
	poster_finish(&poster);
	while (host_next_expiry(wheel, &record)) {
		fired += record.index == 0;
		on_time += record.index == 0 && record.deadline_ns == scene->deadline &&
			   wheel->now == due;
	}
	host_free(wheel);
	return fired == 1 && on_time == 1;
}

FIXTURE(race) {
	unsigned int paths;
};

FIXTURE_VARIANT(race) {
	enum operation operation;
	int budget;
};

FIXTURE_VARIANT_ADD(race, look_at_the_line) { LOOKS_AT_LINE, 1000 };
FIXTURE_VARIANT_ADD(race, look_at_the_line_cut_short) { LOOKS_AT_LINE, 1 };
FIXTURE_VARIANT_ADD(race, look_elsewhere) { LOOKS_ELSEWHERE, 1000 };
FIXTURE_VARIANT_ADD(race, collection) { COLLECTS_LINE, 1000 };
FIXTURE_VARIANT_ADD(race, collection_cut_short) { COLLECTS_LINE, 1 };
FIXTURE_VARIANT_ADD(race, request) { ADDS_NEIGHBOUR, 1000 };

FIXTURE_SETUP(race)
{
}

FIXTURE_TEARDOWN(race)
{
}

/* Returns how many interleavings there are. */
static unsigned int try_interleavings(struct __test_metadata *_metadata, struct scene scene)
{
	unsigned int paths = 0;

	path = 0;
	do {
		ASSERT_TRUE(fires_once_on_time(&scene))
			TH_LOG("from %llu to %llu, death after step %d, path %#llx",
			       scene.old_deadline, scene.deadline, scene.death, path);
		paths++;
	} while (next_path());
	return paths;
}

TEST_F(race, a_set_that_returned_fires_once_and_on_time)
{
	static const u64 old_deadlines[] = { 0, NOW, NEXT + 30 * MSEC };
	static const u64 deadlines[] = { NOW - 5 * MSEC, NOW, NOW + MSEC, NEXT - 4,
					 NEXT + 5 * MSEC };
	struct scene scene = { .operation = variant->operation, .budget = variant->budget };
	unsigned int i, scenes = 0;

	for (scene.death = POSTER_LOADS_BOUND; scene.death <= POSTER_POSTS_SEGMENT; scene.death++) {
		for (i = 0; i < ARRAY_SIZE(old_deadlines) * ARRAY_SIZE(deadlines); i++, scenes++) {
			scene.old_deadline = old_deadlines[i / ARRAY_SIZE(deadlines)];
			scene.deadline = deadlines[i % ARRAY_SIZE(deadlines)];
			self->paths += try_interleavings(_metadata, scene);
		}
	}
	TH_LOG("%u interleavings", self->paths);
	EXPECT_GT(self->paths, scenes);
}

TEST_HARNESS_MAIN
