/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The parts of the demo that call the library themselves. Each returns whether it was right. */
#ifndef KTWHEEL_DEMO_JOBS_H
#define KTWHEEL_DEMO_JOBS_H

#include <err.h>
#include <ktwheel.h>
#include <stdbool.h>

bool demo_limits(void);
bool demo_leases(void);

/* Ends the process if a call of the library has failed. */
static inline int checked(int result)
{
	if (result < 0)
		errx(1, "%s", ktwheel_strerror(result));
	return result;
}

#endif
