/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * libktwheel-cron: time zones, schedules, and a scheduler that runs jobs from a ktwheel.
 *
 * Calls return 0 or a count, else -errno. A struct that begins with @size is set up by its
 * owner: zero it, then store its sizeof there. See ktwheel-cron(3).
 */
#ifndef KTWHEEL_CRON_H
#define KTWHEEL_CRON_H

#include <stddef.h>
#include <stdint.h>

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

/* Why a call failed. It is optional wherever it is taken, and written only on failure. */
struct ktwheel_cron_error {
	uint32_t size;
	uint32_t part;		/* enum ktwheel_cron_part */
	char message[248];	/* one line, such as "hour: 24 is outside 0-23" */
};

typedef void ktwheel_cron_release_fn(void *arg);

/* Zones: immutable, so any number of threads may share one. */

struct ktwheel_zone;

/* @name is a file below TZDIR, such as "Europe/Berlin". NULL or "Local" is the local zone. */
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
/* On success @release, if given, runs once, when the schedule's last user lets go of it. */
int ktwheel_schedule_custom(struct ktwheel_schedule **schedule, ktwheel_schedule_fn *fn, void *arg,
			    ktwheel_cron_release_fn *release);
/* Entries that use the schedule keep it alive. */
void ktwheel_schedule_free(struct ktwheel_schedule *schedule);
/* The zone that the spec's CRON_TZ= named, or NULL. It lives as long as the schedule. */
const struct ktwheel_zone *ktwheel_schedule_zone(const struct ktwheel_schedule *schedule);
/*
 * Returns 1 and stores the first fire time strictly after @after, or returns 0 for never.
 * @zone is for cron fields with no CRON_TZ=, and may otherwise be NULL. @next may be @after.
 */
int ktwheel_schedule_next(const struct ktwheel_schedule *schedule, const struct ktwheel_zone *zone,
			  const struct ktwheel_cron_time *after, struct ktwheel_cron_time *next);

#ifdef __cplusplus
}
#endif

#endif /* KTWHEEL_CRON_H */
