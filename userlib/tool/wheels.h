/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the tool learns from /proc about the wheels in use. */
#ifndef KTW_WHEELS_H
#define KTW_WHEELS_H

#include <stdbool.h>
#include <stdint.h>

#include "tool.h"

/* The numbers in a wheel's fdinfo. */
enum wheel_field {
	FIELD_ID,
	FIELD_TICK,
	FIELD_CAPACITY,
	FIELD_RESERVED,
	FIELD_PENDING,
	FIELD_ARMED,
	FIELD_UNREAD,
	FIELD_FIRED,
	FIELD_REFILED,
	FIELD_CASCADED,
	FIELD_INTERRUPTS,
	FIELD_HANDOVERS,
	FIELD_CPU,
	FIELD_WORST_LATE,
	FIELD_MEMORY,
	FIELD_OLDEST_UNREAD,
	FIELD_WORST_READ,
	FIELD_HELD_BACK,
	FIELD_TARGETS,
	FIELD_ACCOUNT,
	FIELD_COUNT
};

struct field_names {
	const char *fdinfo;
	const char *json;
};

extern const struct field_names field_names[FIELD_COUNT];

/* One descriptor of a wheel, in one process. */
struct wheel_use {
	int pid;
	int fd;
	char command[NAME_SIZE];	/* chosen by the process, so escape it */
	char clock[16];
	uint64_t field[FIELD_COUNT];
	bool repeated;			/* an earlier descriptor in the list is of the same wheel */
};

struct wheel_list {
	struct wheel_use *uses;		/* in order of pid and fd */
	size_t count;
	int denied;			/* processes that the caller may not inspect */
	bool module_is_old;		/* fdinfo lacks some of the fields */
};

/* Returns 0 or -errno. Either way, the caller frees @list->uses. */
int find_wheels(struct wheel_list *list);

#endif /* KTW_WHEELS_H */
