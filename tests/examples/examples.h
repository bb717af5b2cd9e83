/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Running an example on each engine. A test that must act before one of the example's own
 * timeouts needs counted time.
 */
#ifndef KTWHEEL_TEST_EXAMPLES_H
#define KTWHEEL_TEST_EXAMPLES_H

#include <limits.h>

#include "../demo/child.h"
#include "../kselftest/machine.h"

FIXTURE(example) {
	struct child child;
};

FIXTURE_VARIANT(example) {
	const char *engine;
};

FIXTURE_VARIANT_ADD(example, kernel) { "kernel" };
FIXTURE_VARIANT_ADD(example, user) { "user" };

FIXTURE_SETUP(example)
{
	if (!strcmp(variant->engine, "kernel"))
		REQUIRE_DEVICE();
	else
		REQUIRE_NATIVE();
	setenv("KTWHEEL_ENGINE", variant->engine, 1);
}

FIXTURE_TEARDOWN(example)
{
}

#define TEST_EXAMPLE(name)	TEST_F(example, name)

/* The path of something that make built. It lasts until the next call. */
static inline char *built(const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", getenv("BUILD") ?: "build", name);
	return path;
}

/* These return the server's port, or 0. */
static inline uint16_t start_server(struct child *server, const char *name)
{
	child_start(server, (char *[]) { built(name), NULL });
	return child_port(server);
}

static inline uint16_t start_echo(struct child *server, char *idle_ms)
{
	child_start(server, (char *[]) { built("examples/echo"), "0", idle_ms, NULL });
	return child_port(server);
}

/* Checks the time that a timeout took: never too short, and in counted time not much longer. */
#define EXPECT_TOOK(start_ns, timeout_ns) do {					\
	uint64_t took = now_ns() - (start_ns);					\
										\
	EXPECT_GE(took, timeout_ns);						\
	if (time_is_bounded())							\
		EXPECT_LE(took, (timeout_ns) + 50 * MSEC);			\
} while (0)

#endif /* KTWHEEL_TEST_EXAMPLES_H */
