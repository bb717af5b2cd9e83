// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A job queue that loses no job, whichever workers are killed or stopped: leases 20 5 30
 *
 * Each argument is a job of that many steps, and has one lease. Kill or stop a worker while it
 * has a job, and another takes the job over. This needs the kernel engine.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ktwheel.h>

#define WORKERS		4
#define STEP_US		100000
#define HOLD_NS		KTWHEEL_SEC
#define IDLE_MS		200

static struct ktwheel_array *jobs;
static char **job_steps;

static int check(int result)
{
	if (result < 0)
		errx(1, "%s", ktwheel_strerror(result));
	return result;
}

/* Gives -ESTALE if this worker stalled for so long that the job has passed to another. */
static int run_job(struct ktwheel_lease *lease)
{
	int error = 0;

	for (long left = strtol(job_steps[lease->index], NULL, 10); left > 0 && !error; left--) {
		usleep(STEP_US);
		error = ktwheel_lease_renew(jobs, lease, ktwheel_array_now(jobs) + HOLD_NS);
	}
	return error ? error : ktwheel_lease_end(jobs, lease);
}

static int any_job_is_left(void)
{
	uint32_t index = 0;
	uint64_t deadline;

	return check(ktwheel_array_find(jobs, &index, &deadline));
}

static void work(void)
{
	struct ktwheel_lease lease;
	const char *outcome;

	while (any_job_is_left()) {
		if (!check(ktwheel_lease_claim(jobs, &lease, 1, HOLD_NS, IDLE_MS)))
			continue;
		dprintf(STDOUT_FILENO, "job %u taken by %d\n", lease.index, getpid());
		outcome = run_job(&lease) ? "lost" : "done";
		dprintf(STDOUT_FILENO, "job %u %s by %d\n", lease.index, outcome, getpid());
	}
}

static void start_worker(void)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (pid)
		return;
	work();
	exit(0);
}

int main(int argc, char **argv)
{
	struct ktwheel_options options = {
		.size = sizeof(options),
		.engine = KTWHEEL_ENGINE_KERNEL,
	};
	struct ktwheel_lease lease;
	int status;

	if (argc < 2)
		errx(2, "usage: leases STEPS...");
	job_steps = argv + 1;
	check(ktwheel_array_open(&jobs, argc - 1, &options));

	/* A lease that is due at once is a job that waits for a worker. */
	for (int job = 0; job < argc - 1; job++)
		check(ktwheel_lease_start(jobs, job, 0, &lease));
	for (int i = 0; i < WORKERS; i++)
		start_worker();

	/* Replace each worker that is killed. Its job's lease expires, and is claimed again. */
	while (wait(&status) > 0) {
		if (WIFSIGNALED(status))
			start_worker();
	}
	return any_job_is_left();
}
