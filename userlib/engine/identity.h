/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Knowing a thread of this process from a later one that gets the same id. */
#ifndef KTW_IDENTITY_H
#define KTW_IDENTITY_H

#include <stdbool.h>
#include <sys/types.h>

struct ktw_identity {
	pid_t id;
	/* The rest belongs to identity.c. */
	unsigned int generation;
	unsigned int holders;	/* atomic */
	int timer;		/* a POSIX timer on the thread's CPU clock, or NO_TIMER */
	bool exiting;
	bool ended;		/* atomic */
};

/* Identifies the thread that has @id now, or for zero the caller. Returns 0 or -errno. */
int ktw_identity_get(struct ktw_identity **identity, pid_t id);

/* Accepts NULL, and an identity that a forked child has inherited. */
void ktw_identity_put(struct ktw_identity *identity);

/* Safe in a signal handler, but may change errno. */
bool ktw_identity_has_ended(const struct ktw_identity *identity);

#endif
