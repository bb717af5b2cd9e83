// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Making and freeing a scheduler. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include <linux/ktwheel.h>

#include "../../common/sized.h"
#include "scheduler.h"

#define DEFAULT_MAX_THREADS 64

static int read_options(struct ktwheel_cron_options *options, struct ktwheel_options *wheel,
			const struct ktwheel_cron_options *given, struct ktwheel_cron_error *error)
{
	int err = !given ? 0 :
		  ktw_sized_import(options, sizeof(*options), given, KTW_CRON_OPTIONS_SIZE);

	if (!err && options->wheel)
		err = ktw_sized_import(wheel, sizeof(*wheel), options->wheel, KTW_OPTIONS_SIZE);
	if (err) {
		ktw_cron_explain(error, KTWHEEL_CRON_PART_NONE, "options: %s",
				 err == -E2BIG ? "one is for a newer library" : "size is not set");
		return err;
	}
	if (options->flags & ~KTWHEEL_CRON_INLINE || options->reserved)
		return refuse(error, KTWHEEL_CRON_PART_NONE, "options: an unknown flag is set");
	if (options->max_threads > KTWHEEL_CRON_MAX_THREADS)
		return refuse(error, KTWHEEL_CRON_PART_NONE, "options: max_threads is over %d",
			      KTWHEEL_CRON_MAX_THREADS);
	if (wheel->clock > KTWHEEL_CLOCK_BOOTTIME)
		return refuse(error, KTWHEEL_CRON_PART_NONE, "options: the clock must be BOOTTIME");

	wheel->size = sizeof(*wheel);
	wheel->clock = KTWHEEL_CLOCK_BOOTTIME;
	/* The caller's capacity counts entries, and the scheduler has a timer of its own. */
	if (wheel->capacity && wheel->capacity < KTW_CAPACITY_MAX)
		wheel->capacity++;
	if (options->flags & KTWHEEL_CRON_INLINE)
		options->max_threads = 0;
	else if (!options->max_threads)
		options->max_threads = DEFAULT_MAX_THREADS;
	return 0;
}

/*
 * With KTWHEEL_ADOPT_FD the wheel gets a duplicate of the descriptor, so that the caller's is still
 * open if ktwheel_cron_new() fails later.
 */
static int open_wheel(struct ktwheel_cron *cron, struct ktwheel_options options)
{
	bool adopt = options.flags & KTWHEEL_ADOPT_FD;
	int err;

	if (adopt) {
		options.fd = fcntl(options.fd, F_DUPFD_CLOEXEC, 0);
		if (options.fd < 0)
			return -errno;
	}
	err = ktwheel_open(&cron->wheel, &options);
	if (err && adopt)
		close(options.fd);
	if (err)
		return err;
	return ktwheel_timer_new(&cron->check_timer, cron->wheel, CHECK_TIMER_ID, NULL, NULL, NULL);
}

static int watch(struct ktwheel_cron *cron, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	return epoll_ctl(cron->epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

static int watch_wall_clock(struct ktwheel_cron *cron)
{
	int err = ktw_clocks_watch(&cron->clock_fd);

	if (err || cron->clock_fd < 0)
		return err;
	return watch(cron, cron->clock_fd) ? -errno : 0;
}

static int open_descriptors(struct ktwheel_cron *cron)
{
	cron->wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (cron->wake_fd < 0)
		return -errno;
	cron->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (cron->epoll_fd < 0 || watch(cron, cron->wake_fd) ||
	    watch(cron, ktwheel_fd(cron->wheel)))
		return -errno;
	return watch_wall_clock(cron);
}

/* Setting the wall clock must not change the timeout of ktwheel_cron_wait(). */
static void init_monotonic_cond(pthread_cond_t *cond)
{
	pthread_condattr_t attributes;

	pthread_condattr_init(&attributes);
	pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
	pthread_cond_init(cond, &attributes);
	pthread_condattr_destroy(&attributes);
}

static struct ktwheel_cron *alloc_scheduler(const struct ktwheel_cron_options *options)
{
	size_t threads_size = options->max_threads * sizeof(pthread_t);
	struct ktwheel_cron *cron = malloc(sizeof(*cron) + threads_size);

	if (!cron)
		return NULL;
	*cron = (struct ktwheel_cron){
		.hook = options->hook,
		.hook_arg = options->hook_arg,
		.epoll_fd = -1,
		.clock_fd = -1,
		.wake_fd = -1,
		.workers.max = options->max_threads,
	};
	pthread_sigmask(SIG_BLOCK, NULL, &cron->creator_mask);
	pthread_mutex_init(&cron->lock, NULL);
	init_monotonic_cond(&cron->changed);
	pthread_cond_init(&cron->workers.work, NULL);
	list_init(&cron->callouts);
	list_init(&cron->entries.in_order);
	list_init(&cron->zones);
	list_init(&cron->ready);
	return cron;
}

/* Frees a scheduler that has no entry or thread left. It may be only partly set up. */
static void destroy(struct ktwheel_cron *cron)
{
	const int fds[] = { cron->epoll_fd, cron->wake_fd, cron->clock_fd };

	for (size_t i = 0; i < sizeof(fds) / sizeof(fds[0]); i++) {
		if (fds[i] >= 0)
			close(fds[i]);
	}
	ktwheel_timer_free(cron->check_timer);
	ktwheel_close(cron->wheel);
	ktwheel_zone_close(cron->zone);
	pthread_cond_destroy(&cron->workers.work);
	pthread_cond_destroy(&cron->changed);
	pthread_mutex_destroy(&cron->lock);
	free(cron->entries.buckets);
	free(cron);
}

int ktwheel_cron_new(struct ktwheel_cron **cron, const struct ktwheel_cron_options *options,
		     struct ktwheel_cron_error *error)
{
	struct ktwheel_cron_options checked = { 0 };
	struct ktwheel_options wheel = { 0 };
	struct ktwheel_cron *made;
	int err;

	if (!cron)
		return refuse(error, KTWHEEL_CRON_PART_NONE, "nowhere to store the scheduler");
	*cron = NULL;
	err = read_options(&checked, &wheel, options, error);
	if (err)
		return err;
	made = alloc_scheduler(&checked);
	if (!made)
		return ktw_cron_explain_errno(error, -ENOMEM);

	err = ktwheel_zone_open(&made->zone, checked.zone, error);
	if (err)
		goto undo;
	err = open_wheel(made, wheel);
	if (err) {
		ktw_cron_explain(error, KTWHEEL_CRON_PART_NONE, "wheel: %s", ktwheel_strerror(err));
		goto undo;
	}
	err = open_descriptors(made);
	if (err) {
		ktw_cron_explain_errno(error, err);
		goto undo;
	}

	if (wheel.flags & KTWHEEL_ADOPT_FD)
		close(wheel.fd);
	*cron = made;
	return 0;
undo:
	destroy(made);
	return err;
}

/*
 * A forked child may free its copy of a scheduler that was never started, and that no thread was
 * using at the fork, so that a daemon can make a new one. Any other copy has state that belongs to
 * threads which the child lacks.
 */
static int lock_for_free(struct ktwheel_cron *cron)
{
	int err = 0;

	if (!ktw_cron_is_inherited(cron)) {
		pthread_mutex_lock(&cron->lock);
		err = ktw_in_callout(cron) ? -EDEADLK : 0;
	} else if (pthread_mutex_trylock(&cron->lock)) {
		return -ECHILD;
	} else if (cron->epoch || cron->workers.count || cron->driving ||
		   !list_is_empty(&cron->callouts)) {
		err = -ECHILD;
	}
	if (err)
		pthread_mutex_unlock(&cron->lock);
	return err;
}

int ktwheel_cron_free(struct ktwheel_cron *cron)
{
	int cancel_state, err;

	if (!cron)
		return 0;
	err = lock_for_free(cron);
	if (err)
		return err;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);

	/* From here on adds and starts fail, so a running job cannot cause a new thread. */
	cron->closing = true;
	pthread_cond_broadcast(&cron->changed);
	pthread_cond_broadcast(&cron->workers.work);
	ktw_driver_stop(cron);
	while (!list_is_empty(&cron->callouts) || cron->driving || cron->run_callers)
		pthread_cond_wait(&cron->changed, &cron->lock);
	ktw_entries_walk(cron, ktw_entry_remove);
	pthread_mutex_unlock(&cron->lock);

	if (cron->has_driver_thread)
		pthread_join(cron->driver_thread, NULL);
	for (unsigned int i = 0; i < cron->workers.count; i++)
		pthread_join(cron->worker_threads[i], NULL);
	destroy(cron);
	pthread_setcancelstate(cancel_state, NULL);
	return 0;
}

const struct ktwheel_zone *ktwheel_cron_zone(const struct ktwheel_cron *cron)
{
	return cron->zone;
}
