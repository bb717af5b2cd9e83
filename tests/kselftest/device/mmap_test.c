// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The mapping: which ones are allowed, and which of their pages exist. */
#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, mapping) { .flags = KTW_SETUP_POSTS, .capacity = CAPACITY };

static int try_mapping(int fd, size_t size, int flags, uint64_t offset)
{
	void *address = mmap64(NULL, size, PROT_READ | PROT_WRITE, flags, fd, offset);

	return address == MAP_FAILED ? -errno : munmap(address, size);
}

/* A program that expects an older layout must get an error, and not misread this one. */
TEST_F(wheel, needs_the_setup_flag)
{
	int fd = ktw_open();

	EXPECT_EQ(-EINVAL, try_mapping(fd, PAGE, MAP_SHARED, 0));
	ASSERT_EQ(0, ktw_setup(fd, .clock = CLOCK_MONOTONIC));
	ASSERT_EQ(0, ktw_add_in(fd, 0, HOUR));
	EXPECT_EQ(-EINVAL, try_mapping(fd, PAGE, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL, try_mapping(fd, PAGE, MAP_SHARED, KTW_SEGMENT_OFFSET(0)));
}

TEST_F(wheel, must_be_shared_and_end_with_the_last_segment)
{
	const size_t size = KTW_SEGMENT_OFFSET(1);
	int fd = ktw_open();

	ASSERT_EQ(0, ktw_setup(fd, .clock = CLOCK_MONOTONIC, .capacity = 1,
			       .flags = KTW_SETUP_POSTS));
	EXPECT_EQ(-EINVAL, try_mapping(fd, PAGE, MAP_PRIVATE, 0));
	EXPECT_EQ(-EINVAL, try_mapping(fd, size + 1, MAP_SHARED, 0));
	EXPECT_EQ(-EINVAL, try_mapping(fd, size, MAP_SHARED, PAGE));
	EXPECT_EQ(-EINVAL, try_mapping(fd, PAGE, MAP_SHARED, size));
	EXPECT_EQ(-EINVAL, try_mapping(fd, PAGE, MAP_SHARED, PAGE * (1ULL << 31)));
	EXPECT_EQ(0, try_mapping(fd, size, MAP_SHARED, 0));
	EXPECT_EQ(0, try_mapping(fd, PAGE, MAP_SHARED, size - PAGE));
	EXPECT_EQ(-EINVAL, try_mapping(self->fd, self->wheel.size + 1, MAP_SHARED, 0));
}

TEST_F(wheel, cannot_be_expanded)
{
	void *header = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, self->fd, 0);

	ASSERT_NE(MAP_FAILED, header);
	EXPECT_EQ(MAP_FAILED, mremap(header, PAGE, 2 * PAGE, MREMAP_MAYMOVE));
}

TEST_F(wheel, pages_exist_only_for_reserved_timers)
{
	const uint32_t index = 2 * KTW_SEGMENT_TIMERS + CHUNK;
	const struct mapped_wheel *wheel = &self->wheel;

	EXPECT_TRUE(raises_sigbus(header_of(wheel)));
	ASSERT_EQ(0, ktw_reserve(self->fd, .first = index, .count = 1));
	EXPECT_EQ(KTW_NEVER, header_of(wheel)->next_look_ns);
	EXPECT_EQ(KTW_STATE_IDLE, word_load(word_of(wheel, index)));
	EXPECT_EQ(KTW_NEVER, word_load(bound_of(wheel, index)));
	EXPECT_EQ(0, segment_of(wheel, index)->posts.groups);

	EXPECT_TRUE(raises_sigbus(word_of(wheel, index - 1)));
	EXPECT_TRUE(raises_sigbus(word_of(wheel, index + CHUNK)));
	EXPECT_TRUE(raises_sigbus(bound_of(wheel, 0)));
	EXPECT_TRUE(raises_sigbus(&segment_of(wheel, 0)->posts));
	/* The gaps after the header and after a segment, unless a page spans them. */
	EXPECT_TRUE(PAGE > 0x4000 || raises_sigbus(wheel->map + PAGE));
	EXPECT_TRUE(PAGE > 0x4000 || raises_sigbus(wheel->map + KTW_SEGMENT_OFFSET(3) - PAGE));
}

TEST_F(wheel, segment_may_be_mapped_by_itself)
{
	struct ktw_segment *segment = mmap(NULL, sizeof(*segment), PROT_READ, MAP_SHARED, self->fd,
					   KTW_SEGMENT_OFFSET(3));
	uint64_t deadline = from_now(HOUR);

	ASSERT_NE(MAP_FAILED, segment);
	ASSERT_EQ(0, ktw_add(self->fd, .index = 3 * KTW_SEGMENT_TIMERS + 9, .flags = KTW_ABSOLUTE,
			     .time_ns = deadline));
	EXPECT_EQ(deadline | KTW_STATE_ARMED, segment->words[9]);
	EXPECT_EQ(round_to_tick(deadline), segment->bounds[1]);
}

TEST_F(wheel, add_makes_a_page_appear)
{
	EXPECT_TRUE(raises_sigbus(word_of(&self->wheel, CHUNK)));
	EXPECT_EQ(0, fdinfo(self->fd, "reserved"));
	ASSERT_EQ(0, ktw_add_in(self->fd, CHUNK, HOUR));
	EXPECT_EQ(KTW_STATE_ARMED, state_of(&self->wheel, CHUNK));
}

TEST_F(wheel, dropping_its_pages_loses_no_word)
{
	uint64_t deadline = from_now(HOUR), *word = word_of(&self->wheel, 0);

	ASSERT_EQ(0, ktw_add_at(self->fd, 0, deadline));
	ASSERT_EQ(1, IN_CHILD(word_change(word, deadline + SEC, KTW_STATE_ARMED)));
	EXPECT_EQ((deadline + SEC) | KTW_STATE_ARMED, word_load(word));
	madvise(word, PAGE, MADV_DONTNEED);
	madvise(word, PAGE, MADV_PAGEOUT);
	EXPECT_EQ((deadline + SEC) | KTW_STATE_ARMED, word_load(word));
}

TEST_HARNESS_MAIN
