/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A scheduler on simulated clocks. The linker's --wrap gives it a wheel with a manual clock, and
 * derives the system's clocks from that, so hours, steps and suspends take no time at all.
 */
#ifndef KTW_TESTS_CRON_SIMULATION_H
#define KTW_TESTS_CRON_SIMULATION_H

#include <stdbool.h>

#include <ktwheel-cron.h>

/* 2024-01-01T10:30:00Z, where the wall clock starts. */
#define SIM_START 1704105000

/* Inline and stopped, with @zone as its default. There is one at a time. */
struct ktwheel_cron *sim_new(const char *zone);
/* From now on the kernel refuses to give notice of steps, as some sandboxes do. */
void sim_refuse_notices(void);
/* Lets time pass, dispatching at each expiry. */
void sim_run(int64_t ns);
/* Lets time pass without a dispatch, as a slow inline job does. */
void sim_stall(int64_t ns);
/* Neither dispatches. Unless @notify, the kernel's notice is yet to arrive. */
void sim_step(int64_t ns, bool notify);
void sim_suspend(int64_t ns, bool notify);
/*
 * Dispatches, and returns the hook's events since the last call, with the time of day that each
 * carries: "1 run 11:00:00, 1 next 12:00:00". A run that starts late says when: "@11:00:02".
 */
const char *sim_events(void);

#endif
