/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The helper thread, which does for the user engine what the interrupt does for the module:
 * it expires timers that no thread of the program waits for. A process has one, from when
 * its first client joins until its last one leaves.
 */
#ifndef KTW_HELPER_H
#define KTW_HELPER_H

#include <time.h>

#include "core/word.h"

struct ktw_helper;

struct ktw_helper_client {
	/* Does some due work on the helper thread. Returns when to call again, or KTW_NEVER. */
	u64 (*drive)(struct ktw_helper_client *client);
	clockid_t clock;
	/* The rest belongs to helper.c. */
	struct ktw_helper *helper;
	struct ktw_helper_client *next;
};

/*
 * Joining twice, or leaving without having joined, does nothing. The caller of these two
 * must hold no lock that @drive takes. A forked child may only leave.
 */
int ktw_helper_join(struct ktw_helper_client *client);
void ktw_helper_leave(struct ktw_helper_client *client);

/* Has @drive called soon, for a client that has joined. Safe in a signal handler. */
void ktw_helper_wake(const struct ktw_helper_client *client);

#endif
