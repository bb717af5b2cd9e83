// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Each of the library's allocations fails in turn. Nothing may be lost, doubled or leaked. */
#include "../support/fail_alloc.h"
#include "lib_fixture.h"

/* Of each kind: enough for the pool and the id table to grow. */
#define TIMERS	600

enum call { OPEN, TIMER_NEW, ADD, SET, THREAD_START, CALLS };

struct scenario {
	const struct ktwheel_options *options;
	struct ktwheel *wheel;
	struct ktwheel_timer *timers[TIMERS];
	struct probe probe;
};

static int make_call(struct scenario *scenario, enum call call, int i)
{
	struct probe *probe = &scenario->probe;

	switch (call) {
	case OPEN:
		return ktwheel_open(&scenario->wheel, scenario->options);
	case TIMER_NEW:
		return ktwheel_timer_new(&scenario->timers[i], scenario->wheel, i, probe_fired,
					 probe, probe_released);
	case ADD:
		return ktwheel_add(scenario->wheel, i, 0, probe_fired, probe);
	case SET:
		return set_probed(scenario->wheel, TIMERS + i, 0, 0, probe_fired, probe);
	default:
		return ktwheel_thread_start(scenario->wheel);
	}
}

TEST_F(lib, every_failed_allocation_is_reported_and_a_retry_succeeds)
{
	int failures[CALLS] = {};
	bool injected = true;

	/* libc keeps some memory from a first thread, which a static link would count. */
	ASSERT_EQ(0, ktwheel_thread_start(self->wheel));
	ASSERT_EQ(0, ktwheel_thread_stop(self->wheel));

	for (long nth = 1; injected; nth++) {
		struct scenario scenario = { .options = &self->options };
		long live = fail_alloc_live();
		int reported = 0;

		fail_alloc_arm(nth);
		for (enum call call = OPEN; call < CALLS; call++) {
			int repeats = call == OPEN || call == THREAD_START ? 1 : TIMERS;

			for (int i = 0; i < repeats; i++) {
				int err = make_call(&scenario, call, i);

				if (!err)
					continue;
				ASSERT_EQ(call == THREAD_START ? -EAGAIN : -ENOMEM, err);
				ASSERT_EQ(0, make_call(&scenario, call, i));
				failures[call]++;
				reported++;
			}
		}
		for (int i = 0; i < TIMERS; i++)
			ASSERT_EQ(0, ktwheel_timer_start(scenario.timers[i], 0));
		EXPECT_TRUE(reaches(&scenario.probe.calls, 3 * TIMERS));
		ktwheel_close(scenario.wheel);

		injected = fail_alloc_disarm();
		ASSERT_EQ(injected, reported);
		ASSERT_EQ(3 * TIMERS, scenario.probe.calls);
		ASSERT_EQ(2 * TIMERS, scenario.probe.releases);
		ASSERT_EQ(live, fail_alloc_live());
	}
	for (enum call call = OPEN; call < CALLS; call++)
		EXPECT_GT(failures[call], 0);
}

TEST_F(lib, steady_churn_allocates_nothing)
{
	NEW_TIMER(probe_fired);
	fail_alloc_arm(1);
	for (uint64_t id = 0; id < 3000; id++) {
		ktwheel_timer_free(self->timer);
		NEW_TIMER(probe_fired);
		ASSERT_EQ(0, ktwheel_timer_start(self->timer, SEC << id % 20));
		ASSERT_EQ(0, ktwheel_add(self->wheel, id, SEC << id % 7, NULL, NULL));
		ASSERT_EQ(0, ktwheel_cancel(self->wheel, id));
	}
	EXPECT_FALSE(fail_alloc_disarm());
}

TEST_HARNESS_MAIN
