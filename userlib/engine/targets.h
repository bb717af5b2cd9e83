/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The user engine's signal targets, which are threads of this process or the process itself.
 * An array has one for all its timers, and a pool of limits has one for each line. The
 * caller serialises the calls.
 */
#ifndef KTW_TARGETS_H
#define KTW_TARGETS_H

#include "core/word.h"
#include "identity.h"

struct ktw_user_target;

struct ktw_targets {
	bool per_line;
	u32 count;
	struct ktw_user_target *table;
	u32 first_owed;		/* a list of the targets that are owed a signal: a place plus 1 */
	u64 not_before;		/* no signal is sent before this time */
};

/* Takes the first index of @target's range to name the array or the line. */
int ktw_targets_set(struct ktw_targets *targets, const struct ktw_target *target);
void ktw_targets_free(struct ktw_targets *targets);

/* Notes that the target of @index, if it has one, is owed a signal. */
void ktw_targets_note_expiry(struct ktw_targets *targets, u32 index);

/* Whether the array's target is the calling thread, or its process. */
bool ktw_targets_include_caller(const struct ktw_targets *targets);

/* Holds signals back for a millisecond. */
void ktw_targets_put_off(struct ktw_targets *targets, u64 now);

/* Sends what is owed. Returns when to call again, or KTW_NEVER. */
u64 ktw_targets_send(struct ktw_targets *targets, u64 now);

/* Signals @thread, or for NULL this process, as the module would. Returns 0 or -errno. */
int ktw_send_signal(const struct ktw_identity *thread, int signo, u32 index);

#endif
