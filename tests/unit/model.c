// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The core beside a naive sorted list. */
#include "model.h"

u64 model_draw(struct model *model, unsigned int below)
{
	return model->draw(model->source, 1) % below;
}

/* Every magnitude is about as likely, so every level is used. */
static u64 draw_span(struct model *model, unsigned int max_bits)
{
	u64 bits = model_draw(model, max_bits + 1);

	return bits ? model->draw(model->source, 8) >> (64 - bits) : 0;
}

static u64 sum(u64 a, u64 b)
{
	return a >= KTW_NEVER || b >= KTW_NEVER - a ? KTW_NEVER : a + b;
}

/* Mostly near, sometimes past, sometimes beyond the end of the clock. */
u64 model_draw_deadline(struct model *model)
{
	u64 span = draw_span(model, model_draw(model, 4) ? model->max_jump_bits : 64);

	/* Equal deadlines take a path of their own. */
	if (!model_draw(model, 4))
		return model->last_deadline;
	if (model_draw(model, 8))
		return model->now + span < span ? ~0ULL : model->now + span;
	return span < model->now ? model->now - span : 0;
}

/* Indexes straddle a chunk's edge, a leaf's edge and the end of the table. */
u32 model_index(const struct model *model, const struct model_timer *timer)
{
	static const u32 bases[] = {
		0, KTW_CHUNK_TIMERS - 12, KTW_CHUNK_TIMERS * KTW_LEAF_CHUNKS - 12,
		HOST_CAPACITY - MODEL_TIMERS / 4,
	};
	u32 number = timer - model->timers;

	return bases[number % 4] + number / 4;
}

struct model_timer *model_find(struct model *model, u32 index)
{
	struct model_timer *timer = model->timers;

	while (model_index(model, timer) != index)
		REQUIRE(++timer < model->timers + MODEL_TIMERS);
	return timer;
}

void model_withdraw(struct model *model, struct model_timer *timer)
{
	unsigned int from, to = 0;

	for (from = 0; from < model->pending; from++) {
		if (model->sorted[from] != timer)
			model->sorted[to++] = model->sorted[from];
	}
	model->pending = to;
	timer->pending = false;
	timer->setter = NULL;
}

void model_insert(struct model *model, struct model_timer *timer, u64 deadline, u64 due)
{
	unsigned int at;

	model_withdraw(model, timer);
	timer->pending = true;
	timer->deadline = deadline;
	timer->due = due;
	timer->first_place = due;
	timer->last_place = due;
	for (at = model->pending++; at && model->sorted[at - 1]->due > due; at--)
		model->sorted[at] = model->sorted[at - 1];
	model->sorted[at] = timer;
}

static void start(struct model *model, struct model_timer *timer, u64 deadline)
{
	u32 tick_ns = model->wheel->tick_ns;

	deadline = sum(deadline, 0);
	if (timer->has_timeout)
		timer->requested = deadline;
	else if (deadline > model->now)
		deadline = ktw_word_round(deadline);
	model->last_deadline = deadline;
	if (deadline > model->now) {
		model_insert(model, timer, deadline, due_time(deadline, tick_ns));
		return;
	}
	model_insert(model, timer, deadline, model->now);
	timer->last_place = due_time(model->now, tick_ns);
	/* It joins any timers that wait behind the gate already, whose tick may be earlier. */
	timer->first_place = model->gated ? 0 : model->now - model->now % tick_ns;
}

/* A word does not say when it was set, so a late one has no sure place until it has expired. */
void model_start_by_word(struct model *model, struct model_timer *timer, u64 deadline)
{
	model->last_deadline = deadline;
	model_insert(model, timer, deadline, due_time(deadline, model->wheel->tick_ns));
	if (deadline <= model->now) {
		timer->first_place = 0;
		timer->last_place = MODEL_NOT_OWED;
	}
}

/* A look at a posted line also expires its words that have passed within the current tick. */
static bool may_have_fired(const struct model *model, const struct model_timer *timer)
{
	return timer->deadline <= model->now &&
	       (model->wheel->mappable || timer->due <= model->now);
}

/* The wheel reports a deadline exactly if it recorded that, and else as the word has it. */
static u64 reported_deadline(const struct model_timer *timer)
{
	u64 rounded = (timer->deadline + 3) / 4 * 4;

	return (timer->requested + 3) / 4 * 4 == rounded ? timer->requested : rounded;
}

void model_forget_details(struct model_timer *timer)
{
	timer->cookie = 0;
	timer->timeout = 0;
	timer->requested = 0;
	timer->periodic = false;
	timer->has_timeout = false;
}

static void step_add(struct model *model, struct model_timer *timer)
{
	struct ktw_request request = { .index = model_index(model, timer), .op = KTW_OP_ADD };
	u64 deadline = model_draw_deadline(model);
	u64 timeout = deadline > model->now ? sum(deadline, 0) - model->now : 0;
	bool exists;

	request.flags = model_draw(model, 4);
	request.cookie = model_draw(model, 2) ? model->draw(model->source, 2) : 0;
	request.period_ns = model_draw(model, 4) ? 0 : draw_span(model, 64);
	request.time_ns = request.flags & KTW_ABSOLUTE ? deadline : timeout;
	exists = timer->pending && !(request.flags & KTW_REPLACE);

	REQUIRE(host_submit(model->wheel, request) == (exists ? -EEXIST : 0));
	if (exists)
		return;
	model_forget_details(timer);
	if (!model->wheel->mappable || request.cookie || request.period_ns ||
	    !(request.flags & KTW_ABSOLUTE)) {
		timer->cookie = request.cookie;
		timer->periodic = request.period_ns;
		timer->timeout = timer->periodic ? sum(request.period_ns, 0) : timeout;
		timer->has_timeout = true;
	}
	start(model, timer, request.flags & KTW_ABSOLUTE ? deadline : model->now + timeout);
}

static void step_refresh(struct model *model, struct model_timer *timer)
{
	static const u16 flags[] = { 0, KTW_ABSOLUTE, KTW_NEW_TIMEOUT };
	struct ktw_request request = { .index = model_index(model, timer), .op = KTW_OP_REFRESH };
	u64 timeout = timer->timeout;
	int expected = 0;

	request.flags = flags[model_draw(model, 3)];
	if (request.flags == KTW_ABSOLUTE)
		request.time_ns = model_draw_deadline(model);
	if (request.flags == KTW_NEW_TIMEOUT) {
		request.time_ns = draw_span(model, 64);
		timeout = sum(request.time_ns, 0);
	}
	if (!timer->pending)
		expected = -ENOENT;
	else if ((timer->periodic && !timeout) || (!request.flags && !timer->has_timeout))
		expected = -EINVAL;

	REQUIRE(host_submit(model->wheel, request) == expected);
	if (expected)
		return;
	timer->timeout = timeout;
	timer->has_timeout |= request.flags == KTW_NEW_TIMEOUT;
	start(model, timer,
	      request.flags == KTW_ABSOLUTE ? request.time_ns : sum(model->now, timeout));
}

static void step_cancel(struct model *model, struct model_timer *timer)
{
	struct ktw_request request = { .index = model_index(model, timer), .op = KTW_OP_CANCEL };

	REQUIRE(host_submit(model->wheel, request) == (timer->pending ? 0 : -ENOENT));
	timer->periodic &= !timer->pending;
	model_withdraw(model, timer);
}

static void step_query(struct model *model, struct model_timer *timer)
{
	struct ktw_query query = { .index = model_index(model, timer) };

	REQUIRE(ktw_core_query(model->wheel, &query) == (timer->pending ? 0 : -ENOENT));
	if (!timer->pending)
		return;
	REQUIRE(query.cookie == timer->cookie);
	REQUIRE(query.timeout_ns == timer->timeout);
	REQUIRE(query.deadline_ns == reported_deadline(timer));
	REQUIRE(!!(query.flags & KTW_QUERY_PERIODIC) == timer->periodic);
	REQUIRE(!(query.flags & KTW_QUERY_UNREAD) || may_have_fired(model, timer));
}

static void step_stop_word(struct model *model, struct model_timer *timer)
{
	u64 *word;

	if (!ktw_table_find(&model->wheel->table, model_index(model, timer)))
		return;
	word = host_word(model->wheel, model_index(model, timer));
	if (word_stopped(*word) == *word)
		return;
	*word = word_stopped(*word);
	model->word_writes++;
	model_withdraw(model, timer);
}

/* @ticket is zero for a read. */
static void check_record(struct model *model, const struct ktw_expiry *record, u64 ticket)
{
	struct model_timer *timer = model_find(model, record->index);
	u64 periods = 1, deadline = reported_deadline(timer);
	unsigned int i;

	REQUIRE(timer->pending && may_have_fired(model, timer));
	for (i = 0; i < model->pending; i++)
		REQUIRE(model->sorted[i]->last_place >= timer->first_place);
	REQUIRE(record->cookie == timer->cookie && !record->reserved);
	REQUIRE(record->deadline_ns == deadline);
	if (timer->periodic && deadline < model->now)
		periods += (model->now - deadline) / timer->timeout;
	REQUIRE(record->count == periods);

	model_withdraw(model, timer);
	if (ticket) {
		REQUIRE(*host_word(model->wheel, record->index) == ticket);
		model_start_by_word(model, timer, ticket & KTW_WORD_DEADLINE);
		model->claims++;
	} else if (timer->periodic) {
		start(model, timer, sum(deadline, periods * timer->timeout));
	}
	model->delivered++;
}

/* A read or a claim. It may take less than it peeked at, as after a fault. */
static void step_read(struct model *model, struct model_timer *unused)
{
	u64 hold_ns = model_draw(model, 4) ? 0 : 1 + draw_span(model, model->max_jump_bits);
	u64 ticket = hold_ns ? ktw_core_ticket(model->wheel, hold_ns) : 0;
	struct ktw_expiry records[16];
	unsigned int count, i;
	u32 indexes[16];

	count = ktw_core_peek(model->wheel, indexes, model_draw(model, 17));
	if (!model_draw(model, 4))
		count = model_draw(model, count + 1);
	for (i = 0; i < count; i++)
		records[i] = ktw_core_describe(model->wheel, indexes[i]);
	if (ticket)
		ktw_core_claim(model->wheel, count, ticket);
	else
		ktw_core_consume(model->wheel, count);
	REQUIRE(!ticket || (ticket & KTW_WORD_DEADLINE) >= sum(model->now, hold_ns));
	for (i = 0; i < count; i++)
		check_record(model, &records[i], ticket);
}

/* A jump of any size, or to the very moment that matters, or to just before it. */
void model_step_time(struct model *model, struct model_timer *timer)
{
	u64 limit = model->now + (1ULL << model->max_jump_bits);
	u64 now = model_draw(model, 2) ? timer->due : ktw_core_next_wake(model->wheel);

	if (now <= model->now || now > limit || model_draw(model, 2))
		now = model->now + draw_span(model, model->max_jump_bits);
	else
		now -= model_draw(model, 2);
	model->now = now < KTW_NEVER ? now : KTW_NEVER - 1;
	ktw_core_enter(model->wheel, now);
}

/* A small budget leaves the wheel in mid-slot for the operations that follow. */
static void step_advance(struct model *model, struct model_timer *unused)
{
	if (model_draw(model, 2))
		host_run_to(model->wheel, model->now);
	else
		ktw_core_advance(model->wheel, model_draw(model, 4));
}

/* It empties the chunk first, as a rule, since that would seldom come about by chance. */
static void step_trim(struct model *model, struct model_timer *chosen)
{
	u32 first = model_index(model, chosen) & ~(KTW_CHUNK_TIMERS - 1), pending = 0;
	bool exists = ktw_table_find(&model->wheel->table, first), empties = model_draw(model, 2);
	struct model_timer *timer;

	for (timer = model->timers; timer < model->timers + MODEL_TIMERS; timer++) {
		if (model_index(model, timer) - first >= KTW_CHUNK_TIMERS)
			continue;
		if (empties)
			step_cancel(model, timer);
		pending += timer->pending;
	}
	before_word_access = NULL;
	REQUIRE(ktw_core_count_pending(model->wheel, first) == pending);
	REQUIRE(host_trim(model->wheel, first) == (exists && !pending));
	model->trims += exists && !pending;
	for (timer = model->timers; timer < model->timers + MODEL_TIMERS; timer++) {
		if (!pending && model_index(model, timer) - first < KTW_CHUNK_TIMERS)
			model_forget_details(timer);
	}
	model_drop_stray_posters(model);
}

static void check_timer(struct model *model, struct model_timer *timer)
{
	struct ktw_core *wheel = model->wheel;
	struct ktw_ref ref = ktw_table_get(&wheel->table, model_index(model, timer));

	if (ktw_ref_line(ref)->unread & ktw_ref_bit(ref)) {
		REQUIRE(may_have_fired(model, timer));
		timer->last_place =
			ktw_earlier(timer->last_place, due_time(model->now, wheel->tick_ns));
	} else if (timer->due <= model->now) {
		REQUIRE(ktw_core_is_behind(wheel, wheel->now_tick) && ktw_core_has_work(wheel));
	} else {
		REQUIRE(ktw_core_next_wake(wheel) <= timer->due);
		REQUIRE(ktw_core_tick_time(wheel, wheel->due_tick) <= timer->due);
	}
}

static void check_wheel(struct model *model)
{
	struct ktw_core *wheel = model->wheel;
	unsigned int i;

	for (i = 0; i < model->pending; i++)
		check_timer(model, model->sorted[i]);
	REQUIRE(wheel->unread <= model->pending);
	REQUIRE(!ktw_core_has_gated(wheel) || ktw_core_is_behind(wheel, wheel->now_tick));
	ktw_core_leave(wheel, KTW_NEVER);
	if (wheel->header)
		REQUIRE(wheel->header->next_read_ns <= ktw_core_next_read(wheel) &&
			wheel->header->next_read_ns <= wheel->header->next_look_ns);
	if (++model->steps % 64 == 0)
		audit_wheel(wheel);
}

static struct model *interleaved;

static void interleave(u64 *target)
{
	model_interleave_poster(interleaved);
}

void model_step(struct model *model)
{
	/* Those from the first set on are for a mappable wheel alone. */
	static void (*const steps[])(struct model *, struct model_timer *) = {
		step_add, step_add, step_add, step_refresh, step_cancel, step_query, step_read,
		model_step_time, step_advance, step_advance,
		model_step_set, model_step_set, step_stop_word, model_step_poster,
		model_step_poster, model_step_kick,
	};
	struct model_timer *timer = &model->timers[model_draw(model, MODEL_TIMERS)];
	unsigned int choice = model_draw(model, 256), count = sizeof(steps) / sizeof(*steps);

	ktw_core_enter(model->wheel, model->now);
	model->gated = ktw_core_has_gated(model->wheel);
	interleaved = model;
	before_word_access = model->wheel->mappable && !model_draw(model, 4) ? interleave : NULL;
	if (choice == 255 && model->nonsense)
		model_step_nonsense(model, timer);
	else if (choice == 252 && model->wheel->mappable)
		model_step_sweep(model, timer);
	else if (choice >= 253)
		step_trim(model, timer);
	else
		steps[choice % (model->wheel->mappable ? count : count - 6)](model, timer);
	before_word_access = NULL;
	check_wheel(model);
}
