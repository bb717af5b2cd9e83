// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Starting and stopping a scheduler, and the driver's loop. The loop runs on the library's thread,
 * inside ktwheel_cron_run(), or one round at a time in ktwheel_cron_dispatch().
 */
#include <errno.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "../../common/thread.h"
#include "scheduler.h"

static void set_mode(struct ktwheel_cron *cron, enum ktw_mode mode)
{
	cron->mode = mode;
	cron->epoch++;
	ktw_update_check_timer(cron);
	pthread_cond_broadcast(&cron->changed);
}

void ktw_driver_stop(struct ktwheel_cron *cron)
{
	if (cron->mode == MODE_STOPPED)
		return;
	set_mode(cron, MODE_STOPPED);
	if (cron->driving)
		ktw_driver_wake(cron);
	ktw_entries_walk(cron, ktw_entry_apply_state);
}

int ktw_driver_stop_on_error(struct ktwheel_cron *cron, int err)
{
	if (!err)
		err = cron->timer_error;
	cron->timer_error = 0;
	if (err && cron->mode != MODE_STOPPED) {
		struct ktwheel_cron_event event = ktw_event_for(NULL, KTWHEEL_CRON_EVENT_ERROR);

		event.error = err;
		ktw_driver_stop(cron);
		ktw_event_report(cron, &event);
	}
	return err;
}

static int handle_readable(struct ktwheel_cron *cron, int fd)
{
	uint64_t count;

	if (fd != cron->wake_fd && fd != cron->clock_fd)
		return ktw_handle_expiries(cron);

	/* A read of @clock_fd fails with ECANCELED when the wall clock has been set. */
	if (read(fd, &count, sizeof(count)) < 0 && errno != ECANCELED && errno != EAGAIN)
		return -errno;
	if (fd == cron->clock_fd)
		ktw_entries_walk(cron, ktw_entry_check_due);
	return 0;
}

/* One round of the driver's work, which began at @epoch. */
struct round {
	struct ktwheel_cron *cron;
	uint64_t epoch;
	int cancel_state;
};

/* Waits for up to @timeout_ms, and handles what is ready. Returns as drive() does. */
static int work(const struct round *round, int timeout_ms)
{
	struct ktwheel_cron *cron = round->cron;
	struct epoll_event events[3];
	int count, err = 0;

	ktw_cron_leave(cron, round->cancel_state);
	count = epoll_wait(cron->epoll_fd, events, 3, timeout_ms);
	if (count < 0 && errno != EINTR)
		err = -errno;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
	pthread_mutex_lock(&cron->lock);

	/* This round checks for more work before it ends, so nobody need write to @wake_fd. */
	cron->woken = true;
	for (int i = 0; i < count && !err; i++)
		err = handle_readable(cron, events[i].data.fd);
	err = ktw_driver_stop_on_error(cron, err);
	for (int i = 0; i < DRIVER_BATCH && runs_inline(cron); i++) {
		if (cron->epoch != round->epoch || !ktw_runs_can_start(cron))
			break;
		ktw_workers_run_next(cron, round->cancel_state);
	}
	return err ? err : count > 0;
}

static void end_round(const struct round *round)
{
	struct ktwheel_cron *cron = round->cron;

	cron->woken = false;
	cron->driving = false;
	pthread_cond_broadcast(&cron->changed);

	/*
	 * Ask for another round if inline runs are left, or if the scheduler was restarted in
	 * polled mode meanwhile. In that case another thread's ktwheel_cron_dispatch() may have
	 * returned 0 because @driving was set, and an edge-triggered loop would not retry.
	 */
	if ((runs_inline(cron) && ktw_runs_can_start(cron)) ||
	    (cron->epoch != round->epoch && cron->mode == MODE_POLLED))
		ktw_driver_wake(cron);
}

static void end_cancelled_round(void *arg)
{
	const struct round *round = arg;

	pthread_mutex_lock(&round->cron->lock);
	end_round(round);
	pthread_mutex_unlock(&round->cron->lock);
}

/* Returns whether the round had any work, or -errno after stopping the scheduler. */
static int drive(struct ktwheel_cron *cron, int timeout_ms, int cancel_state)
{
	struct round round = { cron, cron->epoch, cancel_state };
	int ret;

	cron->driving = true;
	pthread_cleanup_push(end_cancelled_round, &round);
	ret = work(&round, timeout_ms);
	pthread_cleanup_pop(false);
	end_round(&round);
	return ret;
}

static void *drive_in_background(void *arg)
{
	struct ktwheel_cron *cron = arg;

	ktw_callout_adopt_thread(cron, "ktwheel-cron");
	pthread_mutex_lock(&cron->lock);
	while (!cron->closing) {
		if (cron->mode == MODE_BACKGROUND && !cron->driving)
			drive(cron, -1, PTHREAD_CANCEL_DISABLE);
		else
			pthread_cond_wait(&cron->changed, &cron->lock);
	}
	pthread_mutex_unlock(&cron->lock);
	return NULL;
}

/* The first threads are created at the start, when a failure can still be returned. */
static int make_threads(struct ktwheel_cron *cron, enum ktw_mode mode)
{
	int err = 0;

	if (!runs_inline(cron) && !cron->workers.count)
		err = ktw_workers_grow(cron);
	if (!err && mode == MODE_BACKGROUND && !cron->has_driver_thread) {
		err = ktw_thread_create(&cron->driver_thread, drive_in_background, cron);
		cron->has_driver_thread = !err;
	}
	return err;
}

/* A call of ktwheel_cron_run(), which lasts until a stop changes cron->epoch from @epoch. */
struct run_call {
	struct ktwheel_cron *cron;
	uint64_t epoch;
};

static int drive_until_stop(const struct run_call *call, int cancel_state)
{
	struct ktwheel_cron *cron = call->cron;
	int ret = 0;

	while (cron->epoch == call->epoch && ret >= 0) {
		if (cron->driving)
			pthread_cond_wait(&cron->changed, &cron->lock);
		else
			ret = drive(cron, -1, cancel_state);
	}
	return ret < 0 ? ret : 0;
}

static void end_run_call(const struct run_call *call)
{
	call->cron->run_callers--;
	pthread_cond_broadcast(&call->cron->changed);
}

/* No thread is left to drive the scheduler, so stop it. It can then be started again. */
static void end_cancelled_run_call(void *arg)
{
	const struct run_call *call = arg;

	pthread_mutex_lock(&call->cron->lock);
	if (call->cron->epoch == call->epoch)
		ktw_driver_stop(call->cron);
	end_run_call(call);
	pthread_mutex_unlock(&call->cron->lock);
}

static int drive_here(struct run_call call, int cancel_state)
{
	int err;

	call.cron->run_callers++;
	pthread_cleanup_push(end_cancelled_run_call, &call);
	err = drive_until_stop(&call, cancel_state);
	pthread_cleanup_pop(false);
	end_run_call(&call);
	return err;
}

static int start_locked(struct ktwheel_cron *cron, enum ktw_mode mode, int cancel_state)
{
	uint64_t epoch;
	int err;

	if (cron->closing)
		return -ESHUTDOWN;
	if (mode == MODE_RUN && ktw_in_callout(cron))
		return -EDEADLK;
	if (cron->mode != MODE_STOPPED)
		return -EALREADY;
	err = make_threads(cron, mode);
	if (err)
		return err;

	ktw_zones_refresh(&cron->zones);
	set_mode(cron, mode);
	epoch = cron->epoch;
	/*
	 * A stop drops the mutex to call the hook, so this start may interrupt a stop. Any runs
	 * that the stop has not yet cancelled need a thread.
	 */
	ktw_workers_wake(cron);
	ktw_entries_walk(cron, ktw_entry_apply_state);
	err = ktw_driver_stop_on_error(cron, 0);
	if (err || mode != MODE_RUN)
		return err;
	return drive_here((struct run_call){ cron, epoch }, cancel_state);
}

static int start(struct ktwheel_cron *cron, enum ktw_mode mode)
{
	int cancel_state, err = ktw_cron_enter(cron, &cancel_state);

	if (err)
		return err;
	err = start_locked(cron, mode, cancel_state);
	ktw_cron_leave(cron, cancel_state);
	return err;
}

int ktwheel_cron_start(struct ktwheel_cron *cron)
{
	return start(cron, MODE_BACKGROUND);
}

int ktwheel_cron_run(struct ktwheel_cron *cron)
{
	return start(cron, MODE_RUN);
}

int ktwheel_cron_start_polled(struct ktwheel_cron *cron)
{
	return start(cron, MODE_POLLED);
}

int ktwheel_cron_fd(const struct ktwheel_cron *cron)
{
	return cron ? cron->epoll_fd : -EINVAL;
}

int ktwheel_cron_dispatch(struct ktwheel_cron *cron)
{
	int cancel_state, ret = ktw_cron_enter(cron, &cancel_state);

	if (ret)
		return ret;
	if (ktw_in_callout(cron))
		ret = -EDEADLK;
	else if (cron->mode == MODE_BACKGROUND || cron->mode == MODE_RUN)
		ret = -EBUSY;
	else	/* Drive even when stopped: otherwise the descriptor could stay readable. */
		ret = cron->driving ? 0 : drive(cron, 0, cancel_state);
	ktw_cron_leave(cron, cancel_state);
	return ret;
}

int ktwheel_cron_stop(struct ktwheel_cron *cron)
{
	int cancel_state, err = ktw_cron_enter(cron, &cancel_state);

	if (err)
		return err;
	ktw_driver_stop(cron);
	ktw_cron_leave(cron, cancel_state);
	return 0;
}
