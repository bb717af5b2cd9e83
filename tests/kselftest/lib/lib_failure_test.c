// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Calls that fail or are overtaken half way: a timer is as the result says, and nothing leaks. */
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "../device/cgroup.h"
#include "lib_engines.h"
#include "lib_posting_wheel.h"
#include "lib_shared_array.h"

#define TEN_MILLION	10000000

/* From now on, this process's ioctls with @command give EPERM. */
static int deny_ioctl(uint32_t command)
{
	const bool big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
	const uint32_t command_offset = offsetof(struct seccomp_data, args[1]) + 4 * big_endian;
	struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 3),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, command_offset),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, command, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog filter = { ARRAY_SIZE(steps), steps };

	return or_errno(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)) ?:
	       or_errno(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter));
}

TEST_F(shared, a_set_whose_kick_fails_takes_effect_by_a_request)
{
	ASSERT_EQ(0, deny_ioctl(KTW_IOC_KICK));
	EXPECT_EQ(0, ktwheel_array_set(self->array, 3, now_ns() + SOON));
	EXPECT_EQ(3, next_expiry(self->array, PATIENCE_MS));
}

TEST_F(shared, a_set_that_fails_leaves_the_timer_as_it_was)
{
	uint64_t old = from_now(HOUR), deadline;

	ASSERT_EQ(0, ktwheel_array_set(self->array, 3, old));
	ASSERT_EQ(0, deny_ioctl(KTW_IOC_KICK) ?: deny_ioctl(KTW_IOC_ADD));
	EXPECT_EQ(-EPERM, ktwheel_array_set(self->array, 3, now_ns() + SOON));
	EXPECT_EQ(0, ktwheel_array_deadline(self->array, 3, &deadline));
	EXPECT_EQ(old, deadline);
	EXPECT_EQ(-EPERM, ktwheel_array_set(self->array, 4, now_ns() + SOON));
	EXPECT_EQ(-ENOENT, ktwheel_array_deadline(self->array, 4, &deadline));
}

/* The timeout that a refresh of the pending or fired @timer uses. */
static uint64_t timeout_of(struct ktwheel_timer *timer)
{
	uint64_t later = from_now(24 * HOUR);

	ktwheel_timer_refresh_from(timer, later);
	return deadline_of(timer) - later;
}

TEST_F(posting, a_start_that_fails_leaves_the_timer_as_it_was)
{
	struct ktwheel_status status = SIZED(ktwheel_status);
	uint64_t now = from_now(0);
	struct ktwheel_timer *timer;

	ASSERT_EQ(0, ktwheel_timer_new(&timer, self->wheel, 0, NULL, NULL, NULL));
	ASSERT_EQ(0, ktwheel_timer_start_from(timer, HOUR, now));
	ASSERT_EQ(0, ktwheel_add(self->wheel, 1, HOUR, NULL, NULL));
	ASSERT_EQ(0, deny_ioctl(KTW_IOC_KICK) ?: deny_ioctl(KTW_IOC_ADD));

	EXPECT_EQ(-EPERM, ktwheel_timer_start(timer, SOON));
	EXPECT_EQ(-EPERM, ktwheel_timer_start(timer, 0));
	EXPECT_EQ(-EPERM, ktwheel_timer_start_periodic(timer, SOON, SOON, 0));
	EXPECT_EQ(now + HOUR, deadline_of(timer));
	EXPECT_EQ(HOUR, timeout_of(timer));

	EXPECT_EQ(-EPERM, ktwheel_set(self->wheel, 1, &SETTING(.time_ns = SOON)));
	EXPECT_EQ(0, ktwheel_query(self->wheel, 1, &status));
	EXPECT_GE(status.deadline_ns, now + HOUR);
	EXPECT_EQ(-EPERM, ktwheel_add(self->wheel, 2, SOON, NULL, NULL));
	EXPECT_EQ(-ENOENT, ktwheel_query(self->wheel, 2, NULL));
}

/* A start that comes between another's write of the timeout and its write of the word. */
static struct {
	struct ktwheel_timer *timer;
	uint64_t now;
	void *words;
	bool came;
} rival;

static void start_as_the_rival(int signo)
{
	mprotect(rival.words, getpagesize(), PROT_READ | PROT_WRITE);
	rival.came = !ktwheel_timer_start_from(rival.timer, HOUR, rival.now);
}

/* The library's mapping of the first words of the only wheel. */
static void *find_words(void)
{
	unsigned long start = 0;
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[256];

	while (!start && fgets(line, sizeof(line), maps))
		if (strstr(line, DEVICE_PATH) && strstr(line, " 00010000 "))
			start = strtoul(line, NULL, 16);
	fclose(maps);
	return (void *)start;	/* NOLINT(performance-no-int-to-ptr) */
}

TEST_F(posting, of_two_starts_at_once_one_wins_whole)
{
	static const uint64_t timeouts[] = { 2 * HOUR, 0 };

	ASSERT_EQ(0, ktwheel_timer_new(&rival.timer, self->wheel, 0, NULL, NULL, NULL));
	rival.words = find_words();
	SKIP_UNLESS(rival.words, "needs shared words");
	sigaction(SIGSEGV, &(struct sigaction) { .sa_handler = start_as_the_rival }, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(timeouts); i++) {
		uint64_t deadline;

		rival.now = from_now(0) - MSEC;
		rival.came = false;
		ASSERT_EQ(0, ktwheel_timer_start_from(rival.timer, HOUR, rival.now));
		ASSERT_EQ(0, mprotect(rival.words, getpagesize(), PROT_READ));
		ASSERT_EQ(0, ktwheel_timer_start_from(rival.timer, timeouts[i], rival.now));
		ASSERT_TRUE(rival.came);
		deadline = deadline_of(rival.timer);
		EXPECT_EQ(deadline - rival.now, timeout_of(rival.timer));
	}
}

static int64_t address_space(void)
{
	return 1024 * read_labelled("/proc/self/status", "VmSize:");
}

/* The limit counts from what is mapped already, since a sanitizer maps terabytes. */
static int limit_address_space(int64_t more)
{
	struct rlimit limit;

	getrlimit(RLIMIT_AS, &limit);
	limit.rlim_cur = more ? (rlim_t)(address_space() + more) : limit.rlim_max;
	return or_errno(setrlimit(RLIMIT_AS, &limit));
}

TEST_F(engine, a_grow_that_runs_out_of_address_space_keeps_nothing)
{
	int64_t before;

	OPEN_ARRAY(COUNT);
	before = address_space();
	ASSERT_EQ(0, limit_address_space(32 * MIB));
	EXPECT_EQ(-ENOMEM, ktwheel_array_grow(self->array, TEN_MILLION));
	ASSERT_EQ(0, limit_address_space(0));
	EXPECT_LT(address_space() - before, 2 * MIB);
	EXPECT_EQ(COUNT, ktwheel_array_count(self->array));
	EXPECT_EQ(0, ktwheel_array_grow(self->array, 100 * COUNT));
	EXPECT_EQ(0, ktwheel_array_set(self->array, 100 * COUNT - 1, 0));
	EXPECT_EQ(100 * COUNT - 1, next_expiry(self->array, PATIENCE_MS));
}

/* There is room for the engine's part of these timers, but not for the library's. */
TEST_F(engine, a_reserve_that_runs_out_of_address_space_keeps_only_earlier_room)
{
	uint64_t before;

	OPEN_WHEEL();
	ASSERT_EQ(0, ktwheel_reserve(self->wheel, 8192));
	before = stats_of(self->wheel).memory_bytes;
	ASSERT_EQ(0, limit_address_space(8 * MIB));
	EXPECT_EQ(-ENOMEM, ktwheel_reserve(self->wheel, 200000));
	ASSERT_EQ(0, limit_address_space(0));
	EXPECT_GE(stats_of(self->wheel).memory_bytes, before);
	/* The module frees the pages of bounds only with their whole segment. */
	EXPECT_LE(stats_of(self->wheel).memory_bytes, before + KTW_SEGMENT_TIMERS);
}

FIXTURE(tight) {
	int64_t max_timers;
};

FIXTURE_VARIANT(tight) {};
FIXTURE_VARIANT_ADD(tight, kernel) {};

FIXTURE_SETUP(tight)
{
	REQUIRE_GUEST();
	REQUIRE_DEVICE();
	self->max_timers = read_number(PARAMETERS "max_user_timers");
}

FIXTURE_TEARDOWN_PARENT(tight)
{
	if (self->max_timers)
		write_file(PARAMETERS "max_user_timers", "%" PRId64, self->max_timers);
	remove_cgroup();
}

TEST_F(tight, a_grow_past_the_cgroups_memory_keeps_nothing)
{
	struct ktwheel_array *array;
	int64_t before;

	ASSERT_EQ(0, join_new_cgroup("memory"));
	ASSERT_EQ(0, write_file(CGROUP "memory.max", "%d", 16 * MIB));
	ASSERT_EQ(0, ktwheel_array_open(&array, COUNT, &OPTIONS(.engine = KTWHEEL_ENGINE_KERNEL)));
	before = charged();
	EXPECT_EQ(-ENOMEM, ktwheel_array_grow(array, TEN_MILLION));
	EXPECT_LT(charged() - before, 2 * MIB);
	EXPECT_EQ(COUNT, ktwheel_array_count(array));
	ktwheel_array_close(array);
}

TEST_F(tight, a_reserve_past_the_quota_is_refused_at_once_and_keeps_nothing)
{
	struct ktwheel *wheel;
	int64_t before;
	uint64_t start;

	ASSERT_EQ(0, write_file(PARAMETERS "max_user_timers", "%d", 1 << 20));
	ASSERT_EQ(0, ktwheel_open(&wheel, &OPTIONS(.engine = KTWHEEL_ENGINE_KERNEL)));
	ASSERT_EQ(0, ktwheel_reserve(wheel, 10000));
	before = live_timers();
	start = now_ns();
	EXPECT_EQ(-EDQUOT, ktwheel_reserve(wheel, 2 << 20));
	if (time_is_bounded())
		EXPECT_LT(now_ns() - start, 20 * MSEC);
	EXPECT_EQ(before, live_timers());
	ktwheel_close(wheel);
}

TEST_HARNESS_MAIN
