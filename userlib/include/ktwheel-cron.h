/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * libktwheel-cron: time zones, schedules, and a scheduler that runs jobs from a ktwheel.
 *
 * Calls return 0 or a count, else -errno. Before you pass a struct that begins with @size, zero
 * it and set @size to its sizeof. See ktwheel-cron(3).
 */
#ifndef KTWHEEL_CRON_H
#define KTWHEEL_CRON_H

#include <stddef.h>
#include <stdint.h>

#include <ktwheel.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KTWHEEL_CRON_MAX_SPEC		1024	/* bytes in a spec */
#define KTWHEEL_CRON_MAX_ZONE_NAME	255	/* bytes in a zone's name */
#define KTWHEEL_CRON_MAX_ZONE_FILE	65536	/* bytes in a zone's file */

/* The instants that calls accept, in Unix seconds: the years 1 to 9999 of UTC. */
#define KTWHEEL_CRON_MIN_SEC		(-INT64_C(62135596800))
#define KTWHEEL_CRON_MAX_SEC		INT64_C(253402300799)

/* A wall-clock instant. Unlike struct timespec, it has one layout and range on every ABI. */
struct ktwheel_cron_time {
	int64_t sec;		/* since 1970-01-01T00:00:00Z */
	int64_t nsec;		/* 0 to 999999999 */
};

enum ktwheel_cron_part {
	KTWHEEL_CRON_PART_NONE,		/* the text is not at fault */
	KTWHEEL_CRON_PART_LENGTH,
	KTWHEEL_CRON_PART_COUNT,	/* the number of fields */
	KTWHEEL_CRON_PART_SECOND,
	KTWHEEL_CRON_PART_MINUTE,
	KTWHEEL_CRON_PART_HOUR,
	KTWHEEL_CRON_PART_DAY,
	KTWHEEL_CRON_PART_MONTH,
	KTWHEEL_CRON_PART_WEEKDAY,
	KTWHEEL_CRON_PART_DESCRIPTOR,
	KTWHEEL_CRON_PART_DURATION,
	KTWHEEL_CRON_PART_ZONE,
};

/* Newer parts are macros, since a new enumerator would alter the published enum. Expect more. */
#define KTWHEEL_CRON_PART_YEAR		12

/* Why a call failed. Every call accepts NULL in its place, and writes it only on failure. */
struct ktwheel_cron_error {
	uint32_t size;
	uint32_t part;		/* KTWHEEL_CRON_PART_* */
	char message[248];	/* one line, such as "hour: 24 is outside 0-23" */
};

typedef void ktwheel_cron_release_fn(void *arg);

/* Zones: immutable, so any number of threads may share one. */

struct ktwheel_zone;

/*
 * @name is a file below TZDIR, such as "Europe/Berlin", or an offset east of UTC, such as
 * "+05:30". NULL or "Local" is the local zone. Two opens may give the same object; close each.
 */
int ktwheel_zone_open(struct ktwheel_zone **zone, const char *name,
		      struct ktwheel_cron_error *error);
void ktwheel_zone_close(struct ktwheel_zone *zone);
const char *ktwheel_zone_name(const struct ktwheel_zone *zone);
/* Stores how many seconds the zone is east of UTC at Unix time @sec. */
int ktwheel_zone_offset(const struct ktwheel_zone *zone, int64_t sec, int32_t *offset);

/* Schedules: immutable too. They need no wheel and no module. */

struct ktwheel_schedule;

/* Stores a time strictly after @after and returns 1, or returns 0 for never, or -errno. */
typedef int ktwheel_schedule_fn(const struct ktwheel_cron_time *after,
				struct ktwheel_cron_time *next, void *arg);

int ktwheel_schedule_parse(struct ktwheel_schedule **schedule, const char *spec,
			   struct ktwheel_cron_error *error);
int ktwheel_schedule_every(struct ktwheel_schedule **schedule, uint64_t interval_ns);
int ktwheel_schedule_once(struct ktwheel_schedule **schedule, const struct ktwheel_cron_time *when);
/*
 * If this succeeds, @release (unless NULL) is called once, after the schedule has been freed and no
 * entry uses it.
 */
int ktwheel_schedule_custom(struct ktwheel_schedule **schedule, ktwheel_schedule_fn *fn, void *arg,
			    ktwheel_cron_release_fn *release);
/* Entries that use the schedule keep it alive. */
void ktwheel_schedule_free(struct ktwheel_schedule *schedule);
/* The zone that the spec's CRON_TZ= named, or NULL. It lives as long as the schedule. */
const struct ktwheel_zone *ktwheel_schedule_zone(const struct ktwheel_schedule *schedule);
/*
 * One line on why the spec, though valid, is probably a mistake, or else NULL. The text lives as
 * long as the schedule.
 */
const char *ktwheel_schedule_warning(const struct ktwheel_schedule *schedule);
/*
 * Returns 1 and stores the first fire time strictly after @after, or returns 0 for never.
 * @zone is for cron fields with no CRON_TZ=, and may otherwise be NULL. @next may be @after.
 */
int ktwheel_schedule_next(const struct ktwheel_schedule *schedule, const struct ktwheel_zone *zone,
			  const struct ktwheel_cron_time *after, struct ktwheel_cron_time *next);

/*
 * The scheduler. An "entry" is a job with its schedule, and a "run" is one call of the job. The
 * "hook" is an optional callback that is told of every event.
 *
 * Any thread may make these calls. So may a job, the hook or a release callback, which all run with
 * no lock held. In a forked child, calls on the parent's scheduler give -ECHILD.
 */

struct ktwheel_cron;

#define KTWHEEL_CRON_MAX_THREADS	4096	/* in a scheduler's pool */
#define KTWHEEL_CRON_MAX_WAITING	8	/* runs of one entry that are due but not started */

enum ktwheel_cron_event_type {
	KTWHEEL_CRON_EVENT_RUN = 1,	/* the job is about to start, for @time */
	KTWHEEL_CRON_EVENT_SKIP,	/* the run for @time will not happen, for @reason */
	KTWHEEL_CRON_EVENT_RESCHEDULE,	/* the next time is now @time, or zero for never */
	/* @error came from the entry's schedule. If @id is 0, the scheduler failed and stopped. */
	KTWHEEL_CRON_EVENT_ERROR,
};

enum ktwheel_cron_skip_reason {
	KTWHEEL_CRON_SKIP_OVERLAP = 1,	/* the last run was still going */
	KTWHEEL_CRON_SKIP_BACKLOG,	/* KTWHEEL_CRON_MAX_WAITING runs were waiting */
	KTWHEEL_CRON_SKIP_MISSED,	/* missed, and the entry does not catch up */
	KTWHEEL_CRON_SKIP_CANCELLED,	/* it was waiting at a stop, pause or remove */
};

/* One run in place of all the missed ones. Its time is when the scheduler noticed them. */
#define KTWHEEL_CRON_RUN_CATCH_UP	(1U << 0)
/* The run came from ktwheel_cron_run_now(). */
#define KTWHEEL_CRON_RUN_MANUAL		(1U << 1)

struct ktwheel_cron_event {
	uint32_t size;
	uint32_t type;			/* enum ktwheel_cron_event_type */
	uint64_t id;
	struct ktwheel_cron_time time;
	uint32_t flags;			/* KTWHEEL_CRON_RUN_* */
	uint32_t reason;		/* enum ktwheel_cron_skip_reason */
	void *arg;			/* the job's @arg */
	int32_t error;			/* -errno */
	uint32_t reserved;
	void *spare;
};

/* The type of a job, which gets only its own RUN events, and of the hook, which gets all. */
typedef void ktwheel_cron_fn(struct ktwheel_cron *cron, const struct ktwheel_cron_event *event,
			     void *arg);

/* Run jobs one at a time on the thread that drives the scheduler, with no pool. */
#define KTWHEEL_CRON_INLINE		(1U << 0)

struct ktwheel_cron_options {
	uint32_t size;
	uint32_t flags;				/* KTWHEEL_CRON_INLINE */
	const char *zone;			/* the default zone's name; NULL for local */
	const struct ktwheel_options *wheel;	/* may be NULL; the clock is always BOOTTIME */
	ktwheel_cron_fn *hook;
	void *hook_arg;
	uint32_t max_threads;			/* jobs at once; 0 for 64 */
	uint32_t reserved;
};

/*
 * Makes a stopped scheduler. @options may be NULL. Passes on ktwheel_open()'s errors. Callbacks on
 * the scheduler's threads get the caller's present signal mask.
 */
int ktwheel_cron_new(struct ktwheel_cron **cron, const struct ktwheel_cron_options *options,
		     struct ktwheel_cron_error *error);
/* Stops, waits for running jobs and removes every entry. -EDEADLK: called from a callback. */
int ktwheel_cron_free(struct ktwheel_cron *cron);
/* The default zone, which lives as long as the scheduler. */
const struct ktwheel_zone *ktwheel_cron_zone(const struct ktwheel_cron *cron);

/* What to do with a run that falls due while the entry's last one is still going. */
enum ktwheel_cron_overlap {
	KTWHEEL_CRON_OVERLAP_ALLOW,
	KTWHEEL_CRON_OVERLAP_SKIP,
	KTWHEEL_CRON_OVERLAP_DELAY,
};

/* Make no catch-up run for runs missed through suspend, setting the clock or downtime. */
#define KTWHEEL_CRON_NO_CATCH_UP	(1U << 0)
#define KTWHEEL_CRON_PAUSED		(1U << 1)

struct ktwheel_cron_job {
	uint32_t size;
	uint32_t flags;				/* KTWHEEL_CRON_NO_CATCH_UP, KTWHEEL_CRON_PAUSED */
	uint32_t overlap;			/* enum ktwheel_cron_overlap */
	uint32_t reserved;
	struct ktwheel_cron_time last_run;	/* saved by an earlier process; zero for none */
	ktwheel_cron_fn *fn;
	void *arg;
	ktwheel_cron_release_fn *release;	/* called once, after removal and last run */
	void *spare;				/* NULL */
};

/* Ids start at 1 and are never reused; @id may be NULL. On failure job->release is not called. */
int ktwheel_cron_add(struct ktwheel_cron *cron, const char *spec,
		     const struct ktwheel_cron_job *job, uint64_t *id,
		     struct ktwheel_cron_error *error);
/* A custom schedule's function runs under the scheduler's lock, so must not call the scheduler. */
int ktwheel_cron_add_schedule(struct ktwheel_cron *cron, const struct ktwheel_schedule *schedule,
			      const struct ktwheel_cron_job *job, uint64_t *id);

/* Each gives -ENOENT for an unknown @id. None waits for a running job. */
int ktwheel_cron_remove(struct ktwheel_cron *cron, uint64_t id);
int ktwheel_cron_pause(struct ktwheel_cron *cron, uint64_t id);
int ktwheel_cron_resume(struct ktwheel_cron *cron, uint64_t id);
/* An extra run, even if paused. -EBUSY: it was skipped. -ESHUTDOWN: the scheduler is stopped. */
int ktwheel_cron_run_now(struct ktwheel_cron *cron, uint64_t id);

struct ktwheel_cron_entry {
	uint32_t size;
	uint32_t flags;				/* KTWHEEL_CRON_NO_CATCH_UP, KTWHEEL_CRON_PAUSED */
	uint64_t id;
	struct ktwheel_cron_time prev;		/* time of the latest run; zero for none */
	struct ktwheel_cron_time next;		/* zero for never, and while paused */
	uint32_t overlap;			/* enum ktwheel_cron_overlap */
	uint32_t running;
	uint32_t waiting;
	uint32_t reserved;
	const struct ktwheel_schedule *schedule;	/* valid until the entry is removed */
	ktwheel_cron_fn *fn;
	void *arg;
	void *spare;
};

int ktwheel_cron_get_entry(struct ktwheel_cron *cron, uint64_t id,
			   struct ktwheel_cron_entry *entry);
/*
 * Stores up to @max entries, in order of id and as of one moment, and returns how many exist.
 * Set entries[0].size, which is the array's stride.
 */
int ktwheel_cron_get_entries(struct ktwheel_cron *cron, struct ktwheel_cron_entry *entries,
			     size_t max);

/* Three ways to start. Each gives -EALREADY unless the scheduler is stopped. */

/* On a thread of the library's. */
int ktwheel_cron_start(struct ktwheel_cron *cron);
/* On this thread, until a stop or the thread's cancellation. -EDEADLK: called from a callback. */
int ktwheel_cron_run(struct ktwheel_cron *cron);
/* From your event loop: call ktwheel_cron_dispatch() when ktwheel_cron_fd() is readable. */
int ktwheel_cron_start_polled(struct ktwheel_cron *cron);
int ktwheel_cron_fd(const struct ktwheel_cron *cron);
/* Does a bounded amount of work without waiting. Returns 1, or 0 if there was none. */
int ktwheel_cron_dispatch(struct ktwheel_cron *cron);

/* Cancels the waiting runs, and queues no more until the next start. Running jobs carry on. */
int ktwheel_cron_stop(struct ktwheel_cron *cron);
/*
 * Waits until no callback is running, or gives -ETIMEDOUT. A @timeout_ms of -1 has no limit.
 * -EDEADLK: called from a callback.
 */
int ktwheel_cron_wait(struct ktwheel_cron *cron, int timeout_ms);

#ifdef __cplusplus
}
#endif

#endif /* KTWHEEL_CRON_H */
