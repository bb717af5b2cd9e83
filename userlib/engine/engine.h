/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * An engine keeps timers by index, and offers the device's rules: the same
 * requests, records and words. Nothing above this interface knows which it has.
 */
#ifndef KTW_ENGINE_H
#define KTW_ENGINE_H

#include <ktwheel.h>
#include <time.h>

#include "core/table.h"
#include "core/word.h"

/* The most requests that one call of start() takes. */
#define KTW_ENGINE_BATCH	256U

struct ktw_engine;

/* The caller serialises these. They return -errno on failure. */
struct ktw_engine_ops {
	int (*advance)(struct ktw_engine *engine, u64 delta_ns);
	/* Allocates the next chunk of indexes, and gives its words unless none are shared. */
	int (*reserve)(struct ktw_engine *engine, u32 first, u32 count, u64 **words);
	/* Runs adds that replace; it may scribble on them. */
	int (*start)(struct ktw_engine *engine, struct ktw_request *requests, u32 count);
	void (*cancel)(struct ktw_engine *engine, u32 index);
	/* Never waits. Returns the number of records, 0 only if nothing is due. */
	int (*read)(struct ktw_engine *engine, struct ktw_expiry *records, u32 max);
	/* A time before which there is nothing to read, or KTW_NEVER. */
	u64 (*next_read)(struct ktw_engine *engine);
	/* Frees this process's share and nothing else, so that it suits a forked child. */
	void (*close)(struct ktw_engine *engine);
};

struct ktw_engine {
	const struct ktw_engine_ops *ops;
	/* As in effect; its fd is the one to poll. */
	struct ktwheel_options options;
	/* If not, sleeping makes no timer due, and the time is @manual_ns (atomic). */
	bool time_passes;
	clockid_t clock;
	u64 manual_ns;
};

int ktw_engine_open(struct ktw_engine **engine, const struct ktwheel_options *options);
int ktw_kernel_engine_open(struct ktw_engine **engine, const struct ktwheel_options *options);
int ktw_user_engine_open(struct ktw_engine **engine, const struct ktwheel_options *options);

static inline void ktw_engine_init(struct ktw_engine *engine, const struct ktw_engine_ops *ops,
				   const struct ktwheel_options *options)
{
	engine->ops = ops;
	engine->options = *options;
	engine->time_passes = options->clock != KTWHEEL_CLOCK_MANUAL;
	engine->clock = options->clock == KTWHEEL_CLOCK_BOOTTIME ? CLOCK_BOOTTIME : CLOCK_MONOTONIC;
}

/* Any thread may ask at any time. */
static inline u64 ktw_engine_now(const struct ktw_engine *engine)
{
	struct timespec now;

	if (!engine->time_passes)
		return __atomic_load_n(&engine->manual_ns, __ATOMIC_RELAXED);
	clock_gettime(engine->clock, &now);
	return (u64)now.tv_sec * KTWHEEL_SEC + (u64)now.tv_nsec;
}

#endif
