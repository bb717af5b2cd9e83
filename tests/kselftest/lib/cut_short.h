/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Leaves a wheel's shared memory as a set does that never finished. */
#ifndef KTWHEEL_TEST_CUT_SHORT_H
#define KTWHEEL_TEST_CUT_SHORT_H

#include "lib_helpers.h"

/* Does what a poster that is killed after @writes of its four writes would have done. */
static inline bool cut_a_set_short(int fd, uint32_t index, int writes)
{
	uint32_t number = index / KTW_SEGMENT_TIMERS, offset = index % KTW_SEGMENT_TIMERS;
	struct ktw_header *header = mmap(NULL, sizeof(*header), PROT_READ | PROT_WRITE, MAP_SHARED,
					 fd, 0);
	struct ktw_segment *segment = mmap(NULL, sizeof(*segment), PROT_READ | PROT_WRITE,
					   MAP_SHARED, fd, KTW_SEGMENT_OFFSET(number));

	if (header == MAP_FAILED || segment == MAP_FAILED)
		return false;
	segment->words[offset] = from_now(SOON) | KTW_STATE_ARMED;
	if (writes > 1)
		segment->posts.lines[offset / KTW_GROUP_TIMERS] |=
			1ULL << offset / KTW_LINE_TIMERS % 64;
	if (writes > 2)
		segment->posts.groups |= 1ULL << offset / KTW_GROUP_TIMERS;
	if (writes > 3)
		header->posted_segments[number / 64] |= 1ULL << number % 64;
	/* The mappings stay, since the end of one has the module repair the set. */
	return true;
}

#endif /* KTWHEEL_TEST_CUT_SHORT_H */
