// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Counting tracepoints with perf events. */
#include <err.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "counters.h"

#define EVERY_PROCESS	(-1)

static uint64_t tracepoint_id(const char *name)
{
	char path[128], id[32];
	FILE *file;

	snprintf(path, sizeof(path), "/sys/kernel/tracing/events/%s/id", name);
	file = fopen(path, "re");
	if (!file || !fgets(id, sizeof(id), file))
		err(1, "%s", path);
	fclose(file);
	return strtoull(id, NULL, 10);
}

static int count_tracepoint(const char *name, pid_t pid, const char *filter)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_TRACEPOINT,
		.size = sizeof(attr),
		.config = tracepoint_id(name),
	};
	int fd = (int)syscall(SYS_perf_event_open, &attr, pid, 0, -1, PERF_FLAG_FD_CLOEXEC);

	if (fd < 0 || (filter && ioctl(fd, PERF_EVENT_IOC_SET_FILTER, filter)))
		err(1, "cannot count %s", name);
	return fd;
}

/* Counting all but a known few means that no kind of timer call can go unnoticed. */
static int count_timer_calls(pid_t server)
{
	static const int unrelated[] = {
		SYS_accept4, SYS_recvfrom, SYS_sendto, SYS_close, SYS_brk, SYS_epoll_ctl,
#ifdef SYS_epoll_wait
		SYS_epoll_wait,
#endif
		SYS_epoll_pwait,
	};
	char filter[256] = "id >= 0", *end = filter + sizeof("id >= 0") - 1;

	for (size_t i = 0; i < sizeof(unrelated) / sizeof(*unrelated); i++)
		end += sprintf(end, " && id != %d", unrelated[i]);
	return count_tracepoint("raw_syscalls/sys_enter", server, filter);
}

void counters_open(struct counters *counters, pid_t server)
{
	char filter[32];

	if (sysconf(_SC_NPROCESSORS_ONLN) != 1)
		errx(1, "the counters watch one CPU, and this machine has more");

	snprintf(filter, sizeof(filter), "id == %d", SYS_sendto);
	counters->fds[REPLIES] = count_tracepoint("raw_syscalls/sys_enter", server, filter);
	counters->fds[TIMER_CALLS] = count_timer_calls(server);
	snprintf(filter, sizeof(filter), "pid == %d", server);
	counters->fds[WAKE_UPS] = count_tracepoint("sched/sched_wakeup", EVERY_PROCESS, filter);
	counters->fds[REFILED] = count_tracepoint("ktwheel/ktwheel_refile", EVERY_PROCESS, NULL);
	counters->fds[EXPIRED] = count_tracepoint("ktwheel/ktwheel_expire", EVERY_PROCESS, NULL);
}

void counters_collect(struct counters *counters, struct counts *sum)
{
	for (int i = 0; i < COUNTERS; i++) {
		int64_t count;

		if (read(counters->fds[i], &count, sizeof(count)) != sizeof(count) ||
		    ioctl(counters->fds[i], PERF_EVENT_IOC_RESET))
			err(1, "cannot read a counter");
		sum->of[i] += count;
	}
}
