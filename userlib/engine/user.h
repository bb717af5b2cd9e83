/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the user engine's files share. Its wheel normally turns only in the calls that the
 * program makes. A wheel that holds limits, or has had a signal target, is also "driven":
 * the helper thread turns it whenever it has work.
 */
#ifndef KTW_USER_H
#define KTW_USER_H

#include <pthread.h>

#include "core/wheel.h"
#include "engine.h"
#include "helper.h"
#include "targets.h"

/* The budget of one ktw_core_advance(). A read with nothing due does one batch of cascade. */
#define KTW_USER_BATCH	1024

struct user_engine {
	struct ktw_engine base;
	struct ktw_helper_client client;
	unsigned int generation;
	ino_t time_namespace;		/* the opener's, or zero if unknown */
	bool handlers_may_enter;	/* atomic; once true, the lock's holder blocks signals */
	pthread_mutex_t lock;		/* guards all below, but for the header */
	bool holder_blocks_signals;
	sigset_t holders_mask;		/* to restore */
	u64 readable_ns;
	u64 helper_ns;			/* the helper thread comes by then; zero for no helper */
	u64 draining_until;		/* the target has more of a backlog to read */
	u32 chunks;
	u32 extent;
	struct ktw_targets targets;
	struct ktw_core wheel;
	struct ktw_header header;
};

/* user_lock.c */
struct ktw_core *ktw_user_enter(struct ktw_engine *engine);
u64 ktw_user_publish(struct user_engine *user);
int ktw_user_leave(struct ktw_engine *engine, int result);

/* user_memory.c */
int ktw_user_map(struct ktw_engine *engine, u32 number, struct ktw_segment **shared);
void ktw_user_unmap(struct ktw_engine *engine, u32 number, struct ktw_segment *segment);
int ktw_user_reserve(struct ktw_engine *engine, u32 first, u32 count);
int ktw_user_trim(struct ktw_engine *engine, u32 first, u32 count);
size_t ktw_user_memory_bytes(const struct user_engine *user);
void ktw_user_free_segments(struct ktw_core *wheel);

/* user_drive.c */
int ktw_user_init_driving(struct user_engine *user);
int ktw_user_target(struct ktw_engine *engine, const struct ktw_target *target);
void ktw_user_note_read(struct user_engine *user);

static inline struct user_engine *to_user(struct ktw_engine *engine)
{
	return (struct user_engine *)engine;
}

static inline void ktw_user_catch_up(struct ktw_core *wheel)
{
	while (ktw_core_must_catch_up(wheel, wheel->now_tick))
		ktw_core_advance(wheel, KTW_USER_BATCH);
}

#endif
