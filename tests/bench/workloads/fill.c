// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* From empty to full and back: the cost of adding, the memory held, and the cost of expiry. */
#include <sys/param.h>

#include "workloads.h"

#define TIMED_STRIDE	1024

static uint32_t count, *ids;
static struct timeout timeout;
static uint64_t expiry_start, idle_before;

static void add_all(void)
{
	struct memory_use before = memory_use(), after;
	double create, start;
	uint64_t started;

	/* Nothing sleeps from here to the end of this function, and there are no hrtimers yet. */
	if (counted)
		idle_before = idle_time_ns();
	create = measure(peer->create, ids, count, &timeout);
	started = now_ns();
	start = measure(peer->start, ids, count, &timeout);
	result("add", create + start);
	result("first-start", start);

	after = memory_use();
	result("user-bytes", (double)(after.user - before.user) / count);
	/* Outside a guest, the others' few page tables would be lost in the machine's noise. */
	if (counted || peer->in_kernel)
		result("kernel-bytes", (double)MAX(after.kernel - before.kernel, 0) / count);
	expect(ids, count, started, &timeout);
	expiry_start = busy_time_ns();
}

static void prepare(uint32_t timers)
{
	count = timers;
	ids = ids_in_order(count);
	timeout = timeout_to_fill(count);
	loop_open((struct peer_setup) { .timers = count, .usual = timeout });
	tally.stride = TIMED_STRIDE;
}

void run_fill(uint32_t timers)
{
	uint64_t spent;

	prepare(timers);
	loop_call_at(now_ns(), add_all);
	loop_drain();
	spent = busy_time_ns() - expiry_start;
	if (counted)
		spent -= idle_time_ns() - idle_before;
	loop_finish();
	result("expiry", (double)spent / count);
}

/* On the thread's clock, which leaves out other tasks but not interrupts. */
static void time_each_add(void)
{
	uint64_t longest = 0, before;

	expect(ids, count, now_ns(), &timeout);
	before = thread_time_ns();
	for (uint32_t id = 0; id < count; id++) {
		uint64_t after;

		apply(peer->create, &id, 1, &timeout);
		apply(peer->start, &id, 1, &timeout);
		after = thread_time_ns();
		longest = MAX(longest, after - before);
		before = after;
	}
	result("longest-add", (double)longest);
}

void run_growth(uint32_t timers)
{
	prepare(timers);
	loop_call_at(now_ns(), time_each_add);
	loop_finish();
}
