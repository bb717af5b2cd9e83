// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The set of entries: finding one by id, walking them all, and freeing one that nobody uses. */
#include <errno.h>
#include <stdlib.h>

#include "scheduler.h"

#define FIRST_BUCKET_COUNT 16

/* Ids are consecutive, so their low bits spread them evenly. */
static struct ktw_entry **bucket_of(const struct ktw_entries *entries, uint64_t id)
{
	return &entries->buckets[id & (entries->bucket_count - 1)];
}

struct ktw_entry *ktw_entries_next(const struct ktw_entries *entries, const struct ktw_entry *entry)
{
	struct ktw_cron_list *link = entry ? entry->order_link.next : entries->in_order.next;

	return link == &entries->in_order ? NULL : list_item(link, struct ktw_entry, order_link);
}

static void add_to_bucket(struct ktw_entries *entries, struct ktw_entry *entry)
{
	struct ktw_entry **bucket = bucket_of(entries, entry->id);

	entry->next_in_bucket = *bucket;
	*bucket = entry;
}

int ktw_entries_reserve(struct ktw_entries *entries)
{
	size_t bucket_count = 2 * entries->bucket_count ?: FIRST_BUCKET_COUNT;
	struct ktw_entry **buckets, *entry = NULL;

	if (entries->count < entries->bucket_count)
		return 0;
	buckets = calloc(bucket_count, sizeof(struct ktw_entry *));
	if (!buckets)
		return -ENOMEM;
	free(entries->buckets);
	entries->buckets = buckets;
	entries->bucket_count = bucket_count;
	while ((entry = ktw_entries_next(entries, entry))) {
		if (!entry->removed)
			add_to_bucket(entries, entry);
	}
	return 0;
}

void ktw_entries_insert(struct ktw_entries *entries, struct ktw_entry *entry)
{
	entry->references = 1;
	add_to_bucket(entries, entry);
	list_append(&entries->in_order, &entry->order_link);
	entries->count++;
}

void ktw_entries_erase(struct ktw_entries *entries, struct ktw_entry *entry)
{
	struct ktw_entry **link = bucket_of(entries, entry->id);

	while (*link != entry)
		link = &(*link)->next_in_bucket;
	*link = entry->next_in_bucket;
	entries->count--;
	entry->removed = true;
	entry->references--;
}

struct ktw_entry *ktw_entries_find(const struct ktw_entries *entries, uint64_t id)
{
	struct ktw_entry *entry = entries->count ? *bucket_of(entries, id) : NULL;

	while (entry && entry->id != id)
		entry = entry->next_in_bucket;
	return entry;
}

void ktw_entry_put(struct ktwheel_cron *cron, struct ktw_entry *entry)
{
	struct ktw_callout callout;

	if (--entry->references)
		return;
	list_remove(&entry->order_link);
	ktwheel_timer_free(entry->timer);
	ktw_zones_unfollow(entry->plan.zone);

	ktw_callout_begin(cron, &callout);
	if (entry->job.release)
		entry->job.release(entry->job.arg);
	ktwheel_schedule_free(entry->plan.schedule);
	free(entry);
	ktw_callout_end(cron, &callout);
}

/* Takes a reference to the entry after @link and returns it, unless its id is past @last_id. */
static struct ktw_entry *hold_next(struct ktw_entries *entries, struct ktw_cron_list *link,
				   uint64_t last_id)
{
	struct ktw_entry *next;

	if (link->next == &entries->in_order)
		return NULL;
	next = list_item(link->next, struct ktw_entry, order_link);
	if (next->id > last_id)
		return NULL;
	next->references++;
	return next;
}

void ktw_entries_walk(struct ktwheel_cron *cron, ktw_visit_fn *visit)
{
	struct ktw_entries *entries = &cron->entries;
	uint64_t last_id = entries->last_id;
	struct ktw_entry *entry, *next;

	for (entry = hold_next(entries, &entries->in_order, last_id); entry; entry = next) {
		if (!entry->removed)
			visit(cron, entry);
		/* ktw_entry_put() may drop the mutex, so take the reference to @next first. */
		next = hold_next(entries, &entry->order_link, last_id);
		ktw_entry_put(cron, entry);
	}
}
