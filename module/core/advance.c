// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Advancing the wheel: which slot comes next, and whether its lines are looked at or moved down. */
#include "private.h"

/* How many elements of ktw_core.occupied one level takes. */
#define LEVEL_WORDS	(KTW_LEVEL_SLOTS / 64)

/*
 * With a tick shorter than this, lines are looked at on their way down a level. Nearly every
 * line has a tick to itself then, so each line whose deadlines were postponed would otherwise
 * cost an interrupt that finds nothing due.
 */
#define FINE_TICK_NS	100000U

/* What the occupied slots say about the work ahead. To "drain" a slot is to take its lines out. */
struct ktw_survey {
	u64 wake_tick;		/* the first tick with any work */
	u64 due_tick;		/* the first tick at which an occupied slot starts */
	u64 ready_start;	/* the start of the first slot that may be drained now */
	u32 ready_list;		/* that slot's index in ktw_base.slots */
};

/* @level must have an occupied slot. */
static u64 first_occupied_slot(const struct ktw_core *wheel, unsigned int level)
{
	const u64 *bitmap = &wheel->occupied[(size_t)level * LEVEL_WORDS];
	u64 slot = wheel->cursor >> (level * KTW_LEVEL_SHIFT);

	/* The search wraps, so the cursor's bitmap word is read again for the bits below it. */
	for (;; slot = (slot | 63) + 1) {
		u64 bits = bitmap[slot / 64 % LEVEL_WORDS] >> (slot % 64);

		if (bits)
			return slot + ktw_lowest_bit(bits);
	}
}

static struct ktw_survey survey_levels(const struct ktw_core *wheel)
{
	struct ktw_survey survey = { KTW_NO_TICK, KTW_NO_TICK, KTW_NO_TICK, 0 };
	u64 words = wheel->occupied_words;
	unsigned int level;

	for (level = 0; words; level++, words >>= LEVEL_WORDS) {
		u64 slot, start, wake;

		if (!(words % (1U << LEVEL_WORDS)))
			continue;
		slot = first_occupied_slot(wheel, level);
		start = ktw_slot_start(level, slot);
		wake = ktw_slot_wake(level, slot);
		survey.wake_tick = ktw_earlier(survey.wake_tick, wake);
		survey.due_tick = ktw_earlier(survey.due_tick, start);
		/* Choosing the earliest start puts due work ahead of any early cascade. */
		if (wake <= wheel->now_tick && start < survey.ready_start) {
			survey.ready_start = start;
			survey.ready_list = ktw_slot_list(level, slot);
		}
	}
	return survey;
}

/*
 * The tick for the next look: when the wheel next has work anyway, so that collecting the posts
 * costs no interrupt of its own.
 */
static u64 next_look_tick(const struct ktw_core *wheel, const struct ktw_survey *survey)
{
	if (survey->wake_tick > wheel->now_tick)
		return survey->wake_tick;
	return ktw_earlier(survey->due_tick, wheel->now_tick + 1);
}

/*
 * Moves lines to lower levels, from @node on. Their words are not read, and their
 * bounds stay valid.
 */
static int cascade(struct ktw_core *wheel, u32 *node, int units)
{
	u32 next = *node;

	for (; units > 0 && next < KTW_FIRST_HEAD; units--) {
		struct ktw_ref line = ktw_slot_take(wheel, &next);

		wheel->counters.cascaded++;
		ktw_slot_append(wheel, line, ktw_ref_line(line)->tick);
	}
	*node = next;
	return units;
}

/* No line is filed back into the slot being drained, so its head is updated once, at the end. */
static int drain_slot(struct ktw_core *wheel, u32 list, int units)
{
	u32 node = wheel->base->slots[list].next;

	if (list < KTW_LEVEL_SLOTS || wheel->tick_ns < FINE_TICK_NS)
		units = ktw_look_at_slot(wheel, &node, units);
	else
		units = cascade(wheel, &node, units);
	ktw_slot_join(wheel, KTW_FIRST_HEAD + list, node);
	return units;
}

/* Works in tick order for about @units of work. ktw_core_has_work() tells if more waits. */
void ktw_core_advance(struct ktw_core *wheel, int units)
{
	while (ktw_core_has_work(wheel)) {
		struct ktw_survey survey;

		if (wheel->collection.active) {
			units = ktw_collect(wheel, units);
			if (wheel->collection.active)
				break;
		}
		survey = survey_levels(wheel);
		if (unlikely(wheel->sweep_next < KTW_CAPACITY_MAX))
			survey.wake_tick = ktw_earlier(survey.wake_tick, wheel->now_tick);
		/* If that begins a collection, collect first: it may file lines earlier. */
		if (wheel->header && ktw_publish_next_look(wheel, next_look_tick(wheel, &survey)))
			continue;

		wheel->wake_tick = survey.wake_tick;
		wheel->due_tick = ktw_earlier(survey.due_tick, wheel->look_tick);
		wheel->cursor = ktw_earlier(wheel->now_tick, wheel->due_tick);
		ktw_release_gated(wheel);
		if (units <= 0 || !ktw_core_has_work(wheel))
			break;
		if (survey.ready_start != KTW_NO_TICK)
			units = drain_slot(wheel, survey.ready_list, units);
		else
			units = ktw_sweep(wheel, units);
	}
}

/*
 * Starts a "sweep": whenever the wheel has nothing else to do, it reads more lines, posted or
 * not, and files each by its earliest deadline. That finds a timer whose process was killed
 * after it armed the word, and before it posted the line or kicked.
 */
void ktw_core_start_sweep(struct ktw_core *wheel)
{
	/* A sweep that is under way may have passed that word already. */
	if (wheel->sweep_next == KTW_CAPACITY_MAX)
		wheel->sweep_next = 0;
	else if (wheel->sweep_next)
		wheel->sweep_again = true;
	wheel->wake_tick = ktw_earlier(wheel->wake_tick, wheel->now_tick);
}
