/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Clocks and gauges. In a counted guest, a nanosecond on any of the clocks is an instruction. */
#ifndef KTWHEEL_BENCH_METER_H
#define KTWHEEL_BENCH_METER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define USEC	UINT64_C(1000)
#define MSEC	(1000 * USEC)
#define SEC	(1000 * MSEC)

/* Whether this is a counted guest. */
extern bool counted;

uint64_t now_ns(void);
uint64_t thread_time_ns(void);
void sleep_until(uint64_t deadline_ns);

/* For a stretch that never sleeps: all that a counted guest does, or else the thread's time. */
uint64_t busy_time_ns(void);

/*
 * How long a counted guest has been idle; elapsed time less this covers interrupts and kernel
 * workers too. Reading it takes time quadratic in the number of hrtimers.
 */
uint64_t idle_time_ns(void);

struct memory_use {
	int64_t user;		/* this process's anonymous pages */
	int64_t kernel;		/* every other page in use on the machine */
};

struct memory_use memory_use(void);

/* Counts this thread's system calls. Returns -1 without root or tracefs. */
int syscall_meter_open(void);
/* Closes @meter. */
uint64_t syscall_meter_finish(int meter);

/* Zeroed, and untouched so far. Exits on failure. */
void *allocate(size_t count, size_t size);

/* Prints one figure. */
void result(const char *metric, double value);

#endif /* KTWHEEL_BENCH_METER_H */
