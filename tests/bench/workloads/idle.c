// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a polling loop pays on each turn while timers are pending and none is due. */
#include "../peers/engine.h"
#include "workloads.h"

#define CALLS		100000
#define TIMEOUT_NS	(3600 * SEC)

/* Prints the cost of a call that must find nothing, which @found_something tests. */
#define MEASURE(metric, found_something) do {					\
	uint64_t start = thread_time_ns();					\
										\
	for (int call = 0; call < CALLS; call++)				\
		if (found_something)						\
			errx(1, "%s found a timer due", metric);		\
	result(metric, (double)(thread_time_ns() - start) / CALLS);		\
} while (0)

static void poll_array(uint32_t timers, const struct ktwheel_options *options)
{
	struct ktwheel_array *array;
	uint32_t index;

	check(ktwheel_array_open(&array, timers, options), "ktwheel_array_open");
	for (uint32_t id = 0; id < timers; id++)
		check(ktwheel_array_set(array, id, now_ns() + TIMEOUT_NS), "ktwheel_array_set");
	MEASURE("idle-read", ktwheel_array_read(array, &index, 1, 0));
	ktwheel_array_close(array);
}

static void poll_wheel(uint32_t timers, const struct ktwheel_options *options)
{
	struct ktwheel *wheel;

	check(ktwheel_open(&wheel, options), "ktwheel_open");
	for (uint32_t id = 0; id < timers; id++)
		check(ktwheel_add(wheel, id, TIMEOUT_NS, NULL, NULL), "ktwheel_add");
	MEASURE("idle-read", ktwheel_dispatch(wheel, 0));
	MEASURE("idle-timeout", !ktwheel_next_timeout_ms(wheel));
	ktwheel_close(wheel);
}

void run_idle(uint32_t timers)
{
	struct ktwheel_options options =
		options_for(&(struct peer_setup) {},
			    peer->uses_module ? KTWHEEL_ENGINE_KERNEL : KTWHEEL_ENGINE_USER);

	if (peer == &array_peer || peer == &user_array_peer)
		poll_array(timers, &options);
	else if (peer == &keyed_peer || peer == &user_keyed_peer)
		poll_wheel(timers, &options);
	else
		errx(1, "%s is not a peer of this workload", peer->name);
}
