// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * The model's posters. Each stops between any two steps, goes on later, even in the
 * middle of a call into the core, or is replaced and so never finishes.
 */
#include "model.h"

/* Once the set has returned, the wheel owes the timer its expiry. */
static void note_return(struct model *model, const struct poster *poster)
{
	struct model_timer *timer = model_find(model, poster->index);

	if (timer->setter == poster)
		model_start_by_word(model, timer, poster->deadline);
	model->kicks += poster->kicked;
}

static void move_poster(struct model *model, struct poster *poster, unsigned int steps,
			bool may_call)
{
	for (; steps && poster->step != POSTER_DONE; steps--) {
		if (poster->step == POSTER_KICKS && !may_call)
			return;
		poster_step(poster);
		if (poster->step == POSTER_DONE)
			note_return(model, poster);
	}
}

static struct poster *draw_poster(struct model *model)
{
	return &model->posters[model_draw(model, MODEL_POSTERS)];
}

void model_interleave_poster(struct model *model)
{
	struct poster *poster = draw_poster(model);

	move_poster(model, poster, model_draw(model, 3), false);
}

void model_step_poster(struct model *model, struct model_timer *unused)
{
	struct poster *poster = draw_poster(model);

	move_poster(model, poster, model_draw(model, 12), true);
}

void model_step_set(struct model *model, struct model_timer *timer)
{
	struct poster set = poster_begin(model->wheel, model_index(model, timer),
					 model_draw_deadline(model));
	struct poster *poster = draw_poster(model);

	poster_step(&set);
	if (set.step == POSTER_REQUESTS) {
		REQUIRE(timer->pending && timer->deadline <= model->now);
		return;
	}
	model->deaths += poster->step != POSTER_DONE;
	model->word_writes++;
	*poster = set;
	model_insert(model, timer, poster->deadline, MODEL_NOT_OWED);
	timer->setter = poster;
	timer->first_place = 0;
	move_poster(model, poster, model_draw(model, 12), true);
}

/* The library kicks now and then with no need. */
void model_step_kick(struct model *model, struct model_timer *unused)
{
	ktw_core_kick(model->wheel);
}

/*
 * After a sweep the wheel owes every armed word its expiry, whatever became of the setter. The
 * sweep may have to follow one that is under way.
 */
void model_step_sweep(struct model *model, struct model_timer *unused)
{
	struct model_timer *timer;

	before_word_access = NULL;
	ktw_core_start_sweep(model->wheel);
	if (model_draw(model, 2))
		return;
	host_run_to(model->wheel, model->now);
	for (timer = model->timers; timer < model->timers + MODEL_TIMERS; timer++) {
		if (!timer->setter)
			continue;
		model_start_by_word(model, timer, timer->deadline);
		model->sweeps++;
	}
}

/* A process stops using a timer before it has the timer's chunk trimmed. */
void model_drop_stray_posters(struct model *model)
{
	struct poster *poster;

	for (poster = model->posters; poster < model->posters + MODEL_POSTERS; poster++) {
		if (!ktw_table_find(&model->wheel->table, poster->index))
			poster->step = POSTER_DONE;
	}
}
