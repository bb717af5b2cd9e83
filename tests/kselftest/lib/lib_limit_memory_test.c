// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Each allocation for time limits fails in turn. The call says so, and nothing is leaked. */
#include "../../support/fail_alloc.h"
#include "lib_limit_fixture.h"

/* Enough for the array to grow. */
#define LIMITS	70

static int open_with_signal(struct ktwheel_limit **limit, const struct ktwheel_options *options)
{
	return ktwheel_limit_open(limit, options) ?: signal_with(*limit, SIGUSR1, count_signal);
}

TEST_F(limits, a_failed_allocation_is_reported_and_keeps_nothing)
{
	bool failed = true;

	ktwheel_limit_close(self->limit);
	self->limit = NULL;
	for (long nth = 1; failed; nth++) {
		struct ktwheel_limit *opened[LIMITS] = {};
		long live = fail_alloc_live();
		int err = 0;

		fail_alloc_arm(nth);
		for (int i = 0; i < LIMITS && !err; i++)
			err = open_with_signal(&opened[i], &self->options);
		failed = fail_alloc_disarm();
		if (err)
			ASSERT_TRUE(failed && (err == -ENOMEM || err == -EAGAIN));
		if (opened[0])
			ASSERT_TRUE(runs_out(opened[0]));
		for (int i = 0; i < LIMITS; i++)
			ktwheel_limit_close(opened[i]);
		ASSERT_EQ(live, fail_alloc_live());
	}
}

TEST_HARNESS_MAIN
