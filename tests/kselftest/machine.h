/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The machine under a test: what the test may do to it, its clocks and its kernel's files. */
#ifndef KTWHEEL_TEST_MACHINE_H
#define KTWHEEL_TEST_MACHINE_H

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "kselftest_harness.h"

/* Only a test that hangs should reach this, however busy the host is. */
#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT	300

#define DEVICE_PATH	"/dev/ktwheel"
#define PARAMETERS	"/sys/module/ktwheel/parameters/"

#define USEC		1000ULL
#define MSEC		(1000 * USEC)
#define SEC		(1000 * MSEC)
#define HOUR		(3600 * SEC)

/* Until then, kernel threads left from the boot delay a test by milliseconds. */
#define BOOT_SETTLED	(15 * SEC)

/*
 * What the interrupt and a thread's wake-up may add to the tick, in counted time. The kernel may
 * run a chore of its own first: vmstat_update() takes the only CPU for some 130 us about once a
 * second, and delays a POSIX timer just as much.
 */
#define WAKE_UP		(500 * USEC)

static inline uint64_t env_number(const char *name, uint64_t fallback)
{
	const char *text = getenv(name);

	return text ? strtoull(text, NULL, 0) : fallback;
}

/* A throwaway guest, which a test may change in any way. */
static inline bool in_guest(void)
{
	return env_number("KTWHEEL_TEST_GUEST", 0);
}

/* Time advances by instructions, so upper bounds on it hold however busy the host is. */
static inline bool time_is_counted(void)
{
	return !strcmp(getenv("KTWHEEL_TEST_MODE") ?: "", "counted");
}

/* The kernel with the run-time checkers, many times slower than the others. */
static inline bool on_checker_kernel(void)
{
	return !strcmp(getenv("KTWHEEL_TEST_KERNEL") ?: "", "checker");
}

/* There an hrtimer's callback runs in a thread, and a spinlock can be preempted. */
static inline bool on_preempt_rt(void)
{
	return !access("/sys/kernel/realtime", F_OK);
}

/* Whether a test may put an upper bound on a time. */
static inline bool time_is_bounded(void)
{
	return time_is_counted() && !on_checker_kernel();
}

/* The macros below leave the test or fixture set-up that they stand in. */
#define SKIP_TEST(...)		SKIP(return, __VA_ARGS__)

#define SKIP_UNLESS(condition, reason) do {					\
	if (!(condition))							\
		SKIP_TEST("%s", reason);					\
} while (0)

#define REQUIRE_GUEST() \
	SKIP_UNLESS(in_guest(), "changes the machine: runs only in the test guest")

#define REQUIRE_NATIVE() \
	SKIP_UNLESS(!in_guest(), "never meets the module: runs only outside the guest")

/* With a second CPU, QEMU can crawl through a suspend until the checker kernel's RCU stalls. */
#define REQUIRE_SUSPEND() do {							\
	REQUIRE_GUEST();							\
	SKIP_UNLESS(time_is_counted() || !on_checker_kernel(),			\
		    "this kernel suspends reliably only with one CPU");		\
	SKIP_UNLESS(!access("/sys/class/rtc/rtc0/wakealarm", W_OK) &&		\
		    !write_file("/sys/power/mem_sleep", "deep"),		\
		    "this kernel cannot suspend");				\
} while (0)

#define REQUIRE_COUNTED_TIME() \
	SKIP_UNLESS(time_is_bounded(), "bounds a time: needs counted time on an ordinary kernel")

#define REQUIRE_DEVICE() do {							\
	if (access(DEVICE_PATH, R_OK | W_OK)) {					\
		const char *cause = strerror(errno);				\
										\
		ASSERT_FALSE(in_guest())					\
			TH_LOG(DEVICE_PATH ": %s", cause);			\
		SKIP_TEST(DEVICE_PATH ": %s", cause);				\
	}									\
	if (time_is_counted())							\
		sleep_until(BOOT_SETTLED);					\
} while (0)

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SEC + now.tv_nsec;
}

static inline uint64_t now_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

static inline void sleep_until(uint64_t deadline)
{
	struct timespec until = { .tv_sec = deadline / SEC, .tv_nsec = deadline % SEC };

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
		;
}

static inline void sleep_ns(uint64_t duration)
{
	sleep_until(now_ns() + duration);
}

/* The number after @label in the first line of @path that starts with it, or -1. */
static inline int64_t read_labelled(const char *path, const char *label)
{
	FILE *file = fopen(path, "re");
	int64_t value = -1;
	char line[256];

	if (!file)
		return -1;
	while (value < 0 && fgets(line, sizeof(line), file))
		if (!strncmp(line, label, strlen(label)))
			value = strtoll(line + strlen(label), NULL, 10);
	fclose(file);
	return value;
}

static inline int64_t read_number(const char *path)
{
	return read_labelled(path, "");
}

/* Returns 0 or -errno. */
static inline __attribute__((format(printf, 2, 3)))
int write_file(const char *path, const char *format, ...)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	va_list arguments;
	int err;

	if (fd < 0)
		return -errno;
	va_start(arguments, format);
	err = vdprintf(fd, format, arguments) < 0 ? -errno : 0;
	va_end(arguments);
	close(fd);
	return err;
}

/* A wheel's counter: fdinfo(fd, "armed") reads the line "ktwheel-armed". -1 if there is none. */
static inline int64_t fdinfo(int fd, const char *name)
{
	char path[64], label[64];

	snprintf(path, sizeof(path), "/proc/self/fdinfo/%d", fd);
	snprintf(label, sizeof(label), "ktwheel-%s:\t", name);
	return read_labelled(path, label);
}

#endif /* KTWHEEL_TEST_MACHINE_H */
