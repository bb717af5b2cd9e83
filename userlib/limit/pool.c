// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Choosing an array for a new limit, and keeping track of its free lines. */
#include <sched.h>
#include <stdlib.h>

#include "engine/fork.h"
#include "engine/registry.h"
#include "pool.h"

/* Each array costs a descriptor, so on a larger machine several CPUs share one. */
#define MOST_ARRAYS	16
#define ANY_CPU		(-1)
#define LINES_PER_STEP	(KTW_GROUP_TIMERS / KTW_LINE_TIMERS)

struct ktw_limit_pool {
	struct ktw_limit_pool *next;
	struct ktwheel_array *array;
	unsigned int generation;
	int cpu;
	u32 lines;
	u32 taken;
	u32 *free_indexes;	/* a stack of @lines - @taken */
};

/* Its content is the first pool, and its lock guards them all. */
static struct ktw_registry *pools;

/* An adopted descriptor is the caller's choice, and a manual clock must start at zero. */
static bool may_share(const struct ktwheel_options *options)
{
	return !(options->flags & KTWHEEL_ADOPT_FD) && options->clock != KTWHEEL_CLOCK_MANUAL;
}

static struct ktw_limit_pool *find_pool(const struct ktw_registry *registry,
					const struct ktwheel_options *options, int cpu)
{
	struct ktw_limit_pool *pool;

	if (!may_share(options))
		return NULL;
	for (pool = registry->content; pool; pool = pool->next) {
		const struct ktwheel_options *has = ktw_array_options(pool->array);

		if (has->engine == options->engine && has->clock == options->clock &&
		    has->tick_ns == options->tick_ns && has->flags == options->flags &&
		    (cpu == ANY_CPU || cpu == pool->cpu))
			return pool;
	}
	return NULL;
}

/* Only when no line is free. */
static int add_lines(struct ktw_limit_pool *pool)
{
	u32 i, lines = pool->lines + LINES_PER_STEP;
	u32 *indexes = malloc(lines * sizeof(*indexes));
	int err;

	if (!indexes)
		return -ENOMEM;
	/* Not realloc(): a child that is forked meanwhile must find a pointer that it can free. */
	free(__atomic_exchange_n(&pool->free_indexes, indexes, __ATOMIC_RELEASE));
	err = ktwheel_array_grow(pool->array, lines * KTW_LINE_TIMERS);
	if (err)
		return err;
	for (i = 0; i < LINES_PER_STEP; i++)
		indexes[i] = (lines - 1 - i) * KTW_LINE_TIMERS;
	pool->lines = lines;
	return 0;
}

static int take_from(struct ktw_limit_pool *pool, struct ktw_limit_line *line)
{
	int err = pool->taken == pool->lines ? add_lines(pool) : 0;

	if (err)
		return err;
	pool->taken++;
	*line = (struct ktw_limit_line) {
		.pool = pool,
		.array = pool->array,
		.index = pool->free_indexes[pool->lines - pool->taken],
	};
	return 0;
}

static void free_pool(struct ktw_limit_pool *pool)
{
	free(pool->free_indexes);
	free(pool);
}

static int take_from_new_pool(struct ktw_registry *registry, struct ktw_limit_line *line,
			      const struct ktwheel_options *options, int cpu)
{
	struct ktw_limit_pool *pool = calloc(1, sizeof(*pool));
	int err;

	if (!pool)
		return -ENOMEM;
	err = ktw_array_create(&pool->array, options, KTW_SETUP_NO_QUEUE);
	if (err)
		goto free;
	err = pool->array->header ? take_from(pool, line) : -EOPNOTSUPP;
	if (err)
		goto close;
	pool->generation = registry->generation;
	pool->cpu = cpu;
	pool->next = registry->content;
	registry->content = pool;
	return 0;

close:
	ktw_array_undo_create(pool->array);
free:
	free_pool(pool);
	return err;
}

/* One array for each CPU, so that kicks do not contend. Failing that, any array will do. */
static int take_from_module(struct ktw_registry *registry, struct ktw_limit_line *line,
			    struct ktwheel_options options)
{
	int err, cpu = (int)((unsigned int)sched_getcpu() % MOST_ARRAYS);
	struct ktw_limit_pool *pool;

	options.engine = KTWHEEL_ENGINE_KERNEL;
	pool = find_pool(registry, &options, cpu);
	if (pool)
		return take_from(pool, line);
	err = take_from_new_pool(registry, line, &options, cpu);
	pool = err ? find_pool(registry, &options, ANY_CPU) : NULL;
	return pool ? take_from(pool, line) : err;
}

/* One array is enough, since only the helper thread takes its lock for a set. */
static int take_from_user_engine(struct ktw_registry *registry, struct ktw_limit_line *line,
				 struct ktwheel_options options)
{
	struct ktw_limit_pool *pool;

	options.engine = KTWHEEL_ENGINE_USER;
	options.flags &= ~KTWHEEL_NO_SHARED_WORD;
	pool = find_pool(registry, &options, ANY_CPU);
	return pool ? take_from(pool, line) : take_from_new_pool(registry, line, &options, ANY_CPU);
}

int ktw_limit_take_line(struct ktw_limit_line *line, const struct ktwheel_options *options)
{
	int err = 0, engine = ktw_choose_engine(options);
	struct ktw_registry *registry;

	if (engine < 0)
		return engine;
	registry = ktw_registry_lock(&pools);
	if (!registry)
		return -ENOMEM;
	if (engine != KTWHEEL_ENGINE_USER)
		err = take_from_module(registry, line, *options);
	if (engine == KTWHEEL_ENGINE_USER || (err && engine != KTWHEEL_ENGINE_KERNEL))
		err = take_from_user_engine(registry, line, *options);
	ktw_registry_unlock(registry);
	return err;
}

static void close_pool(struct ktw_limit_pool *pool)
{
	ktwheel_array_close(pool->array);
	free_pool(pool);
}

static void unlink_pool(struct ktw_registry *registry, const struct ktw_limit_pool *pool)
{
	struct ktw_limit_pool *before = registry->content;

	if (before == pool) {
		registry->content = pool->next;
		return;
	}
	while (before->next != pool)
		before = before->next;
	before->next = pool->next;
}

void ktw_limit_return_line(const struct ktw_limit_line *line)
{
	struct ktw_limit_pool *pool = line->pool;
	struct ktw_registry *registry;

	/* A forked child takes no line from its parent's pool, and only counts what it closes. */
	if (ktw_is_inherited(pool->generation)) {
		if (!__atomic_sub_fetch(&pool->taken, 1, __ATOMIC_ACQ_REL))
			close_pool(pool);
		return;
	}
	registry = ktw_registry_lock(&pools);
	pool->free_indexes[pool->lines - pool->taken] = line->index;
	if (!--pool->taken) {
		unlink_pool(registry, pool);
		close_pool(pool);
	}
	ktw_registry_unlock(registry);
}
