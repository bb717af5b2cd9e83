// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Memory follows use: a small wheel is small, room can be reserved, and trim gives it back. */
#include <sys/fsuid.h>
#include <sys/resource.h>

#include "lib_engines.h"

#define MIB		(1024 * 1024LL)
#define NOBODY		65534
/* More than a segment of the engine. */
#define SPIKE		40000

static int64_t status_bytes(const char *label)
{
	return 1024 * read_labelled("/proc/self/status", label);
}

/* Adds the ids from @first up to @end. */
static int add_ids(struct ktwheel *wheel, int first, int end)
{
	int err = 0;

	for (int id = first; id < end && !err; id++)
		err = ktwheel_add(wheel, id, HOUR, NULL, NULL);
	return err;
}

static int cancel_ids(struct ktwheel *wheel, int first, int end)
{
	int err = 0;

	for (int id = first; id < end && !err; id++)
		err = ktwheel_cancel(wheel, id);
	return err;
}

static bool fires_a_timer(struct ktwheel *wheel)
{
	if (ktwheel_add(wheel, UINT64_MAX, TICK, NULL, NULL))
		return false;
	pass_time(wheel, TICK);
	return drain(wheel) == 1;
}

TEST_F(engine, a_default_wheel_with_a_few_timers_takes_under_2_mib_of_address_space)
{
	int64_t before = status_bytes("VmSize:");

	OPEN_WHEEL();
	ASSERT_EQ(0, add_ids(self->wheel, 0, 10));
	EXPECT_GT(status_bytes("VmSize:"), before);
	EXPECT_LT(status_bytes("VmSize:") - before, 2 * MIB);
}

/* The limit is counted from what is mapped already, since a sanitizer maps terabytes. */
TEST_F(engine, a_default_wheel_works_under_a_limit_on_address_space)
{
	struct rlimit usual, limit;

	ASSERT_EQ(0, getrlimit(RLIMIT_AS, &usual));
	limit = (struct rlimit){ status_bytes("VmSize:") + 32 * MIB, usual.rlim_max };
	ASSERT_EQ(0, setrlimit(RLIMIT_AS, &limit));
	OPEN_WHEEL();
	EXPECT_TRUE(fires_a_timer(self->wheel));
	ASSERT_EQ(0, setrlimit(RLIMIT_AS, &usual));
}

TEST_F(engine, a_default_wheel_works_after_an_unprivileged_mlockall)
{
	REQUIRE_GUEST();
	ASSERT_EQ(0, setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ 8 * MIB, 8 * MIB }));
	/* This drops CAP_IPC_LOCK, and keeps the right to open the device. */
	ASSERT_EQ(0, seteuid(NOBODY));
	setfsuid(0);
	ASSERT_EQ(0, mlockall(MCL_CURRENT | MCL_FUTURE));
	/* The variant "user" never runs in a guest, so its engine takes its turn here. */
	for (int turn = 0; turn < 2; turn++) {
		ktwheel_close(self->wheel);
		OPEN_WHEEL();
		EXPECT_TRUE(fires_a_timer(self->wheel));
		EXPECT_EQ(-ENOMEM, ktwheel_reserve(self->wheel, 1000000));
		EXPECT_TRUE(fires_a_timer(self->wheel));
		self->options.engine = KTWHEEL_ENGINE_USER;
	}
}

TEST_F(engine, reserve_stops_at_the_capacity)
{
	self->options.capacity = 5000;
	OPEN_WHEEL();
	EXPECT_EQ(0, ktwheel_reserve(self->wheel, 0));
	EXPECT_EQ(-ENOSPC, ktwheel_reserve(self->wheel, 5001));
	EXPECT_EQ(0, ktwheel_reserve(self->wheel, 5000));
	EXPECT_EQ(0, ktwheel_reserve(self->wheel, 1));
	EXPECT_EQ(0, add_ids(self->wheel, 0, 5000));
	EXPECT_EQ(-ENOSPC, add_ids(self->wheel, 5000, 5001));
}

TEST_F(engine, trim_gives_back_reserved_room)
{
	uint64_t reserved;

	OPEN_WHEEL();
	ASSERT_EQ(0, ktwheel_reserve(self->wheel, SPIKE));
	reserved = stats_of(self->wheel).memory_bytes;
	EXPECT_GT(reserved, SPIKE * sizeof(uint64_t));
	ASSERT_EQ(0, ktwheel_trim(self->wheel));
	EXPECT_LT(stats_of(self->wheel).memory_bytes, reserved / 10);
}

TEST_F_TIMEOUT(engine, trim_gives_back_the_memory_and_quota_of_a_spike, LONG_TEST_S)
{
	const int timers = env_number("KTWHEEL_TEST_SPIKE", SPIKE);
	int64_t before, peak, kernel_peak;
	int fd;

	OPEN_WHEEL();
	fd = ktwheel_fd(self->wheel);
	ASSERT_TRUE(fires_a_timer(self->wheel));
	before = status_bytes("RssAnon:");
	ASSERT_EQ(0, add_ids(self->wheel, 0, timers));
	ASSERT_EQ(0, cancel_ids(self->wheel, 0, timers));
	peak = status_bytes("RssAnon:");
	kernel_peak = fdinfo(fd, "memory-bytes");

	ASSERT_EQ(0, ktwheel_trim(self->wheel));
#ifndef __SANITIZE_THREAD__	/* whose own memory would count */
	EXPECT_LT(status_bytes("RssAnon:") - before, (peak - before) / 4);
#endif
	EXPECT_GT(peak, before);
	if (ON_KERNEL) {
		EXPECT_LT(fdinfo(fd, "memory-bytes"), kernel_peak / 4);
		EXPECT_EQ(0, fdinfo(fd, "reserved"));
	}
	EXPECT_TRUE(fires_a_timer(self->wheel));
}

TEST_F(engine, live_timers_anywhere_survive_a_trim_and_the_growth_after_it)
{
	/* Keyed timers take the even places and objects the odd ones. Whole slabs lie between. */
	static const int kept[] = { 0, 4095, 12288, 12289, 32767, 32768, SPIKE - 1 };
	static struct ktwheel_timer *objects[SPIKE];
	static struct probe probes[ARRAY_SIZE(kept)];
	size_t next = 0;

	OPEN_WHEEL();
	for (int id = 0; id < SPIKE; id++) {
		struct probe *probe = id == kept[next] ? &probes[next++] : NULL;

		ASSERT_EQ(0, probe && id % 2 == 0 ?
			  ktwheel_add(self->wheel, id, HOUR, probe_fired, probe) :
			  ktwheel_timer_new(probe ? &probe->timer : &objects[id], self->wheel, id,
					    probe_fired, probe, NULL));
	}
	for (int id = 0; id < SPIKE; id++)
		ktwheel_timer_free(objects[id]);
	/* One object has an unread expiry, one is armed, and the rest were never started. */
	ASSERT_EQ(0, ktwheel_timer_start(probes[1].timer, 0));
	ASSERT_EQ(0, ktwheel_timer_start(probes[3].timer, SOON));

	ASSERT_EQ(0, ktwheel_trim(self->wheel));
	ASSERT_EQ(0, ktwheel_reserve(self->wheel, SPIKE));
	ASSERT_EQ(0, add_ids(self->wheel, SPIKE, SPIKE + 10000));
	ASSERT_EQ(0, ktwheel_timer_start(probes[4].timer, TICK));
	ASSERT_EQ(0, ktwheel_timer_start(probes[6].timer, TICK));
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++) {
		if (probes[i].timer)
			continue;
		ASSERT_EQ(0, ktwheel_query(self->wheel, kept[i], NULL));
		ASSERT_EQ(0, set_probed(self->wheel, kept[i], TICK, 0, probe_fired, &probes[i]));
	}
	pass_time(self->wheel, SOON);
	EXPECT_EQ(ARRAY_SIZE(kept), drain(self->wheel));
	for (size_t i = 0; i < ARRAY_SIZE(kept); i++)
		EXPECT_EQ(1, probes[i].calls);
}

TEST_F(engine, timers_in_room_that_was_trimmed_and_grown_again_fire_once)
{
	enum { TIMERS = 5000 };

	OPEN_WHEEL();
	for (int round = 0; round < 2; round++) {
		/* Cancelled timers leave their lines in the wheel, and some still posted. */
		ASSERT_EQ(0, add_ids(self->wheel, 0, TIMERS));
		ASSERT_EQ(0, cancel_ids(self->wheel, 0, TIMERS));
		ASSERT_EQ(0, ktwheel_trim(self->wheel));
		for (int id = 0; id < TIMERS; id++)
			ASSERT_EQ(0, ktwheel_add(self->wheel, id, SOON, NULL, NULL));
		pass_time(self->wheel, SOON);
		EXPECT_EQ(TIMERS, drain(self->wheel));
	}
}

TEST_F(engine, new_timers_take_low_indexes_so_that_churn_lets_trim_shrink_the_wheel)
{
	enum { TIMERS = 20000, EVERY = 100 };
	uint64_t scattered;

	OPEN_WHEEL();
	ASSERT_EQ(0, add_ids(self->wheel, 0, TIMERS));
	for (int id = 0; id < TIMERS; id += EVERY)
		ASSERT_EQ(0, cancel_ids(self->wheel, id + 1, id + EVERY));
	ASSERT_EQ(0, ktwheel_trim(self->wheel));
	scattered = stats_of(self->wheel).memory_bytes;

	for (int id = 0; id < TIMERS; id += EVERY)
		ASSERT_EQ(0,
			  cancel_ids(self->wheel, id, id + 1) ?: add_ids(self->wheel, id, id + 1));
	ASSERT_EQ(0, ktwheel_trim(self->wheel));
	EXPECT_LT(stats_of(self->wheel).memory_bytes, scattered / 2);
	EXPECT_EQ(TIMERS / EVERY, stats_of(self->wheel).pending);
}

#define BATCH	5000

static void cancel_the_rest_and_trim(struct ktwheel *wheel, uint64_t id, uint64_t count, void *arg)
{
	struct probe *probe = arg;

	for (int other = 0; other < BATCH; other++)
		ktwheel_cancel(wheel, other);
	probe->result = ktwheel_trim(wheel);
	probe->calls++;
}

TEST_F(engine, a_callback_may_trim_away_the_rest_of_its_batch)
{
	OPEN_WHEEL();
	for (int id = 0; id < BATCH; id++)
		ASSERT_EQ(0, ktwheel_add(self->wheel, id, TICK, cancel_the_rest_and_trim,
					 &self->probe));
	pass_time(self->wheel, TICK);
	EXPECT_EQ(1, drain(self->wheel));
	EXPECT_EQ(0, self->probe.result);
	EXPECT_TRUE(fires_a_timer(self->wheel));
}

FIXTURE(quota) {
	int64_t usual;
	struct ktwheel *first, *second;
};

FIXTURE_VARIANT(quota) {};
FIXTURE_VARIANT_ADD(quota, kernel) {};

#define QUOTA	16384

FIXTURE_SETUP(quota)
{
	REQUIRE_DEVICE();
	REQUIRE_GUEST();
	self->usual = read_number(PARAMETERS "max_user_timers");
	ASSERT_EQ(0, write_file(PARAMETERS "max_user_timers", "%d", QUOTA));
	ASSERT_EQ(0, ktwheel_open(&self->first, &OPTIONS(.engine = KTWHEEL_ENGINE_KERNEL)));
	ASSERT_EQ(0, ktwheel_open(&self->second, &OPTIONS(.engine = KTWHEEL_ENGINE_KERNEL)));
}

FIXTURE_TEARDOWN_PARENT(quota)
{
	EXPECT_EQ(0, write_file(PARAMETERS "max_user_timers", "%" PRId64, self->usual));
}

TEST_F(quota, reserved_room_is_safe_from_another_wheel)
{
	ASSERT_EQ(0, ktwheel_reserve(self->first, QUOTA / 2));
	EXPECT_EQ(-EDQUOT, ktwheel_reserve(self->second, QUOTA));
	EXPECT_EQ(0, ktwheel_reserve(self->second, QUOTA / 2));
	EXPECT_EQ(0, add_ids(self->first, 0, QUOTA / 2));
	EXPECT_EQ(-EDQUOT, add_ids(self->first, QUOTA / 2, QUOTA));
}

TEST_F(quota, trim_leaves_the_quota_to_another_wheel)
{
	ASSERT_EQ(0, add_ids(self->first, 0, QUOTA));
	ASSERT_EQ(0, cancel_ids(self->first, 0, QUOTA));
	EXPECT_EQ(-EDQUOT, add_ids(self->second, 0, 1));
	ASSERT_EQ(0, ktwheel_trim(self->first));
	EXPECT_EQ(0, add_ids(self->second, 0, QUOTA));
}

TEST_F(quota, an_array_that_cannot_grow_keeps_its_count_and_its_timers)
{
	const struct ktwheel_options options = OPTIONS(.engine = KTWHEEL_ENGINE_KERNEL);
	struct ktwheel_array *array;
	uint32_t index;

	ASSERT_EQ(0, ktwheel_array_open(&array, 10, &options));
	ASSERT_EQ(0, ktwheel_array_set(array, 9, now_ns() + SOON));
	EXPECT_EQ(-EDQUOT, ktwheel_array_grow(array, QUOTA + 1));
	EXPECT_EQ(10, ktwheel_array_count(array));
	EXPECT_EQ(1, ktwheel_array_read(array, &index, 1, PATIENCE_MS));
	ktwheel_array_close(array);
	EXPECT_EQ(-EDQUOT, ktwheel_array_open(&array, QUOTA + 1, &options));
}

TEST_HARNESS_MAIN
