// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* KTW_IOC_TRIM: what it gives back, what it spares, and what becomes of the mappings. */
#include "cgroup.h"
#include "delivery.h"
#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, mapping) { .flags = KTW_SETUP_POSTS, .capacity = CAPACITY };

static int trim_all(int fd)
{
	return ktw_trim(fd, .count = ktw_info(fd).capacity);
}

static int64_t chunks(int fd)
{
	return fdinfo(fd, "reserved") / CHUNK;
}

TEST_F(wheel, frees_only_chunks_that_lie_wholly_inside)
{
	EXPECT_EQ(0, trim_all(self->fd));
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = 4 * CHUNK));
	EXPECT_EQ(0, ktw_trim(self->fd, .first = CHUNK, .count = 0));
	EXPECT_EQ(0, ktw_trim(self->fd, .first = 1, .count = 2 * CHUNK - 2));
	EXPECT_EQ(4, chunks(self->fd));
	EXPECT_EQ(0, ktw_trim(self->fd, .first = 1, .count = 4 * CHUNK - 2));
	EXPECT_EQ(2, chunks(self->fd));
	for (uint32_t chunk = 0; chunk < 4; chunk++)
		EXPECT_EQ(chunk == 1 || chunk == 2,
			  raises_sigbus(word_of(&self->wheel, chunk * CHUNK)));
}

TEST_F(wheel, range_that_reaches_the_capacity_covers_the_last_chunk)
{
	struct mapped_wheel wheel;

	ASSERT_EQ(0, open_mapped(&wheel, 0, CHUNK + 7, 0));
	ASSERT_EQ(0, ktw_reserve(wheel.fd, .count = CHUNK + 7));
	EXPECT_EQ(0, ktw_trim(wheel.fd, .first = CHUNK, .count = 7));
	EXPECT_EQ(1, chunks(wheel.fd));
}

TEST_F(wheel, bad_range_frees_nothing)
{
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = CHUNK));
	EXPECT_EQ(-EINVAL, ktw_trim(self->fd, .count = CHUNK, .reserved = 1));
	EXPECT_EQ(-ERANGE, ktw_trim(self->fd, .count = CAPACITY + 1));
	EXPECT_EQ(-ERANGE, ktw_trim(self->fd, .first = UINT32_MAX, .count = CHUNK + 1));
	EXPECT_EQ(1, chunks(self->fd));
}

TEST_F(wheel, pending_timers_stay_and_stopped_ones_go)
{
	uint64_t deadline = from_now(HOUR);
	struct ktw_expiry record;

	/* Unread; armed; armed later, which only posts; stopped; and an unused chunk. */
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = 5 * CHUNK));
	ASSERT_EQ(0, start_at(&self->wheel, 0, PAST));
	ASSERT_EQ(0, start_at(&self->wheel, 3 * CHUNK, deadline));
	ASSERT_EQ(0, start_at(&self->wheel, 2 * CHUNK - 1, deadline));
	ASSERT_EQ(0, start_at(&self->wheel, 2 * CHUNK, deadline + 5 * MSEC));
	ASSERT_TRUE(word_change(word_of(&self->wheel, 3 * CHUNK), deadline, KTW_STATE_STOPPED));

	ASSERT_EQ(0, trim_all(self->fd));
	EXPECT_EQ(3, chunks(self->fd));
	EXPECT_EQ(0, ktw_wait(self->fd, &record));
	ASSERT_EQ(0, start_at(&self->wheel, 2 * CHUNK - 1, from_now(MSEC)));
	EXPECT_EQ(2 * CHUNK - 1, ktw_wait(self->fd, &record));
	ASSERT_EQ(0, start_at(&self->wheel, 2 * CHUNK, from_now(MSEC)));
	EXPECT_EQ(2 * CHUNK, ktw_wait(self->fd, &record));
	EXPECT_EQ(0, fdinfo(self->fd, "armed"));
}

TEST_F(wheel, quota_and_memory_come_back)
{
	int64_t baseline;

	REQUIRE_GUEST();
	ASSERT_EQ(0, ktw_add(self->fd, .time_ns = HOUR));
	baseline = fdinfo(self->fd, "memory-bytes");
	ASSERT_EQ(0, ktw_reserve(self->fd, .first = KTW_SEGMENT_TIMERS,
				 .count = 2 * KTW_SEGMENT_TIMERS));
	/* This one has a side table too. */
	ASSERT_EQ(0, ktw_add_in(self->fd, KTW_SEGMENT_TIMERS, HOUR));
	ASSERT_EQ(0, ktw_cancel(self->fd, .index = KTW_SEGMENT_TIMERS));
	ASSERT_EQ(CHUNK + 2 * KTW_SEGMENT_TIMERS, live_timers());
	ASSERT_EQ(0, trim_all(self->fd));
	EXPECT_EQ(CHUNK, live_timers());
	EXPECT_EQ(baseline, fdinfo(self->fd, "memory-bytes"));
}

/* Exits with 0, or the number of the step that failed. */
static int spike_in_a_cgroup(const struct mapped_wheel *wheel)
{
	int64_t before = join_new_cgroup("memory") ?: charged();
	int err = ktw_reserve(wheel->fd, .count = CAPACITY);

	if (before < 0 || err)
		return 1;
	for (uint32_t index = 0; index < CAPACITY; index += CHUNK)
		*word_of(wheel, index) = KTW_STATE_STOPPED;
	if (charged() - before < 8 * MIB)
		return 2;
	if (trim_all(wheel->fd))
		return 3;
	return EVENTUALLY(charged() - before < 2 * MIB) ? 0 : 4;
}

TEST_F(wheel, cgroups_charge_for_mapped_pages_comes_back)
{
	REQUIRE_GUEST();
	EXPECT_EQ(0, IN_CHILD(spike_in_a_cgroup(&self->wheel)));
	remove_cgroup();
}

TEST_F(wheel, trimmed_timers_come_back_idle_in_the_same_mapping)
{
	uint64_t deadline;

	ASSERT_EQ(0, add_series(self->fd, 1, KTW_NEVER - HOUR, 0));
	ASSERT_TRUE(word_change(word_of(&self->wheel, 0), HOUR, KTW_STATE_STOPPED));
	ASSERT_EQ(0, trim_all(self->fd));
	EXPECT_EQ(-ENOENT, ktw_deadline(self->fd, 0));

	ASSERT_EQ(0, ktw_reserve(self->fd, .count = 1));
	EXPECT_EQ(KTW_STATE_IDLE, word_load(word_of(&self->wheel, 0)));
	deadline = from_now(2 * MSEC);
	ASSERT_EQ(0, start_at(&self->wheel, 0, deadline));
	expect_series(_metadata, self->fd, 1, deadline, 0);
}

static int touch_before_and_after_a_stop(const void *address)
{
	word_load(address);
	raise(SIGSTOP);
	return load_without_handler(address);
}

TEST_F(wheel, page_goes_from_every_mapping_of_this_wheel_and_of_no_other)
{
	const struct mapped_wheel *wheel = &self->wheel;
	struct mapped_wheel second = *wheel, other;
	const void *pages[4];
	pid_t children[4];
	int count = 0;

	second.map = mmap(NULL, wheel->size, PROT_READ, MAP_SHARED, self->fd, 0);
	ASSERT_EQ(0, open_mapped(&other, variant->flags, CHUNK, 0));
	ASSERT_EQ(0, ktw_reserve(other.fd, .count = 1));
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = 1));
	*word_of(&other, 0) = KTW_STATE_STOPPED;
	pages[count++] = word_of(wheel, 0);
	pages[count++] = word_of(&second, 0);
	pages[count++] = bound_of(wheel, 0);
	pages[count++] = &segment_of(wheel, 0)->posts;
	for (int i = 0; i < count; i++) {
		word_load(pages[i]);
		children[i] = START_CHILD(touch_before_and_after_a_stop(pages[i]));
		ASSERT_EQ(children[i], waitpid(children[i], NULL, WUNTRACED));
	}

	ASSERT_EQ(0, trim_all(self->fd));
	for (int i = 0; i < count; i++) {
		kill(children[i], SIGCONT);
		EXPECT_EQ(-SIGBUS, child_result(children[i]));
		EXPECT_TRUE(raises_sigbus(pages[i]));
	}
	EXPECT_EQ(KTW_STATE_STOPPED, word_load(word_of(&other, 0)));
}

TEST_HARNESS_MAIN
