/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A time zone: a table of changes to the offset from UTC, then a yearly rule. */
#ifndef KTW_CRON_ZONE_H
#define KTW_CRON_ZONE_H

#include "../base/calendar.h"
#include "../base/error.h"

/* Every offset from UTC is smaller than this, east or west. */
#define ZONE_OFFSET_LIMIT (26 * SEC_PER_HOUR)

/* The Unix seconds from @start up to, but not including, @end share one offset. */
struct ktw_span {
	int64_t start;
	int64_t end;
	int32_t offset;
};

/* When in each year the clocks change. */
struct ktw_rule_date {
	enum {
		RULE_WEEKDAY,		/* Mm.w.d */
		RULE_JULIAN,		/* Jn: from 1, and 29 February is not counted */
		RULE_DAY_OF_YEAR,	/* n: from 0 */
	} kind;
	int month;
	int week;
	int day;
	int32_t time;			/* seconds into the day, by the clock before the change */
};

/*
 * A POSIX TZ string, with offsets in seconds east of UTC. @summer is its second offset, which may
 * be less than @standard. The two are equal if the clocks never change.
 */
struct ktw_rule {
	int32_t standard;
	int32_t summer;
	struct ktw_rule_date to_summer;
	struct ktw_rule_date to_standard;
};

struct ktw_transition {
	int64_t at;
	int32_t offset;
};

struct ktwheel_zone {
	/* share.c's lock guards these two. The other members never change once shared. */
	size_t users;
	struct ktwheel_zone *next_in_bucket;

	char name[KTWHEEL_CRON_MAX_ZONE_NAME + 1];
	char *path;			/* of the file with the rules, on the heap; or NULL */
	int32_t first_offset;		/* before the first transition */
	struct ktw_rule rule;		/* from the last transition on */
	size_t count;
	struct ktw_transition transitions[];
};

/* rule.c */
bool ktw_rule_parse(struct ktw_rule *rule, struct ktw_text text);
struct ktw_span ktw_rule_span(const struct ktw_rule *rule, int64_t sec);

/* zone.c */
/*
 * A nameless zone in UTC with room for @count transitions. Release it with ktw_zone_free()
 * unless it has been passed to ktw_zone_share().
 */
struct ktwheel_zone *ktw_zone_alloc(size_t count);
void ktw_zone_free(struct ktwheel_zone *zone);
/* The span that contains @sec. */
struct ktw_span ktw_zone_span(const struct ktwheel_zone *zone, int64_t sec);
/* The first instant at which the zone's clocks reach or pass @local, counted as if it were UTC. */
int64_t ktw_zone_instant(const struct ktwheel_zone *zone, int64_t local);

/* tzif.c: makes a nameless zone from a file's bytes. With -EINVAL, @cause says what is wrong. */
int ktw_tzif_parse(struct ktwheel_zone **zone, const void *data, size_t size, const char **cause);

/* file.c: makes a nameless zone from the file at @path, which messages call @name. */
int ktw_zone_read_file(struct ktwheel_zone **zone, const char *path, const char *name,
		       struct ktwheel_cron_error *error);
/* Notes @path as the source of a zone that is not yet shared. Frees the zone if that fails. */
int ktw_zone_set_path(struct ktwheel_zone **zone, const char *path);

/* fixed.c */
bool ktw_name_is_utc(const char *name);
/* +hh, +hhmm or +hh:mm, or the same with a minus. Stores the seconds east of UTC. */
bool ktw_offset_parse(int32_t *offset, struct ktw_text text);
/* If the unknown @name looks like an offset, says in @error how to write one. */
void ktw_explain_if_offset(struct ktwheel_cron_error *error, const char *name);

/*
 * share.c: returns @fresh, or frees it and returns an equal zone that is already open. Release the
 * result with ktwheel_zone_close().
 */
struct ktwheel_zone *ktw_zone_share(struct ktwheel_zone *fresh);

/* open.c: opens @old's file again, whatever the environment now says. Close the result. */
int ktw_zone_reopen(struct ktwheel_zone **zone, const struct ktwheel_zone *old);

static inline struct ktw_rule fixed_rule(int32_t offset)
{
	return (struct ktw_rule){ .standard = offset, .summer = offset };
}

static inline bool sec_in_range(int64_t sec)
{
	return sec >= KTWHEEL_CRON_MIN_SEC && sec <= KTWHEEL_CRON_MAX_SEC;
}

#endif
