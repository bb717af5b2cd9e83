/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The parts of `ktwheel ls`. */
#ifndef KTW_LS_H
#define KTW_LS_H

#include "tool.h"
#include "wheels.h"

/* What the module caps for each user. */
enum quota { QUOTA_WHEELS, QUOTA_TIMERS, QUOTA_TARGETS, QUOTA_COUNT };

struct user_total {
	uint64_t uid;
	char name[NAME_SIZE];		/* or else the uid in decimal */
	uint64_t used[QUOTA_COUNT];
	bool listed;			/* a row of the output is for one of this user's wheels */
};

struct user_totals {
	struct user_total *users;	/* in order of uid; the caller frees it */
	size_t count;
	int64_t cap[QUOTA_COUNT];	/* -1 if sysfs does not give it */
};

/* ls_totals.c */
extern const char *const quota_names[QUOTA_COUNT];

/* Counts each wheel once, however many descriptors it has. Returns 0 or -ENOMEM. */
int total_users(struct user_totals *totals, const struct wheel_list *list);
struct user_total *user_of(const struct user_totals *totals, const struct wheel_use *use);

/* ls_print.c */
void print_wheel_table(const struct wheel_list *list, const struct user_totals *totals);
void print_wheel_json(const struct wheel_list *list, const struct user_totals *totals);

#endif /* KTW_LS_H */
