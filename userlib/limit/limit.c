// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A limit's life, its signal, and the part of a set that is not inline. */
#include <pthread.h>
#include <stdlib.h>

#include "engine/fork.h"
#include "engine/targets.h"
#include "limit.h"

#define DEFAULT_TICK_NS	KTWHEEL_USEC

_Static_assert(KTWHEEL_LIMIT_ARMED == KTW_STATE_ARMED &&
	       (KTWHEEL_LIMIT_ARMED | KTWHEEL_LIMIT_EXPIRED) == KTW_STATE_HELD &&
	       KTWHEEL_LIMIT_LATEST + KTW_LIMIT_ON_CPU == KTW_NEVER,
	       "<ktwheel.h> repeats the word's encoding");

static struct ktw_engine *engine_of(const struct ktw_limit *self)
{
	return self->line.array->engine;
}

static bool is_on_user_engine(const struct ktw_limit_line *line)
{
	return ktw_array_options(line->array)->engine == KTWHEEL_ENGINE_USER;
}

static const u64 *bound_of(const struct ktw_limit_line *line)
{
	struct ktw_segment *segment = ktw_array_segment(line->array, line->index);

	return &segment->bounds[line->index % KTW_SEGMENT_TIMERS / KTW_LINE_TIMERS];
}

/*
 * An inline set takes a deadline that is no earlier than the bound to be in the future. The
 * helper thread can be far behind its bounds, so on the user engine every set reads the clock.
 */
static const u64 *bound_for_inline_sets(const struct ktw_limit_line *line)
{
	static const u64 after_every_deadline = KTW_NEVER;

	return is_on_user_engine(line) ? &after_every_deadline : bound_of(line);
}

int ktwheel_limit_open(struct ktwheel_limit **limit, const struct ktwheel_options *options)
{
	struct ktwheel_options known;
	struct ktw_limit *new;
	int err;

	if (!limit)
		return -EINVAL;
	*limit = NULL;
	err = ktw_import_options(&known, options);
	if (err)
		return err;
	if (!known.tick_ns)
		known.tick_ns = DEFAULT_TICK_NS;
	known.capacity = 0;

	new = calloc(1, sizeof(*new));
	if (!new)
		return -ENOMEM;
	err = -pthread_getcpuclockid(pthread_self(), &new->cpu_clock);
	if (!err)
		err = ktw_identity_get(&new->opener, 0);
	if (!err)
		err = ktw_limit_take_line(&new->line, &known);
	if (err) {
		ktw_identity_put(new->opener);
		free(new);
		return err;
	}
	new->head = (struct ktwheel_limit) {
		.word = ktw_array_word(new->line.array, new->line.index),
		.bound = bound_for_inline_sets(&new->line),
		.process = &ktw_fork_mark.generation,
		.opener = ktw_this_generation(),
	};
	*limit = &new->head;
	return 0;
}

static int set_target(struct ktw_limit *self, int signo)
{
	if (signo && ktw_identity_has_ended(self->opener))
		return -ESRCH;
	return engine_of(self)->ops->target(engine_of(self), &(struct ktw_target) {
		.first = self->line.index,
		.count = 1,
		.signo = signo,
		.pid = signo ? self->opener->id : 0,
		.flags = signo ? KTW_TARGET_THREAD : 0,
	});
}

void ktwheel_limit_close(struct ktwheel_limit *limit)
{
	struct ktw_limit *self = ktw_limit_of(limit);
	struct ktw_limit_line line;

	if (!limit)
		return;
	if (!ktwheel_limit_is_inherited(limit)) {
		if (self->signo)
			set_target(self, 0);
		ktw_word_store(ktw_limit_word(self), KTW_STATE_IDLE);
	}
	line = self->line;
	ktw_identity_put(self->opener);
	free(self);
	ktw_limit_return_line(&line);
}

int ktwheel_limit_signal(struct ktwheel_limit *limit, int signo)
{
	struct ktw_limit *self = ktw_limit_of(limit);
	int err, old;

	if (ktwheel_limit_is_inherited(limit))
		return -ECHILD;
	if (signo < 0 || signo > SIGRTMAX ||
	    (signo && ktw_limit_is_on_cpu(ktw_word_load(ktw_limit_word(self)))))
		return -EINVAL;
	/* Either expire_now() sees the signal, or the engine sees the word that it made held. */
	old = __atomic_exchange_n(&self->signo, signo, __ATOMIC_SEQ_CST);
	err = set_target(self, signo);
	if (err)
		__atomic_store_n(&self->signo, old, __ATOMIC_SEQ_CST);
	return err;
}

/* Whoever makes the word held sends the signal, so the engine sends no second one. */
static int expire_now(struct ktw_limit *self, u64 armed)
{
	int err, signo;

	if (!ktw_word_cas(ktw_limit_word(self), armed, ktw_word_deadline(armed) | KTW_STATE_HELD))
		return 0;
	signo = __atomic_load_n(&self->signo, __ATOMIC_SEQ_CST);
	err = signo ? ktw_send_signal(self->opener, signo, self->line.index) : 0;
	return err == -ESRCH ? 0 : err;
}

static int post(struct ktw_limit *self, u64 armed, u64 fallback)
{
	const struct ktw_limit_line *line = &self->line;
	u64 deadline = ktw_word_deadline(armed);
	int err;

	/*
	 * The limit may be clear again before the helper thread looks, and then the next set
	 * would wake that thread again. A stopped word beside the limit's gets the line filed.
	 */
	if (is_on_user_engine(line))
		ktw_word_store(ktw_limit_word(self) + 1, deadline | KTW_STATE_STOPPED);
	err = ktw_array_post(line->array, line->index, deadline,
			     ktw_array_segment(line->array, line->index));
	if (err)
		ktw_word_cas(ktw_limit_word(self), armed, fallback);
	return err;
}

int ktw_limit_finish_set(struct ktw_limit *self, u64 armed, u64 deadline, u64 fallback)
{
	int err = 0, saved_errno = errno;

	if (deadline <= ktw_engine_now(engine_of(self)))
		err = expire_now(self, armed);
	else if (ktw_word_deadline(armed) < ktw_word_load(bound_of(&self->line)))
		err = post(self, armed, fallback);
	errno = saved_errno;
	return err;
}

int ktwheel_limit_post(struct ktwheel_limit *limit, uint64_t deadline_ns)
{
	u64 armed = ktwheel_limit_round(deadline_ns) | KTW_STATE_ARMED;

	if (ktwheel_limit_is_inherited(limit))
		return -ECHILD;
	return ktw_limit_finish_set(ktw_limit_of(limit), armed, deadline_ns, KTW_STATE_IDLE);
}

int ktwheel_limit_deadline(struct ktwheel_limit *limit, uint64_t *deadline_ns)
{
	u64 word = ktw_word_load(ktw_limit_word(ktw_limit_of(limit)));
	u64 deadline = ktw_word_deadline(word);

	if (ktwheel_limit_is_inherited(limit))
		return -ECHILD;
	if (!ktw_limit_is_set(word))
		return -ENOENT;
	if (ktw_limit_is_on_cpu(word))
		return -EINVAL;
	*deadline_ns = deadline == KTWHEEL_LIMIT_LATEST ? KTWHEEL_NEVER : deadline;
	return 0;
}

uint64_t ktwheel_limit_now(const struct ktwheel_limit *limit)
{
	return ktw_engine_now(engine_of(ktw_limit_of(limit)));
}

int ktwheel_limit_advance(struct ktwheel_limit *limit, uint64_t delta_ns)
{
	return ktwheel_array_advance(ktw_limit_of(limit)->line.array, delta_ns);
}

int ktwheel_limit_get_options(const struct ktwheel_limit *limit, struct ktwheel_options *options)
{
	return ktwheel_array_get_options(ktw_limit_of(limit)->line.array, options);
}
