// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Exceptions that leave a callback, and so pass through the C library. Built twice: with the
 * static library and with the shared one.
 */
#include "harness.hpp"

#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

namespace {

struct thrown {
	int id;
};

/* The id that @body throws, or 0. */
int thrown_by(const std::function<void()> &body)
{
	try {
		body();
	} catch (const thrown &exception) {
		return exception.id;
	}
	return 0;
}

/* Timers 1 to COUNT, each in a tick of its own and all due. Each logs its id and calls act. */
struct due_timers {
	static constexpr int COUNT = 5;

	ktw::wheel wheel;
	std::function<void(int id)> act;
	std::vector<int> ran;
	int released[COUNT + 1] = {};
	ktw::timer timers[COUNT + 1];

	due_timers()
	{
		for (int id = 1; id <= COUNT; id++)
			timers[id] = ktw::timer(wheel, [this, id, owned = track(released[id])] {
				ran.push_back(id);
				act(id);
			});
		/* In order: if the machine stalls, a deadline counts from when it was set. */
		for (int id = 1; id <= COUNT; id++)
			timers[id].start(id * 2ms);
		std::this_thread::sleep_for(COUNT * 2ms + 20ms);
	}

	void throw_from(int thrower)
	{
		act = [thrower](int id) {
			if (id == thrower)
				throw thrown{ id };
		};
	}

	/* As an event loop does it: only the descriptor says that there is work. */
	void dispatch_the_rest()
	{
		while (ran.size() < COUNT) {
			EXPECT(is_readable(wheel.fd(), 10s));
			wheel.dispatch(0ms);
		}
	}

	/* A callback cannot go by the descriptor: its own dispatch has read the other expiries. */
	void dispatch_nested()
	{
		while (ran.size() < COUNT)
			EXPECT(wheel.dispatch(10s));
	}

	void expect_the_rest_runs_in_order()
	{
		dispatch_the_rest();
		EXPECT(ran == std::vector<int>{ 1, 2, 3, 4, 5 });
		EXPECT(wheel.dispatch(0ms) == 0);
		EXPECT(!is_readable(wheel.fd()));
		expect_usable_and_released_once();
	}

	/* A call that the wheel still took for running would hang stop_sync, or keep a release. */
	void expect_usable_and_released_once()
	{
		bool fired = false;
		ktw::timer fresh(wheel, [&] { fired = true; });

		fresh.start(1ms);
		EXPECT(wheel.dispatch(ktw::never) == 1 && fired);
		std::thread([this] {
			for (ktw::timer &timer : timers)
				EXPECT(!timer.stop_sync());
		}).join();
		for (int id = 1; id <= COUNT; id++) {
			timers[id] = {};
			EXPECT(released[id] == 1);
		}
	}
};

} // namespace

TEST(comes_out_of_dispatch)
{
	due_timers due;

	due.throw_from(2);
	EXPECT(thrown_by([&] { due.dispatch_the_rest(); }) == 2);
	EXPECT(due.ran.size() == 2 && due.released[2] == 0);
	EXPECT(due.timers[3].deadline());
	due.expect_the_rest_runs_in_order();
}

TEST(descriptor_stays_readable_while_every_callback_throws)
{
	due_timers due;

	due.act = [](int id) { throw thrown{ id }; };
	EXPECT(is_readable(due.wheel.fd(), 10s));
	for (int id = 1; id <= due.COUNT; id++) {
		EXPECT(is_readable(due.wheel.fd(), 0ms));
		EXPECT(thrown_by([&] { due.wheel.dispatch(0ms); }) == id);
	}
	due.expect_the_rest_runs_in_order();
}

TEST(comes_out_of_run_which_can_run_again)
{
	due_timers due;

	due.throw_from(2);
	EXPECT(thrown_by([&] { due.wheel.run(); }) == 2);
	due.act = [&](int id) {
		if (id == due.COUNT)
			due.wheel.break_loop();
	};
	due.wheel.run();
	EXPECT(due.ran.size() == due.COUNT);
	due.expect_the_rest_runs_in_order();
}

TEST(comes_out_of_a_nested_dispatch_into_the_outer_callback)
{
	due_timers due;
	int caught = 0;

	due.act = [&](int id) {
		if (id == 1)
			caught = thrown_by([&] { due.dispatch_nested(); });
		if (id == 3)
			throw thrown{ id };
	};
	due.expect_the_rest_runs_in_order();
	EXPECT(caught == 3);
}

TEST(passes_through_both_of_two_nested_dispatches)
{
	due_timers due;

	due.act = [&](int id) {
		if (id > 3)
			return;
		due.timers[id] = {};
		if (id == 1)
			due.dispatch_nested();
		if (id == 3)
			throw thrown{ id };
	};
	EXPECT(thrown_by([&] { due.dispatch_the_rest(); }) == 3);
	EXPECT(due.released[1] == 1 && due.released[2] == 1 && due.released[3] == 1);
	due.expect_the_rest_runs_in_order();
}

TEST(timers_left_due_can_be_stopped_freed_and_restarted)
{
	due_timers due;

	due.throw_from(1);
	EXPECT(thrown_by([&] { due.dispatch_the_rest(); }) == 1);
	EXPECT(due.timers[2].stop());
	due.timers[3] = {};
	due.timers[4].start(1h);
	EXPECT(due.wheel.dispatch(ktw::never) == 1);
	EXPECT(due.ran == std::vector<int>{ 1, 5 });
	EXPECT(due.timers[4].stop());
	due.expect_usable_and_released_once();
}

TEST(timers_left_due_run_before_one_that_fell_due_later)
{
	due_timers due;

	due.throw_from(1);
	EXPECT(thrown_by([&] { due.dispatch_the_rest(); }) == 1);
	due.act = [](int) {};
	due.ran.clear();
	due.timers[1].start(2ms);
	std::this_thread::sleep_for(20ms);
	due.dispatch_the_rest();
	EXPECT(due.ran == std::vector<int>{ 2, 3, 4, 5, 1 });
}

TEST(periodic_timer_goes_on_after_it_throws)
{
	ktw::wheel wheel;
	int calls = 0;
	ktw::timer timer(wheel, [&] { throw thrown{ ++calls }; });

	timer.start_periodic(1ms, 2ms);
	for (int call = 1; call <= 3; call++)
		EXPECT(thrown_by([&] { wheel.dispatch(ktw::never); }) == call);
	EXPECT(timer.stop());
}

TEST(keyed_timer_that_throws_is_released_once_and_frees_its_id)
{
	int released = 0;
	ktwheel_setting setting{};

	setting.size = sizeof(setting);
	setting.flags = KTWHEEL_EXCLUSIVE;
	setting.fn = [](ktwheel *, uint64_t, uint64_t, void *) { throw thrown{ 7 }; };
	setting.arg = &released;
	setting.release = [](void *count) { ++*static_cast<int *>(count); };
	{
		ktw::wheel wheel;

		for (int round = 1; round <= 2; round++) {
			EXPECT(ktwheel_set(wheel.native_handle(), 7, &setting) == 0);
			EXPECT(thrown_by([&] { wheel.dispatch(ktw::never); }) == 7);
			EXPECT(released == round);
		}
	}
	EXPECT(released == 2);
}

TEST(stop_sync_returns_when_the_callback_throws)
{
	ktw::wheel wheel;
	std::thread stopper;
	ktw::timer timer(wheel, [&] {
		stopper = std::thread([&] { timer.stop_sync(); });
		/* The stop and the start of its wait are one step, under the wheel's lock. */
		while (timer.deadline())
			std::this_thread::sleep_for(1ms);
		throw thrown{ 1 };
	});

	timer.start_periodic(0ms, 1h);
	EXPECT(thrown_by([&] { wheel.dispatch(ktw::never); }) == 1);
	stopper.join();
}
