// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Which engine a wheel gets: by its options, else by $KTWHEEL_ENGINE. */
#include "common/environment.h"
#include "engine.h"
#include "fork.h"

/* A manual clock needs the user engine, and an adopted descriptor the kernel's. */
int ktw_choose_engine(const struct ktwheel_options *options)
{
	bool adopt = options->flags & KTWHEEL_ADOPT_FD;

	if (options->engine > KTWHEEL_ENGINE_AUTO || options->clock > KTWHEEL_CLOCK_MANUAL)
		return -EINVAL;
	if (options->clock == KTWHEEL_CLOCK_MANUAL)
		return adopt || options->engine == KTWHEEL_ENGINE_KERNEL ? -EINVAL :
									   KTWHEEL_ENGINE_USER;
	if (adopt)
		return options->engine == KTWHEEL_ENGINE_USER ? -EINVAL : KTWHEEL_ENGINE_KERNEL;
	return options->engine ? (int)options->engine : ktw_engine_from_environment();
}

int ktw_engine_open(struct ktw_engine **engine, const struct ktwheel_options *options,
		    u64 setup_flags)
{
	int choice = ktw_choose_engine(options);
	int err;

	if (choice < 0)
		return choice;
	err = ktw_watch_forks();
	if (err)
		return err;
	if (choice == KTWHEEL_ENGINE_USER)
		return ktw_user_engine_open(engine, options, setup_flags);

	err = ktw_kernel_engine_open(engine, options, setup_flags);
	if (choice == KTWHEEL_ENGINE_AUTO &&
	    (err == -ENODEV || err == -EACCES || err == -EOPNOTSUPP))
		return ktw_user_engine_open(engine, options, setup_flags);
	return err;
}
