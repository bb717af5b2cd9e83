/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Child processes, CPUs and waiting for the kernel to catch up. */
#ifndef KTWHEEL_TEST_PROCESS_H
#define KTWHEEL_TEST_PROCESS_H

#include <glob.h>
#include <sched.h>
#include <signal.h>
#include <sys/wait.h>

#include "device.h"

/* Waits for a child. Returns its exit status, or minus the signal that ended it. */
static inline int child_result(pid_t child)
{
	int status;

	if (waitpid(child, &status, 0) != child)
		return INT32_MIN;
	return WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status);
}

/* Whether @condition comes true within PATIENCE_MS. */
#define EVENTUALLY(condition) ({						\
	uint64_t give_up = now_ns() + PATIENCE_MS * MSEC;			\
	bool met;								\
										\
	for (met = (condition); !met && now_ns() < give_up; met = (condition))	\
		sleep_ns(MSEC);							\
	met;									\
})

static inline bool thread_sleeps(const char *stat_path)
{
	FILE *file = fopen(stat_path, "re");
	bool sleeps;
	char state;

	if (!file)
		return true;
	sleeps = fscanf(file, "%*d (%*[^)]) %c", &state) == 1 && state == 'S';
	fclose(file);
	return sleeps;
}

static inline bool other_threads_sleep(void)
{
	size_t awake = 0;
	glob_t threads;

	if (glob("/proc/self/task/*/stat", 0, NULL, &threads))
		return true;
	for (size_t i = 0; i < threads.gl_pathc; i++)
		awake += !thread_sleeps(threads.gl_pathv[i]);
	globfree(&threads);
	return awake <= 1;
}

/*
 * GCC 12's ASan does not take its heap's locks around a fork, as the C library does. If
 * another thread holds one, as every thread does while it starts, the child hangs on it.
 */
static inline pid_t fork_with_usable_heap(void)
{
#ifdef __SANITIZE_ADDRESS__
	EVENTUALLY(other_threads_sleep());
#endif
	return fork();
}

/* Starts a child that exits with the value of @expression. */
#define START_CHILD(expression) ({						\
	pid_t forked = fork_with_usable_heap();					\
										\
	if (!forked)								\
		_exit(expression);						\
	forked;								\
})

#define IN_CHILD(expression) child_result(START_CHILD(expression))

static inline int run_on_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return or_errno(sched_setaffinity(0, sizeof(set), &set));
}

static inline int become_real_time(int priority)
{
	return or_errno(sched_setscheduler(0, SCHED_FIFO,
					   &(struct sched_param){ .sched_priority = priority }));
}

static inline int open_as(uid_t user)
{
	int fd = seteuid(user) ? -errno : ktw_open();

	return seteuid(0) ? -errno : fd;
}

static inline int64_t live_wheels(void)
{
	return read_number(PARAMETERS "live_wheels");
}

static inline int64_t live_timers(void)
{
	return read_number(PARAMETERS "live_timers");
}

/* Only in the guest, where nobody else uses the device. */
#define EXPECT_NOTHING_LIVE() EXPECT_TRUE(EVENTUALLY(!live_wheels() && !live_timers()))

#endif /* KTWHEEL_TEST_PROCESS_H */
