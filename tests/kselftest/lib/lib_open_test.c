// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opening a wheel: options, the choice of engine, adopted descriptors and each cause of failure. */
#include <regex.h>
#include <sched.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "lib_fixture.h"

#define NOBODY	65534

/* The engine that an open gives, or its error. */
static int engine_for(const struct ktwheel_options *options)
{
	struct ktwheel *wheel;
	int result = ktwheel_open(&wheel, options);

	if (result)
		return result;
	result = (int)options_of(wheel).engine;
	ktwheel_close(wheel);
	return result;
}

#define ENGINE_FOR(...)	engine_for(&OPTIONS(__VA_ARGS__))

static int engine_named(const char *name)
{
	setenv("KTWHEEL_ENGINE", name, 1);
	return engine_for(NULL);
}

TEST_F(lib, defaults_are_reported)
{
	struct ktwheel_options options = options_of(self->wheel);
	uint64_t before = now_ns(), now = ktwheel_now(self->wheel);

	EXPECT_EQ(variant->engine, options.engine);
	EXPECT_EQ(variant->flags, options.flags & variant->flags);
	EXPECT_EQ(KTWHEEL_CLOCK_MONOTONIC, options.clock);
	EXPECT_EQ(MSEC, options.tick_ns);
	EXPECT_EQ(1 << 24, options.capacity);
	EXPECT_GE(now, before);
	EXPECT_LE(now, now_ns());
	EXPECT_EQ(-EINVAL, ktwheel_advance(self->wheel, SEC));
}

TEST_F(lib, clock_tick_and_capacity_are_chosen)
{
	static const uint64_t ticks[] = { USEC, 777777, SEC };

	self->options.clock = KTWHEEL_CLOCK_BOOTTIME;
	self->options.capacity = 1 << 26;
	for (size_t i = 0; i < ARRAY_SIZE(ticks); i++) {
		uint64_t start = clock_ns(CLOCK_BOOTTIME);

		self->options.tick_ns = ticks[i];
		REOPEN_WHEEL();
		EXPECT_EQ(KTWHEEL_CLOCK_BOOTTIME, options_of(self->wheel).clock);
		EXPECT_EQ(ticks[i], options_of(self->wheel).tick_ns);
		EXPECT_EQ(1 << 26, options_of(self->wheel).capacity);
		ASSERT_EQ(0, ktwheel_add(self->wheel, 7, SOON, probe_fired, &self->probe));
		ASSERT_EQ(1, ktwheel_dispatch(self->wheel, PATIENCE_MS));
		EXPECT_GE(self->probe.fired_ns, start + SOON);
	}
}

TEST_F(lib, bad_options_are_refused)
{
	struct ktwheel_options bad[] = {
		{ .size = 0 },
		{ .size = sizeof(bad[0]) - 4 },
		OPTIONS(.flags = 1U << 31),
		OPTIONS(.clock = KTWHEEL_CLOCK_MANUAL + 1),
		OPTIONS(.tick_ns = USEC - 1),
		OPTIONS(.tick_ns = SEC + 1),
		OPTIONS(.tick_ns = (1ULL << 32) + MSEC),
		OPTIONS(.capacity = (1 << 26) + 1),
	};

	for (size_t i = 0; i < ARRAY_SIZE(bad); i++) {
		bad[i].engine = variant->engine;
		EXPECT_EQ(-EINVAL, engine_for(&bad[i]))
			TH_LOG("case %zu", i);
	}
	EXPECT_EQ(-EINVAL, ENGINE_FOR(.engine = KTWHEEL_ENGINE_AUTO + 1));
}

TEST_F(lib, options_of_a_newer_header_work_unless_they_ask_for_more)
{
	struct {
		struct ktwheel_options known;
		uint64_t newer;
	} options = { self->options, 0 };

	options.known.size = sizeof(options);
	EXPECT_EQ(variant->engine, engine_for(&options.known));
	options.newer = 1;
	EXPECT_EQ(-E2BIG, engine_for(&options.known));
	EXPECT_EQ(0, ktwheel_get_options(self->wheel, &options.known));
	EXPECT_EQ(MSEC, options.known.tick_ns);
	EXPECT_EQ(0, options.newer);
	options.known.size = 0;
	EXPECT_EQ(-EINVAL, ktwheel_get_options(self->wheel, &options.known));
}

TEST(engine_name_is_read_as_people_type_it)
{
	static const char *const names[] = { "user", "USER", " User ", "user\r", "\tuser\r\n" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		EXPECT_EQ(KTWHEEL_ENGINE_USER, engine_named(names[i]));
	EXPECT_EQ(ENGINE_FOR(.engine = KTWHEEL_ENGINE_AUTO), engine_named(" Auto\r"));
	EXPECT_EQ(ENGINE_FOR(.engine = KTWHEEL_ENGINE_KERNEL), engine_named("Kernel "));
	EXPECT_EQ(ENGINE_FOR(.engine = KTWHEEL_ENGINE_KERNEL), engine_named(""));
	EXPECT_EQ(ENGINE_FOR(.engine = KTWHEEL_ENGINE_KERNEL), engine_named(" \r"));
}

TEST(unknown_engine_name_is_an_error_unless_the_options_choose)
{
	static const char *const names[] = { "use", "users", "us er", "user kernel", "2", "%s%n" };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		EXPECT_EQ(-EINVAL, engine_named(names[i]))
			TH_LOG("\"%s\"", names[i]);
		EXPECT_EQ(KTWHEEL_ENGINE_USER, ENGINE_FOR(.engine = KTWHEEL_ENGINE_USER));
	}
}

TEST(manual_clock_implies_the_user_engine)
{
	setenv("KTWHEEL_ENGINE", "kernel", 1);
	EXPECT_EQ(KTWHEEL_ENGINE_USER, ENGINE_FOR(.clock = KTWHEEL_CLOCK_MANUAL));
	EXPECT_EQ(KTWHEEL_ENGINE_USER,
		  ENGINE_FOR(.clock = KTWHEEL_CLOCK_MANUAL, .engine = KTWHEEL_ENGINE_AUTO));
	EXPECT_EQ(-EINVAL,
		  ENGINE_FOR(.clock = KTWHEEL_CLOCK_MANUAL, .engine = KTWHEEL_ENGINE_KERNEL));
}

/* Leaves this process alone with an empty /dev. */
static bool hide_device(void)
{
	return !unshare(CLONE_NEWNS) && !mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) &&
	       !mount("none", "/dev", "tmpfs", 0, NULL);
}

TEST(absent_device_is_enodev_and_only_auto_falls_back)
{
	if (!access(DEVICE_PATH, F_OK)) {
		REQUIRE_GUEST();
		ASSERT_TRUE(hide_device());
	}
	unsetenv("KTWHEEL_ENGINE");
	EXPECT_EQ(-ENODEV, engine_for(NULL));
	EXPECT_EQ(KTWHEEL_ENGINE_USER, ENGINE_FOR(.engine = KTWHEEL_ENGINE_AUTO));
}

TEST(errors_are_explained)
{
	static const int errors[] = {
		ENODEV, EACCES, EDQUOT, EINVAL, E2BIG, ENOTTY, EBUSY, EXDEV, EEXIST, ENOENT, ENOSPC,
		ENOMEM, EINTR, ESRCH, EDEADLK,
	};

	for (size_t i = 0; i < ARRAY_SIZE(errors); i++)
		for (size_t j = 0; j < i; j++)
			EXPECT_STRNE(ktwheel_strerror(-errors[i]), ktwheel_strerror(-errors[j]));
	EXPECT_TRUE(strstr(ktwheel_strerror(-ENODEV), "module"));
	EXPECT_TRUE(strstr(ktwheel_strerror(-EACCES), DEVICE_PATH));
	EXPECT_TRUE(*ktwheel_strerror(INT32_MIN));
	EXPECT_TRUE(*ktwheel_strerror(0));
}

TEST(an_invalid_argument_is_blamed_on_the_environment_only_if_that_is_bad)
{
	setenv("KTWHEEL_ENGINE", "user", 1);
	EXPECT_FALSE(strstr(ktwheel_strerror(-EINVAL), "KTWHEEL_ENGINE"));
	EXPECT_TRUE(strstr(ktwheel_strerror(-EINVAL), "tick"));
	setenv("KTWHEEL_ENGINE", "users", 1);
	EXPECT_TRUE(strstr(ktwheel_strerror(-EINVAL), "KTWHEEL_ENGINE"));
}

TEST(version_is_three_numbers)
{
	regex_t pattern;

	ASSERT_EQ(0, regcomp(&pattern, "^[0-9]+\\.[0-9]+\\.[0-9]+$", REG_EXTENDED));
	EXPECT_EQ(0, regexec(&pattern, ktwheel_version(), 0, NULL, 0));
	regfree(&pattern);
}

FIXTURE(device) {
	int64_t max_wheels, max_timers;
	bool caps_changed;
};

FIXTURE_VARIANT(device) {};
FIXTURE_VARIANT_ADD(device, kernel) {};

FIXTURE_SETUP(device)
{
	REQUIRE_DEVICE();
	unsetenv("KTWHEEL_ENGINE");
	self->max_wheels = read_number(PARAMETERS "max_user_wheels");
	self->max_timers = read_number(PARAMETERS "max_user_timers");
}

FIXTURE_TEARDOWN_PARENT(device)
{
	if (!self->caps_changed)
		return;
	EXPECT_EQ(0, write_file(PARAMETERS "max_user_wheels", "%" PRId64, self->max_wheels));
	EXPECT_EQ(0, write_file(PARAMETERS "max_user_timers", "%" PRId64, self->max_timers));
}

TEST_F(device, default_and_auto_use_the_device)
{
	EXPECT_EQ(KTWHEEL_ENGINE_KERNEL, engine_for(NULL));
	EXPECT_EQ(KTWHEEL_ENGINE_KERNEL, engine_named("auto"));
}

TEST_F(device, forbidden_device_is_eacces_and_only_auto_falls_back)
{
	REQUIRE_GUEST();
	ASSERT_EQ(0, setuid(NOBODY));
	EXPECT_EQ(-EACCES, engine_for(NULL));
	EXPECT_EQ(KTWHEEL_ENGINE_USER, engine_named("auto"));
}

/* Older headers lack Landlock. Its calls have the same numbers on every architecture. */
static bool landlock_denies_ioctls(void)
{
	enum { CREATE_RULESET = 444, RESTRICT_SELF = 446 };
	const uint64_t ioctl_on_devices = 1 << 15;
	int ruleset = syscall(CREATE_RULESET, &ioctl_on_devices, sizeof(ioctl_on_devices), 0);

	return ruleset >= 0 && !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
	       !syscall(RESTRICT_SELF, ruleset, 0);
}

TEST_F(device, denied_ioctl_is_eacces_and_only_auto_falls_back)
{
	SKIP_UNLESS(landlock_denies_ioctls(), "needs the Landlock of Linux 6.10");
	EXPECT_EQ(-EACCES, engine_for(NULL));
	EXPECT_EQ(KTWHEEL_ENGINE_USER, engine_named("auto"));
}

TEST_F(device, too_many_wheels_is_edquot_even_for_auto)
{
	struct ktwheel *wheel;

	REQUIRE_GUEST();
	self->caps_changed = true;
	ASSERT_EQ(0, write_file(PARAMETERS "max_user_wheels", "1"));
	ASSERT_EQ(0, ktwheel_open(&wheel, NULL));
	EXPECT_EQ(-EDQUOT, engine_for(NULL));
	EXPECT_EQ(-EDQUOT, engine_named("auto"));
	ktwheel_close(wheel);
	EXPECT_EQ(KTWHEEL_ENGINE_KERNEL, engine_for(NULL));
}

TEST_F(device, too_many_timers_is_edquot_and_spares_those_that_exist)
{
	const int cap = 3 * getpagesize() / 8;
	struct ktwheel_timer *timer, *refused;
	struct ktwheel *wheel;

	REQUIRE_GUEST();
	self->caps_changed = true;
	ASSERT_EQ(0, write_file(PARAMETERS "max_user_timers", "%d", cap));
	ASSERT_EQ(0, ktwheel_open(&wheel, NULL));
	ASSERT_EQ(0, ktwheel_timer_new(&timer, wheel, 0, NULL, NULL, NULL));
	for (int id = 1; id < cap; id++)
		ASSERT_EQ(0, ktwheel_add(wheel, id, 0, NULL, NULL));
	EXPECT_EQ(-EDQUOT, ktwheel_add(wheel, 0, 0, NULL, NULL));
	EXPECT_EQ(-EDQUOT, ktwheel_timer_new(&refused, wheel, 0, NULL, NULL, NULL));
	EXPECT_EQ(0, ktwheel_timer_start(timer, 0));
	EXPECT_EQ(cap, drain_after(wheel, 0));
	EXPECT_EQ(0, ktwheel_add(wheel, 0, 0, NULL, NULL));
	ktwheel_close(wheel);
}

TEST_F(device, adopted_descriptor_needs_no_device_and_belongs_to_the_wheel)
{
	int fd = open(DEVICE_PATH, O_RDWR);
	struct ktwheel *wheel;

	if (in_guest())
		ASSERT_TRUE(hide_device());
	setenv("KTWHEEL_ENGINE", "user", 1);
	ASSERT_EQ(0, ktwheel_open(&wheel, &OPTIONS(.flags = KTWHEEL_ADOPT_FD, .fd = fd,
						   .tick_ns = SOON)));
	EXPECT_EQ(fd, ktwheel_fd(wheel));
	EXPECT_EQ(FD_CLOEXEC, fcntl(fd, F_GETFD));
	EXPECT_EQ(SOON, fdinfo(fd, "tick-ns"));
	EXPECT_EQ(0, ktwheel_dispatch(wheel, 0));
	ASSERT_EQ(0, ktwheel_add(wheel, 7, SOON, NULL, NULL));
	EXPECT_EQ(1, ktwheel_dispatch(wheel, -1));
	ktwheel_close(wheel);
	EXPECT_EQ(-1, fcntl(fd, F_GETFD));
}

TEST_F(device, unfit_descriptor_is_refused_and_left_open)
{
	int fresh = open(DEVICE_PATH, O_RDWR), other = open("/dev/null", O_RDWR), used;
	struct ktwheel *wheel;

	ASSERT_EQ(0, ktwheel_open(&wheel, NULL));
	ASSERT_EQ(0, ktwheel_add(wheel, 7, HOUR, NULL, NULL));
	used = dup(ktwheel_fd(wheel));
	ktwheel_close(wheel);

	EXPECT_EQ(-EBADF, ENGINE_FOR(.flags = KTWHEEL_ADOPT_FD, .fd = -1));
	EXPECT_EQ(-ENOTTY, ENGINE_FOR(.flags = KTWHEEL_ADOPT_FD, .fd = other));
	EXPECT_EQ(-EBUSY, ENGINE_FOR(.flags = KTWHEEL_ADOPT_FD, .fd = used));
	EXPECT_EQ(-EINVAL, ENGINE_FOR(.flags = KTWHEEL_ADOPT_FD, .fd = fresh,
				      .engine = KTWHEEL_ENGINE_USER));
	EXPECT_EQ(0, close(other));
	EXPECT_EQ(0, close(used));
	EXPECT_EQ(0, close(fresh));
}

TEST_F(device, descriptor_from_another_time_namespace_is_exdev)
{
	int fd = open(DEVICE_PATH, O_RDWR), status;
	pid_t child;

	REQUIRE_GUEST();
	ASSERT_EQ(0, unshare(CLONE_NEWTIME));
	ASSERT_EQ(0, write_file("/proc/self/timens_offsets", "monotonic 1000 0"));
	child = fork();
	if (!child)
		_exit(-ENGINE_FOR(.flags = KTWHEEL_ADOPT_FD, .fd = fd));
	ASSERT_EQ(child, waitpid(child, &status, 0));
	EXPECT_EQ(EXDEV, WEXITSTATUS(status));
}

TEST_HARNESS_MAIN
