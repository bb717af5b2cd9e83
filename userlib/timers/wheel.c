// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opening and closing a wheel, handing it to a forked child, and its options and clock. */
#include <stdlib.h>
#include <unistd.h>

#include "wheel.h"

static void free_wheel(struct ktwheel *wheel)
{
	ktw_pool_destroy(&wheel->pool);
	ktw_ids_destroy(&wheel->ids);
	free(wheel);
}

/* For open, and after a fork: the child has no thread in the loop or waiting for the lock. */
static void become_owner(struct ktwheel *wheel)
{
	wheel->generation = ktw_this_generation();
	wheel->lock = (struct ktw_mutex) {};
	wheel->loop = (struct ktw_loop) { .break_fd = KTW_NO_BREAK };
}

static int create_wheel(struct ktwheel **wheel, struct ktwheel_array *array)
{
	struct ktwheel *new = calloc(1, sizeof(*new));
	int err;

	if (!new)
		return -ENOMEM;
	err = ktw_ids_init(&new->ids);
	if (!err)
		err = ktw_pool_init(&new->pool, array);
	if (err) {
		free_wheel(new);
		return err;
	}
	new->array = array;
	become_owner(new);
	*wheel = new;
	return 0;
}

int ktwheel_open(struct ktwheel **wheel, const struct ktwheel_options *options)
{
	struct ktwheel_options known;
	struct ktwheel_array *array;
	int err;

	if (!wheel)
		return -EINVAL;
	*wheel = NULL;
	err = ktw_import_options(&known, options);
	if (!err)
		err = ktw_array_create(&array, &known, 0);
	if (err)
		return err;
	err = create_wheel(wheel, array);
	if (err)
		ktw_array_undo_create(array);
	return err;
}

/*
 * Calls every timer's release function. No timer is freed yet, since a release function may free or
 * cancel other timers. It may also add one, so the scan repeats until none has been added.
 */
static void release_all(struct ktwheel *wheel)
{
	u32 index;

	while (wheel->may_have_release) {
		wheel->may_have_release = false;
		for (index = 0; index < wheel->pool.end * KTW_SLAB_TIMERS; index++) {
			struct ktwheel_timer *timer = ktw_pool_find(&wheel->pool, index,
								    KTW_OBJECT | KTW_KEYED);
			ktwheel_release_fn *release =
				timer ? ktw_callback_of(timer)->release : NULL;

			if (!release)
				continue;
			ktw_callback_of(timer)->release = NULL;
			release(ktw_callback_of(timer)->arg);
			if (ktw_is_inherited(wheel->generation))
				return;
		}
	}
}

static void close_break_fd(struct ktwheel *wheel)
{
	if (wheel->loop.break_fd >= 0)
		close(wheel->loop.break_fd);
}

void ktwheel_close(struct ktwheel *wheel)
{
	if (!wheel)
		return;

	/* A forked child has no loop thread, and may have inherited the lock as held. */
	if (!ktw_is_inherited(wheel->generation)) {
		ktwheel_thread_stop(wheel);
		release_all(wheel);
	}
	close_break_fd(wheel);
	ktwheel_array_close(wheel->array);
	free_wheel(wheel);
}

int ktwheel_after_fork(struct ktwheel *wheel)
{
	u32 number;
	int err;

	if (!ktw_is_inherited(wheel->generation))
		return 0;
	if (ktw_mutex_is_locked(&wheel->lock) || wheel->dispatches)
		return -EBUSY;
	err = ktw_array_take_over(wheel->array);
	if (err)
		return err;

	close_break_fd(wheel);
	become_owner(wheel);
	for (number = 0; number < wheel->pool.end; number++) {
		struct ktw_slab *slab = wheel->pool.slabs[number];

		if (!slab)
			continue;
		slab->generation = wheel->generation;
		/* A thread may have armed a word, and not yet posted its line, at the fork. */
		if (!err)
			err = ktw_array_post_range(wheel->array, slab->first_index, slab->reserved);
	}
	return err;
}

int ktwheel_get_options(const struct ktwheel *wheel, struct ktwheel_options *options)
{
	if (ktw_is_inherited(wheel->generation))
		return -ECHILD;
	return ktwheel_array_get_options(wheel->array, options);
}

int ktwheel_fd(const struct ktwheel *wheel)
{
	return ktwheel_array_fd(wheel->array);
}

uint64_t ktwheel_now(const struct ktwheel *wheel)
{
	return ktw_now(wheel);
}

int ktwheel_advance(struct ktwheel *wheel, uint64_t delta_ns)
{
	if (ktw_is_inherited(wheel->generation))
		return -ECHILD;
	return ktwheel_array_advance(wheel->array, delta_ns);
}
