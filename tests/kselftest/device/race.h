/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the races share: a CPU for each party, and how many rounds to run. */
#ifndef KTWHEEL_TEST_RACE_H
#define KTWHEEL_TEST_RACE_H

#include "posting.h"
#include "spin.h"

#define REQUIRE_SECOND_CPU() SKIP_UNLESS(sysconf(_SC_NPROCESSORS_ONLN) > 1, "needs a second CPU")

/* @usual, or fewer on the slow checker kernel. */
static inline uint32_t race_rounds(uint32_t usual)
{
	return env_number("KTWHEEL_TEST_ROUNDS", on_checker_kernel() ? usual / 4 : usual);
}

#endif /* KTWHEEL_TEST_RACE_H */
