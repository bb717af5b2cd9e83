/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The fixture "engine": a wheel, or an array, with every engine, kind of sharing and clock. */
#ifndef KTWHEEL_TEST_LIB_ENGINES_H
#define KTWHEEL_TEST_LIB_ENGINES_H

#include "lib_helpers.h"

FIXTURE(engine) {
	struct ktwheel_options options;
	struct ktwheel *wheel;		/* see OPEN_WHEEL() */
	struct ktwheel_array *array;	/* see OPEN_ARRAY() */
	struct probe probe;
};

FIXTURE_VARIANT(engine) {
	enum ktwheel_engine engine;
	uint32_t flags;
	enum ktwheel_clock clock;
};

FIXTURE_VARIANT_ADD(engine, kernel) { .engine = KTWHEEL_ENGINE_KERNEL };
FIXTURE_VARIANT_ADD(engine, kernel_ioctl) {
	.engine = KTWHEEL_ENGINE_KERNEL, .flags = KTWHEEL_NO_SHARED_WORD
};

FIXTURE_VARIANT_ADD(engine, user) { .engine = KTWHEEL_ENGINE_USER };
FIXTURE_VARIANT_ADD(engine, manual) { .clock = KTWHEEL_CLOCK_MANUAL };
FIXTURE_VARIANT_ADD(engine, manual_unshared) {
	.clock = KTWHEEL_CLOCK_MANUAL, .flags = KTWHEEL_NO_SHARED_WORD
};

#define ON_KERNEL		(variant->engine == KTWHEEL_ENGINE_KERNEL)
#define ON_MANUAL_CLOCK		(variant->clock == KTWHEEL_CLOCK_MANUAL)
/* Whether a test may rely on how much time passes between two of its calls. */
#define TIME_IS_EXACT		(ON_MANUAL_CLOCK || time_is_bounded())

FIXTURE_SETUP(engine)
{
	if (ON_KERNEL)
		REQUIRE_DEVICE();
	self->options = OPTIONS(.engine = variant->engine, .flags = variant->flags,
				.clock = variant->clock);
}

FIXTURE_TEARDOWN(engine)
{
	ktwheel_close(self->wheel);
	ktwheel_array_close(self->array);
}

#define OPEN_WHEEL()		ASSERT_EQ(0, ktwheel_open(&self->wheel, &self->options))
#define OPEN_ARRAY(count) \
	ASSERT_EQ(0, ktwheel_array_open(&self->array, count, &self->options))

/* Advances or sleeps until any timer that has at most @timeout_ns to go is due. */
static inline void pass_time(struct ktwheel *wheel, uint64_t timeout_ns)
{
	if (ktwheel_advance(wheel, timeout_ns + TICK))
		sleep_past(timeout_ns);
}

static inline void pass_array_time(struct ktwheel_array *array, uint64_t timeout_ns)
{
	if (ktwheel_array_advance(array, timeout_ns + TICK))
		sleep_past(timeout_ns);
}

/* All zero if the call fails. */
static inline struct ktwheel_stats stats_of(struct ktwheel *wheel)
{
	struct ktwheel_stats stats = SIZED(ktwheel_stats);

	ktwheel_get_stats(wheel, &stats);
	return stats;
}

/* The argument of log_id(), which appends to it. */
struct id_log {
	int count;
	uint64_t ids[1024];
};

static inline void log_id(struct ktwheel *wheel, uint64_t id, uint64_t count, void *arg)
{
	struct id_log *log = arg;

	log->ids[log->count++ % ARRAY_SIZE(log->ids)] = id;
}

/* Such as "1 2 3", in a buffer that the next call overwrites. */
static inline const char *logged_ids(const struct id_log *log)
{
	static char text[256];
	size_t length = 0;

	text[0] = '\0';
	for (int i = 0; i < log->count && length < sizeof(text); i++)
		length += snprintf(text + length, sizeof(text) - length, "%s%" PRIu64, i ? " " : "",
				   log->ids[i]);
	return text;
}

#endif /* KTWHEEL_TEST_LIB_ENGINES_H */
