/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A process that sets a deadline through the mapping, one shared access at a time. */
#ifndef KTW_TEST_POSTER_H
#define KTW_TEST_POSTER_H

#include "host.h"

enum poster_step {
	POSTER_DONE,
	POSTER_ARMS,
	POSTER_LOADS_BOUND,
	POSTER_POSTS_LINE,
	POSTER_POSTS_GROUP,
	POSTER_POSTS_SEGMENT,
	POSTER_LOADS_NEXT_LOOK,
	POSTER_LOADS_READ_COLLECTS,
	POSTER_KICKS,
	POSTER_REQUESTS,	/* in place of all the steps after it found the word held */
};

struct poster {
	struct ktw_core *wheel;
	u32 index;
	u64 deadline;
	enum poster_step step;	/* the next one */
	bool kicked;
};

/* Reserves the timer, and takes no step yet. */
struct poster poster_begin(struct ktw_core *wheel, u32 index, u64 deadline);

/* The shared word that @step touches, or NULL if it is a call into the core. */
u64 *poster_target(const struct poster *poster, enum poster_step step);

/* A kick only takes the posts: the caller catches up, or leaves the wheel in mid-collection. */
void poster_step(struct poster *poster);

/* Takes the steps up to @last, and none after it. */
void poster_run_through(struct poster *poster, enum poster_step last);

/* Takes all the steps that are left, and catches up as a host does. */
void poster_finish(struct poster *poster);

/* A whole set. Returns whether it kicked. */
bool poster_set(struct ktw_core *wheel, u32 index, u64 deadline);

#endif
