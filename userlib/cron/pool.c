// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The threads that run jobs. There is one more whenever a run waits and none is idle. */
#include <signal.h>

#include "scheduler.h"

int ktw_cron_spawn(struct ktwheel_cron *cron, pthread_t *thread, void *(*fn)(void *))
{
	/* Blocking a fault's signal would only bypass the program's handler for it. */
	static const int faults[] = { SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP };
	sigset_t blocked, saved;
	int err;

	/* The program's signals are for its own threads. */
	sigfillset(&blocked);
	for (size_t i = 0; i < sizeof(faults) / sizeof(faults[0]); i++)
		sigdelset(&blocked, faults[i]);
	pthread_sigmask(SIG_SETMASK, &blocked, &saved);
	err = pthread_create(thread, NULL, fn, cron);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	return -err;
}

static void *work(void *arg)
{
	struct ktwheel_cron *cron = arg;

	pthread_setname_np(pthread_self(), "ktwheel-job");
	pthread_mutex_lock(&cron->lock);
	while (!cron->closing) {
		if (!ktw_runs_can_start(cron)) {
			pthread_cond_wait(&cron->pool.work, &cron->lock);
			continue;
		}
		cron->pool.idle--;
		ktw_runs_start_next(cron);
		cron->pool.idle++;
	}
	pthread_mutex_unlock(&cron->lock);
	return NULL;
}

int ktw_pool_grow(struct ktwheel_cron *cron)
{
	struct ktw_pool *pool = &cron->pool;
	int err = ktw_cron_spawn(cron, &cron->threads[pool->count], work);

	if (!err) {
		pool->count++;
		pool->idle++;
	}
	return err;
}

void ktw_pool_wake(struct ktwheel_cron *cron)
{
	if (!ktw_runs_can_start(cron))
		return;
	if (runs_inline(cron))
		ktw_driver_wake(cron);
	else if (cron->pool.idle)
		pthread_cond_signal(&cron->pool.work);
	else if (cron->pool.count < cron->pool.max)
		ktw_pool_grow(cron);	/* If it fails, the run waits for a thread that exists. */
}
