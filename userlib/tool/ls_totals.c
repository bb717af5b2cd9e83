// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* `ktwheel ls`: what each user's wheels add up to, and the module's caps on that. */

#include <errno.h>
#include <inttypes.h>
#include <pwd.h>
#include <stdio.h>
#include <stdlib.h>

#include "ls.h"

/* A cap is the module's parameter max_user_NAME. */
const char *const quota_names[QUOTA_COUNT] = { "wheels", "timers", "targets" };

static int64_t read_cap(enum quota quota)
{
	char path[64], text[32];

	snprintf(path, sizeof(path), MODULE_SYSFS "/parameters/max_user_%s", quota_names[quota]);
	return ktw_read_text(path, text, sizeof(text)) ? strtoll(text, NULL, 10) : -1;
}

static void begin_user(struct user_total *user, uint64_t uid)
{
	const struct passwd *entry = getpwuid(uid);

	user->uid = uid;
	if (entry)
		snprintf(user->name, sizeof(user->name), "%s", entry->pw_name);
	else
		snprintf(user->name, sizeof(user->name), "%" PRIu64, uid);
}

struct user_total *user_of(const struct user_totals *totals, const struct wheel_use *use)
{
	for (size_t i = 0; i < totals->count; i++) {
		if (totals->users[i].uid == use->field[FIELD_ACCOUNT])
			return &totals->users[i];
	}
	return NULL;
}

static int compare_uids(const void *a, const void *b)
{
	const struct user_total *first = a, *second = b;

	return (first->uid > second->uid) - (first->uid < second->uid);
}

int total_users(struct user_totals *totals, const struct wheel_list *list)
{
	*totals = (struct user_totals){ .users = calloc(list->count + 1, sizeof(*totals->users)) };
	if (!totals->users)
		return -ENOMEM;
	for (int quota = 0; quota < QUOTA_COUNT; quota++)
		totals->cap[quota] = read_cap(quota);

	for (size_t i = 0; i < list->count; i++) {
		const struct wheel_use *use = &list->uses[i];
		struct user_total *user = user_of(totals, use);

		if (!user) {
			user = &totals->users[totals->count++];
			begin_user(user, use->field[FIELD_ACCOUNT]);
		}
		if (use->repeated)
			continue;
		user->used[QUOTA_WHEELS]++;
		user->used[QUOTA_TIMERS] += use->field[FIELD_RESERVED];
		user->used[QUOTA_TARGETS] += use->field[FIELD_TARGETS];
	}
	qsort(totals->users, totals->count, sizeof(*totals->users), compare_uids);
	return 0;
}
