/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The zones that a scheduler's entries follow. An open zone never changes, so to follow one is to
 * read its file again from time to time, and to switch to the result if that differs.
 */
#ifndef KTW_CRON_ZONES_H
#define KTW_CRON_ZONES_H

#include "../zone/zone.h"
#include "list.h"

struct ktw_followed_zone {
	struct ktw_cron_list link;
	size_t users;
	const struct ktwheel_zone *opened;	/* what the entries named; they keep it open */
	struct ktwheel_zone *newer;		/* the file's rules, if it has been read again */
	unsigned int changes;			/* how often the rules have changed */
};

/* Finds or adds @zone in the list @zones, and adds a user. Returns NULL if out of memory. */
struct ktw_followed_zone *ktw_zones_follow(struct ktw_cron_list *zones,
					   const struct ktwheel_zone *zone);
/* Drops a user. @followed may be NULL. */
void ktw_zones_unfollow(struct ktw_followed_zone *followed);
/* Whether any of @zones comes from a file. */
bool ktw_zones_can_change(const struct ktw_cron_list *zones);
/* Reads each zone's file again. Returns whether any rules changed. */
bool ktw_zones_refresh(struct ktw_cron_list *zones);

static inline const struct ktwheel_zone *current_rules(const struct ktw_followed_zone *followed)
{
	return followed->newer ? followed->newer : followed->opened;
}

#endif
