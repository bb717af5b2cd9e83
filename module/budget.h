/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* How much CPU time a wheel may use in its interrupts. The wheel's lock covers all of this. */
#ifndef KTW_BUDGET_H
#define KTW_BUDGET_H

#include <linux/cred.h>

#include "account.h"

struct ktw_budget {
	bool prepaid;		/* a system call since the last turn has earned a short turn */
	kuid_t caller;		/* the opener, or who last made a request, kick or target */
	u64 share_paid_until;	/* the meter of the wheel's share: see budget.c */
	u64 used_ns;		/* by all interrupts so far */
};

enum ktw_turn_length {
	KTW_TURN_REFUSED,	/* it may do no work */
	KTW_TURN_SHORT,		/* one small batch */
	KTW_TURN_FULL,		/* batches, until ktw_turn_has_time() is false */
};

/* What one interrupt may do, and who pays for it. */
struct ktw_turn {
	enum ktw_turn_length length;
	bool charged;		/* it interrupted somebody else, so the user's budget pays */
	bool on_share;		/* that budget is spent, so the wheel's share pays too */
	u64 started;		/* by local_clock() */
};

/* When a wheel's next turn may come, counted from the start of its last. */
struct ktw_pause {
	u64 least_ns;
	u64 most_ns;		/* it waits up to this long to share an interrupt with others */
};

struct ktw_turn ktw_turn_begin(struct ktw_budget *budget, const struct ktw_account *account);
bool ktw_turn_has_time(const struct ktw_turn *turn);
struct ktw_pause ktw_turn_end(struct ktw_budget *budget, struct ktw_account *account,
			      const struct ktw_turn *turn);

/*
 * Interrupting the caller's tasks is free. The caller need not be the user of the account: a
 * service may open the device as root and then become another user, or pass the file on.
 */
static inline void ktw_budget_note_caller(struct ktw_budget *budget)
{
	budget->caller = current_euid();
}

#endif
