// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Timer objects: each way to start one, refresh, stop and free. */
#include "lib_fixture.h"

enum state { NEW, PENDING, PERIODIC, DUE, FIRED, STOPPED, STATES };

static int enter_state(struct ktwheel *wheel, struct ktwheel_timer *timer, enum state state)
{
	switch (state) {
	case PENDING:
		return ktwheel_timer_start(timer, HOUR);
	case PERIODIC:
		return ktwheel_timer_start_periodic(timer, 0, TICK, 0);
	case DUE:
		return ktwheel_timer_start_at(timer, 0) ?: !readable(wheel, PATIENCE_MS);
	case FIRED:
		return ktwheel_timer_start(timer, 0) ?: drain_after(wheel, 0) != 1;
	case STOPPED:
		return ktwheel_timer_start(timer, HOUR) ?: ktwheel_timer_stop(timer);
	default:
		return 0;
	}
}

TEST_F(lib, new_timer_is_stopped)
{
	uint64_t deadline;

	NEW_TIMER(probe_fired);
	EXPECT_EQ(-ENOENT, ktwheel_timer_deadline(self->timer, &deadline));
	EXPECT_EQ(-ENOENT, ktwheel_timer_refresh(self->timer));
	EXPECT_EQ(-ENOENT, ktwheel_timer_stop(self->timer));
	EXPECT_EQ(-ENOENT, ktwheel_timer_stop_sync(self->timer));
	EXPECT_EQ(0, drain_after(self->wheel, 0));
	ktwheel_timer_free(NULL);
}

TEST_F(lib, start_works_from_every_state)
{
	for (enum state state = 0; state < STATES; state++) {
		uint64_t start;

		NEW_TIMER(probe_fired);
		ASSERT_EQ(0, enter_state(self->wheel, self->timer, state));
		start = ktwheel_now(self->wheel);
		ASSERT_EQ(0, ktwheel_timer_start(self->timer, SOON));
		EXPECT_EQ(1, ktwheel_dispatch(self->wheel, PATIENCE_MS));
		EXPECT_GE(self->probe.fired_ns, start + SOON)
			TH_LOG("from state %d", state);
		EXPECT_EQ(TIMER_ID, self->probe.id);
		EXPECT_EQ(0, deadline_of(self->timer));
		EXPECT_EQ(0, drain_after(self->wheel, SOON));
	}
}

TEST_F(lib, stop_works_from_every_state)
{
	for (enum state state = 0; state < STATES; state++) {
		bool pending = state == PENDING || state == PERIODIC || state == DUE;

		NEW_TIMER(probe_fired);
		ASSERT_EQ(0, enter_state(self->wheel, self->timer, state));
		EXPECT_EQ(pending, deadline_of(self->timer) || state == DUE);
		EXPECT_EQ(pending ? 0 : -ENOENT, ktwheel_timer_stop(self->timer))
			TH_LOG("from state %d", state);
		EXPECT_EQ(-ENOENT, ktwheel_timer_stop(self->timer));
		EXPECT_EQ(0, drain_after(self->wheel, TICK));
	}
}

TEST_F(lib, free_works_from_every_state_and_leaves_nothing_behind)
{
	/* So that each timer takes over the index of the one before. */
	self->options.capacity = 1;
	REOPEN_WHEEL();
	for (enum state state = 0; state < STATES; state++) {
		NEW_TIMER(probe_fired);
		EXPECT_EQ(-ENOENT, ktwheel_timer_refresh(self->timer));
		EXPECT_EQ(0, drain_after(self->wheel, TICK));
		ASSERT_EQ(0, enter_state(self->wheel, self->timer, state));
		ktwheel_timer_free(self->timer);
		EXPECT_EQ(state + 1, self->probe.releases);
	}
}

TEST_F(lib, past_deadline_is_due_at_once_but_never_inline)
{
	NEW_TIMER(probe_fired);
	ASSERT_EQ(0, ktwheel_timer_start_at(self->timer, 1));
	EXPECT_EQ(0, self->probe.calls);
	EXPECT_EQ(1, ktwheel_dispatch(self->wheel, 0));
}

TEST_F(lib, deadlines_across_a_tick_are_never_early)
{
	NEW_TIMER(probe_fired);
	for (uint64_t offset = 0; offset <= TICK; offset += TICK / 8 - 1) {
		uint64_t deadline = (ktwheel_now(self->wheel) / TICK + 1) * TICK + offset;

		ASSERT_EQ(0, ktwheel_timer_start_at(self->timer, deadline));
		ASSERT_EQ(1, ktwheel_dispatch(self->wheel, -1));
		EXPECT_GE(self->probe.fired_ns, deadline);
		if (time_is_bounded())
			EXPECT_LE(self->probe.fired_ns, deadline + TICK + TICK / 2);
	}
}

TEST_F(lib, start_moves_a_deadline_either_way)
{
	static const uint64_t hours[] = { 2, 3, 2, 1, 4, 1 };
	uint64_t now = ktwheel_now(self->wheel);

	NEW_TIMER(probe_fired);
	for (size_t i = 0; i < ARRAY_SIZE(hours); i++) {
		ASSERT_EQ(0, ktwheel_timer_start_from(self->timer, hours[i] * HOUR, now));
		EXPECT_TRUE(is_deadline(deadline_of(self->timer), now + hours[i] * HOUR));
	}
}

TEST_F(lib, start_can_come_back_after_the_engine_filed_a_later_deadline)
{
	NEW_TIMER(probe_fired);
	ASSERT_EQ(0, ktwheel_timer_start(self->timer, SOON));
	ASSERT_EQ(0, ktwheel_timer_start(self->timer, HOUR));
	ASSERT_EQ(0, drain_after(self->wheel, SOON));
	ASSERT_EQ(0, ktwheel_timer_start(self->timer, SOON));
	EXPECT_EQ(1, drain_after(self->wheel, SOON));
}

TEST_F(lib, refresh_counts_from_the_cached_time_and_never_goes_earlier)
{
	uint64_t now = ktwheel_now(self->wheel);

	NEW_TIMER(probe_fired);
	ASSERT_EQ(0, ktwheel_timer_start_from(self->timer, HOUR, now));
	ASSERT_EQ(0, ktwheel_timer_refresh_from(self->timer, now + SEC));
	EXPECT_TRUE(is_deadline(deadline_of(self->timer), now + SEC + HOUR));
	ASSERT_EQ(0, ktwheel_timer_refresh_from(self->timer, now));
	EXPECT_TRUE(is_deadline(deadline_of(self->timer), now + SEC + HOUR));
	ASSERT_EQ(0, ktwheel_timer_refresh_from(self->timer, KTWHEEL_NEVER - 1));
	EXPECT_EQ(KTWHEEL_NEVER, deadline_of(self->timer));
}

TEST_F(lib, refresh_uses_the_timeout_of_the_last_start)
{
	uint64_t now = ktwheel_now(self->wheel);

	NEW_TIMER(probe_fired);
	ASSERT_EQ(0, ktwheel_timer_start_from(self->timer, HOUR, now));
	ASSERT_EQ(0, ktwheel_timer_start_from(self->timer, 2 * HOUR, now));
	ASSERT_EQ(0, ktwheel_timer_refresh_from(self->timer, now + SEC));
	EXPECT_TRUE(is_deadline(deadline_of(self->timer), now + SEC + 2 * HOUR));
	ASSERT_EQ(0, ktwheel_timer_start_at(self->timer, now + 3 * HOUR));
	EXPECT_EQ(-EINVAL, ktwheel_timer_refresh(self->timer));
	EXPECT_TRUE(is_deadline(deadline_of(self->timer), now + 3 * HOUR));
}

TEST_F(lib, refresh_restarts_a_fired_timer_but_not_a_stopped_one)
{
	NEW_TIMER(probe_fired);
	ASSERT_EQ(0, ktwheel_timer_start(self->timer, SOON));
	ASSERT_EQ(1, drain_after(self->wheel, SOON));
	ASSERT_EQ(0, ktwheel_timer_refresh(self->timer));
	ASSERT_EQ(1, drain_after(self->wheel, SOON));
	EXPECT_EQ(-ENOENT, ktwheel_timer_stop(self->timer));
	EXPECT_EQ(-ENOENT, ktwheel_timer_refresh(self->timer));

	ASSERT_EQ(0, ktwheel_timer_start(self->timer, SOON));
	ASSERT_EQ(0, ktwheel_timer_stop(self->timer));
	EXPECT_EQ(-ENOENT, ktwheel_timer_refresh(self->timer));
	EXPECT_EQ(0, drain_after(self->wheel, SOON));
}

TEST_F(lib, periodic_timer_counts_missed_periods_and_keeps_its_phase)
{
	const uint64_t period = 3 * MSEC + 1;
	uint64_t first = ktwheel_now(self->wheel) + SOON;

	NEW_TIMER(probe_fired);
	ASSERT_EQ(0, ktwheel_timer_start_periodic(self->timer, first, period, KTWHEEL_ABSOLUTE));
	for (int turn = 1; turn <= 4; turn++) {
		uint64_t before, next;

		sleep_past(turn * period);
		before = ktwheel_now(self->wheel);
		ASSERT_EQ(1, ktwheel_dispatch(self->wheel, 0));
		next = first + self->probe.periods * period;
		EXPECT_TRUE(is_deadline(deadline_of(self->timer), next));
		EXPECT_LE(next - period, self->probe.fired_ns);
		EXPECT_GT(next + TICK, before);
	}
}

TEST_F(lib, refresh_pushes_a_periodic_timer_one_period_back)
{
	uint64_t now = ktwheel_now(self->wheel);

	NEW_TIMER(probe_fired);
	ASSERT_EQ(0, ktwheel_timer_start_periodic(self->timer, SOON, HOUR, 0));
	ASSERT_EQ(0, ktwheel_timer_refresh_from(self->timer, now));
	EXPECT_TRUE(is_deadline(deadline_of(self->timer), now + HOUR));
	EXPECT_EQ(0, drain_after(self->wheel, SOON));
}

TEST_F(lib, bad_periodic_start_changes_nothing)
{
	NEW_TIMER(probe_fired);
	ASSERT_EQ(0, ktwheel_timer_start(self->timer, KTWHEEL_NEVER));
	EXPECT_EQ(-EINVAL, ktwheel_timer_start_periodic(self->timer, 0, 0, 0));
	EXPECT_EQ(-EINVAL, ktwheel_timer_start_periodic(self->timer, 0, SEC, KTWHEEL_EXCLUSIVE));
	EXPECT_EQ(KTWHEEL_NEVER, deadline_of(self->timer));
}

TEST_F(lib, object_ids_are_shared_freely_and_unrelated_to_keys)
{
	for (int i = 0; i < 2; i++) {
		NEW_TIMER(probe_fired);
		ASSERT_EQ(0, ktwheel_timer_start(self->timer, 0));
	}
	EXPECT_EQ(-ENOENT, ktwheel_cancel(self->wheel, TIMER_ID));
	EXPECT_EQ(0, ktwheel_add(self->wheel, TIMER_ID, 0, probe_fired, &self->probe));
	EXPECT_EQ(3, drain_after(self->wheel, 0));
}

TEST_F(lib, start_many_gives_each_timer_its_own_time)
{
	enum { COUNT = 5000 };	/* more than the device takes in one batch */
	static struct ktwheel_timer *timers[COUNT];
	static uint64_t times[COUNT];
	uint64_t now = ktwheel_now(self->wheel);

	for (int i = 0; i < COUNT; i++) {
		NEW_TIMER(probe_fired);
		timers[i] = self->timer;
		times[i] = now + HOUR + i * USEC;
	}
	ASSERT_EQ(0, enter_state(self->wheel, timers[1], PERIODIC));
	ASSERT_EQ(0, enter_state(self->wheel, timers[2], DUE));
	ASSERT_EQ(0, ktwheel_timer_start_many(self->wheel, timers, times, COUNT, KTWHEEL_ABSOLUTE));
	for (int i = 0; i < COUNT; i++) {
		ASSERT_TRUE(is_deadline(deadline_of(timers[i]), times[i]));
		times[i] = i % 2 ? SOON : 2 * HOUR;
	}
	EXPECT_EQ(0, drain_after(self->wheel, TICK));

	ASSERT_EQ(0, ktwheel_timer_start_many(self->wheel, timers, times, COUNT, 0));
	EXPECT_EQ(COUNT / 2, drain_after(self->wheel, SOON));
	ASSERT_EQ(0, ktwheel_timer_refresh_from(timers[0], now + HOUR));
	EXPECT_TRUE(is_deadline(deadline_of(timers[0]), now + 3 * HOUR));
}

TEST_F(lib, start_many_takes_the_last_time_of_a_repeated_timer)
{
	static const uint64_t times[] = { HOUR, 0, 2 * HOUR, SOON };
	struct ktwheel_timer *timers[ARRAY_SIZE(times)];

	NEW_TIMER(probe_fired);
	for (size_t i = 0; i < ARRAY_SIZE(timers); i++)
		timers[i] = self->timer;
	/* So that the last time, unlike the others, could go through the shared word. */
	ASSERT_EQ(0, ktwheel_timer_start(self->timer, HOUR + SEC));
	ASSERT_EQ(0, ktwheel_timer_start_many(self->wheel, timers, times, 3, 0));
	EXPECT_EQ(0, drain_after(self->wheel, SOON));
	EXPECT_GT(deadline_of(self->timer), ktwheel_now(self->wheel) + HOUR);
	ASSERT_EQ(0, ktwheel_timer_start_many(self->wheel, timers, times, 4, 0));
	EXPECT_EQ(1, drain_after(self->wheel, SOON));
}

TEST_F(lib, bad_start_many_starts_none)
{
	static const uint64_t times[] = { HOUR, HOUR };
	struct ktwheel_timer *timers[2];
	struct ktwheel *another;

	NEW_TIMER(probe_fired);
	timers[0] = self->timer;
	ASSERT_EQ(0, ktwheel_open(&another, &self->options));
	ASSERT_EQ(0, ktwheel_timer_new(&timers[1], another, 0, NULL, NULL, NULL));
	EXPECT_EQ(-EINVAL, ktwheel_timer_start_many(self->wheel, timers, times, 2, 0));
	EXPECT_EQ(-EINVAL, ktwheel_timer_start_many(self->wheel, timers, times, 1, 1U << 31));
	EXPECT_EQ(0, ktwheel_timer_start_many(self->wheel, NULL, NULL, 0, 0));
	EXPECT_EQ(0, deadline_of(timers[0]));
	EXPECT_EQ(0, deadline_of(timers[1]));
	ktwheel_close(another);
}

TEST_F(lib, cached_time_near_the_end_of_the_clock_saturates)
{
	const uint64_t half = (UINT64_C(1) << 62) - 1;

	NEW_TIMER(probe_fired);
	ASSERT_EQ(0, ktwheel_timer_start(self->timer, 100 * SEC));
	ASSERT_EQ(0, ktwheel_timer_start_from(self->timer, half, half));
	EXPECT_EQ(KTWHEEL_NEVER, deadline_of(self->timer));
}

TEST_HARNESS_MAIN
