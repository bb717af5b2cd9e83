/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The fixture "posting": a wheel in the kernel. Through its descriptor, a test can leave a
 * timer as only an unlucky thread would.
 */
#ifndef KTWHEEL_TEST_LIB_POSTING_WHEEL_H
#define KTWHEEL_TEST_LIB_POSTING_WHEEL_H

#include "lib_helpers.h"

/* The index that a new wheel gives to its first timer. */
#define FIRST_INDEX	0

FIXTURE(posting) {
	struct ktwheel *wheel;
};

FIXTURE_VARIANT(posting) {
	enum ktwheel_engine engine;
};

FIXTURE_VARIANT_ADD(posting, kernel) { KTWHEEL_ENGINE_KERNEL };

FIXTURE_SETUP(posting)
{
	REQUIRE_DEVICE();
	ASSERT_EQ(0, ktwheel_open(&self->wheel, &OPTIONS(.engine = variant->engine)));
}

FIXTURE_TEARDOWN(posting)
{
	ktwheel_close(self->wheel);
}

#endif /* KTWHEEL_TEST_LIB_POSTING_WHEEL_H */
