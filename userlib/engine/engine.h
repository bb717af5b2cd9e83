/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* An engine keeps one-shot timers by index: /dev/ktwheel, or the same core in this process. */
#ifndef KTW_ENGINE_H
#define KTW_ENGINE_H

#include <ktwheel.h>
#include <signal.h>
#include <time.h>

#include "core/word.h"

/*
 * Set by F_SETSIG on the user engine's descriptor, so that attach can recognise it. The
 * signal is never sent, as O_ASYNC stays off.
 */
#define KTW_USER_ENGINE_MARK	SIGVTALRM

struct ktw_engine;

/* Any thread may call these. They return -errno on failure. */
struct ktw_engine_ops {
	/* Maps a segment. Call before reserving in it. */
	int (*map)(struct ktw_engine *engine, u32 number, struct ktw_segment **segment);
	void (*unmap)(struct ktw_engine *engine, u32 number, struct ktw_segment *segment);
	int (*reserve)(struct ktw_engine *engine, u32 first, u32 count);
	int (*trim)(struct ktw_engine *engine, u32 first, u32 count);

	int (*set)(struct ktw_engine *engine, u32 index, u64 deadline);
	int (*cancel)(struct ktw_engine *engine, u32 index);
	int (*query)(struct ktw_engine *engine, struct ktw_query *query);
	int (*kick)(struct ktw_engine *engine);

	/* Never waits, and gives 0 only if nothing is due. */
	int (*read)(struct ktw_engine *engine, u32 *indexes, u32 max);
	/*
	 * As KTW_IOC_CLAIM, and gives the number of leases. The user engine never waits, whatever
	 * @until_ns is.
	 */
	int (*claim)(struct ktw_engine *engine, struct ktw_lease *leases, u32 max, u64 hold_ns,
		     u64 until_ns);
	/* A time before which there is nothing to read, or KTW_NEVER. */
	u64 (*next_read)(struct ktw_engine *engine);

	/* As KTW_IOC_TARGET. */
	int (*target)(struct ktw_engine *engine, const struct ktw_target *target);
	int (*status)(struct ktw_engine *engine, struct ktw_status *status);
	int (*advance)(struct ktw_engine *engine, u64 delta_ns);
	/* Makes the engine usable in a forked child. */
	int (*take_over)(struct ktw_engine *engine);
	/* Frees this process's memory and mappings. Leaves the descriptor open. */
	void (*free)(struct ktw_engine *engine);
};

struct ktw_engine {
	const struct ktw_engine_ops *ops;
	/* The options in effect. Their fd is the descriptor to poll. */
	struct ktwheel_options options;
	struct ktw_header *header;	/* NULL unless the engine shares its words */
	u64 features;			/* KTW_FEATURE_* */
	u64 kernel_calls;		/* atomic */
	/* False on the manual clock: the time is then @manual_ns (atomic). */
	bool time_passes;
	clockid_t clock;
	u64 manual_ns;
};

/* The enum ktwheel_engine that @options and the environment ask for, or -EINVAL. */
int ktw_choose_engine(const struct ktwheel_options *options);

/* @setup_flags: KTW_SETUP_ARRAY, KTW_SETUP_NO_QUEUE, or zero. */
int ktw_engine_open(struct ktw_engine **engine, const struct ktwheel_options *options,
		    u64 setup_flags);
int ktw_kernel_engine_open(struct ktw_engine **engine, const struct ktwheel_options *options,
			   u64 setup_flags);
int ktw_kernel_engine_attach(struct ktw_engine **engine, int fd);
int ktw_user_engine_open(struct ktw_engine **engine, const struct ktwheel_options *options,
			 u64 setup_flags);

static inline void ktw_engine_init(struct ktw_engine *engine, const struct ktw_engine_ops *ops,
				   const struct ktwheel_options *options)
{
	engine->ops = ops;
	engine->options = *options;
	engine->time_passes = options->clock != KTWHEEL_CLOCK_MANUAL;
	engine->clock = options->clock == KTWHEEL_CLOCK_BOOTTIME ? CLOCK_BOOTTIME : CLOCK_MONOTONIC;
}

static inline void ktw_engine_count_call(struct ktw_engine *engine)
{
	__atomic_fetch_add(&engine->kernel_calls, 1, __ATOMIC_RELAXED);
}

static inline u64 ktw_engine_now(const struct ktw_engine *engine)
{
	struct timespec now;

	if (!engine->time_passes)
		return __atomic_load_n(&engine->manual_ns, __ATOMIC_RELAXED);
	clock_gettime(engine->clock, &now);
	return (u64)now.tv_sec * KTWHEEL_SEC + (u64)now.tv_nsec;
}

#endif
