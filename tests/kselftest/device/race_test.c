// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Two parties at once on one wheel. These bite on two CPUs, and hold on any number. */
#include <pthread.h>

#include "delivery.h"
#include "race.h"
#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, ioctls) { .tick = 100 * USEC };
FIXTURE_VARIANT_ADD(wheel, mapping) { .flags = KTW_SETUP_POSTS, .tick = 100 * USEC };
FIXTURE_VARIANT_ADD(wheel, mapping_smallest_tick) {
	.flags = KTW_SETUP_POSTS,
	.tick = KTW_TICK_MIN_NS,
};

#define TIMERS		1000

/* The second party: reads from another CPU, and counts each timer's records. */
struct reader {
	pthread_t thread;
	int fd;
	uint32_t total;
	uint8_t records[TIMERS];
};

static void *read_until_told(void *argument)
{
	struct reader *reader = argument;
	struct ktw_expiry record;

	run_on_cpu(1);
	while (ktw_readable(reader->fd, PATIENCE_MS)) {
		if (ktw_read(reader->fd, &record, 1) != 1)
			continue;
		if (record.index >= TIMERS)
			break;
		reader->records[record.index]++;
		__atomic_fetch_add(&reader->total, 1, __ATOMIC_SEQ_CST);
	}
	return NULL;
}

static int start_reader(struct reader *reader, int fd)
{
	*reader = (struct reader){ .fd = fd };
	return ktw_reserve(fd, .count = TIMERS + 1) ?:
	       pthread_create(&reader->thread, NULL, read_until_told, reader) ?: run_on_cpu(0);
}

/* The reader goes on until a last timer, due after @deadline. */
static int stop_reader(struct reader *reader, uint64_t deadline)
{
	return ktw_add_at(reader->fd, TIMERS, deadline) ?: pthread_join(reader->thread, NULL);
}

static int timers_without_one_winner(const struct reader *reader, const bool *withdrawn)
{
	int count = 0;

	for (int i = 0; i < TIMERS; i++)
		count += reader->records[i] + withdrawn[i] != 1;
	return count;
}

TEST_F(wheel, cancel_or_read_wins_but_never_both)
{
	bool cancelled[TIMERS];
	struct reader reader;

	ASSERT_EQ(0, start_reader(&reader, self->fd));
	for (int i = 0; i < TIMERS; i++) {
		int err;

		ASSERT_EQ(0, start_at(&self->wheel, i, PAST));
		spin_until(now_ns() + i % 50 * USEC);
		err = ktw_cancel(self->fd, .index = i);
		ASSERT_TRUE(!err || err == -ENOENT);
		cancelled[i] = !err;
	}
	ASSERT_EQ(0, stop_reader(&reader, PAST));
	EXPECT_EQ(0, timers_without_one_winner(&reader, cancelled));
	EXPECT_EQ(0, fdinfo(self->fd, "armed"));
	EXPECT_EQ(0, fdinfo(self->fd, "unread"));
	EXPECT_EQ((TIMERS / CHUNK + 1) * CHUNK, fdinfo(self->fd, "reserved"));
}

static bool stop(const struct mapped_wheel *wheel, uint32_t index)
{
	if (wheel->map)
		return word_change(word_of(wheel, index), PAST, KTW_STATE_STOPPED);
	return !ktw_cancel(wheel->fd, .index = index);
}

TEST_F(wheel, stop_or_expiry_wins_but_never_both)
{
	const int crowd = 50;
	bool stopped[TIMERS];
	struct reader reader;

	ASSERT_EQ(0, start_reader(&reader, self->fd));
	for (int first = 0; first < TIMERS; first += crowd) {
		uint64_t due = roundup(now_ns() + 2 * MSEC, variant->tick);

		/* The reader's CPU arms the wheel, and so takes the interrupt. */
		run_on_cpu(1);
		for (int i = first; i < first + crowd; i++)
			ASSERT_EQ(0, start_at(&self->wheel, i, due));
		run_on_cpu(0);
		for (int i = 0; i < crowd; i++) {
			spin_until(due + i * (first / crowd) * USEC);
			stopped[first + i] = stop(&self->wheel, first + i);
		}
	}
	ASSERT_EQ(0, stop_reader(&reader, PAST));
	EXPECT_EQ(0, timers_without_one_winner(&reader, stopped));
}

TEST_F_TIMEOUT(wheel, add_just_as_the_wheel_empties_is_not_lost, LONG_TEST_S)
{
	uint32_t rounds = race_rounds(100);
	struct reader reader;

	ASSERT_EQ(0, start_reader(&reader, self->fd));
	for (uint32_t i = 0; i < rounds; i++) {
		uint64_t due = roundup(now_ns() + 300 * USEC, variant->tick);

		/* The second add comes within 50 us of the first one's expiry, on either side. */
		ASSERT_EQ(0, start_at(&self->wheel, 2 * i % TIMERS, due));
		spin_until(due + i % 100 * USEC - 50 * USEC);
		ASSERT_EQ(0, start_at(&self->wheel, (2 * i + 1) % TIMERS, from_now(60 * USEC)));
		ASSERT_TRUE(EVENTUALLY(__atomic_load_n(&reader.total, __ATOMIC_SEQ_CST) ==
				       2 * i + 2));
	}
	EXPECT_EQ(0, stop_reader(&reader, PAST));
}

#define POSTERS		2
#define TIMERS_EACH	12

/* Sets every POSTERS-th timer, so that the posters share lines, and waits for each to be read. */
static int post_in_rounds(const struct mapped_wheel *wheel, int poster, int rounds)
{
	unsigned short seed[3] = { poster };

	for (int i = 0; i < rounds * TIMERS_EACH; i++) {
		uint32_t index = i % TIMERS_EACH * POSTERS + poster;

		if (!EVENTUALLY(ktw_deadline(wheel->fd, index) == -ENOENT) ||
		    start_at(wheel, index, from_now(HOUR)) ||
		    start_at(wheel, index, from_now(nrand48(seed) % MSEC)))
			return 1;
	}
	return 0;
}

TEST_F_TIMEOUT(wheel, processes_that_set_the_same_lines_lose_no_timer, LONG_TEST_S)
{
	int rounds = race_rounds(60), seen[POSTERS * TIMERS_EACH] = {};
	struct ktw_expiry record;
	pid_t posters[POSTERS];

	ASSERT_EQ(0, ktw_reserve(self->fd, .count = CHUNK));
	for (int i = 0; i < POSTERS; i++)
		posters[i] = START_CHILD(post_in_rounds(&self->wheel, i, rounds));
	for (size_t i = 0; i < rounds * ARRAY_SIZE(seen); i++) {
		ASSERT_GT(ARRAY_SIZE(seen), (size_t)ktw_wait(self->fd, &record));
		ASSERT_LE(record.deadline_ns, now_ns());
		ASSERT_GE(rounds, ++seen[record.index]);
	}
	for (int i = 0; i < POSTERS; i++)
		EXPECT_EQ(0, child_result(posters[i]));
	EXPECT_EQ(0, fdinfo(self->fd, "pending"));
}

TEST_HARNESS_MAIN
