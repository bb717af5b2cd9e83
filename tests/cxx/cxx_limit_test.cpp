// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Time limits in C++, and how scopes nest. */
#include "harness.hpp"

#include <csignal>
#include <stdexcept>
#include <thread>

static_assert(!std::is_copy_constructible_v<ktw::limit> &&
	      std::is_nothrow_move_constructible_v<ktw::limit>);
static_assert(!std::is_move_constructible_v<ktw::scoped_limit>);

static ktw::time_point at(std::chrono::nanoseconds time)
{
	return ktw::time_point(time);
}

TEST(a_scope_is_reached_on_the_real_clock_and_clears_at_its_end)
{
	ktw::limit limit;
	const auto start = limit.now();

	EXPECT(limit.get_options().engine ==
	       (in_guest() ? KTWHEEL_ENGINE_KERNEL : KTWHEEL_ENGINE_USER));
	{
		const ktw::scoped_limit scope(limit, 2ms);

		while (!limit.reached())
			std::this_thread::sleep_for(1ms);
		EXPECT(limit.now() >= start + 2ms);
	}
	EXPECT(!limit.reached() && !limit.deadline());
}

TEST(an_inner_scope_that_is_reached_leaves_the_outer_one_running)
{
	ktw::limit limit(manual_clock());
	const ktw::scoped_limit outer(limit, 10ms);

	{
		const ktw::scoped_limit inner(limit, at(1ms));

		limit.advance(1ms);
		EXPECT(limit.reached());
	}
	EXPECT(!limit.reached() && limit.deadline() == at(10ms));
	limit.advance(9ms);
	EXPECT(limit.reached());
}

TEST(an_inner_scope_cannot_outlast_the_outer_one)
{
	ktw::limit limit(manual_clock());
	const ktw::scoped_limit outer(limit, 1ms);

	{
		const ktw::scoped_limit inner(limit, ktw::never);

		limit.advance(1ms);
		EXPECT(limit.reached());
	}
	EXPECT(limit.reached());
}

TEST(an_outer_deadline_that_passed_in_an_inner_scope_is_reached_after_it)
{
	ktw::limit limit(manual_clock());
	const ktw::scoped_limit outer(limit, 2ms);

	{
		const ktw::scoped_limit inner(limit, 1ms);

		limit.advance(3ms);
	}
	EXPECT(limit.reached() && limit.deadline() == at(2ms));
}

TEST(a_cancel_in_an_inner_scope_reaches_the_outer_one)
{
	ktw::limit limit(manual_clock());

	{
		const ktw::scoped_limit outer(limit, 1h);
		{
			const ktw::scoped_limit inner(limit, 1s);

			std::thread([&] { limit.set(ktw::time_point()); }).join();
		}
		EXPECT(limit.reached());
	}
	EXPECT(!limit.reached());
}

TEST(an_exception_restores_the_deadline)
{
	ktw::limit limit(manual_clock());
	bool caught = false;

	limit.set(ktw::time_point::max());
	try {
		const ktw::scoped_limit scope(limit, -1s);

		if (limit.reached())
			throw std::runtime_error("out of time");
	} catch (const std::runtime_error &) {
		caught = true;
	}
	EXPECT(caught && !limit.reached() && limit.deadline() == ktw::time_point::max());
}

TEST(cpu_time_refuses_a_scope_and_a_signal)
{
	ktw::limit limit;

	limit.set_cpu(0s);
	EXPECT(error_of([&] { const ktw::scoped_limit scope(limit, 1s); }) == EINVAL);
	EXPECT(error_of([&] { limit.signal(SIGUSR1); }) == EINVAL);
	EXPECT(limit.reached());
	limit.clear();
	EXPECT(!limit.reached());
}
