// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Keeping the user engine's signal targets, and sending their signals. */
#include <ktwheel.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "targets.h"

struct ktw_user_target {
	struct ktw_identity *thread;	/* NULL for the process */
	int signo;		/* zero for no target */
	bool owed;
	bool listed;		/* a target that is dropped stays in the list until the next send */
	u32 next_owed;
	u32 index;		/* of the last timer that expired */
};

int ktw_send_signal(const struct ktw_identity *thread, int signo, u32 index)
{
	siginfo_t info;
	long result;

	if (thread && ktw_identity_has_ended(thread))
		return -ESRCH;
	memset(&info, 0, sizeof(info));
	info.si_signo = signo;
	info.si_code = SI_TIMER;
	/* The id of no POSIX timer. */
	info.si_timerid = -1;
	info.si_value.sival_int = (int)index;
	if (thread)
		result = syscall(SYS_rt_tgsigqueueinfo, getpid(), thread->id, signo, &info);
	else
		result = syscall(SYS_rt_sigqueueinfo, getpid(), signo, &info);
	return result ? -errno : 0;
}

static u32 place_of(const struct ktw_targets *targets, u32 index)
{
	return targets->per_line ? index / KTW_LINE_TIMERS : 0;
}

static int make_room(struct ktw_targets *targets, u32 place)
{
	u32 count = 2 * place + 1;
	struct ktw_user_target *table = calloc(count, sizeof(*table));

	if (!table)
		return -ENOMEM;
	if (targets->table)
		memcpy(table, targets->table, targets->count * sizeof(*table));
	/* Not realloc(): a child that is forked meanwhile must find a pointer that it can free. */
	free(__atomic_exchange_n(&targets->table, table, __ATOMIC_RELEASE));
	targets->count = count;
	return 0;
}

int ktw_targets_set(struct ktw_targets *targets, const struct ktw_target *target)
{
	u32 place = place_of(targets, target->first);
	struct ktw_identity *thread = NULL;
	int err;

	if (place >= targets->count) {
		if (!target->signo)
			return 0;
		if (make_room(targets, place))
			return -ENOMEM;
	}
	if (target->flags & KTW_TARGET_THREAD) {
		err = ktw_identity_get(&thread, target->pid);
		if (err)
			return err;
	}
	/* In this order, for a child that is forked meanwhile. */
	thread = __atomic_exchange_n(&targets->table[place].thread, thread, __ATOMIC_ACQ_REL);
	ktw_identity_put(thread);
	targets->table[place].signo = (int)target->signo;
	targets->table[place].owed = false;
	return 0;
}

void ktw_targets_free(struct ktw_targets *targets)
{
	u32 place;

	for (place = 0; place < targets->count; place++)
		ktw_identity_put(targets->table[place].thread);
	free(targets->table);
}

void ktw_targets_note_expiry(struct ktw_targets *targets, u32 index)
{
	u32 place = place_of(targets, index);
	struct ktw_user_target *target;

	if (place >= targets->count || !targets->table[place].signo)
		return;
	target = &targets->table[place];
	target->index = index;
	target->owed = true;
	if (!target->listed) {
		target->listed = true;
		target->next_owed = targets->first_owed;
		targets->first_owed = place + 1;
	}
}

bool ktw_targets_include_caller(const struct ktw_targets *targets)
{
	const struct ktw_user_target *target = targets->table;

	return target && target->signo &&
	       (!target->thread || target->thread->id == syscall(SYS_gettid));
}

void ktw_targets_put_off(struct ktw_targets *targets, u64 now)
{
	targets->not_before = ktw_time_add(now, KTWHEEL_MSEC);
}

/* Returns false if the user's queue of real-time signals is full. */
static bool pay(struct ktw_user_target *target)
{
	int err = target->owed ? ktw_send_signal(target->thread, target->signo, target->index) : 0;

	if (err == -EAGAIN)
		return false;
	if (err == -ESRCH)
		target->signo = 0;
	target->owed = false;
	return true;
}

u64 ktw_targets_send(struct ktw_targets *targets, u64 now)
{
	u32 *link = &targets->first_owed;

	if (*link && now < targets->not_before)
		return targets->not_before;
	while (*link) {
		struct ktw_user_target *target = &targets->table[*link - 1];

		if (pay(target)) {
			target->listed = false;
			*link = target->next_owed;
		} else {
			link = &target->next_owed;
		}
	}
	return targets->first_owed ? ktw_time_add(now, KTWHEEL_MSEC) : KTW_NEVER;
}
