// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A new wheel, and the ioctls about the wheel as a whole: info, setup and reserve. */
#include "../device.h"

FIXTURE(setup) {
	int fd;
};

/* Unlike the other fixtures, this one leaves the wheel as open() made it. */
FIXTURE_SETUP(setup)
{
	REQUIRE_DEVICE();
	self->fd = ktw_open();
	ASSERT_LE(0, self->fd);
}

FIXTURE_TEARDOWN(setup)
{
	close(self->fd);
}

static void expect_settings(struct __test_metadata *_metadata, int fd, uint32_t clock,
			    uint32_t capacity, uint64_t tick)
{
	struct ktw_info info = ktw_info(fd);

	EXPECT_EQ(clock, info.clock);
	EXPECT_EQ(capacity, info.capacity);
	EXPECT_EQ(tick, info.tick_ns);
}

static void expect_defaults(struct __test_metadata *_metadata, int fd)
{
	expect_settings(_metadata, fd, CLOCK_MONOTONIC, KTW_CAPACITY_DEFAULT, KTW_TICK_DEFAULT_NS);
}

TEST_F(setup, new_wheel_works_at_once)
{
	struct ktw_expiry record;

	expect_defaults(_metadata, self->fd);
	ASSERT_EQ(0, ktw_add_in(self->fd, 7, MSEC));
	EXPECT_EQ(7, ktw_wait(self->fd, &record));
}

TEST_F(setup, each_open_is_its_own_wheel)
{
	int other = ktw_open();

	ASSERT_EQ(0, ktw_add_at(self->fd, 1, PAST));
	EXPECT_FALSE(ktw_readable(other, 0));
	EXPECT_EQ(-ENOENT, ktw_cancel(other, .index = 1));
	EXPECT_EQ(0, ktw_add_in(other, 1, HOUR));
	close(other);
	EXPECT_TRUE(ktw_readable(self->fd, 0));
}

TEST_F(setup, device_is_a_read_only_stream)
{
	struct ktw_expiry record = {};

	EXPECT_EQ(-ESPIPE, or_errno(lseek(self->fd, 0, SEEK_SET)));
	EXPECT_EQ(-ESPIPE, or_errno(pread(self->fd, &record, RECORD, 0)));
	EXPECT_EQ(-EINVAL, or_errno(write(self->fd, &record, RECORD)));
}

TEST_F(setup, unknown_commands_give_enotty)
{
	char zeroes[256] = {};

	EXPECT_EQ(-ENOTTY, ktw_ioctl(self->fd, _IO(KTW_IOC_MAGIC, 0xff), zeroes));
	EXPECT_EQ(-ENOTTY, ktw_ioctl(self->fd, _IOW(KTW_IOC_MAGIC, 0x03, __u64), zeroes));
	EXPECT_EQ(-ENOTTY, ktw_ioctl(self->fd, KTW_IOC_ADD | IOC_OUT, zeroes));
	EXPECT_EQ(-ENOTTY, ktw_ioctl(self->fd, TCGETS, zeroes));
}

TEST_F(setup, bad_addresses_give_efault)
{
	static const unsigned long commands[] = {
		KTW_IOC_INFO, KTW_IOC_SETUP, KTW_IOC_RESERVE, KTW_IOC_ADD,
		KTW_IOC_REFRESH, KTW_IOC_CANCEL, KTW_IOC_BATCH, KTW_IOC_QUERY,
		KTW_IOC_TRIM, KTW_IOC_STATUS, KTW_IOC_TARGET, KTW_IOC_CLAIM,
	};
	char *edge = memory_edge();

	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		EXPECT_EQ(-EFAULT, ktw_ioctl(self->fd, commands[i], NULL));
		EXPECT_EQ(-EFAULT, ktw_ioctl(self->fd, commands[i], edge - 8));
	}
	EXPECT_EQ(0, fdinfo(self->fd, "reserved"));
}

TEST_F(setup, info_gives_the_next_wake_up)
{
	uint64_t deadline = from_now(HOUR);
	struct ktw_info info;

	EXPECT_EQ(KTW_NEVER, ktw_info(self->fd).next_wake_ns);

	ASSERT_EQ(0, ktw_add_at(self->fd, 0, deadline));
	info = ktw_info(self->fd);
	EXPECT_GT(info.next_wake_ns, info.now_ns);
	EXPECT_LE(info.next_wake_ns, deadline + info.tick_ns);

	ASSERT_EQ(0, ktw_add_at(self->fd, 1, PAST));
	info = ktw_info(self->fd);
	EXPECT_LE(info.next_wake_ns, info.now_ns);

	ASSERT_EQ(0, ktw_cancel(self->fd, .index = 0));
	ASSERT_EQ(0, ktw_cancel(self->fd, .index = 1));
	EXPECT_EQ(KTW_NEVER, ktw_info(self->fd).next_wake_ns);
}

TEST_F(setup, takes_the_extremes_and_may_be_repeated)
{
	ASSERT_EQ(0, ktw_setup(self->fd, .clock = CLOCK_BOOTTIME, .capacity = 1,
			       .tick_ns = KTW_TICK_MIN_NS));
	expect_settings(_metadata, self->fd, CLOCK_BOOTTIME, 1, KTW_TICK_MIN_NS);
	ASSERT_EQ(0, ktw_setup(self->fd, .clock = CLOCK_MONOTONIC, .capacity = KTW_CAPACITY_MAX,
			       .tick_ns = KTW_TICK_MAX_NS));
	expect_settings(_metadata, self->fd, CLOCK_MONOTONIC, KTW_CAPACITY_MAX, KTW_TICK_MAX_NS);
	ASSERT_EQ(0, ktw_setup(self->fd, .clock = CLOCK_MONOTONIC));
	expect_defaults(_metadata, self->fd);
}

TEST_F(setup, each_one_chooses_the_flags_anew)
{
	static const uint64_t flags[] = {
		KTW_SETUP_POSTS | KTW_SETUP_ARRAY,
		KTW_SETUP_POSTS | KTW_SETUP_INDEXES,
		KTW_SETUP_POSTS | KTW_SETUP_NO_QUEUE,
		KTW_SETUP_POSTS,
		0,
	};
	struct ktw_expiry record;

	for (size_t i = 0; i < ARRAY_SIZE(flags); i++) {
		ASSERT_EQ(0, ktw_setup(self->fd, .clock = CLOCK_MONOTONIC, .flags = flags[i]));
		EXPECT_EQ(flags[i], ktw_status(self->fd, 0).setup_flags);
	}
	ASSERT_EQ(0, ktw_add_at(self->fd, 7, PAST));
	ASSERT_EQ(7, ktw_wait(self->fd, &record));
	EXPECT_EQ(cookie_of(7), record.cookie);
}

TEST_F(setup, bad_settings_change_nothing)
{
	static const struct ktw_setup refused[] = {
		{ .clock = CLOCK_REALTIME },
		{ .clock = CLOCK_MONOTONIC_RAW },
		{ .clock = CLOCK_BOOTTIME_ALARM },
		{ .clock = UINT32_MAX },
		{ .clock = CLOCK_BOOTTIME, .capacity = KTW_CAPACITY_MAX + 1 },
		{ .clock = CLOCK_BOOTTIME, .tick_ns = KTW_TICK_MIN_NS - 1 },
		{ .clock = CLOCK_BOOTTIME, .tick_ns = KTW_TICK_MAX_NS + 1 },
		{ .clock = CLOCK_BOOTTIME, .tick_ns = (1ULL << 32) + MSEC },
		{ .clock = CLOCK_BOOTTIME, .flags = KTW_SETUP_ARRAY },
		{ .clock = CLOCK_BOOTTIME, .flags = KTW_SETUP_INDEXES },
		{ .clock = CLOCK_BOOTTIME, .flags = KTW_SETUP_NO_QUEUE },
		{ .clock = CLOCK_BOOTTIME, .flags = KTW_SETUP_POSTS | 1 << 4 },
		{ .clock = CLOCK_BOOTTIME, .flags = KTW_SETUP_POSTS | 1ULL << 62 },
		{ .clock = CLOCK_BOOTTIME, .flags = 1ULL << 63 },
		{ .clock = CLOCK_BOOTTIME, .reserved[0] = 1 },
		{ .clock = CLOCK_BOOTTIME, .reserved[1] = 1 },
		{ .clock = CLOCK_BOOTTIME, .reserved[2] = 1ULL << 63 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		EXPECT_EQ(-EINVAL, ktw_ioctl(self->fd, KTW_IOC_SETUP, &refused[i]))
			TH_LOG("case %zu", i);
		expect_defaults(_metadata, self->fd);
	}
}

TEST_F(setup, is_refused_after_an_add)
{
	ASSERT_EQ(0, ktw_add_in(self->fd, 0, HOUR));
	ASSERT_EQ(0, ktw_cancel(self->fd, .index = 0));
	ASSERT_EQ(0, ktw_trim(self->fd, .count = KTW_CAPACITY_DEFAULT));
	EXPECT_EQ(-EBUSY, ktw_setup(self->fd, .clock = CLOCK_BOOTTIME));
	expect_defaults(_metadata, self->fd);
}

TEST_F(setup, is_refused_after_a_reserve)
{
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = 1));
	EXPECT_EQ(-EBUSY, ktw_setup(self->fd, .clock = CLOCK_BOOTTIME));
}

TEST_F(setup, is_refused_after_a_mapping)
{
	SKIP_UNLESS(ktw_info(self->fd).features & KTW_FEATURE_SHARED_WORD,
		    "no shared word on this kernel");
	ASSERT_EQ(0, ktw_setup(self->fd, .clock = CLOCK_MONOTONIC, .flags = KTW_SETUP_POSTS));
	ASSERT_NE(MAP_FAILED, mmap(NULL, PAGE, PROT_READ, MAP_SHARED, self->fd, 0));
	EXPECT_EQ(-EBUSY, ktw_setup(self->fd, .clock = CLOCK_BOOTTIME));
}

TEST_F(setup, is_allowed_after_refused_calls)
{
	ASSERT_EQ(-ERANGE, ktw_add_in(self->fd, KTW_CAPACITY_DEFAULT, HOUR));
	ASSERT_EQ(-EINVAL, ktw_add(self->fd, .flags = KTW_NEW_TIMEOUT));
	ASSERT_EQ(-ENOENT, ktw_refresh(self->fd, .index = 0));
	ASSERT_EQ(-ERANGE, ktw_reserve(self->fd, .count = UINT32_MAX));
	ASSERT_EQ(MAP_FAILED, mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE, self->fd, 0));
	EXPECT_EQ(0, ktw_setup(self->fd, .clock = CLOCK_BOOTTIME));
}

TEST_F(setup, capacity_bounds_the_indexes)
{
	static const uint32_t capacities[] = { 1, 1000, KTW_CAPACITY_MAX };

	for (size_t i = 0; i < ARRAY_SIZE(capacities); i++) {
		uint32_t capacity = capacities[i];
		struct ktw_expiry record;
		int fd = ktw_open();

		ASSERT_EQ(0, ktw_setup(fd, .clock = CLOCK_MONOTONIC, .capacity = capacity));
		EXPECT_EQ(-ERANGE, ktw_add_at(fd, capacity, PAST));
		EXPECT_EQ(-ERANGE, ktw_deadline(fd, capacity));
		EXPECT_EQ(-ERANGE, ktw_reserve(fd, .first = capacity - 1, .count = 2));
		EXPECT_EQ(0, ktw_reserve(fd, .first = capacity - 1, .count = 1));
		EXPECT_EQ(0, ktw_add_at(fd, capacity - 1, PAST));
		EXPECT_EQ(capacity - 1, ktw_wait(fd, &record));
		close(fd);
	}
}

TEST_F(setup, reserve_allocates_whole_chunks_once)
{
	int64_t memory;

	ASSERT_EQ(0, ktw_reserve(self->fd, .first = 5, .count = 0));
	EXPECT_EQ(0, fdinfo(self->fd, "reserved"));
	ASSERT_EQ(0, ktw_reserve(self->fd, .first = CHUNK - 1, .count = 2));
	EXPECT_EQ(2 * CHUNK, fdinfo(self->fd, "reserved"));
	EXPECT_EQ(-ENOENT, ktw_deadline(self->fd, CHUNK));

	memory = fdinfo(self->fd, "memory-bytes");
	ASSERT_EQ(0, ktw_add_in(self->fd, CHUNK, HOUR));
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = 2 * CHUNK));
	EXPECT_EQ(2 * CHUNK, fdinfo(self->fd, "reserved"));
	EXPECT_EQ(memory, fdinfo(self->fd, "memory-bytes"));
	EXPECT_LT(0, ktw_deadline(self->fd, CHUNK));
}

TEST_F(setup, bad_reserve_allocates_nothing)
{
	EXPECT_EQ(-EINVAL, ktw_reserve(self->fd, .count = 1, .reserved = 1));
	EXPECT_EQ(-ERANGE, ktw_reserve(self->fd, .count = KTW_CAPACITY_DEFAULT + 1));
	EXPECT_EQ(-ERANGE, ktw_reserve(self->fd, .first = UINT32_MAX, .count = 2));
	EXPECT_EQ(-ERANGE, ktw_reserve(self->fd, .first = 2, .count = UINT32_MAX));
	EXPECT_EQ(0, fdinfo(self->fd, "reserved"));
}

TEST_HARNESS_MAIN
