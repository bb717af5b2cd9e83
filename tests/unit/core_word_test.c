// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The word protocol, in every interleaving. A process's write is a load and a
 * compare-and-swap; each is placed before each of the core's accesses in turn.
 * The outcome has to be that of running the two sides one after the other.
 */
#include "kselftest_harness.h"
#include "poster.h"

#define FILED		(2000 * MSEC)
#define EARLY_LOOK	(1500 * MSEC)
#define PUSHED		(3000 * MSEC)
/* No operation makes more accesses than this, so here the core has finished. */
#define AFTERWARDS	6

enum start { ARMED, ARMED_LATER, STOPPED, STOPPED_LATER, STARTS };
enum write { LATER, EARLIER, STOP, WRITES };
enum operation { LOOKS_EARLY, FALLS_DUE, ADD, REPLACE, REFRESH, CANCEL, OPERATIONS };

struct outcome {
	bool written;
	bool lost;		/* the wheel had to look again */
	int result;
	u64 deadline;		/* that fired; 0 for none */
	u64 late;
};

static struct {
	u64 *word, seen;
	enum write write;
	int step, load_at, swap_at;
	bool written;
} process;

static void process_step(u64 *target)
{
	u64 next;

	if (target && target != process.word)
		return;
	if (process.step == process.load_at)
		process.seen = *process.word;
	if (process.step++ != process.swap_at)
		return;

	if (process.write == STOP)
		next = word_stopped(process.seen);
	else
		next = word_armed(process.seen, process.write == LATER ? 9 * SEC : FILED);
	process.written = next != process.seen && *process.word == process.seen;
	if (process.written)
		*process.word = next;
}

static struct ktw_core *prepare(enum start start, enum operation operation)
{
	struct ktw_core *wheel = host_new(MSEC, 0, true);
	u64 *word;

	host_add_at(wheel, 0, FILED);
	/* A cancelled neighbour leaves the line filed for its own deadline. */
	if (operation == LOOKS_EARLY) {
		host_add_at(wheel, 1, EARLY_LOOK);
		host_submit(wheel, (struct ktw_request) { .index = 1, .op = KTW_OP_CANCEL });
	}
	word = host_word(wheel, 0);
	if (start == ARMED_LATER || start == STOPPED_LATER)
		*word = word_armed(*word, PUSHED);
	if (start == STOPPED || start == STOPPED_LATER)
		*word = word_stopped(*word);
	return wheel;
}

static int operate(struct ktw_core *wheel, enum operation operation)
{
	static const struct ktw_request requests[] = {
		[ADD] = { .op = KTW_OP_ADD, .flags = KTW_ABSOLUTE, .time_ns = SEC },
		[REPLACE] = { .op = KTW_OP_ADD, .flags = KTW_REPLACE, .time_ns = SEC },
		[REFRESH] = { .op = KTW_OP_REFRESH, .flags = KTW_ABSOLUTE, .time_ns = SEC },
		[CANCEL] = { .op = KTW_OP_CANCEL },
	};

	if (operation >= ADD)
		return host_submit(wheel, requests[operation]);
	host_run_to(wheel, operation == LOOKS_EARLY ? EARLY_LOOK : FILED);
	return 0;
}

/* A @load_at of -1 leaves the process out, and OPERATIONS the core. */
static struct outcome race(struct __test_metadata *_metadata, enum start start, enum write write,
			   enum operation operation, int load_at, int swap_at)
{
	struct ktw_core *wheel = prepare(start, operation);
	struct outcome outcome = {};
	struct ktw_expiry record;

	process = (typeof(process)) {
		.word = host_word(wheel, 0), .write = write,
		.load_at = load_at, .swap_at = swap_at,
	};
	before_word_access = process_step;
	if (operation != OPERATIONS)
		outcome.result = operate(wheel, operation);
	before_word_access = NULL;
	ASSERT_LE(process.step, AFTERWARDS);
	while (process.step <= AFTERWARDS)
		process_step(NULL);

	outcome.written = process.written;
	outcome.lost = outcome.result == -EAGAIN || ktw_core_next_wake(wheel) == wheel->now + MSEC;
	/* The rest of a set, which core_post_race_test.c interleaves. */
	if (process.written && write != STOP) {
		struct poster rest = poster_begin(wheel, 0, write == LATER ? 9 * SEC : FILED);

		rest.step = POSTER_LOADS_BOUND;
		poster_finish(&rest);
	}
	if (host_next_expiry(wheel, &record)) {
		ASSERT_GE(wheel->now, record.deadline_ns);
		outcome.deadline = record.deadline_ns;
		outcome.late = wheel->now - record.deadline_ns;
	}
	ASSERT_FALSE(host_next_expiry(wheel, &record));
	ASSERT_EQ(0, ktw_core_count_pending(wheel, 0));
	host_free(wheel);
	return outcome;
}

static bool same(struct outcome a, struct outcome b)
{
	return a.written == b.written && a.result == b.result && a.deadline == b.deadline;
}

/* Returns how many of the interleavings the core lost. */
static int try_interleavings(struct __test_metadata *_metadata, enum start start, enum write write,
			     enum operation operation)
{
	struct outcome before = race(_metadata, start, write, operation, 0, 0);
	struct outcome after = race(_metadata, start, write, operation, AFTERWARDS, AFTERWARDS);
	struct outcome core_only = race(_metadata, start, write, operation, -1, -1);
	struct outcome refused = race(_metadata, start, write, OPERATIONS, 0, 0);
	int load_at, swap_at, losses = 0;

	refused.result = -EAGAIN;
	for (load_at = 0; load_at <= AFTERWARDS; load_at++) {
		for (swap_at = load_at; swap_at <= AFTERWARDS; swap_at++) {
			struct outcome got = race(_metadata, start, write, operation, load_at,
						  swap_at);

			EXPECT_TRUE(same(got, before) || same(got, after) ||
				    same(got, core_only) || (got.written && same(got, refused)))
				TH_LOG("start %d, write %d, operation %d, at %d and %d", start,
				       write, operation, load_at, swap_at);
			EXPECT_LE(got.late, got.lost ? MSEC : 0);
			losses += got.lost;
		}
	}
	return losses;
}

TEST(every_interleaving_has_one_winner)
{
	int start, write, operation;

	for (operation = 0; operation < OPERATIONS; operation++) {
		int losses = 0;

		for (start = 0; start < STARTS; start++) {
			for (write = 0; write < WRITES; write++)
				losses += try_interleavings(_metadata, start, write, operation);
		}
		EXPECT_EQ(operation == FALLS_DUE || operation == ADD || operation == REFRESH,
			  losses > 0);
	}
}

TEST(the_winner_decides_what_fires)
{
	/* A look loads the word twice, and its third access is the compare-and-swap. */
	EXPECT_EQ(9 * SEC, race(_metadata, ARMED, LATER, FALLS_DUE, 0, 2).deadline);
	EXPECT_EQ(FILED, race(_metadata, ARMED, LATER, FALLS_DUE, 0, 3).deadline);
	EXPECT_EQ(0, race(_metadata, ARMED, STOP, FALLS_DUE, 0, 2).deadline);
	EXPECT_EQ(FILED, race(_metadata, ARMED, STOP, FALLS_DUE, 0, 3).deadline);
}

TEST(an_impossible_word_counts_as_stopped)
{
	static const u64 words[] = { 0, FILED | KTW_STATE_HELD, 1ULL << 63, ~0ULL };
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(words); i++) {
		struct ktw_core *wheel = prepare(ARMED, LOOKS_EARLY);
		struct ktw_expiry record;

		*host_word(wheel, 0) = words[i];
		EXPECT_EQ(-ENOENT, operate(wheel, REFRESH));
		EXPECT_FALSE(host_next_expiry(wheel, &record));
		EXPECT_EQ(0, operate(wheel, ADD));
		host_free(wheel);
	}
}

TEST_HARNESS_MAIN
