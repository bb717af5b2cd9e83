// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The steps of ktw_array_set() and ktw_array_post(), so that a test can stop between them. */
#include "poster.h"

struct poster poster_begin(struct ktw_core *wheel, u32 index, u64 deadline)
{
	host_reserve(wheel, index);
	return (struct poster) {
		.wheel = wheel,
		.index = index,
		.deadline = ktw_word_round(ktw_time_clamp(deadline)),
		.step = POSTER_ARMS,
	};
}

u64 *poster_target(const struct poster *poster, enum poster_step step)
{
	struct ktw_core *wheel = poster->wheel;
	u32 segment = poster->index / KTW_SEGMENT_TIMERS;
	struct ktw_posts *posts = wheel->table.leaves[segment]->posts;

	switch (step) {
	case POSTER_ARMS:
		return host_word(wheel, poster->index);
	case POSTER_LOADS_BOUND:
		return host_bound(wheel, poster->index);
	case POSTER_POSTS_LINE:
		return &posts->lines[poster->index / KTW_GROUP_TIMERS % 64];
	case POSTER_POSTS_GROUP:
		return &posts->groups;
	case POSTER_POSTS_SEGMENT:
		return &wheel->header->posted_segments[segment / 64];
	case POSTER_LOADS_NEXT_LOOK:
		return &wheel->header->next_look_ns;
	case POSTER_LOADS_READ_COLLECTS:
		return &wheel->header->read_collects;
	default:
		return NULL;
	}
}

static bool must_kick(const struct poster *poster, u64 next_look)
{
	const struct ktw_core *wheel = poster->wheel;

	if (poster->deadline >= next_look)
		return false;
	return next_look == KTW_NEVER || next_look - poster->deadline >= wheel->tick_ns ||
	       poster->deadline <= wheel->now;
}

static enum poster_step take_step(struct poster *poster, u64 *target)
{
	switch (poster->step) {
	case POSTER_ARMS:
		if (ktw_word_state(*target) == KTW_STATE_HELD)
			return POSTER_REQUESTS;
		*target = poster->deadline | KTW_STATE_ARMED;
		return POSTER_LOADS_BOUND;
	case POSTER_LOADS_BOUND:
		return poster->deadline < *target ? POSTER_POSTS_LINE : POSTER_DONE;
	case POSTER_POSTS_LINE:
		*target |= 1ULL << (poster->index / KTW_LINE_TIMERS % 64);
		return POSTER_POSTS_GROUP;
	case POSTER_POSTS_GROUP:
		*target |= 1ULL << (poster->index / KTW_GROUP_TIMERS % 64);
		return POSTER_POSTS_SEGMENT;
	case POSTER_POSTS_SEGMENT:
		*target |= 1ULL << (poster->index / KTW_SEGMENT_TIMERS % 64);
		return POSTER_LOADS_NEXT_LOOK;
	case POSTER_LOADS_NEXT_LOOK:
		return must_kick(poster, *target) ? POSTER_LOADS_READ_COLLECTS : POSTER_DONE;
	case POSTER_LOADS_READ_COLLECTS:
		if (*target && poster->deadline <= poster->wheel->now)
			return POSTER_DONE;
		return POSTER_KICKS;
	case POSTER_KICKS:
		poster->kicked = true;
		ktw_core_kick(poster->wheel);
		return POSTER_DONE;
	case POSTER_REQUESTS:
		host_replace_at(poster->wheel, poster->index, poster->deadline);
		return POSTER_DONE;
	default:
		return POSTER_DONE;
	}
}

void poster_step(struct poster *poster)
{
	poster->step = take_step(poster, poster_target(poster, poster->step));
}

void poster_run_through(struct poster *poster, enum poster_step last)
{
	while (poster->step != POSTER_DONE && poster->step <= last)
		poster_step(poster);
}

void poster_finish(struct poster *poster)
{
	poster_run_through(poster, POSTER_LOADS_READ_COLLECTS);
	if (poster->step == POSTER_DONE)
		return;
	poster_step(poster);
	host_catch_up(poster->wheel);
}

bool poster_set(struct ktw_core *wheel, u32 index, u64 deadline)
{
	struct poster poster = poster_begin(wheel, index, deadline);

	poster_finish(&poster);
	return poster.kicked;
}
