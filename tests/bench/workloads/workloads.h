/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The scenarios. Each runs once in a process, and prints the figures of one or more workloads. */
#ifndef KTWHEEL_BENCH_WORKLOADS_H
#define KTWHEEL_BENCH_WORKLOADS_H

#include "../loop.h"

void run_fill(uint32_t timers);
void run_growth(uint32_t timers);
void run_change(uint32_t timers);
void run_keepalive(uint32_t timers);
void run_lateness(uint32_t timers);
void run_slot(uint32_t timers);
void run_unread(uint32_t timers);
void run_pushback(uint32_t timers);
void run_echo(uint32_t connections);

/* A timeout that outlasts starting this many timers. Waiting is free only in a counted guest. */
static inline struct timeout timeout_to_fill(uint32_t timers)
{
	return timeout_of(counted ? 1000 + timers / 400 : 600 + timers / 2000);
}

#endif /* KTWHEEL_BENCH_WORKLOADS_H */
