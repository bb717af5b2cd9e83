// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* ktwheel's time limits, by their flag, on both engines. */
#include "../limiter.h"
#include "engine.h"

static _Thread_local struct ktwheel_limit *limit;

static void open_engine(enum ktwheel_engine engine)
{
	struct ktwheel_options options = { .size = sizeof(options), .engine = engine };

	check(ktwheel_limit_open(&limit, &options), "ktwheel_limit_open");
}

static void open_kernel(uint64_t shortest_ns)
{
	open_engine(KTWHEEL_ENGINE_KERNEL);
}

static void open_user(uint64_t shortest_ns)
{
	open_engine(KTWHEEL_ENGINE_USER);
}

static inline void set(void *handle, uint64_t deadline_ns)
{
	check(ktwheel_limit_set(handle, deadline_ns), "ktwheel_limit_set");
}

static inline bool reached(void *handle)
{
	return ktwheel_limit_reached(handle);
}

static inline void clear(void *handle)
{
	ktwheel_limit_clear(handle);
}

DEFINE_LIMITER_LOOPS(limit)

static void overrun_cpu(uint64_t cpu_ns, void (*pause)(void))
{
	check(ktwheel_limit_set_cpu(limit, cpu_ns), "ktwheel_limit_set_cpu");
	pause();
	while (!reached(limit))
		;
}

const struct peer limit_peer = {
	.name = "limit",
	.uses_module = true,
	.limiter = &(struct limiter) { open_kernel, serve, overrun, overrun_cpu },
};

const struct peer user_limit_peer = {
	.name = "user-limit",
	.limiter = &(struct limiter) { open_user, serve, overrun, overrun_cpu },
};
