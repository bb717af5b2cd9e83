// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A poster that stops in the middle of a set hides nobody else's timer, and its own still fires
 * once it goes on.
 *
 * A random kill seldom lands between two given instructions, and the module repairs what a dead
 * process leaves. So this poster stays alive. It runs the library's own code under ptrace, one
 * instruction at a time, and is stopped after each of its writes to the shared memory in turn.
 */
#include <sys/ptrace.h>

#include "lib_shared_array.h"

#define POSTER_INDEX	0
/* The word, and a bit each for its line, its group and its segment. */
#define WRITES_OF_A_SET	4

/* What a set of POSTER_INDEX may write. */
struct snapshot {
	uint64_t word, lines, groups, segments;
};

struct poster {
	pid_t pid;
	const struct ktw_header *header;
	const struct ktw_segment *segment;
};

static struct snapshot snapshot_of(const struct poster *poster)
{
	return (struct snapshot) {
		.word = poster->segment->words[POSTER_INDEX],
		.lines = poster->segment->posts.lines[0],
		.groups = poster->segment->posts.groups,
		.segments = poster->header->posted_segments[0],
	};
}

/* Stops before the set, and again after it: an exit would have the module repair the array. */
static int set_under_trace(struct ktwheel_array *array)
{
	uint64_t deadline = now_ns() + SOON;

	if (ptrace(PTRACE_TRACEME, 0, NULL, NULL) || kill(getpid(), SIGSTOP) ||
	    ktwheel_array_set(array, POSTER_INDEX, deadline))
		return 1;
	return kill(getpid(), SIGSTOP);
}

static bool has_stopped(pid_t child)
{
	int status;

	return waitpid(child, &status, 0) == child && WIFSTOPPED(status);
}

/* Returns false if the poster finished its set instead. */
static bool step_past_a_write(const struct poster *poster)
{
	struct snapshot before = snapshot_of(poster), after;

	do {
		if (ptrace(PTRACE_SINGLESTEP, poster->pid, NULL, NULL) || !has_stopped(poster->pid))
			return false;
		after = snapshot_of(poster);
	} while (!memcmp(&before, &after, sizeof(after)));
	return true;
}

/*
 * Reads expiries until that of @index, and counts those of the poster's timer. It reads only what
 * the module has expired unasked, since a read could collect a post that no kick announced.
 */
static bool fires(struct ktwheel_array *array, int index, int *poster_expiries)
{
	int expired;

	do {
		sleep_past(SOON);
		if (fdinfo(ktwheel_array_fd(array), "unread") < 1)
			return false;
		expired = next_expiry(array, 0);
		*poster_expiries += expired == POSTER_INDEX;
	} while (expired != index);
	return true;
}

/* Sets timer @index, while the poster is stopped after @writes of its writes. */
static void set_beside_a_stopped_poster(struct __test_metadata *_metadata,
					struct ktwheel_array *array, struct poster *poster,
					int writes, int index)
{
	int poster_expiries = 0;

	poster->pid = START_CHILD(set_under_trace(array));
	ASSERT_TRUE(has_stopped(poster->pid));
	for (int i = 0; i < writes; i++)
		ASSERT_TRUE(step_past_a_write(poster));

	ASSERT_EQ(0, ktwheel_array_set(array, index, now_ns() + SOON));
	ASSERT_TRUE(fires(array, index, &poster_expiries))
		TH_LOG("timer %d is hidden by a poster that has made %d writes", index, writes);

	ASSERT_EQ(0, ptrace(PTRACE_CONT, poster->pid, NULL, NULL));
	ASSERT_TRUE(has_stopped(poster->pid));
	if (!poster_expiries) {
		ASSERT_TRUE(fires(array, POSTER_INDEX, &poster_expiries))
			TH_LOG("the poster's timer is lost, after a stop at write %d", writes);
	}
	sleep_past(SOON);
	ASSERT_EQ(NOTHING, next_expiry(array, 0));
	ASSERT_EQ(0, kill(poster->pid, SIGKILL));
	ASSERT_EQ(-SIGKILL, child_result(poster->pid));
}

TEST_F(shared, a_poster_stopped_after_any_write_hides_no_timer)
{
	/* The same timer, and one of the same line, group, segment and array. */
	static const int others[] = {
		POSTER_INDEX, 1, KTW_LINE_TIMERS, KTW_GROUP_TIMERS, KTW_SEGMENT_TIMERS,
	};
	struct poster poster;

#if !defined(__x86_64__) && !defined(__i386__)
	SKIP_TEST("stepping can keep a load-linked and store-conditional loop from ending");
#endif
	REQUIRE_COUNTED_TIME();
	ASSERT_EQ(0, ktwheel_array_grow(self->array, KTW_SEGMENT_TIMERS + 1));
	poster.header = mmap(NULL, sizeof(*poster.header), PROT_READ, MAP_SHARED, self->fd, 0);
	poster.segment = mmap(NULL, sizeof(*poster.segment), PROT_READ, MAP_SHARED, self->fd,
			      KTW_SEGMENT_OFFSET(0));
	ASSERT_NE(MAP_FAILED, poster.header);
	ASSERT_NE(MAP_FAILED, poster.segment);

	for (int writes = 1; writes <= WRITES_OF_A_SET; writes++)
		for (size_t i = 0; i < ARRAY_SIZE(others); i++)
			set_beside_a_stopped_poster(_metadata, self->array, &poster, writes,
						    others[i]);
}

TEST_HARNESS_MAIN
