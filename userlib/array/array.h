/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * An array of deadlines over an engine. A change is a write to shared memory where the
 * engine allows that, and otherwise a call into the engine.
 *
 * If the engine shares nothing, the array keeps private words, called stand-ins. A
 * stand-in is in the held state from a set until its read or clear. That matches the
 * engine if the caller serialises those calls, as a wheel does.
 */
#ifndef KTW_ARRAY_H
#define KTW_ARRAY_H

#include "engine/engine.h"
#include "engine/fork.h"

struct ktwheel_array {
	u32 post_weight;		/* atomic: of the posts since the last kick, roughly */
	char own_cache_line[60];	/* every post writes that, and every set reads the rest */
	/*
	 * The indexes below *@ready need no check before a write to their words. It has a page
	 * of its own, which reads as zero in a forked child.
	 */
	u32 *ready;
	bool may_be_ready;		/* words are shared, and a fork does wipe that page */
	/* These four and *@ready are atomic. A wheel's array leaves *@ready and @count at zero. */
	u32 count;			/* as far as this handle knows */
	unsigned int generation;	/* of the last process to use the handle */
	bool has_target;		/* a signal was turned on through this handle */
	bool has_had_timers;		/* until then, @header may have no page behind it */
	struct ktw_header *header;	/* NULL unless the engine shares words */
	struct ktw_engine *engine;
	struct ktw_segment *segments[];	/* each is set once, atomically */
};

/* array.c */
int ktw_import_options(struct ktwheel_options *known, const struct ktwheel_options *options);
int ktw_array_create(struct ktwheel_array **array, const struct ktwheel_options *options,
		     u64 setup_flags);
void ktw_array_undo_create(struct ktwheel_array *array);
int ktw_array_around(struct ktwheel_array **array, struct ktw_engine *engine);
void ktw_array_free(struct ktwheel_array *array);
int ktw_array_reserve(struct ktwheel_array *array, u32 first, u32 count);
int ktw_array_trim(struct ktwheel_array *array, u32 first, u32 count);
int ktw_array_take_over(struct ktwheel_array *array);
int ktw_array_inherit(struct ktwheel_array *array);
int ktw_array_check_index(struct ktwheel_array *array, u32 index);

/* deadlines.c. These take a reserved index and a clamped deadline. */
int ktw_array_set(struct ktwheel_array *array, u32 index, u64 deadline);
int ktw_array_set_past(struct ktwheel_array *array, u32 index, u64 deadline);
int ktw_array_set_in_engine(struct ktwheel_array *array, u32 index, u64 deadline);
int ktw_array_clear(struct ktwheel_array *array, u32 index);

/* read.c */
int ktw_array_expire_again(struct ktwheel_array *array, u32 index);
void ktw_array_withdraw(struct ktwheel_array *array, u32 index);
int ktw_array_fetch(struct ktwheel_array *array, u32 *indexes, u32 max);
int ktw_array_wait(struct ktwheel_array *array, int timeout_ms, int (*take)(void *arg), void *arg);
int ktw_to_poll_timeout(u64 ns);

/* post.c */
int ktw_array_post(struct ktwheel_array *array, u32 index, u64 deadline,
		   struct ktw_segment *segment);
int ktw_array_kick_or_undo(struct ktwheel_array *array, u32 index, u64 deadline, u64 old_word);
int ktw_array_post_range(struct ktwheel_array *array, u32 first, u32 count);

static inline bool ktw_array_has_stand_ins(const struct ktwheel_array *array)
{
	return !array->header;
}

static inline const struct ktwheel_options *ktw_array_options(const struct ktwheel_array *array)
{
	return &array->engine->options;
}

static inline bool ktw_array_has_had_timers(const struct ktwheel_array *array)
{
	return __atomic_load_n(&array->has_had_timers, __ATOMIC_ACQUIRE);
}

/* A time before which a read would find nothing. Zero if the engine promises none. */
static inline u64 ktw_array_promised_read(const struct ktwheel_array *array)
{
	if (!array->header || !ktw_array_has_had_timers(array))
		return 0;
	return ktw_word_load(&array->header->next_read_ns);
}

static inline bool ktw_array_nothing_is_due(const struct ktwheel_array *array)
{
	u64 promised = ktw_array_promised_read(array);

	return promised && ktw_engine_now(array->engine) < promised;
}

/* When a read will next have work, or KTW_NEVER. */
static inline u64 ktw_array_next_read(struct ktwheel_array *array)
{
	return ktw_array_promised_read(array) ?: array->engine->ops->next_read(array->engine);
}

/* Begins each public call. -ECHILD or -EXDEV: a forked child cannot use this array. */
static inline int ktw_array_check_process(struct ktwheel_array *array)
{
	unsigned int generation = __atomic_load_n(&array->generation, __ATOMIC_RELAXED);

	return ktw_is_inherited(generation) ? ktw_array_inherit(array) : 0;
}

static inline u32 ktw_array_known_count(const struct ktwheel_array *array)
{
	return __atomic_load_n(&array->count, __ATOMIC_ACQUIRE);
}

/* Atomic, since a thread that lost the race to map the segment may still try to store its own. */
static inline struct ktw_segment *ktw_array_segment(const struct ktwheel_array *array, u32 index)
{
	return __atomic_load_n(array->segments + index / KTW_SEGMENT_TIMERS, __ATOMIC_RELAXED);
}

static inline u64 *ktw_array_word(const struct ktwheel_array *array, u32 index)
{
	return &ktw_array_segment(array, index)->words[index % KTW_SEGMENT_TIMERS];
}

/* Converts the ABI's KTW_NEVER to the public KTWHEEL_NEVER. */
static inline u64 ktw_public_time(u64 time)
{
	return time == KTW_NEVER ? KTWHEEL_NEVER : time;
}

#endif
