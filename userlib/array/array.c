// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An array's life: opening, growing and closing it, and what it tells about itself. */
#include <stdlib.h>
#include <unistd.h>

#include "array.h"
#include "common/sized.h"
#include "engine/pages.h"

#define STAND_IN_BYTES	(KTW_SEGMENT_TIMERS * sizeof(u64))

static u32 segments_for(u32 count)
{
	return (count + KTW_SEGMENT_TIMERS - 1) / KTW_SEGMENT_TIMERS;
}

/* Makes an array that owns @engine. On failure frees the engine, but not its descriptor. */
int ktw_array_around(struct ktwheel_array **array, struct ktw_engine *engine)
{
	size_t segments = segments_for(engine->options.capacity);
	struct ktwheel_array *new = calloc(1, sizeof(*new) + segments * sizeof(void *));
	u32 *ready = ktw_map_pages(sizeof(*ready));

	if (!new || !ready || ktw_watch_forks()) {
		if (ready)
			munmap(ready, sizeof(*ready));
		free(new);
		engine->ops->free(engine);
		return -ENOMEM;
	}
	new->ready = ready;
	new->may_be_ready = engine->header && !madvise(ready, sizeof(*ready), MADV_WIPEONFORK);
	new->generation = ktw_this_generation();
	new->engine = engine;
	new->header = engine->header;
	*array = new;
	return 0;
}

/* @options have been through ktw_import_options(). */
int ktw_array_create(struct ktwheel_array **array, const struct ktwheel_options *options,
		     u64 setup_flags)
{
	struct ktw_engine *engine;
	int fd, err = ktw_engine_open(&engine, options, setup_flags);

	if (err)
		return err;
	fd = engine->options.fd;
	err = ktw_array_around(array, engine);
	if (err && !(options->flags & KTWHEEL_ADOPT_FD))
		close(fd);
	return err;
}

static void unmap_segment(struct ktw_engine *engine, u32 number, struct ktw_segment *segment)
{
	if (!engine->header)
		munmap(segment, STAND_IN_BYTES);
	else
		engine->ops->unmap(engine, number, segment);
}

static int map_segment(struct ktw_engine *engine, u32 number, struct ktw_segment **segment)
{
	if (engine->header)
		return engine->ops->map(engine, number, segment);
	*segment = ktw_map_pages(STAND_IN_BYTES);
	return *segment ? 0 : -ENOMEM;
}

static bool has_segment(const struct ktwheel_array *array, u32 number)
{
	return __atomic_load_n(&array->segments[number], __ATOMIC_ACQUIRE);
}

/* Takes no lock: a set in a signal handler may have to map a segment that another holder added. */
static void publish_segment(struct ktwheel_array *array, u32 number, struct ktw_segment *segment)
{
	struct ktw_segment *none = NULL;

	__atomic_store_n(&array->has_had_timers, true, __ATOMIC_RELEASE);
	if (!__atomic_compare_exchange_n(&array->segments[number], &none, segment, false,
					 __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		unmap_segment(array->engine, number, segment);
}

/* For indexes that have been reserved already. */
static int map_indexes(struct ktwheel_array *array, u32 first, u32 end)
{
	struct ktw_segment *segment;
	u32 number;
	int err;

	for (number = first / KTW_SEGMENT_TIMERS; number < segments_for(end); number++) {
		if (has_segment(array, number))
			continue;
		err = map_segment(array->engine, number, &segment);
		if (err)
			return err;
		publish_segment(array, number, segment);
	}
	return 0;
}

/*
 * The range must lie within the capacity, and not be empty. A failure keeps nothing: no other
 * thread sees the new mappings until the reserve has succeeded, so they can be undone.
 */
int ktw_array_reserve(struct ktwheel_array *array, u32 first, u32 count)
{
	u32 i, lowest = first / KTW_SEGMENT_TIMERS, segments = segments_for(first + count) - lowest;
	struct ktw_segment **mapped = calloc(segments, sizeof(struct ktw_segment *)), *segment;
	struct ktw_engine *engine = array->engine;
	int err = 0;

	if (!mapped)
		return -ENOMEM;
	for (i = 0; i < segments && !err; i++) {
		if (has_segment(array, lowest + i))
			continue;
		err = map_segment(engine, lowest + i, &segment);
		if (!err)
			mapped[i] = segment;
	}
	if (!err)
		err = engine->ops->reserve(engine, first, count);
	for (i = 0; i < segments; i++) {
		if (mapped[i] && err)
			unmap_segment(engine, lowest + i, mapped[i]);
		else if (mapped[i])
			publish_segment(array, lowest + i, mapped[i]);
	}
	free(mapped);
	return err;
}

/* No timer in the range may be pending. The address space stays, for the next growth. */
int ktw_array_trim(struct ktwheel_array *array, u32 first, u32 count)
{
	u32 number = segments_for(first);

	for (; (number + 1) * KTW_SEGMENT_TIMERS <= first + count; number++) {
		struct ktw_segment *segment = ktw_array_segment(array, number * KTW_SEGMENT_TIMERS);

		if (ktw_array_has_stand_ins(array) && segment)
			madvise(segment, STAND_IN_BYTES, MADV_DONTNEED);
	}
	return array->engine->ops->trim(array->engine, first, count);
}

static void raise_to(u32 *value, u32 least)
{
	u32 old = __atomic_load_n(value, __ATOMIC_RELAXED);

	while (old < least && !__atomic_compare_exchange_n(value, &old, least, true,
							   __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		;
}

static void raise_count(struct ktwheel_array *array, u32 count)
{
	raise_to(&array->count, count);
	if (array->may_be_ready)
		raise_to(array->ready, count);
}

int ktwheel_array_grow(struct ktwheel_array *array, uint32_t count)
{
	u32 known = ktw_array_known_count(array);
	int err = ktw_array_check_process(array);

	if (err || count <= known)
		return err;
	if (count > array->engine->options.capacity)
		return -ENOSPC;
	err = ktw_array_reserve(array, known, count - known);
	if (!err)
		raise_count(array, count);
	return err;
}

int ktwheel_array_count(struct ktwheel_array *array)
{
	struct ktw_status status = {};
	int err = ktw_array_check_process(array);

	if (!err)
		err = array->engine->ops->status(array->engine, &status);
	if (!err)
		err = map_indexes(array, ktw_array_known_count(array), status.extent);
	if (err)
		return err;
	raise_count(array, status.extent);
	return (int)ktw_array_known_count(array);
}

/* Makes the array work in a forked child. */
int ktw_array_take_over(struct ktwheel_array *array)
{
	int err = array->engine->ops->take_over(array->engine);

	if (err)
		return err;
	raise_count(array, ktw_array_known_count(array));
	__atomic_store_n(&array->generation, ktw_this_generation(), __ATOMIC_RELAXED);
	return 0;
}

/* A child's first call. The user engine's descriptor can serve only one process. */
int ktw_array_inherit(struct ktwheel_array *array)
{
	if (ktw_array_options(array)->engine == KTWHEEL_ENGINE_USER)
		return -ECHILD;
	return ktw_array_take_over(array);
}

/* Includes ktw_array_check_process(). Another holder may have grown the array. */
int ktw_array_check_index(struct ktwheel_array *array, u32 index)
{
	int count, err = ktw_array_check_process(array);

	if (err || index < ktw_array_known_count(array))
		return err;
	count = ktwheel_array_count(array);
	if (count < 0)
		return count;
	return index < (u32)count ? 0 : -ERANGE;
}

/* Frees the handle, and leaves the descriptor open. */
void ktw_array_free(struct ktwheel_array *array)
{
	struct ktw_engine *engine = array->engine;
	u32 number;

	for (number = 0; number < segments_for(engine->options.capacity); number++) {
		if (array->segments[number])
			unmap_segment(engine, number, array->segments[number]);
	}
	engine->ops->free(engine);
	munmap(array->ready, sizeof(*array->ready));
	free(array);
}

/* Other holders keep the array alive, and must not be left signalling this process. */
static void drop_target(struct ktwheel_array *array)
{
	struct ktw_engine *engine = array->engine;

	if (array->has_target)
		engine->ops->target(engine, &(struct ktw_target) {
			.count = engine->options.capacity,
			.tag = (uintptr_t)array,
		});
}

void ktwheel_array_close(struct ktwheel_array *array)
{
	int fd;

	if (!array)
		return;
	fd = ktwheel_array_fd(array);
	drop_target(array);
	ktw_array_free(array);
	close(fd);
}

/* Undoes ktw_array_create(): an adopted descriptor stays the caller's. */
void ktw_array_undo_create(struct ktwheel_array *array)
{
	if (array->engine->options.flags & KTWHEEL_ADOPT_FD)
		ktw_array_free(array);
	else
		ktwheel_array_close(array);
}

/* @options may be NULL. */
int ktw_import_options(struct ktwheel_options *known, const struct ktwheel_options *options)
{
	int err;

	*known = (struct ktwheel_options) {};
	if (!options)
		return 0;
	err = ktw_sized_import(known, sizeof(*known), options, KTW_OPTIONS_SIZE);
	if (err)
		return err;
	return known->flags & ~(KTWHEEL_ADOPT_FD | KTWHEEL_NO_SHARED_WORD) ? -EINVAL : 0;
}

int ktwheel_array_open(struct ktwheel_array **array, uint32_t count,
		       const struct ktwheel_options *options)
{
	struct ktwheel_options known;
	struct ktwheel_array *new;
	int err;

	if (!array)
		return -EINVAL;
	*array = NULL;
	err = ktw_import_options(&known, options);
	if (err)
		return err;
	if (!known.capacity)
		known.capacity =
			count > KTW_CAPACITY_DEFAULT ? KTW_CAPACITY_MAX : KTW_CAPACITY_DEFAULT;
	if (count > known.capacity)
		return -EINVAL;

	err = ktw_array_create(&new, &known, KTW_SETUP_ARRAY);
	if (err)
		return err;
	err = ktwheel_array_grow(new, count);
	if (err)
		ktw_array_undo_create(new);
	else
		*array = new;
	return err;
}

int ktwheel_array_fd(const struct ktwheel_array *array)
{
	return array->engine->options.fd;
}

uint64_t ktwheel_array_now(const struct ktwheel_array *array)
{
	return ktw_engine_now(array->engine);
}

int ktwheel_array_advance(struct ktwheel_array *array, uint64_t delta_ns)
{
	return array->engine->ops->advance(array->engine, delta_ns);
}

int ktwheel_array_get_options(const struct ktwheel_array *array, struct ktwheel_options *options)
{
	int size = ktw_sized_check(options, KTW_OPTIONS_SIZE);

	if (size < 0)
		return size;
	ktw_sized_export(options, size, &array->engine->options, sizeof(*options));
	return 0;
}

int ktwheel_array_get_stats(struct ktwheel_array *array, struct ktwheel_stats *stats)
{
	struct ktw_status status = { .flags = KTW_STATUS_PENDING };
	int err, size = ktw_sized_check(stats, KTW_STATS_SIZE);
	struct ktw_engine *engine = array->engine;

	if (size < 0)
		return size;
	err = ktw_array_check_process(array);
	if (!err)
		err = engine->ops->status(engine, &status);
	if (err)
		return err;
	ktw_sized_export(stats, size, &(struct ktwheel_stats) {
		.pending = status.pending,
		.fired = status.fired,
		.worst_late_ns = status.worst_late_ns,
		.kernel_calls = __atomic_load_n(&engine->kernel_calls, __ATOMIC_RELAXED),
		.memory_bytes = status.memory_bytes,
	}, sizeof(*stats));
	return 0;
}
