/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The scheduler's state, and the calls between its files.
 *
 * An "entry" is a job with its schedule, and a "run" is one call of the job. The "driver" is the
 * thread that waits for the entries' timers and queues their runs. "Workers" take runs from the
 * queue and call the jobs; with KTWHEEL_CRON_INLINE there are none, and the driver calls them.
 * A "round" is one wait of the driver, and the work that follows it.
 *
 * One mutex guards all the state, and is taken before the wheel's own lock. Every function declared
 * here is called with the mutex held, except ktw_cron_is_inherited(), ktw_cron_enter(),
 * ktw_callout_adopt_thread() and ktw_callout_end().
 *
 * A "callout" is a call of a job, hook or release callback, for which the mutex is dropped. So
 * anything may have changed when a function marked "calls out" returns, and its caller must hold a
 * reference to any entry that it uses afterwards.
 *
 * A public call turns cancellation off. It is on again only in the driver's wait, in an inline job
 * and in ktwheel_cron_wait(), each of which has a clean-up handler. A parameter @cancel_state is
 * the state that the caller's thread had.
 */
#ifndef KTW_CRON_SCHEDULER_H
#define KTW_CRON_SCHEDULER_H

#include <pthread.h>
#include <signal.h>

#include "list.h"
#include "plan.h"

/* The most expiries, or inline jobs, that the driver handles before it polls again. */
#define DRIVER_BATCH 64

/* The id of the scheduler's @check_timer. Entries' ids start at 1. */
#define CHECK_TIMER_ID 0

/* A run that is due. Linux keeps the wall clock in 64 bits of nanoseconds, so @wall_ns fits. */
struct ktw_run {
	int64_t wall_ns;
	uint32_t flags;			/* KTWHEEL_CRON_RUN_* */
};

struct ktw_entry {
	uint64_t id;
	struct ktw_entry *next_in_bucket;
	/* A removed entry stays linked until it is freed, so that a walk can continue from it. */
	struct ktw_cron_list order_link;
	struct ktw_cron_list ready_link;
	unsigned int references;	/* one until removal, and one for each current user */
	bool removed;
	bool active;			/* @timer is kept set to the plan's next run */
	bool ready;			/* on the ready queue: a waiting run may start */
	struct ktwheel_cron_job job;
	struct ktwheel_timer *timer;
	struct ktw_plan plan;
	struct ktwheel_cron_time prev;	/* the time of the run that started last */
	int64_t finished;		/* when a run last ended, on the wheel's clock */
	unsigned int running;
	unsigned int waiting;
	struct ktw_run runs[KTWHEEL_CRON_MAX_WAITING];	/* the waiting runs, oldest first */
};

/* Every entry, in a list by id and in a hash table. */
struct ktw_entries {
	struct ktw_cron_list in_order;
	struct ktw_entry **buckets;
	size_t bucket_count;		/* zero or a power of two */
	size_t count;
	uint64_t last_id;
};

struct ktw_workers {
	pthread_cond_t work;		/* a run can start, or the scheduler is closing */
	unsigned int max;		/* zero if jobs run inline */
	unsigned int count;
	unsigned int idle;		/* includes threads that are still starting */
};

struct ktw_callout {
	struct ktw_cron_list link;
	pthread_t thread;
	bool unmasked;			/* on the scheduler's thread: restore @mask */
	sigset_t mask;
};

/* Stopped, or else which of ktwheel_cron_start(), _run() and _start_polled() started it. */
enum ktw_mode { MODE_STOPPED, MODE_BACKGROUND, MODE_RUN, MODE_POLLED };

struct ktwheel_cron {
	/* These never change after ktwheel_cron_new(). */
	struct ktwheel *wheel;
	struct ktwheel_zone *zone;
	ktwheel_cron_fn *hook;
	void *hook_arg;
	int epoll_fd;			/* watches the wheel, @clock_fd and @wake_fd */
	int clock_fd;			/* readable once the wall clock has been set, or -1 */
	/*
	 * Expires now and then, to check for the changes that the kernel does not report: to a
	 * zone's file, and to the wall clock if @clock_fd is -1.
	 */
	struct ktwheel_timer *check_timer;
	int wake_fd;			/* an eventfd that ends the driver's wait */
	sigset_t creator_mask;		/* for callouts on the scheduler's threads */

	pthread_mutex_t lock;
	/*
	 * Broadcast when @mode or @closing changes, a driver's round or ktwheel_cron_run() ends,
	 * waiting runs are cancelled, or the last callout ends.
	 */
	pthread_cond_t changed;
	enum ktw_mode mode;
	uint64_t epoch;			/* counts starts and stops */
	bool closing;			/* ktwheel_cron_free() has begun */
	/*
	 * A thread is in drive(). After a stop and start, the old driver may still be in an inline
	 * job, and the new driver must wait for it.
	 */
	bool driving;
	bool woken;			/* the driver will look for work without another wake-up */
	bool checking;			/* @check_timer is set */
	int timer_error;		/* a timer could not be set, so the scheduler has to stop */
	unsigned int run_callers;	/* threads inside ktwheel_cron_run() */
	bool has_driver_thread;
	pthread_t driver_thread;	/* drives in MODE_BACKGROUND, and sleeps in other modes */
	struct ktw_cron_list callouts;
	struct ktw_entries entries;
	struct ktw_cron_list zones;	/* those that the entries follow */
	struct ktw_cron_list ready;	/* entries that have a run which may start now */
	struct ktw_workers workers;
	pthread_t worker_threads[];
};

static inline bool runs_inline(const struct ktwheel_cron *cron)
{
	return !cron->workers.max;
}

static inline struct ktw_run run_at(struct ktwheel_cron_time time, uint32_t flags)
{
	return (struct ktw_run){ time.sec * NSEC_PER_SEC + time.nsec, flags };
}

/* Each file below calls only the files listed before it. */

/* lock.c */
bool ktw_cron_is_inherited(const struct ktwheel_cron *cron);
/* Turns cancellation off and locks the mutex. -EINVAL: @cron is NULL. -ECHILD: it is inherited. */
int ktw_cron_enter(struct ktwheel_cron *cron, int *cancel_state);
void ktw_cron_leave(struct ktwheel_cron *cron, int cancel_state);

/* wakeup.c */
void ktw_driver_wake(struct ktwheel_cron *cron);

/* callout.c */
/* Names the calling thread, and marks it as one that the scheduler created. */
void ktw_callout_adopt_thread(const struct ktwheel_cron *cron, const char *name);
/* Unlocks the mutex. ktw_callout_end() locks it again. */
void ktw_callout_begin(struct ktwheel_cron *cron, struct ktw_callout *callout);
void ktw_callout_end(struct ktwheel_cron *cron, struct ktw_callout *callout);
bool ktw_in_callout(const struct ktwheel_cron *cron);
/* A new event with @entry's id and argument. @entry may be NULL. */
struct ktwheel_cron_event ktw_event_for(const struct ktw_entry *entry,
					enum ktwheel_cron_event_type type);
/* Passes @event to the hook, if there is one. Calls out. */
void ktw_event_report(struct ktwheel_cron *cron, const struct ktwheel_cron_event *event);

/* entries.c */
typedef void ktw_visit_fn(struct ktwheel_cron *cron, struct ktw_entry *entry);

/* Makes room, so that the next insert cannot fail. */
int ktw_entries_reserve(struct ktw_entries *entries);
void ktw_entries_insert(struct ktw_entries *entries, struct ktw_entry *entry);
/* Drops the reference that the insert took, so the caller must hold another. */
void ktw_entries_erase(struct ktw_entries *entries, struct ktw_entry *entry);
struct ktw_entry *ktw_entries_find(const struct ktw_entries *entries, uint64_t id);
/* The entry after @entry by id, or the first if @entry is NULL. Includes removed entries. */
struct ktw_entry *ktw_entries_next(const struct ktw_entries *entries,
				   const struct ktw_entry *entry);
/* Drops a reference, and frees the entry if no other is left. Calls out. */
void ktw_entry_put(struct ktwheel_cron *cron, struct ktw_entry *entry);
/* Visits each entry, holding a reference to it, but not those added meanwhile. Calls out. */
void ktw_entries_walk(struct ktwheel_cron *cron, ktw_visit_fn *visit);

/* runs.c */
/*
 * Queues @run and returns 0, or returns an enum ktwheel_cron_skip_reason. @due is when the run
 * fell due, on the wheel's clock.
 */
int ktw_runs_queue(struct ktwheel_cron *cron, struct ktw_entry *entry, struct ktw_run run,
		   int64_t due);
bool ktw_runs_can_start(const struct ktwheel_cron *cron);
/* Takes the next run that can start. Returns the run's entry, and stores its event. */
struct ktw_entry *ktw_runs_claim(struct ktwheel_cron *cron, struct ktwheel_cron_event *event);
void ktw_runs_finish(struct ktwheel_cron *cron, struct ktw_entry *entry);
/* Calls out. */
void ktw_runs_report_skip(struct ktwheel_cron *cron, struct ktw_entry *entry, struct ktw_run run,
			  int reason);
/* Skips all the waiting runs of @entry. Calls out. */
void ktw_runs_cancel(struct ktwheel_cron *cron, struct ktw_entry *entry);

/* workers.c */
int ktw_workers_grow(struct ktwheel_cron *cron);
/* If a run can start, wakes or creates a thread to start it. */
void ktw_workers_wake(struct ktwheel_cron *cron);
/* ktw_runs_queue(), followed by ktw_workers_wake() if the run was queued. */
int ktw_workers_submit(struct ktwheel_cron *cron, struct ktw_entry *entry, struct ktw_run run,
		       int64_t due);
/* Calls the next job on this thread. ktw_runs_can_start() must be true. Calls out. */
void ktw_workers_run_next(struct ktwheel_cron *cron, int cancel_state);

/* firing.c */
/* Starts the timer of a new entry, unless the entry is paused or the scheduler stopped. */
int ktw_entry_start_timer(struct ktwheel_cron *cron, struct ktw_entry *entry,
			  const struct ktw_clocks *now);
/* Starts or stops the timer after a pause, resume, removal, start or stop. Calls out. */
void ktw_entry_apply_state(struct ktwheel_cron *cron, struct ktw_entry *entry);
/* Reads the clocks, submits a run if one is due, and sets the timer again. Calls out. */
void ktw_entry_check_due(struct ktwheel_cron *cron, struct ktw_entry *entry);
/* Starts @check_timer if it has anything to check, or stops it if the scheduler is stopped. */
void ktw_update_check_timer(struct ktwheel_cron *cron);
/* Reads one batch of expiries from the wheel, and checks their entries. Calls out. */
int ktw_handle_expiries(struct ktwheel_cron *cron);

/* drive.c; both call out */
void ktw_driver_stop(struct ktwheel_cron *cron);
/*
 * Stops the scheduler and tells the hook, if @err is set or else cron->timer_error is. Returns that
 * error, or 0.
 */
int ktw_driver_stop_on_error(struct ktwheel_cron *cron, int err);

/* manage.c; calls out */
void ktw_entry_remove(struct ktwheel_cron *cron, struct ktw_entry *entry);

#endif
