// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A forked child, such as a daemon, is refused its parent's scheduler and cannot harm it. */
#include "../process.h"
#include "cron_fixture.h"

#define EXPECT_REFUSED(call) EXPECT_EQ(ECHILD, IN_CHILD(-(call)))

TEST_F(cron, a_forked_child_is_refused_by_every_call)
{
	struct ktwheel_cron_entry entry = { .size = sizeof(entry) };
	struct ktwheel_cron_job job = { 0 };

	ADD(0, NEVER_SPEC);
	EXPECT_REFUSED(probe_add(self->cron, &self->probes[1], "@daily", job));
	EXPECT_REFUSED(ktwheel_cron_start(self->cron));
	EXPECT_REFUSED(ktwheel_cron_start_polled(self->cron));
	ASSERT_EQ(0, ktwheel_cron_start_polled(self->cron));
	EXPECT_REFUSED(ktwheel_cron_run(self->cron));
	EXPECT_REFUSED(ktwheel_cron_dispatch(self->cron));
	EXPECT_REFUSED(ktwheel_cron_run_now(self->cron, 1));
	EXPECT_REFUSED(ktwheel_cron_remove(self->cron, 1));
	EXPECT_REFUSED(ktwheel_cron_get_entry(self->cron, 1, &entry));
	EXPECT_REFUSED(ktwheel_cron_get_entries(self->cron, NULL, 0));
	EXPECT_REFUSED(ktwheel_cron_stop(self->cron));
	EXPECT_REFUSED(ktwheel_cron_wait(self->cron, 0));
	EXPECT_REFUSED(ktwheel_cron_free(self->cron));

	EXPECT_EQ(0, ktwheel_cron_run_now(self->cron, 1));
	AWAIT(self->probes[0].finished);
}

TEST_F(cron, a_forked_child_can_free_a_scheduler_that_never_started)
{
	ADD(0, "@every 1ms");
	EXPECT_EQ(1, IN_CHILD(ktwheel_cron_free(self->cron) ?: self->probes[0].released));
	ASSERT_EQ(0, ktwheel_cron_start(self->cron));
	AWAIT(self->probes[0].finished);
}

TEST_HARNESS_MAIN
