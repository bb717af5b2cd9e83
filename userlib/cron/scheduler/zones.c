// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Following changes to the files of the zones that entries use. */
#include <stdlib.h>

#include "zones.h"

static struct ktw_followed_zone *zone_at(const struct ktw_cron_list *link)
{
	return list_item(link, struct ktw_followed_zone, link);
}

struct ktw_followed_zone *ktw_zones_follow(struct ktw_cron_list *zones,
					   const struct ktwheel_zone *zone)
{
	struct ktw_followed_zone *followed;

	for (struct ktw_cron_list *link = zones->next; link != zones; link = link->next) {
		followed = zone_at(link);
		if (followed->opened == zone) {
			followed->users++;
			return followed;
		}
	}
	followed = malloc(sizeof(*followed));
	if (!followed)
		return NULL;
	*followed = (struct ktw_followed_zone){ .users = 1, .opened = zone };
	list_append(zones, &followed->link);
	return followed;
}

void ktw_zones_unfollow(struct ktw_followed_zone *followed)
{
	if (!followed || --followed->users)
		return;
	list_remove(&followed->link);
	ktwheel_zone_close(followed->newer);
	free(followed);
}

bool ktw_zones_can_change(const struct ktw_cron_list *zones)
{
	for (const struct ktw_cron_list *link = zones->next; link != zones; link = link->next) {
		if (zone_at(link)->opened->path)
			return true;
	}
	return false;
}

/* A file that is missing or damaged may be in the middle of an update, so the old rules stay. */
static bool refresh(struct ktw_followed_zone *followed)
{
	struct ktwheel_zone *read;
	bool changed;

	if (!followed->opened->path || ktw_zone_reopen(&read, followed->opened))
		return false;
	/* ktw_zone_share() gives equal zones one object, so comparing the pointers is enough. */
	changed = read != current_rules(followed);
	ktwheel_zone_close(followed->newer);
	followed->newer = read;
	followed->changes += changed;
	return changed;
}

bool ktw_zones_refresh(struct ktw_cron_list *zones)
{
	bool changed = false;

	for (struct ktw_cron_list *link = zones->next; link != zones; link = link->next)
		changed |= refresh(zone_at(link));
	return changed;
}
