/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The fixture "wheel": each test gets a new non-blocking wheel. A program adds a variant for
 * each setup that it wants, in which zero stands for the default.
 */
#ifndef KTWHEEL_TEST_WHEEL_FIXTURE_H
#define KTWHEEL_TEST_WHEEL_FIXTURE_H

#include "posting.h"

/* For a test that reserves every index. */
#define CAPACITY	(16 * KTW_SEGMENT_TIMERS)

FIXTURE(wheel) {
	struct mapped_wheel wheel;
	int fd;
};

FIXTURE_VARIANT(wheel) {
	uint64_t flags;
	uint64_t tick;
	uint32_t capacity;
};

FIXTURE_SETUP(wheel)
{
	int err;

	REQUIRE_DEVICE();
	err = open_mapped(&self->wheel, variant->flags, variant->capacity, variant->tick);
	SKIP_UNLESS(err != -ENODEV, "no shared word on this kernel");
	ASSERT_EQ(0, err);
	self->fd = self->wheel.fd;
}

FIXTURE_TEARDOWN(wheel)
{
	close_mapped(&self->wheel);
}

#endif /* KTWHEEL_TEST_WHEEL_FIXTURE_H */
