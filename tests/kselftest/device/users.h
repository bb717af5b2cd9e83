/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Acting as other users, for the tests of what one user can do to another. */
#ifndef KTWHEEL_TEST_USERS_H
#define KTWHEEL_TEST_USERS_H

#include <sys/stat.h>

#include "../device.h"

#define USER		1000
#define OTHER_USER	1001

#define PERCENT		PARAMETERS "max_user_cpu_percent"
#define DEFAULT_PERCENT	5

/* For good, so only in a child. */
static inline int become_user(uid_t user)
{
	return or_errno(setresuid(user, user, user));
}

static inline int admit_all_users(void)
{
	return or_errno(chmod(DEVICE_PATH, 0666));
}

/* For a fixture's teardown. */
static inline void restore_access_and_budget(void)
{
	if (!in_guest())
		return;
	write_file(PERCENT, "%d", DEFAULT_PERCENT);
	chmod(DEVICE_PATH, 0600);
}

/* Evaluates @expression, which gives 0 or -errno, with @user as the effective user. */
#define AS_USER(user, expression) ({						\
	int result = or_errno(seteuid(user)) ?: (expression);			\
										\
	or_errno(seteuid(0)) ?: result;						\
})

#define REQUIRE_SIGHT_OF_THE_INTERRUPTED_TASK() \
	SKIP_UNLESS(!on_preempt_rt(), "on PREEMPT_RT only an idle CPU is free")

#endif /* KTWHEEL_TEST_USERS_H */
