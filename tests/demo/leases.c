// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Leases: a job queue whose workers are killed while they hold jobs. */
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "jobs.h"
#include "report.h"

#define JOBS		1000
#define WORKERS		4
/* The first worker to claim each such job is killed. */
#define FATAL_EVERY	20
#define HOLD_NS		(100 * KTWHEEL_MSEC)
/* Longer than the hold time, so that a worker stays for a dead one's job. */
#define IDLE_MS		1000

/* In shared memory. Only the lease's owner writes to it. */
struct job {
	int claims;
	int completions;
};

static void work(struct ktwheel_array *queue, struct job *jobs)
{
	struct ktwheel_lease lease;

	while (checked(ktwheel_lease_claim(queue, &lease, 1, HOLD_NS, IDLE_MS))) {
		if (!jobs[lease.index].claims++ && lease.index % FATAL_EVERY == 0)
			raise(SIGKILL);
		jobs[lease.index].completions++;
		checked(ktwheel_lease_end(queue, &lease));
	}
}

static void start_worker(struct ktwheel_array *queue, struct job *jobs)
{
	pid_t pid = fork();

	if (pid < 0)
		err(1, "fork");
	if (pid)
		return;
	work(queue, jobs);
	_exit(0);
}

bool demo_leases(void)
{
	struct job *jobs = mmap(NULL, JOBS * sizeof(*jobs), PROT_READ | PROT_WRITE,
				MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	struct ktwheel_array *queue;
	struct ktwheel_lease lease;
	int status, killed = 0, done_once = 0;
	bool right;

	announce("\n3. Leases: 1,000 jobs for four workers, which are killed while they hold them");
	if (jobs == MAP_FAILED)
		err(1, "mmap");
	checked(ktwheel_array_open(&queue, JOBS, NULL));
	for (uint32_t i = 0; i < JOBS; i++)
		checked(ktwheel_lease_start(queue, i, ktwheel_array_now(queue) + i * KTWHEEL_MSEC,
					    &lease));
	for (int i = 0; i < WORKERS; i++)
		start_worker(queue, jobs);
	while (wait(&status) > 0) {
		if (!WIFSIGNALED(status))
			continue;
		killed++;
		start_worker(queue, jobs);
	}
	ktwheel_array_close(queue);

	for (int i = 0; i < JOBS; i++)
		done_once += jobs[i].completions == 1;
	munmap(jobs, JOBS * sizeof(*jobs));
	right = report_count(killed == JOBS / FATAL_EVERY, "workers killed", killed);
	right &= report_count(done_once == JOBS, "jobs done exactly once", done_once);
	return right;
}
