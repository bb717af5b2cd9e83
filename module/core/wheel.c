// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Turning the wheel: which slot comes next, and what becomes of each timer in it. */
#include "lists.h"

#define LEVEL_WORDS	(KTW_LEVEL_SLOTS / 64)

struct ktw_survey {
	u64 wake_tick;		/* the first tick with any work */
	u64 due_tick;		/* the first tick at which an occupied slot starts */
	u64 open_start;		/* of the slots that may be opened now, the first one's start */
	u32 open_list;		/* and its list */
};

/* @wheel must be zeroed. */
void ktw_wheel_init(struct ktw_wheel *wheel)
{
	u32 list;

	wheel->tick_ns = KTW_TICK_DEFAULT_NS;
	wheel->capacity = KTW_CAPACITY_DEFAULT;
	wheel->wake_tick = KTW_NO_TICK;
	for (list = 0; list < KTW_LISTS; list++) {
		wheel->lists[list].next = KTW_FIRST_HEAD + list;
		wheel->lists[list].prev = KTW_FIRST_HEAD + list;
	}
}

/*
 * Only for a wheel with no chunk yet. Zero picks the default. It forgets the
 * time, so the host may change clocks here.
 */
int ktw_wheel_configure(struct ktw_wheel *wheel, u64 tick_ns, u32 capacity)
{
	if (!tick_ns)
		tick_ns = KTW_TICK_DEFAULT_NS;
	if (tick_ns < KTW_TICK_MIN_NS || tick_ns > KTW_TICK_MAX_NS || capacity > KTW_CAPACITY_MAX)
		return -EINVAL;

	wheel->tick_ns = tick_ns;
	wheel->capacity = capacity ? capacity : KTW_CAPACITY_DEFAULT;
	wheel->now = 0;
	wheel->now_tick = 0;
	wheel->cursor = 0;
	return 0;
}

static u64 first_occupied_slot(const struct ktw_wheel *wheel, unsigned int level)
{
	const u64 *bitmap = &wheel->occupied[(size_t)level * LEVEL_WORDS];
	u64 slot = wheel->cursor >> (level * KTW_LEVEL_SHIFT);
	u64 end = slot + KTW_LEVEL_SLOTS;

	/* The cursor's word comes round again at the end, for its low bits. */
	for (; slot < end; slot = (slot | 63) + 1) {
		u64 bits = bitmap[slot / 64 % LEVEL_WORDS] >> (slot % 64);

		if (bits)
			return slot + ktw_lowest_bit(bits);
	}
	return KTW_NO_TICK;
}

static struct ktw_survey survey_levels(const struct ktw_wheel *wheel)
{
	struct ktw_survey survey = { KTW_NO_TICK, KTW_NO_TICK, KTW_NO_TICK, 0 };
	unsigned int level;

	for (level = 0; level < KTW_LEVELS; level++) {
		u64 slot = first_occupied_slot(wheel, level);
		u64 start, wake;

		if (slot == KTW_NO_TICK)
			continue;
		start = ktw_slot_start(level, slot);
		wake = ktw_slot_wake(level, slot);
		if (wake < survey.wake_tick)
			survey.wake_tick = wake;
		if (start < survey.due_tick)
			survey.due_tick = start;
		/* Going by start puts due work ahead of any early cascade. */
		if (wake <= wheel->now_tick && start < survey.open_start) {
			survey.open_start = start;
			survey.open_list = ktw_slot_list(level, slot);
		}
	}
	return survey;
}

/* No timer is due before this, though an early cascade may be. */
u64 ktw_wheel_next_due(const struct ktw_wheel *wheel)
{
	return ktw_wheel_tick_time(wheel, survey_levels(wheel).due_tick);
}

static __always_inline void expire_reached(struct ktw_wheel *wheel, struct ktw_ref ref)
{
	u64 late_ns = wheel->now - ref.timer->deadline;

	if (late_ns > wheel->counters.worst_late_ns)
		wheel->counters.worst_late_ns = late_ns;
	ktw_expire(wheel, ref);
}

static __always_inline void cascade(struct ktw_wheel *wheel, struct ktw_ref ref, u64 deadline)
{
	wheel->counters.cascaded++;
	ktw_file(wheel, ref, ktw_due_tick(wheel, deadline));
}

static __always_inline void refile(struct ktw_wheel *wheel, struct ktw_ref ref, u64 tick)
{
	trace_ktwheel_refile(wheel->id, ref.index, ref.timer->deadline);
	wheel->counters.refiled++;
	ktw_file(wheel, ref, tick);
}

/*
 * A deadline up to @due_ns has come. The fate of a one-shot is settled with the
 * process in one compare-and-swap at most.
 */
static __always_inline void reach_timer(struct ktw_wheel *wheel, struct ktw_ref ref, u64 due_ns)
{
	u64 filed = ktw_word_round(ref.timer->deadline), word, deadline;

	if (unlikely(ref.timer->periodic)) {
		if (filed <= due_ns)
			expire_reached(wheel, ref);
		else
			cascade(wheel, ref, filed);
		return;
	}

	word = ktw_word_load(ref.word);
	deadline = ktw_word_deadline(word);
	if (ktw_word_state(word) != KTW_STATE_ARMED) {
		if (!ktw_word_cas(ref.word, word, KTW_STATE_IDLE))
			goto lost;
		ktw_timer_mark_unlinked(ref.timer);
	} else if (deadline <= due_ns) {
		if (!ktw_word_cas(ref.word, word, deadline | KTW_STATE_HELD))
			goto lost;
		if (deadline != filed)
			ref.timer->deadline = deadline;
		expire_reached(wheel, ref);
	} else if (deadline != filed) {
		if (!ktw_word_cas(ref.word, word, word | KTW_WORD_MOVED))
			goto lost;
		ref.timer->deadline = deadline;
		refile(wheel, ref, ktw_due_tick(wheel, deadline));
	} else {
		cascade(wheel, ref, deadline);
	}
	return;

lost:
	/* The process could make us lose for ever, so look again next tick. */
	refile(wheel, ref, wheel->now_tick + 1);
}

/*
 * No timer is filed back into an open slot, so its head can be mended once, at
 * the end. Returns how many timers left it.
 */
static unsigned int drain_slot(struct ktw_wheel *wheel, u32 list, unsigned int budget)
{
	u64 due_ns = wheel->cursor * wheel->tick_ns;
	u32 node = wheel->lists[list].next;
	unsigned int done;

	for (done = 0; done < budget && ktw_node_is_timer(node); done++) {
		struct ktw_ref ref = ktw_node_timer(wheel, node);

		node = ref.timer->link.next;
		reach_timer(wheel, ref, due_ns);
	}
	ktw_list_join(wheel, KTW_FIRST_HEAD + list, node);
	wheel->armed -= done;
	return done;
}

/* Handles up to @budget timers, in tick order. ktw_wheel_has_work() tells if more wait. */
void ktw_wheel_advance(struct ktw_wheel *wheel, unsigned int budget)
{
	while (ktw_wheel_has_work(wheel)) {
		struct ktw_survey survey = survey_levels(wheel);

		wheel->wake_tick = survey.wake_tick;
		wheel->cursor = wheel->now_tick;
		if (survey.due_tick < wheel->cursor)
			wheel->cursor = survey.due_tick;
		if (!budget || !ktw_wheel_has_work(wheel))
			break;
		budget -= drain_slot(wheel, survey.open_list, budget);
	}
}
