// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Calling jobs, and the pool of worker threads, which grows when a run finds none idle. */
#include "../../common/thread.h"
#include "scheduler.h"

struct running_job {
	struct ktwheel_cron *cron;
	struct ktw_entry *entry;
	struct ktw_callout callout;
};

static void finish_job(struct running_job *job)
{
	ktw_callout_end(job->cron, &job->callout);
	ktw_runs_finish(job->cron, job->entry);
	ktw_entry_put(job->cron, job->entry);
}

static void finish_cancelled_job(void *arg)
{
	struct running_job *job = arg;

	finish_job(job);
	pthread_mutex_unlock(&job->cron->lock);
}

void ktw_workers_run_next(struct ktwheel_cron *cron, int cancel_state)
{
	struct ktwheel_cron_event event;
	struct running_job job;

	job.cron = cron;
	job.entry = ktw_runs_claim(cron, &event);
	job.entry->references++;
	/* This job may be slow, so the rest of the queue needs another thread. */
	ktw_workers_wake(cron);

	ktw_callout_begin(cron, &job.callout);
	if (cron->hook)
		cron->hook(cron, &event, cron->hook_arg);
	pthread_cleanup_push(finish_cancelled_job, &job);
	pthread_setcancelstate(cancel_state, NULL);
	job.entry->job.fn(cron, &event, job.entry->job.arg);
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	pthread_cleanup_pop(false);
	finish_job(&job);
}

static void *worker_main(void *arg)
{
	struct ktwheel_cron *cron = arg;

	ktw_callout_adopt_thread(cron, "ktwheel-job");
	pthread_mutex_lock(&cron->lock);
	while (!cron->closing) {
		if (!ktw_runs_can_start(cron)) {
			pthread_cond_wait(&cron->workers.work, &cron->lock);
			continue;
		}
		cron->workers.idle--;
		ktw_workers_run_next(cron, PTHREAD_CANCEL_DISABLE);
		cron->workers.idle++;
	}
	pthread_mutex_unlock(&cron->lock);
	return NULL;
}

int ktw_workers_grow(struct ktwheel_cron *cron)
{
	struct ktw_workers *workers = &cron->workers;
	int err = ktw_thread_create(&cron->worker_threads[workers->count], worker_main, cron);

	if (!err) {
		workers->count++;
		workers->idle++;
	}
	return err;
}

void ktw_workers_wake(struct ktwheel_cron *cron)
{
	if (!ktw_runs_can_start(cron))
		return;
	if (runs_inline(cron))
		ktw_driver_wake(cron);
	else if (cron->workers.idle)
		pthread_cond_signal(&cron->workers.work);
	else if (cron->workers.count < cron->workers.max)
		ktw_workers_grow(cron);	/* On failure the run waits for a busy worker. */
}

int ktw_workers_submit(struct ktwheel_cron *cron, struct ktw_entry *entry, struct ktw_run run,
		       int64_t due)
{
	int skip_reason = ktw_runs_queue(cron, entry, run, due);

	if (!skip_reason)
		ktw_workers_wake(cron);
	return skip_reason;
}
