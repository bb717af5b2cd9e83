// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Which engine a wheel gets: by its options, else by $KTWHEEL_ENGINE. */
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "engine.h"
#include "fork.h"

#define BLANKS " \t\r\n"

static int engine_from_environment(void)
{
	static const char *const names[] = {
		[KTWHEEL_ENGINE_DEFAULT] = "",
		[KTWHEEL_ENGINE_KERNEL] = "kernel",
		[KTWHEEL_ENGINE_USER] = "user",
		[KTWHEEL_ENGINE_AUTO] = "auto",
	};
	const char *text = secure_getenv("KTWHEEL_ENGINE");
	int engine;

	if (!text)
		return KTWHEEL_ENGINE_DEFAULT;
	text += strspn(text, BLANKS);
	for (engine = 0; engine <= KTWHEEL_ENGINE_AUTO; engine++) {
		size_t length = strlen(names[engine]);

		if (!strncasecmp(text, names[engine], length) &&
		    !text[length + strspn(text + length, BLANKS)])
			return engine;
	}
	return -EINVAL;
}

/* A manual clock needs the user engine, and an adopted descriptor the kernel's. */
static int choose_engine(const struct ktwheel_options *options)
{
	bool adopt = options->flags & KTWHEEL_ADOPT_FD;

	if (options->engine > KTWHEEL_ENGINE_AUTO || options->clock > KTWHEEL_CLOCK_MANUAL)
		return -EINVAL;
	if (options->clock == KTWHEEL_CLOCK_MANUAL)
		return adopt || options->engine == KTWHEEL_ENGINE_KERNEL ? -EINVAL :
									   KTWHEEL_ENGINE_USER;
	if (adopt)
		return options->engine == KTWHEEL_ENGINE_USER ? -EINVAL : KTWHEEL_ENGINE_KERNEL;
	return options->engine ? (int)options->engine : engine_from_environment();
}

int ktw_engine_open(struct ktw_engine **engine, const struct ktwheel_options *options,
		    u64 setup_flags)
{
	int choice = choose_engine(options);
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
