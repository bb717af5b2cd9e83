// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finds wheels in /proc. A process or descriptor that vanishes during the scan is skipped. */

#include <dirent.h>
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "wheels.h"

const struct field_names field_names[FIELD_COUNT] = {
	[FIELD_ID]		= { "id", "wheel" },
	[FIELD_TICK]		= { "tick-ns", "tick_ns" },
	[FIELD_CAPACITY]	= { "capacity", "capacity" },
	[FIELD_RESERVED]	= { "reserved", "reserved" },
	[FIELD_PENDING]		= { "pending", "pending" },
	[FIELD_ARMED]		= { "armed", "armed" },
	[FIELD_UNREAD]		= { "unread", "unread" },
	[FIELD_FIRED]		= { "fired", "fired" },
	[FIELD_REFILED]		= { "refiled", "refiled" },
	[FIELD_CASCADED]	= { "cascaded", "cascaded" },
	[FIELD_INTERRUPTS]	= { "interrupts", "interrupts" },
	[FIELD_HANDOVERS]	= { "handovers", "handovers" },
	[FIELD_CPU]		= { "cpu-us", "cpu_us" },
	[FIELD_WORST_LATE]	= { "worst-late-ns", "worst_late_ns" },
	[FIELD_MEMORY]		= { "memory-bytes", "memory_bytes" },
	[FIELD_OLDEST_UNREAD]	= { "oldest-unread-ns", "oldest_unread_ns" },
	[FIELD_WORST_READ]	= { "worst-read-ns", "worst_read_ns" },
	[FIELD_HELD_BACK]	= { "held-back-ns", "held_back_ns" },
	[FIELD_TARGETS]		= { "targets", "targets" },
	[FIELD_ACCOUNT]		= { "account", "uid" },
};

/* The next pid or fd in a directory of /proc, or -1 at its end. */
static int next_number(DIR *dir)
{
	const struct dirent *entry;

	while ((entry = readdir(dir))) {
		char *end;
		long number = strtol(entry->d_name, &end, 10);

		if (!*end)
			return (int)number;
	}
	return -1;
}

/*
 * A quick filter: a wheel's link in /proc is a path, unlike a socket's or an epoll set's. A server
 * may have very many sockets, and an epoll set's fdinfo can be huge.
 */
static bool has_path(DIR *fds, int fd)
{
	char name[16], first;

	snprintf(name, sizeof(name), "%d", fd);
	return readlinkat(dirfd(fds), name, &first, 1) == 1 && first == '/';
}

/* Returns how many fields it found: none unless this is a wheel. Newer fields are ignored. */
static int read_fdinfo(struct wheel_use *use)
{
	char path[64], text[4096], *rest = text;
	int found = 0;

	snprintf(path, sizeof(path), "/proc/%d/fdinfo/%d", use->pid, use->fd);
	if (!ktw_read_text(path, text, sizeof(text)))
		return 0;

	while (rest) {
		char name[32], value[32];

		if (sscanf(strsep(&rest, "\n"), "ktwheel-%31[a-z-]: %31[a-z0-9]", name, value) != 2)
			continue;
		if (!strcmp(name, "clock"))
			snprintf(use->clock, sizeof(use->clock), "%.15s", value);
		for (int i = 0; i < FIELD_COUNT; i++) {
			if (strcmp(name, field_names[i].fdinfo) != 0)
				continue;
			use->field[i] = strtoull(value, NULL, 10);
			found++;
		}
	}
	return found;
}

static bool read_command(struct wheel_use *use)
{
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/comm", use->pid);
	return ktw_read_text(path, use->command, sizeof(use->command));
}

static int append(struct wheel_list *list, const struct wheel_use *use)
{
	/* The array doubles whenever the count reaches a power of two. */
	if (!(list->count & (list->count - 1))) {
		size_t room = list->count ? 2 * list->count : 1;
		struct wheel_use *uses = reallocarray(list->uses, room, sizeof(*uses));

		if (!uses)
			return -ENOMEM;
		list->uses = uses;
	}
	list->uses[list->count++] = *use;
	return 0;
}

static int scan_process(struct wheel_list *list, int pid)
{
	int fd, err = 0;
	char path[64];
	DIR *fds;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	fds = opendir(path);
	if (!fds) {
		list->denied += errno == EACCES || errno == EPERM;
		return 0;
	}
	while (!err && (fd = next_number(fds)) >= 0) {
		struct wheel_use use = { .pid = pid, .fd = fd };
		int fields = has_path(fds, fd) ? read_fdinfo(&use) : 0;

		if (fields && read_command(&use)) {
			list->module_is_old |= fields < FIELD_COUNT;
			err = append(list, &use);
		}
	}
	closedir(fds);
	return err;
}

static int compare_holders(const void *a, const void *b)
{
	const struct wheel_use *first = a, *second = b;

	return first->pid != second->pid ? first->pid - second->pid : first->fd - second->fd;
}

static int compare_wheels(const void *a, const void *b)
{
	uint64_t first = ((const struct wheel_use *)a)->field[FIELD_ID];
	uint64_t second = ((const struct wheel_use *)b)->field[FIELD_ID];

	if (first == second)
		return compare_holders(a, b);
	return first < second ? -1 : 1;
}

static void mark_repeats(struct wheel_use *uses, size_t count)
{
	qsort(uses, count, sizeof(*uses), compare_wheels);
	for (size_t i = 1; i < count; i++)
		uses[i].repeated = uses[i].field[FIELD_ID] == uses[i - 1].field[FIELD_ID];
	qsort(uses, count, sizeof(*uses), compare_holders);
}

int find_wheels(struct wheel_list *list)
{
	int pid, err = 0;
	DIR *processes;

	*list = (struct wheel_list){ 0 };
	/* An unmounted /proc is an empty directory, which would read as "no wheels". */
	if (access("/proc/self", F_OK))
		return -errno;
	processes = opendir("/proc");
	if (!processes)
		return -errno;
	while (!err && (pid = next_number(processes)) >= 0)
		err = scan_process(list, pid);
	closedir(processes);
	if (list->count)
		mark_repeats(list->uses, list->count);
	return err;
}
