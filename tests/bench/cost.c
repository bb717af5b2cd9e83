// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Running a workload in passes, and turning their readings into figures. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "cost.h"
#include "loop.h"
#include "process.h"

#define MOST_STRETCHES	8

static enum pass { PASS_WITHOUT_TIMERS, PASS_COST, PASS_CALLS } pass;
/* What each stretch costs with no timers. Shared between the passes. */
static uint64_t *baselines;
static size_t stretch;
static uint64_t reading_at_begin;
static int syscall_meter;

static void run_pass(enum pass which, void (*play)(void))
{
	pid_t child;

	wait_for_quiet();
	child = process_start();
	if (child) {
		process_wait(child);
		return;
	}
	pass = which;
	loop_without_timers = pass == PASS_WITHOUT_TIMERS;
	if (pass == PASS_CALLS)
		syscall_meter = syscall_meter_open();
	play();
	exit(0);
}

void cost_measure(void (*play)(void), bool count_calls)
{
	baselines = allocate_shared(MOST_STRETCHES * sizeof(*baselines));
	run_pass(PASS_WITHOUT_TIMERS, play);
	run_pass(PASS_COST, play);
	if (counted && count_calls && peer->uses_module)
		run_pass(PASS_CALLS, play);
}

bool cost_is_printed(void)
{
	return pass == PASS_COST;
}

static uint64_t take_reading(void)
{
	if (pass == PASS_CALLS)
		return syscall_meter_read(syscall_meter) - loop_counts.own_calls;
	/* Among 100,000 hrtimers, reading the machine's time would take minutes. */
	return counted && !peer->hrtimer_each ? machine_time_ns() : thread_time_ns();
}

void cost_begin(void)
{
	if (stretch == MOST_STRETCHES)
		errx(1, "a workload may have only %d stretches", MOST_STRETCHES);
	reading_at_begin = take_reading();
}

/* Native times vary, so the report subtracts the least of several runs of the loop instead. */
static void print_cost(const char *metric, double whole, double loop)
{
	char name[64];

	if (counted) {
		result(metric, whole - loop);
		return;
	}
	result(metric, whole);
	snprintf(name, sizeof(name), "%s-loop", metric);
	result(name, loop);
}

void cost_end(const char *metric, size_t changes)
{
	uint64_t spent = take_reading() - reading_at_begin;
	char name[64];

	switch (pass) {
	case PASS_WITHOUT_TIMERS:
		baselines[stretch] = spent;
		break;
	case PASS_COST:
		print_cost(metric, (double)spent / (double)changes,
			   (double)baselines[stretch] / (double)changes);
		break;
	case PASS_CALLS:
		snprintf(name, sizeof(name), "%s-calls", metric);
		result(name, 1000 * (double)spent / (double)changes);
		break;
	}
	stretch++;
}
