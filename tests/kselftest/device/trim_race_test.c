// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* KTW_IOC_TRIM on one CPU, against faults, writes and adds on the other. */
#include <setjmp.h>

#include "race.h"
#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, mapping) { .flags = KTW_SETUP_POSTS, .capacity = KTW_SEGMENT_TIMERS };

#define RACED_CHUNKS	8
/* Not an armed word, so it keeps no chunk from being trimmed. */
#define SCRIBBLE	0x5a5a5a5a5a5a5a5aULL

static sigjmp_buf after_sigbus;

static void skip_the_write(int signo)
{
	siglongjmp(after_sigbus, 1);
}

/* Faults the pages in and writes to them, over and over, until it is killed. */
static int scribble(const struct mapped_wheel *wheel, uint32_t *writes)
{
	static uint32_t turn;

	signal(SIGBUS, skip_the_write);
	sigsetjmp(after_sigbus, 1);
	for (;;) {
		uint32_t index = ++turn % RACED_CHUNKS * CHUNK;

		__atomic_store_n(word_of(wheel, index), SCRIBBLE, __ATOMIC_RELAXED);
		__atomic_store_n(bound_of(wheel, index), SCRIBBLE, __ATOMIC_RELAXED);
		segment_of(wheel, 0)->posts.groups = SCRIBBLE;
		__atomic_fetch_add(writes, 1, __ATOMIC_RELAXED);
		/* A fork copies the page table, which may happen in the middle of a trim too. */
		if (turn % 4096 == 0)
			raises_sigbus(word_of(wheel, index));
	}
	return 0;
}

static uint32_t count_scribbles(const struct mapped_wheel *wheel)
{
	uint32_t found = 0;

	for (uint32_t index = 0; index < RACED_CHUNKS * CHUNK; index += CHUNK)
		found += word_load(word_of(wheel, index)) != KTW_STATE_IDLE;
	return found;
}

/* The second wheel takes the pages that the first has just freed, so a stale write would show. */
TEST_F_TIMEOUT(wheel, writes_that_race_a_trim_reach_no_other_wheel, LONG_TEST_S)
{
	uint32_t *writes = shared_page(), scribbles = 0, rounds = race_rounds(40);
	struct mapped_wheel other;
	pid_t child;

	REQUIRE_SECOND_CPU();
	ASSERT_EQ(0, open_mapped(&other, KTW_SETUP_POSTS, RACED_CHUNKS * CHUNK, 0));
	child = START_CHILD(run_on_cpu(1) ?: scribble(&self->wheel, writes));
	EXPECT_EQ(0, run_on_cpu(0));

	for (uint32_t round = 0; round < rounds && __test_passed(_metadata); round++) {
		uint32_t before = __atomic_load_n(writes, __ATOMIC_RELAXED);

		EXPECT_EQ(0, ktw_reserve(self->fd, .count = RACED_CHUNKS * CHUNK));
		/* Every other trim meets the child's faults, and the rest its writes. */
		if (round % 2)
			EXPECT_TRUE(EVENTUALLY(__atomic_load_n(writes, __ATOMIC_RELAXED) !=
					       before));
		EXPECT_EQ(0, ktw_trim(self->fd, .count = KTW_SEGMENT_TIMERS));
		EXPECT_EQ(0, ktw_reserve(other.fd, .count = RACED_CHUNKS * CHUNK));
		scribbles += count_scribbles(&other);
		EXPECT_EQ(0, ktw_trim(other.fd, .count = RACED_CHUNKS * CHUNK));
	}
	kill(child, SIGKILL);
	EXPECT_EQ(-SIGKILL, child_result(child));
	EXPECT_EQ(0, scribbles);
	EXPECT_EQ(0, fdinfo(self->fd, "reserved"));
}

static int trim_for_ever(int fd, uint32_t *trims)
{
	while (!ktw_trim(fd, .count = CHUNK))
		__atomic_fetch_add(trims, 1, __ATOMIC_RELAXED);
	return 1;
}

TEST_F_TIMEOUT(wheel, add_that_races_a_trim_succeeds, LONG_TEST_S)
{
	uint32_t *trims = shared_page(), rounds = race_rounds(400);
	pid_t child;

	REQUIRE_SECOND_CPU();
	child = START_CHILD(run_on_cpu(1) ?: trim_for_ever(self->fd, trims));
	EXPECT_TRUE(EVENTUALLY(__atomic_load_n(trims, __ATOMIC_RELAXED)));
	EXPECT_EQ(0, run_on_cpu(0));
	for (uint32_t round = 0; round < rounds && __test_passed(_metadata); round++) {
		EXPECT_EQ(0, ktw_add(self->fd, .time_ns = HOUR));
		EXPECT_EQ(0, ktw_cancel(self->fd, .index = 0));
		EXPECT_EQ(0, ktw_trim(self->fd, .count = CHUNK));
	}
	kill(child, SIGKILL);
	EXPECT_EQ(-SIGKILL, child_result(child));
}

TEST_HARNESS_MAIN
