/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The scenarios. Each runs once in a process, and prints the figures of one or more workloads. */
#ifndef KTWHEEL_BENCH_WORKLOADS_H
#define KTWHEEL_BENCH_WORKLOADS_H

#include "../cost.h"
#include "../loop.h"

/* Changes a second for each live timer, unless a workload has a rate of its own. */
#define USUAL_RATE	UINT64_C(2)

/* A deadline that stays in its millisecond when a timeout is rounded. */
static inline uint64_t middle_of_tick(uint64_t time_ns)
{
	return time_ns - time_ns % MSEC + MSEC / 2;
}

/* fill.c */
void run_fill_ordered(uint32_t timers);
void run_fill_random(uint32_t timers);

/* steady.c */
void run_keepalive_ordered(uint32_t timers);
void run_keepalive_random(uint32_t timers);
void run_request(uint32_t timers);
void run_retransmit(uint32_t timers);
void run_churn(uint32_t timers);
void run_start_stop(uint32_t timers);
void run_deadline(uint32_t timers);

/* leases.c */
void run_lease_renew(uint32_t timers);
void run_lease_claim(uint32_t timers);
void run_lease_wake(uint32_t timers);

/* crowd.c */
void run_cascade(uint32_t timers);
void run_pushback(uint32_t timers);
void run_polled_pushback(uint32_t timers);

/* starved.c */
void run_realtime(uint32_t timers);
void run_weighted(uint32_t timers);

/* limits.c */
void run_limit_cost(uint32_t timers);
void run_limit_threads(uint32_t threads);
void run_limit_late(uint32_t samples);
void run_limit_cpu(uint32_t samples);

/* fine.c */
void run_fine_read(uint32_t samples);
void run_fine_keepalive(uint32_t timers);

void run_idle(uint32_t timers);
void run_pacing(uint32_t count);
void run_threads(uint32_t timers);
void run_scale(uint32_t timers);
void run_restart(uint32_t timers);
void run_bystander(uint32_t timers);

#endif /* KTWHEEL_BENCH_WORKLOADS_H */
