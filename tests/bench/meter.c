// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reading time, memory and the count of system calls from the kernel. */
#include <err.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "meter.h"

#define SYSCALL_TRACEPOINT	"/sys/kernel/tracing/events/raw_syscalls/sys_enter/id"

bool counted;

static uint64_t read_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SEC + now.tv_nsec;
}

uint64_t now_ns(void)
{
	return read_clock(CLOCK_MONOTONIC);
}

uint64_t thread_time_ns(void)
{
	return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

void sleep_until(uint64_t deadline_ns)
{
	struct timespec until = timespec_of(deadline_ns);

	while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
		;
}

int64_t sum_field(const char *path, const char *label)
{
	FILE *file = fopen(path, "re");
	bool found = false;
	int64_t sum = 0;
	char line[256];

	if (!file)
		err(1, "%s", path);
	while (fgets(line, sizeof(line), file)) {
		const char *word = line + strspn(line, " ");

		if (strncmp(word, label, strlen(label)) != 0)
			continue;
		sum += strtoll(word + strcspn(word, "0123456789"), NULL, 10);
		found = true;
	}
	fclose(file);
	if (!found)
		errx(1, "%s has no \"%s\"", path, label);
	return sum;
}

uint64_t machine_time_ns(void)
{
	uint64_t idle = sum_field("/proc/timer_list", ".idle_sleeptime");

	return now_ns() - idle;
}

int64_t memory_in_use(void)
{
	/* Reading this, as root, folds each CPU's drift into the count of free pages. */
	FILE *refresh = fopen("/proc/sys/vm/stat_refresh", "re");
	int64_t free_pages;

	if (refresh) {
		fgetc(refresh);
		fclose(refresh);
	}
	/* Each CPU also holds megabytes of free pages on lists of its own. */
	free_pages =
		sum_field("/proc/zoneinfo", "pages free") + sum_field("/proc/zoneinfo", "count:");
	return (sysconf(_SC_PHYS_PAGES) - free_pages) * getpagesize();
}

int syscall_meter_open(void)
{
	static const int waits_and_reads[] = {
#ifdef SYS_epoll_wait
		SYS_epoll_wait, SYS_poll,
#endif
		SYS_epoll_pwait, SYS_ppoll, SYS_read, SYS_preadv2,
	};
	struct perf_event_attr event = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(event),
		.config = sum_field(SYSCALL_TRACEPOINT, ""),
	};
	int meter = (int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	char filter[128] = "id >= 0", *end = filter + strlen(filter);

	for (size_t i = 0; i < sizeof(waits_and_reads) / sizeof(*waits_and_reads); i++)
		end += sprintf(end, " && id != %d", waits_and_reads[i]);
	if (meter < 0 || ioctl(meter, PERF_EVENT_IOC_SET_FILTER, filter))
		err(1, "cannot count system calls");
	return meter;
}

uint64_t syscall_meter_read(int meter)
{
	uint64_t count;

	if (read(meter, &count, sizeof(count)) != sizeof(count))
		err(1, "counting system calls");
	return count;
}

void *allocate(size_t count, size_t size)
{
	void *memory = calloc(count, size);

	if (!memory)
		err(1, "%zu items of %zu bytes", count, size);
	return memory;
}

void touch_pages(void *memory, size_t size)
{
	size_t page = getpagesize();

	for (size_t offset = 0; offset < size; offset += page)
		((volatile char *)memory)[offset] = 0;
}

static int compare_values(const void *a, const void *b)
{
	const uint64_t *left = a, *right = b;

	return (*left > *right) - (*left < *right);
}

uint64_t percentile(uint64_t *values, size_t count, unsigned int percent)
{
	qsort(values, count, sizeof(*values), compare_values);
	return values[(count - 1) * percent / 100];
}

void result(const char *metric, double value)
{
	printf("%s %.3f\n", metric, value);
}
