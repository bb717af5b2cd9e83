// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A burst of nonsense in shared memory, between calls and in the middle of them. The
 * wheel may fire anything meanwhile, but must stay whole and keep to its budgets.
 * Afterwards the timers are cancelled, and the wheel must agree with the model again.
 */
#include "model.h"

/* What a unit of budget may cost, at worst: a pass over the header's bitmap, and a line. */
#define ACCESSES_PER_UNIT	(2 * KTW_SEGMENTS_MAX / 64 + 4 * KTW_LINE_TIMERS)

static struct model *victim;
static unsigned int accesses_left;

static u64 draw_nonsense(struct model *model)
{
	u64 time;

	switch (model_draw(model, 4)) {
	case 0:
		return model_draw(model, 2) ? ~0ULL : 0;
	case 1:
		return model->draw(model->source, 8);
	default:
		time = model_draw_deadline(model) & ~KTW_WORD_STATE;
		return time | (model_draw(model, 2) ? KTW_STATE_ARMED : model_draw(model, 4));
	}
}

static u32 draw_index(struct model *model)
{
	return model_index(model, &model->timers[model_draw(model, MODEL_TIMERS)]);
}

/* Anything that a poster reads or writes, for a timer that exists. */
static void scribble(struct model *model)
{
	struct poster poster = poster_begin(model->wheel, draw_index(model), 0);
	unsigned int step = model->wheel->mappable ? model_draw(model, POSTER_LOADS_NEXT_LOOK) : 0;
	u64 *target = step ? poster_target(&poster, POSTER_ARMS + step) :
			     host_word(model->wheel, poster.index);

	*target = draw_nonsense(model);
}

/* The worst moment to write a word is just before the core's own access to it. */
static void scribble_on_target(u64 *target)
{
	struct model_timer *timer;
	u32 index;

	REQUIRE(accesses_left--);
	if (model_draw(victim, 4))
		return;
	for (timer = victim->timers; timer < victim->timers + MODEL_TIMERS; timer++) {
		index = model_index(victim, timer);
		if (ktw_table_find(&victim->wheel->table, index) &&
		    target == host_word(victim->wheel, index))
			*target = draw_nonsense(victim);
	}
}

static void request_anything(struct model *model)
{
	struct ktw_request request = { .index = draw_index(model) };
	u32 done;

	request.op = KTW_OP_ADD + model_draw(model, 3);
	if (request.op != KTW_OP_CANCEL) {
		request.flags = KTW_ABSOLUTE | (model_draw(model, 2) ? KTW_REPLACE : 0);
		request.time_ns = model_draw_deadline(model);
	}
	ktw_core_submit(model->wheel, &request, 1, &done);
}

static void call_under_fire(struct model *model)
{
	struct ktw_core *wheel = model->wheel;
	unsigned int budget = model_draw(model, 16);
	u32 indexes[16];

	victim = model;
	accesses_left = (budget + 2) * ACCESSES_PER_UNIT;
	before_word_access = scribble_on_target;
	switch (model_draw(model, 6)) {
	case 0:
		request_anything(model);
		break;
	case 1:
		budget = ktw_core_peek(wheel, indexes, budget);
		if (budget)
			ktw_core_describe(wheel, indexes[0]);
		ktw_core_consume(wheel, budget);
		break;
	case 2:
		if (wheel->mappable)
			ktw_core_kick(wheel);
		break;
	default:
		ktw_core_advance(wheel, (int)budget);
	}
	before_word_access = NULL;
}

/* The wheel never reads its promises back, so it would leave a forged one for a long time. */
static void repair(struct model *model, struct model_timer *timer)
{
	struct ktw_request cancel = { .index = model_index(model, timer), .op = KTW_OP_CANCEL };
	struct ktw_core *wheel = model->wheel;
	const struct ktw_line *line;

	REQUIRE(!host_replace_at(wheel, cancel.index, KTW_NEVER) && !host_submit(wheel, cancel));
	model_withdraw(model, timer);
	model_forget_details(timer);
	if (!wheel->mappable)
		return;
	line = ktw_ref_line(ktw_table_get(&wheel->table, cancel.index));
	*host_bound(wheel, cancel.index) = ktw_core_tick_time(wheel, line->tick);
	wheel->header->next_look_ns = ktw_core_tick_time(wheel, wheel->look_tick);
}

void model_step_nonsense(struct model *model, struct model_timer *timer)
{
	unsigned int rounds = model_draw(model, 64);

	before_word_access = NULL;
	while (rounds--) {
		scribble(model);
		if (!model_draw(model, 4))
			model_step_time(model, timer);
		if (!model_draw(model, 16))
			host_trim(model->wheel, draw_index(model));
		call_under_fire(model);
	}
	audit_wheel(model->wheel);
	for (timer = model->timers; timer < model->timers + MODEL_TIMERS; timer++)
		repair(model, timer);
}
