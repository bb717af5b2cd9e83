// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The zone object, and its offset from UTC at an instant. */
#include <errno.h>
#include <stdlib.h>

#include "zone.h"

struct ktwheel_zone *ktw_zone_alloc(size_t count)
{
	struct ktwheel_zone *zone = calloc(1, sizeof(*zone) + count * sizeof(zone->transitions[0]));

	if (zone)
		zone->count = count;
	return zone;
}

void ktw_zone_free(struct ktwheel_zone *zone)
{
	free(zone->path);
	free(zone);
}

const char *ktwheel_zone_name(const struct ktwheel_zone *zone)
{
	return zone->name;
}

static size_t transitions_up_to(const struct ktwheel_zone *zone, int64_t sec)
{
	size_t low = 0, high = zone->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (zone->transitions[middle].at <= sec)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

struct ktw_span ktw_zone_span(const struct ktwheel_zone *zone, int64_t sec)
{
	size_t passed = transitions_up_to(zone, sec);
	struct ktw_transition last = { INT64_MIN, zone->first_offset };
	struct ktw_span span;

	if (passed)
		last = zone->transitions[passed - 1];
	if (passed < zone->count)
		return (struct ktw_span){ last.at, zone->transitions[passed].at, last.offset };

	span = ktw_rule_span(&zone->rule, sec);
	if (span.start < last.at)
		span.start = last.at;
	return span;
}

int64_t ktw_zone_instant(const struct ktwheel_zone *zone, int64_t local)
{
	/* No earlier instant can show @local, whatever the offset. Walk forward from here. */
	int64_t sec = local - ZONE_OFFSET_LIMIT;

	for (;;) {
		struct ktw_span span = ktw_zone_span(zone, sec);

		/* This is true if the clocks jumped to @local, or over it, at @sec. */
		if (sec + span.offset >= local)
			return sec;
		if (local - span.offset < span.end)
			return local - span.offset;
		sec = span.end;
	}
}

int ktwheel_zone_offset(const struct ktwheel_zone *zone, int64_t sec, int32_t *offset)
{
	if (!zone || !offset)
		return -EINVAL;
	if (!sec_in_range(sec))
		return -ERANGE;
	*offset = ktw_zone_span(zone, sec).offset;
	return 0;
}
