// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The table of open zones, through which equal zones share one object.
 *
 * Every open reads the zone's file, and the result is compared with the zones in the table.
 * Comparing the file's size and timestamps instead would miss a rewrite within one clock tick.
 * A zone leaves the table when its last user closes it.
 */
#include <pthread.h>
#include <string.h>

#include "zone.h"

#define BUCKET_COUNT 256

/* Guards the buckets, and each zone's @users and @next_in_bucket. */
static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct ktwheel_zone *buckets[BUCKET_COUNT];

static void lock_table(void)
{
	pthread_mutex_lock(&table_lock);
}

static void unlock_table(void)
{
	pthread_mutex_unlock(&table_lock);
}

/* A child of fork() may open zones, so it must not inherit a lock that another thread holds. */
__attribute__((constructor)) static void hold_lock_across_fork(void)
{
	pthread_atfork(lock_table, unlock_table, unlock_table);
}

static struct ktwheel_zone **bucket_of(const char *name)
{
	unsigned int hash = 0;

	for (; *name; name++)
		hash = hash * 31 + (unsigned char)*name;
	return &buckets[hash % BUCKET_COUNT];
}

static bool same_zone(const struct ktwheel_zone *a, const struct ktwheel_zone *b)
{
	if (strcmp(a->path ?: "", b->path ?: "") != 0)
		return false;
	if (strcmp(a->name, b->name) != 0 || a->first_offset != b->first_offset ||
	    a->count != b->count || memcmp(&a->rule, &b->rule, sizeof(a->rule)) != 0)
		return false;
	for (size_t i = 0; i < a->count; i++) {
		if (a->transitions[i].at != b->transitions[i].at ||
		    a->transitions[i].offset != b->transitions[i].offset)
			return false;
	}
	return true;
}

struct ktwheel_zone *ktw_zone_share(struct ktwheel_zone *fresh)
{
	struct ktwheel_zone **link = bucket_of(fresh->name), *shared;

	lock_table();
	while (*link && !same_zone(*link, fresh))
		link = &(*link)->next_in_bucket;
	if (!*link)
		*link = fresh;
	shared = *link;
	shared->users++;
	unlock_table();

	if (shared != fresh)
		ktw_zone_free(fresh);
	return shared;
}

void ktwheel_zone_close(struct ktwheel_zone *zone)
{
	lock_table();
	if (zone && !--zone->users) {
		struct ktwheel_zone **link = bucket_of(zone->name);

		while (*link != zone)
			link = &(*link)->next_in_bucket;
		*link = zone->next_in_bucket;
		ktw_zone_free(zone);
	}
	unlock_table();
}
