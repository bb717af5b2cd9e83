/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The cost of stretches of a workload: all that the machine does, less the loop's own share. */
#ifndef KTWHEEL_BENCH_COST_H
#define KTWHEEL_BENCH_COST_H

#include <stdbool.h>
#include <stddef.h>

/*
 * Calls @play in a new process for each pass. The first pass has no timers, and its cost is
 * subtracted from the second's. If @count_calls and the peer uses the module, a counted run has a
 * last pass that counts system calls; it is separate because counting makes them dearer.
 */
void cost_measure(void (*play)(void), bool count_calls);

/* Whether this is the pass whose costs are printed. Print any other figure only then. */
bool cost_is_printed(void);

/* Around a stretch. The figure is @metric per change, or @metric-calls per 1,000 changes. */
void cost_begin(void);
void cost_end(const char *metric, size_t changes);

#endif /* KTWHEEL_BENCH_COST_H */
