/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The core beside a naive sorted list: each operation goes to both, and they must agree. */
#ifndef KTW_TEST_MODEL_H
#define KTW_TEST_MODEL_H

#include "poster.h"

#define MODEL_TIMERS	96
#define MODEL_POSTERS	4

/* In place of a time, for a timer whose set has not returned. */
#define MODEL_NOT_OWED	(~0ULL)

struct model_timer {
	bool pending;
	bool periodic;
	bool has_timeout;
	u64 cookie;
	u64 timeout;
	u64 deadline;
	u64 requested;		/* the last deadline that the wheel recorded exactly */
	u64 due;		/* when it must be readable */
	u64 first_place;	/* in the order of reading, it counts as due no earlier than this */
	u64 last_place;		/* and no later than this */
	const struct poster *setter;	/* that armed the word, if it has not returned */
};

struct model {
	struct ktw_core *wheel;
	u64 now;
	struct model_timer timers[MODEL_TIMERS];
	struct model_timer *sorted[MODEL_TIMERS];	/* the pending ones, by due */
	unsigned int pending;
	struct poster posters[MODEL_POSTERS];
	u64 last_deadline;
	u64 steps;
	u64 delivered;
	u64 word_writes;
	u64 kicks;
	u64 deaths;
	u64 trims;
	u64 claims;
	u64 sweeps;
	bool gated;		/* whether the gate held timers when this operation began */
	bool nonsense;		/* whether bursts of it are among the operations */
	/* Where the choices come from: a seeded generator, or a fuzzer's bytes. */
	u64 (*draw)(void *source, unsigned int bytes);
	void *source;
	unsigned int max_jump_bits;	/* time moves by up to 2^this at a step */
};

/* Runs one drawn operation. On a disagreement it says which, and aborts. */
void model_step(struct model *model);

/* The rest is shared by the model's files. */
u64 model_draw(struct model *model, unsigned int below);
u64 model_draw_deadline(struct model *model);
u32 model_index(const struct model *model, const struct model_timer *timer);
struct model_timer *model_find(struct model *model, u32 index);
void model_withdraw(struct model *model, struct model_timer *timer);
void model_forget_details(struct model_timer *timer);
void model_insert(struct model *model, struct model_timer *timer, u64 deadline, u64 due);
void model_start_by_word(struct model *model, struct model_timer *timer, u64 deadline);
void model_step_time(struct model *model, struct model_timer *timer);

/* model_posts.c */
void model_step_set(struct model *model, struct model_timer *timer);
void model_step_poster(struct model *model, struct model_timer *unused);
void model_step_kick(struct model *model, struct model_timer *unused);
void model_step_sweep(struct model *model, struct model_timer *unused);
void model_interleave_poster(struct model *model);
void model_drop_stray_posters(struct model *model);

/* model_nonsense.c */
void model_step_nonsense(struct model *model, struct model_timer *timer);

#endif
