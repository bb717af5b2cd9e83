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

	*array = calloc(1, sizeof(**array) + segments * sizeof(struct ktw_segment *));
	if (!*array) {
		engine->ops->free(engine);
		return -ENOMEM;
	}
	(*array)->engine = engine;
	(*array)->header = engine->header;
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

/* Takes no lock: a set in a signal handler may have to map a segment that another holder added. */
static int map_segment(struct ktwheel_array *array, u32 number)
{
	struct ktw_engine *engine = array->engine;
	struct ktw_segment *segment, *none = NULL;
	int err;

	if (__atomic_load_n(&array->segments[number], __ATOMIC_ACQUIRE))
		return 0;
	if (!engine->header) {
		segment = ktw_map_pages(STAND_IN_BYTES);
		err = segment ? 0 : -ENOMEM;
	} else {
		err = engine->ops->map(engine, number, &segment);
	}
	if (!err && !__atomic_compare_exchange_n(&array->segments[number], &none, segment, false,
						 __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE))
		unmap_segment(engine, number, segment);
	return err;
}

static int map_indexes(struct ktwheel_array *array, u32 first, u32 end)
{
	u32 number;
	int err = 0;

	for (number = first / KTW_SEGMENT_TIMERS; number < segments_for(end) && !err; number++)
		err = map_segment(array, number);
	return err;
}

/* The range must lie within the capacity. */
int ktw_array_reserve(struct ktwheel_array *array, u32 first, u32 count)
{
	int err = map_indexes(array, first, first + count);

	return err ? err : array->engine->ops->reserve(array->engine, first, count);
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
	if (array->header)
		raise_to(&array->postable, count);
}

int ktwheel_array_grow(struct ktwheel_array *array, uint32_t count)
{
	u32 known = ktw_array_known_count(array);
	int err;

	if (count <= known)
		return 0;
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
	int err = array->engine->ops->status(array->engine, &status);

	if (err)
		return err;
	err = map_indexes(array, ktw_array_known_count(array), status.extent);
	if (err)
		return err;
	raise_count(array, status.extent);
	return (int)ktw_array_known_count(array);
}

/* Another holder may have grown the array. */
int ktw_array_check_index(struct ktwheel_array *array, u32 index)
{
	int count;

	if (index < ktw_array_known_count(array))
		return 0;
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
	free(array);
}

void ktwheel_array_close(struct ktwheel_array *array)
{
	int fd;

	if (!array)
		return;
	fd = ktwheel_array_fd(array);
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
