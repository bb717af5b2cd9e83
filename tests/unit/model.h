/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The core beside a naive sorted list: each operation goes to both, and they must agree. */
#ifndef KTW_TEST_MODEL_H
#define KTW_TEST_MODEL_H

#include "host.h"

#define MODEL_TIMERS	96

struct model_timer {
	bool pending;
	bool periodic;
	u64 cookie;
	u64 timeout;
	u64 deadline;
	u64 last_ioctl_deadline;
	u64 due;		/* when it must be readable */
};

struct model {
	struct ktw_wheel *wheel;
	u64 now;
	struct model_timer timers[MODEL_TIMERS];
	struct model_timer *sorted[MODEL_TIMERS];	/* the pending ones, by due */
	unsigned int pending;
	u64 last_deadline;
	u64 delivered;
	u64 word_writes;
	/* Where the choices come from: a seeded generator, or a fuzzer's bytes. */
	u64 (*draw)(void *source, unsigned int bytes);
	void *source;
	unsigned int max_jump_bits;	/* time moves by up to 2^this at a step */
};

/* Runs one drawn operation. On a disagreement it says which, and aborts. */
void model_step(struct model *model);

#endif
