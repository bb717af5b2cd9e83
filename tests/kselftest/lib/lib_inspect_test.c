// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What a wheel tells about itself: its counters, the walk, and each timer's getters. */
#include "lib_engines.h"

TEST(the_headers_version_is_the_librarys)
{
	char version[32];

	snprintf(version, sizeof(version), "%d.%d.%d", KTWHEEL_VERSION_MAJOR, KTWHEEL_VERSION_MINOR,
		 KTWHEEL_VERSION_PATCH);
	EXPECT_STREQ(version, ktwheel_version());
}

TEST_F(engine, getters_give_what_the_timer_was_created_with)
{
	struct ktwheel_timer *timer;

	OPEN_WHEEL();
	for (uintptr_t i = 0; i < 5000; i++) {
		ASSERT_EQ(0, ktwheel_timer_new(&timer, self->wheel, ~(uint64_t)i, NULL, (void *)i,
					       NULL));
		ASSERT_EQ(~(uint64_t)i, ktwheel_timer_id(timer));
		ASSERT_EQ((void *)i, ktwheel_timer_arg(timer));
		ASSERT_EQ(self->wheel, ktwheel_timer_wheel(timer));
	}
}

static void note_pending(struct ktwheel *wheel, uint64_t id, uint64_t count, void *arg)
{
	struct probe *probe = arg;

	probe->result = ktwheel_timer_pending(probe->timer);
}

TEST_F(engine, a_timer_is_pending_from_its_start_until_its_callback_is_claimed)
{
	struct probe *probe = &self->probe;

	OPEN_WHEEL();
	ASSERT_EQ(0, ktwheel_timer_new(&probe->timer, self->wheel, 0, note_pending, probe, NULL));
	EXPECT_EQ(0, ktwheel_timer_pending(probe->timer));
	ASSERT_EQ(0, ktwheel_timer_start(probe->timer, TICK));
	EXPECT_EQ(1, ktwheel_timer_pending(probe->timer));
	pass_time(self->wheel, TICK);
	EXPECT_EQ(1, ktwheel_timer_pending(probe->timer));
	ASSERT_EQ(1, drain(self->wheel));
	EXPECT_EQ(0, probe->result);

	ASSERT_EQ(0, ktwheel_timer_start_periodic(probe->timer, 0, HOUR, 0));
	ASSERT_EQ(1, ktwheel_dispatch(self->wheel, PATIENCE_MS));
	EXPECT_EQ(1, probe->result);
	ASSERT_EQ(0, ktwheel_timer_stop(probe->timer));
	EXPECT_EQ(0, ktwheel_timer_pending(probe->timer));
}

TEST_F(engine, timers_that_were_started_and_stopped_are_not_pending)
{
	enum { TIMERS = 10000 };
	static struct ktwheel_timer *timers[TIMERS];
	struct ktwheel_stats stats = SIZED(ktwheel_stats);

	OPEN_WHEEL();
	for (int i = 0; i < TIMERS; i++) {
		ASSERT_EQ(0, ktwheel_timer_new(&timers[i], self->wheel, i, NULL, NULL, NULL));
		ASSERT_EQ(0, ktwheel_timer_start(timers[i], i ? HOUR : KTWHEEL_NEVER));
	}
	EXPECT_EQ(TIMERS, stats_of(self->wheel).pending);
	for (int i = 0; i < TIMERS; i++)
		ASSERT_EQ(0, ktwheel_timer_stop(timers[i]));
	ASSERT_EQ(0, ktwheel_get_stats(self->wheel, &stats));
	EXPECT_EQ(0, stats.pending);
	EXPECT_EQ(0, stats.fired);
}

/* Logs, in place of an id, how many timers are pending. */
static void log_pending(struct ktwheel *wheel, uint64_t id, uint64_t count, void *log)
{
	log_id(wheel, stats_of(wheel).pending, count, log);
}

TEST_F(engine, pending_counts_the_rest_of_a_batch_and_fired_counts_a_withdrawn_expiry)
{
	static struct id_log log;

	OPEN_WHEEL();
	for (int id = 0; id < 4; id++)
		ASSERT_EQ(0, ktwheel_add(self->wheel, id, 0, log_pending, &log));
	pass_time(self->wheel, 0);
	ASSERT_TRUE(readable(self->wheel, PATIENCE_MS));
	ASSERT_EQ(0, ktwheel_cancel(self->wheel, 0));
	ASSERT_EQ(3, drain(self->wheel));
	EXPECT_STREQ("2 1 0", logged_ids(&log));
	EXPECT_EQ(4, stats_of(self->wheel).fired);
}

TEST_F(engine, worst_lateness_is_the_longest_time_from_a_deadline_to_its_expiry)
{
	uint64_t deadline, late;

	OPEN_WHEEL();
	EXPECT_EQ(0, stats_of(self->wheel).worst_late_ns);
	/* It is half a tick before the first time at which the wheel can expire it. */
	deadline = (ktwheel_now(self->wheel) / TICK + 10) * TICK + TICK / 2;
	ASSERT_EQ(0, ktwheel_set(self->wheel, 1, &SETTING(.flags = KTWHEEL_ABSOLUTE,
							  .time_ns = deadline)));
	pass_time(self->wheel, 11 * TICK);
	ASSERT_EQ(1, drain(self->wheel));
	late = stats_of(self->wheel).worst_late_ns;
	EXPECT_LE(late, ktwheel_now(self->wheel) - deadline);
	if (TIME_IS_EXACT)
		EXPECT_GE(late, TICK / 2);
}

TEST_F(engine, only_an_unshared_kernel_wheel_enters_the_kernel_to_refresh)
{
	uint64_t before;

	OPEN_WHEEL();
	ASSERT_EQ(0, ktwheel_add(self->wheel, 1, HOUR, NULL, NULL));
	before = stats_of(self->wheel).kernel_calls;
	for (int i = 0; i < 10; i++) {
		pass_time(self->wheel, 0);
		ASSERT_EQ(0, ktwheel_refresh(self->wheel, 1));
	}
	EXPECT_EQ(ON_KERNEL && variant->flags ? 10 : 0,
		  stats_of(self->wheel).kernel_calls - before);
}

TEST_F(engine, stats_and_walk_follow_the_size_of_the_callers_struct)
{
	struct {
		struct ktwheel_stats stats;
		uint64_t newer;
	} longer = { { .size = sizeof(longer), .flags = 1 }, 1 };
	uint32_t cursor = 0;

	OPEN_WHEEL();
	EXPECT_EQ(-EINVAL, ktwheel_walk(self->wheel, &cursor, &(struct ktwheel_pending){}));
	EXPECT_EQ(-EINVAL, ktwheel_get_stats(self->wheel, &(struct ktwheel_stats){}));
	ASSERT_EQ(0, ktwheel_get_stats(self->wheel, &longer.stats));
	EXPECT_EQ(sizeof(longer), longer.stats.size);
	EXPECT_EQ(0, longer.stats.flags);
	EXPECT_EQ(0, longer.newer);
}

TEST_F(engine, walk_describes_each_pending_timer_once)
{
	enum { OBJECT, PERIODIC, UNREAD, ENDLESS, PENDING_IDS, STOPPED, FIRED };
	struct ktwheel_pending pending = SIZED(ktwheel_pending), found[PENDING_IDS] = {};
	struct ktwheel_timer *object, *other;
	uint32_t cursor = 0;
	uint64_t deadline;

	OPEN_WHEEL();
	EXPECT_EQ(0, ktwheel_walk(self->wheel, &cursor, &pending));
	deadline = ktwheel_now(self->wheel) + HOUR + 1;
	ASSERT_EQ(0, ktwheel_timer_new(&other, self->wheel, FIRED, NULL, NULL, NULL));
	ASSERT_EQ(0, ktwheel_timer_start(other, 0));
	ASSERT_EQ(1, ktwheel_dispatch(self->wheel, PATIENCE_MS));
	ASSERT_EQ(0, ktwheel_timer_new(&other, self->wheel, STOPPED, NULL, NULL, NULL));
	ASSERT_EQ(0, ktwheel_timer_start(other, HOUR) ?: ktwheel_timer_stop(other));
	ASSERT_EQ(0, ktwheel_timer_new(&object, self->wheel, OBJECT, NULL, &cursor, NULL));
	ASSERT_EQ(0, ktwheel_timer_start_at(object, deadline));
	ASSERT_EQ(0, set_probed(self->wheel, PERIODIC, HOUR, SEC, NULL, &self->probe));
	ASSERT_EQ(0, ktwheel_add(self->wheel, UNREAD, 0, NULL, NULL));
	ASSERT_EQ(0, ktwheel_add(self->wheel, ENDLESS, KTWHEEL_NEVER, NULL, NULL));

	cursor = 0;
	for (int i = 0; i < PENDING_IDS; i++) {
		ASSERT_EQ(1, ktwheel_walk(self->wheel, &cursor, &pending));
		ASSERT_LT(pending.id, PENDING_IDS);
		ASSERT_EQ(0, found[pending.id].size);
		found[pending.id] = pending;
	}
	EXPECT_EQ(0, ktwheel_walk(self->wheel, &cursor, &pending));
	EXPECT_EQ(object, found[OBJECT].timer);
	EXPECT_EQ(&cursor, found[OBJECT].arg);
	EXPECT_TRUE(is_deadline(found[OBJECT].deadline_ns, deadline));
	EXPECT_EQ(0, found[OBJECT].period_ns);
	EXPECT_EQ(NULL, found[PERIODIC].timer);
	EXPECT_EQ(SEC, found[PERIODIC].period_ns);
	EXPECT_EQ(KTWHEEL_NEVER, found[ENDLESS].deadline_ns);
}

TEST_F(engine, a_walk_may_free_and_trim_as_it_goes)
{
	enum { EACH_KIND = 2500 };
	struct ktwheel_pending pending = SIZED(ktwheel_pending);
	struct ktwheel_timer *timer;
	uint32_t cursor = 0;
	int visited = 0;

	OPEN_WHEEL();
	for (int id = 0; id < EACH_KIND; id++) {
		ASSERT_EQ(0, set_probed(self->wheel, id, HOUR, 0, NULL, &self->probe));
		ASSERT_EQ(0, ktwheel_timer_new(&timer, self->wheel, id, NULL, &self->probe,
					       probe_released));
		ASSERT_EQ(0, ktwheel_timer_start(timer, HOUR));
	}
	while (ktwheel_walk(self->wheel, &cursor, &pending) == 1) {
		if (pending.timer)
			ktwheel_timer_free(pending.timer);
		else
			ASSERT_EQ(0, ktwheel_cancel(self->wheel, pending.id));
		if (++visited % 500 == 0)
			ASSERT_EQ(0, ktwheel_trim(self->wheel));
	}
	EXPECT_EQ(2 * EACH_KIND, visited);
	EXPECT_EQ(2 * EACH_KIND, self->probe.releases);
}

TEST_HARNESS_MAIN
