/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The arrays that a process's limits share. A limit gets a whole line, and uses its first
 * word, so that no two threads write to one cache line.
 */
#ifndef KTW_LIMIT_POOL_H
#define KTW_LIMIT_POOL_H

#include "array/array.h"

struct ktw_limit_pool;

struct ktw_limit_line {
	struct ktw_limit_pool *pool;
	struct ktwheel_array *array;
	u32 index;
};

/* @options have been through ktw_import_options(), and name a tick. */
int ktw_limit_take_line(struct ktw_limit_line *line, const struct ktwheel_options *options);

/* The line's word must be idle, and have no target. The last line takes the array with it. */
void ktw_limit_return_line(const struct ktw_limit_line *line);

#endif
