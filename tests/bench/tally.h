/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The check behind every workload: the right timers fired, each once, and none early. */
#ifndef KTWHEEL_BENCH_TALLY_H
#define KTWHEEL_BENCH_TALLY_H

#include <stdint.h>

struct tally {
	uint8_t *fired;		/* how often, by id */
	uint64_t *due_ns;	/* by id; 0 for a timer that must not fire */
	uint64_t expected;
	uint64_t total;
	uint64_t next_inspection;
	uint64_t last_due_ns;
	uint64_t early_ns;	/* that the peer is allowed */
	uint32_t timers;
	/* One expiry in this many is checked against the clock. Sparse while expiry is timed. */
	uint32_t stride;
	/* Optional; sees those expiries. */
	void (*observer)(uint32_t id, uint64_t late_ns);
};

extern struct tally tally;

void tally_open(uint32_t timers, uint64_t early_ns);

/* Timer @id must fire once, at @due_ns or later. */
void tally_expect(uint32_t id, uint64_t due_ns);

/* Exits unless exactly the expected timers have fired. */
void tally_verify(void);

void tally_inspect(uint32_t id);

/* All that a peer's callback does. */
static inline void timer_fired(uint32_t id)
{
	tally.fired[id]++;
	if (++tally.total >= tally.next_inspection)
		tally_inspect(id);
}

#endif /* KTWHEEL_BENCH_TALLY_H */
