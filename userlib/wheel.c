// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Opening and closing a wheel, and its clock. */
#include <stdlib.h>
#include <unistd.h>

#include "private.h"
#include "common/sized.h"

static int import_options(struct ktwheel_options *known, const struct ktwheel_options *options)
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

int ktwheel_open(struct ktwheel **wheel, const struct ktwheel_options *options)
{
	struct ktwheel_options known;
	struct ktwheel *new;
	int err;

	if (!wheel)
		return -EINVAL;
	*wheel = NULL;
	err = import_options(&known, options);
	if (err)
		return err;
	if (known.capacity > KTW_CAPACITY_MAX)
		return -EINVAL;

	new = calloc(1, sizeof(*new));
	if (!new)
		return -ENOMEM;
	if (getentropy(&new->ids.seed, sizeof(new->ids.seed))) {
		err = -errno;
		goto err_wheel;
	}
	err = ktw_pool_init(&new->pool, known.capacity ? known.capacity : KTW_CAPACITY_DEFAULT);
	if (err)
		goto err_wheel;
	/* Last, since an adopted descriptor stays the caller's if we fail. */
	err = ktw_engine_open(&new->engine, &known);
	if (err)
		goto err_pool;

	new->owner = getpid();
	new->loop.break_fd = KTW_NO_BREAK;
	*wheel = new;
	return 0;

err_pool:
	ktw_pool_destroy(&new->pool);
err_wheel:
	free(new);
	return err;
}

/* Every timer stays usable meanwhile, since a release may free, cancel or add others. */
static void release_all(struct ktwheel *wheel)
{
	u32 index;

	while (wheel->may_owe_release) {
		wheel->may_owe_release = false;
		for (index = 0; index < wheel->pool.used; index++) {
			struct ktwheel_timer *timer = ktw_pool_at(&wheel->pool, index);
			ktwheel_release_fn *release = timer->release;

			timer->release = NULL;
			if (release)
				release(timer->arg);
		}
	}
}

void ktwheel_close(struct ktwheel *wheel)
{
	if (!wheel)
		return;

	/* In a forked child the lock may be held for good, and the thread is not there. */
	if (wheel->owner == getpid()) {
		ktwheel_thread_stop(wheel);
		release_all(wheel);
	}
	if (wheel->loop.break_fd >= 0)
		close(wheel->loop.break_fd);
	wheel->engine->ops->close(wheel->engine);
	ktw_pool_destroy(&wheel->pool);
	free(wheel);
}

int ktwheel_get_options(const struct ktwheel *wheel, struct ktwheel_options *options)
{
	int size = ktw_sized_check(options, KTW_OPTIONS_SIZE);

	if (size < 0)
		return size;
	ktw_sized_export(options, size, &wheel->engine->options, sizeof(*options));
	return 0;
}

int ktwheel_fd(const struct ktwheel *wheel)
{
	return wheel->engine->options.fd;
}

uint64_t ktwheel_now(const struct ktwheel *wheel)
{
	return ktw_now(wheel);
}

int ktwheel_advance(struct ktwheel *wheel, uint64_t delta_ns)
{
	int err;

	ktw_lock(wheel);
	err = wheel->engine->ops->advance(wheel->engine, delta_ns);
	ktw_unlock(wheel);
	return err;
}
