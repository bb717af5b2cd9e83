/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Clocks and gauges. In a counted guest, a nanosecond on any of the clocks is an instruction. */
#ifndef KTWHEEL_BENCH_METER_H
#define KTWHEEL_BENCH_METER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <time.h>

#define USEC	UINT64_C(1000)
#define MSEC	(1000 * USEC)
#define SEC	(1000 * MSEC)

/* Whether this is a counted guest. */
extern bool counted;

static inline struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec) { .tv_sec = ns / SEC, .tv_nsec = ns % SEC };
}

uint64_t now_ns(void);
uint64_t thread_time_ns(void);
void sleep_until(uint64_t deadline_ns);

/*
 * The time for which a guest with one CPU has not been idle, so with interrupts and kernel workers.
 * Reading it takes time quadratic in the number of hrtimers.
 */
uint64_t machine_time_ns(void);

/* Bytes in use on the whole machine, by processes and by the kernel. */
int64_t memory_in_use(void);

/* Counts this thread's system calls, other than waits and reads. Needs root and tracefs. */
int syscall_meter_open(void);
uint64_t syscall_meter_read(int meter);

/* Zeroed, and untouched so far. Exits on failure. */
void *allocate(size_t count, size_t size);

/* Takes the page faults of zeroed memory now, outside any measurement. */
void touch_pages(void *memory, size_t size);

/* Adds up the number on each line of @path whose first word is @label. Exits if there is none. */
int64_t sum_field(const char *path, const char *label);

/* Sorts @values. */
uint64_t percentile(uint64_t *values, size_t count, unsigned int percent);

/* Prints one figure. */
void result(const char *metric, double value);

#endif /* KTWHEEL_BENCH_METER_H */
