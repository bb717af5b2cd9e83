// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What should fire, and what did. */
#include <err.h>
#include <inttypes.h>
#include <string.h>

#include "meter.h"
#include "tally.h"

struct tally tally;

void tally_open(uint32_t timers, uint64_t early_ns)
{
	tally = (struct tally) {
		.fired = allocate(timers, sizeof(*tally.fired)),
		.due_ns = allocate(timers, sizeof(*tally.due_ns)),
		.early_ns = early_ns,
		.timers = timers,
		.stride = 1,
	};
	/* Take the page faults now, outside any measurement. */
	explicit_bzero(tally.fired, timers * sizeof(*tally.fired));
	explicit_bzero(tally.due_ns, timers * sizeof(*tally.due_ns));
}

void tally_expect(uint32_t id, uint64_t due_ns)
{
	tally.expected += !tally.due_ns[id];
	tally.due_ns[id] = due_ns;
	if (due_ns > tally.last_due_ns)
		tally.last_due_ns = due_ns;
}

static void verify_count(uint32_t id)
{
	int expected = tally.due_ns[id] != 0;

	if (tally.fired[id] != expected)
		errx(1, "timer %u fired %d times, not %d", id, tally.fired[id], expected);
}

void tally_inspect(uint32_t id)
{
	uint64_t now = now_ns(), due = tally.due_ns[id];

	verify_count(id);
	if (now + tally.early_ns < due)
		errx(1, "timer %u fired %" PRIu64 " ns early", id, due - now);
	/* Settled, so the id can be used again. */
	tally.fired[id] = 0;
	tally.due_ns[id] = 0;
	tally.next_inspection = tally.total + tally.stride;
	if (tally.observer)
		tally.observer(id, now > due ? now - due : 0);
}

void tally_verify(void)
{
	for (uint32_t id = 0; id < tally.timers; id++)
		verify_count(id);
}
