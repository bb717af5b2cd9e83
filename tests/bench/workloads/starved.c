// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The owner can run, but other tasks hardly can. A crowd of timers filed for one tick has been
 * pushed back, and a probe is due 2 ms after that tick. How late is the probe?
 */
#include <err.h>
#include <errno.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "../peers/poller.h"
#include "../process.h"
#include "workloads.h"

#define CGROUPS		"/sys/fs/cgroup"
#define OWNERS_CGROUP	CGROUPS "/bench-owner"
#define OWNER_PRIORITY	50
#define HOG_PRIORITY	10
/* The scheduler has a say in each, so the figure is the worst of a few. */
#define TRIALS		3
#define PROBE_AFTER_NS	(2 * MSEC)
#define PUSHED_TO_NS	(60 * SEC)

static struct trial {
	struct traffic crowd, probe, pushes;
} trials[TRIALS];

static pid_t hog;

static void run_trials(uint32_t crowd, void (*begin_load)(void), void (*end_load)(void))
{
	/* What a push and an add may take for each timer; timerfd sets both. */
	uint64_t pushing_ns = 20 * MSEC + (peer->hrtimer_each ? 2500 : 500) * (uint64_t)crowd;
	uint64_t adding_ns = 200 * MSEC + 10 * USEC * crowd;

	for (int i = 0; i < TRIALS; i++) {
		trials[i].crowd = traffic_for_each(i ? OP_SET : OP_ADD, 0, crowd, 0);
		trials[i].probe = traffic_for_each(OP_ADD, crowd + i, 1, 0);
		trials[i].pushes = traffic_for_each(OP_SET, 0, crowd, PUSHED_TO_NS);
	}
	loop_open(crowd + TRIALS, 0);
	journal.first_probe = crowd;

	for (struct trial *trial = trials; trial < trials + TRIALS; trial++) {
		uint64_t deadline;

		/* Lets the wheel catch up, and the throttling of real-time tasks start afresh. */
		loop_until(now_ns() + 2 * SEC);
		deadline = middle_of_tick(now_ns() + adding_ns + pushing_ns);
		loop_apply_at(&trial->crowd, deadline, 0);
		loop_apply_at(&trial->probe, deadline + PROBE_AFTER_NS, 0);
		loop_until(deadline - pushing_ns);
		loop_apply(&trial->pushes);
		if (now_ns() > deadline)
			errx(1, "the timers were due before they had been pushed back");
		begin_load();
		loop_until_fired(journal.fired_count + 1, deadline + PROBE_AFTER_NS);
		end_load();
	}
	loop_finish(now_ns());
}

static void set_priority(pid_t process, int priority)
{
	struct sched_param parameters = { .sched_priority = priority };

	if (sched_setscheduler(process, SCHED_FIFO, &parameters))
		err(1, "sched_setscheduler");
}

static void start_hog(void)
{
	hog = process_start();
	if (!hog)
		for (;;)
			;
	set_priority(hog, HOG_PRIORITY);
}

static void kill_hog(void)
{
	kill(hog, SIGKILL);
	waitpid(hog, NULL, 0);
}

/* The owner is real-time and sleeps in epoll_wait(), while a lesser real-time task spins. */
void run_realtime(uint32_t timers)
{
	require_guest();
	set_priority(0, OWNER_PRIORITY);
	run_trials(timers, start_hog, kill_hog);
	result("late-realtime", (double)journal.worst_probe_ns / MSEC);
}

static void write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "we");

	if (!file || fputs(text, file) < 0 || fclose(file))
		err(1, "%s", path);
}

static void start_polling(void)
{
	poller_never_sleeps = true;
}

static void stop_polling(void)
{
	poller_never_sleeps = false;
}

/* The owner has the greatest weight that a cgroup can have, and polls without sleeping. */
void run_weighted(uint32_t timers)
{
	require_guest();
	write_file(CGROUPS "/cgroup.subtree_control", "+cpu");
	if (mkdir(OWNERS_CGROUP, 0755) && errno != EEXIST)
		err(1, OWNERS_CGROUP);
	write_file(OWNERS_CGROUP "/cpu.weight", "10000");
	write_file(OWNERS_CGROUP "/cgroup.procs", "0");
	run_trials(timers, start_polling, stop_polling);
	result("late-weighted", (double)journal.worst_probe_ns / MSEC);

	/* The controller would make every later measurement's wake-ups dearer. */
	write_file(CGROUPS "/cgroup.procs", "0");
	write_file(CGROUPS "/cgroup.subtree_control", "-cpu");
}
