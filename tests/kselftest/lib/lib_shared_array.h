/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A fixture for what only an array in the kernel can do. */
#ifndef KTWHEEL_TEST_LIB_SHARED_ARRAY_H
#define KTWHEEL_TEST_LIB_SHARED_ARRAY_H

#include "lib_helpers.h"
#include "../process.h"

#define COUNT		1000
#define FINE_TICK	(100 * USEC)
#define NOTHING		(-EAGAIN)

FIXTURE(shared) {
	struct ktwheel_array *array;
	int fd;
};

FIXTURE_VARIANT(shared) {
	enum ktwheel_engine engine;
};

FIXTURE_VARIANT_ADD(shared, kernel) { KTWHEEL_ENGINE_KERNEL };

FIXTURE_SETUP(shared)
{
	struct ktwheel_options options = OPTIONS(.engine = variant->engine, .tick_ns = FINE_TICK);

	REQUIRE_DEVICE();
	ASSERT_EQ(0, ktwheel_array_open(&self->array, COUNT, &options));
	self->fd = ktwheel_array_fd(self->array);
}

FIXTURE_TEARDOWN(shared)
{
	ktwheel_array_close(self->array);
}

/* The index of the next expiry, NOTHING if none comes in time, or an error. */
static inline int next_expiry(struct ktwheel_array *array, int timeout_ms)
{
	uint32_t index;
	int count = ktwheel_array_read(array, &index, 1, timeout_ms);

	return count == 1 ? (int)index : count ?: NOTHING;
}

/* Zeroed memory that children share with their parent. */
static inline void *shared_memory(size_t size)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
}

#endif /* KTWHEEL_TEST_LIB_SHARED_ARRAY_H */
