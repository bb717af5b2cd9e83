// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A wheel's memory under a cgroup's limit, and on a machine whose memory is all in use. */
#include "cgroup.h"
#include "delivery.h"

#define MIN_FREE	"/proc/sys/vm/min_free_kbytes"

FIXTURE(memory) {
	int64_t min_free_kib;
};

FIXTURE_SETUP(memory)
{
	REQUIRE_GUEST();
	REQUIRE_DEVICE();
	self->min_free_kib = read_number(MIN_FREE);
}

FIXTURE_TEARDOWN(memory)
{
	write_file(MIN_FREE, "%" PRId64, self->min_free_kib);
	remove_cgroup();
}

TEST_F(memory, memory_is_charged_to_the_cgroup_until_close)
{
	int64_t before;
	int fd;

	ASSERT_EQ(0, join_new_cgroup("memory"));
	before = charged();
	fd = ktw_open();
	ASSERT_EQ(0, ktw_reserve(fd, .count = 1 << 17));
	EXPECT_GT(charged() - before, fdinfo(fd, "memory-bytes") - MIB);
	/* The red zones of a kernel that checks its slabs are charged too. */
	EXPECT_LT(charged() - before, 2 * fdinfo(fd, "memory-bytes"));
	close(fd);
	EXPECT_TRUE(EVENTUALLY(charged() - before < 2 * MIB));
}

static int reserve_outside_the_cgroup(void)
{
	return leave_cgroup() ?: ktw_reserve(ktw_open(), .count = 1 << 17);
}

TEST_F(memory, cgroup_limit_gives_enomem_and_kills_nobody)
{
	int fd = ktw_open(), err = 0;

	ASSERT_EQ(0, join_new_cgroup("memory"));
	ASSERT_EQ(0, write_file(CGROUP "memory.max", "%d", 4 * MIB));
	EXPECT_EQ(0, IN_CHILD(reserve_outside_the_cgroup()));
	for (uint32_t index = 0; !err; index += CHUNK)
		err = ktw_add_in(fd, index, HOUR);
	close(fd);
	EXPECT_EQ(-ENOMEM, err);

	fd = ktw_open();
	err = ktw_reserve(fd, .count = KTW_CAPACITY_DEFAULT);
	close(fd);
	EXPECT_EQ(-ENOMEM, err);
	EXPECT_EQ(0, read_labelled(CGROUP "memory.events", "oom_kill "));
	EXPECT_EQ(0, ktw_reserve(ktw_open(), .count = 1 << 14));
}

TEST_F(memory, failed_reserve_keeps_nothing_and_spares_what_was_there)
{
	const uint32_t island = 20 * CHUNK;
	struct mapped_wheel wheel;
	int64_t memory, before;

	ASSERT_EQ(0, join_new_cgroup("memory"));
	ASSERT_EQ(0, write_file(CGROUP "memory.max", "%d", 6 * MIB));
	ASSERT_EQ(0, open_mapped(&wheel, ARRAY_FLAGS, 0, 0));
	ASSERT_EQ(0, start_series(&wheel, 1000, from_now(HOUR), 0));
	ASSERT_EQ(0, ktw_reserve(wheel.fd, .first = island, .count = 1));
	memory = fdinfo(wheel.fd, "memory-bytes");
	before = charged();

	ASSERT_EQ(-ENOMEM, ktw_reserve(wheel.fd, .count = 10000000));
	ASSERT_EQ(0, write_file(CGROUP "memory.max", "max"));
	EXPECT_EQ(memory, fdinfo(wheel.fd, "memory-bytes"));
	ASSERT_EQ(roundup(1000, CHUNK) + CHUNK, live_timers());
	EXPECT_EQ(1000, ktw_status(wheel.fd, 0).extent);
	EXPECT_EQ(1000, fdinfo(wheel.fd, "pending"));
	EXPECT_EQ(KTW_STATE_IDLE, state_of(&wheel, island));
	EXPECT_TRUE(raises_sigbus(word_of(&wheel, island - 1)));
	EXPECT_TRUE(EVENTUALLY(charged() - before < 2 * MIB));
}

/* A guest has no disk. Pages freed lazily lie on the same lists as a file's, until reclaim. */
static int fill_cache(size_t size)
{
	char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (pages == MAP_FAILED)
		return -errno;
	for (size_t done = 0; done < size; done += MIB) {
		for (size_t page = 0; page < MIB; page += PAGE)
			pages[done + page] = 1;
		if (madvise(pages + done, MIB, MADV_FREE))
			return -errno;
	}
	return 0;
}

static int count_failed_opens(void)
{
	int failed = 0;

	for (int i = 0; i < 300; i++)
		failed += ktw_open() < 0;
	return failed;
}

TEST_F_TIMEOUT(memory, open_works_when_it_is_full_of_page_cache, LONG_TEST_S)
{
	int failed;

	ASSERT_EQ(0, fill_cache(24 * MIB));
	/* This keeps kswapd out, as a busy machine would. Then no free page is left to take. */
	ASSERT_EQ(0, become_real_time(1));
	ASSERT_EQ(0, write_file(MIN_FREE, "%" PRId64, read_labelled("/proc/meminfo", "MemFree:")));
	failed = count_failed_opens();
	ASSERT_EQ(0, write_file(MIN_FREE, "%" PRId64, self->min_free_kib));
	EXPECT_EQ(0, failed);
}

TEST_F_TIMEOUT(memory, open_works_when_the_cgroup_is_full_of_page_cache, LONG_TEST_S)
{
	ASSERT_EQ(0, join_new_cgroup("memory"));
	ASSERT_EQ(0, fill_cache(6 * MIB));
	ASSERT_EQ(0, write_file(CGROUP "memory.max", "%" PRId64, charged()));
	EXPECT_EQ(0, count_failed_opens());
}

TEST_HARNESS_MAIN
