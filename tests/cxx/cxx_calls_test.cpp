// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* How times, results and errors pass between C++ and C, for wheels, timers and arrays. */
#include "harness.hpp"

#include <csignal>
#include <cstdlib>
#include <limits>
#include <random>
#include <sys/time.h>
#include <unistd.h>

using ktw::detail::to_ns;
using ktw::detail::to_wait_ms;
using std::chrono::duration;
using std::chrono::hours;
using std::chrono::steady_clock;

template <class Time, class = void>
constexpr bool is_deadline = false;
template <class Time>
constexpr bool is_deadline<Time, decltype(ktw::timer().start_at(Time()))> = true;

static_assert(is_deadline<steady_clock::time_point>);
static_assert(!is_deadline<std::chrono::system_clock::time_point> && !is_deadline<hours>);

TEST(durations_round_up_and_saturate)
{
	using limits = std::numeric_limits<double>;
	using seconds = duration<double>;

	EXPECT(to_ns(0s) == 0 && to_ns(30s) == 30 * KTWHEEL_SEC);
	EXPECT(to_ns(duration<int, std::pico>(1)) == 1 &&
	       to_ns(duration<int, std::pico>(1000)) == 1);
	EXPECT(to_ns(duration<short, std::ratio<1, 3>>(1)) == 333333334);
	EXPECT(to_ns(1.5ms) == 1500000 && to_ns(0.25ns) == 1 &&
	       to_ns(duration<float>(2)) == to_ns(2s));
	EXPECT(to_ns(-1ns) == 0 && to_ns(hours::min()) == 0 && to_ns(-0.5s) == 0);
	EXPECT(to_ns(hours::max()) == KTWHEEL_NEVER && to_ns(1e30s) == KTWHEEL_NEVER);
	EXPECT(to_ns(duration<uint64_t, std::micro>::max()) == KTWHEEL_NEVER);
	EXPECT(to_ns(seconds(limits::infinity())) == KTWHEEL_NEVER);
	EXPECT(to_ns(seconds(-limits::infinity())) == 0);
	EXPECT(to_ns(seconds(limits::quiet_NaN())) == KTWHEEL_NEVER);
}

#ifdef __SIZEOF_INT128__
template <class Period>
static void expect_exact(uint64_t count)
{
	const __uint128_t scaled = static_cast<__uint128_t>(count) * Period::num * KTWHEEL_SEC;
	const __uint128_t exact = (scaled + Period::den - 1) / Period::den;

	EXPECT(to_ns(duration<uint64_t, Period>(count)) ==
	       (exact < KTWHEEL_NEVER ? exact : KTWHEEL_NEVER));
}

TEST(whole_durations_of_any_size_match_wide_arithmetic)
{
	std::mt19937_64 random(1);

	for (int round = 0; round < 20000; round++) {
		const uint64_t count = random() >> round % 64;

		expect_exact<std::femto>(count);
		expect_exact<std::nano>(count);
		expect_exact<std::milli>(count);
		expect_exact<std::ratio<1, 90000>>(count);
		expect_exact<std::ratio<1001, 30000>>(count);
		expect_exact<std::ratio<86400>>(count);
	}
}
#endif

TEST(waits_round_up_and_only_never_has_no_limit)
{
	EXPECT(to_wait_ms(0ms) == 0 && to_wait_ms(-1ms) == 0);
	EXPECT(to_wait_ms(1ns) == 1 && to_wait_ms(1ms) == 1 && to_wait_ms(1001us) == 2);
	EXPECT(to_wait_ms(1000h) == INT_MAX);
	EXPECT(to_wait_ms(ktw::never) == -1 && to_wait_ms(hours::max()) == -1);
}

TEST(each_start_sets_its_deadline)
{
	ktw::wheel wheel(manual_clock());
	ktw::timer timer(wheel, [] {});

	wheel.advance(10s);
	const ktw::time_point now = wheel.now();

	EXPECT(now == ktw::time_point(10s));
	timer.start(2s);
	EXPECT(timer.deadline() == now + 2s);
	timer.start_from(3s, now - 1s);
	EXPECT(timer.deadline() == now + 2s);
	EXPECT(timer.refresh() && timer.deadline() == now + 3s);
	EXPECT(timer.refresh_from(now + 1s) && timer.deadline() == now + 4s);
	timer.start_at(now + 0.5s);
	EXPECT(timer.deadline() == now + 500ms);
	timer.start_periodic(1s, 5s);
	EXPECT(timer.deadline() == now + 1s);
	timer.start_periodic(now + 2s, 5s);
	EXPECT(timer.deadline() == now + 2s);
}

TEST(periodic_callback_gets_the_periods_elapsed)
{
	ktw::wheel wheel(manual_clock());
	uint64_t periods = 0;
	ktw::timer timer(wheel, [&](uint64_t count) { periods = count; });

	EXPECT(wheel.next_timeout() == ktw::never);
	timer.start_periodic(10ms, 20ms);
	EXPECT(wheel.next_timeout() > 0ms && wheel.next_timeout() <= 11ms);
	wheel.advance(55ms);
	EXPECT(wheel.dispatch(0ms) == 1 && periods == 3);
}

TEST(negative_times_are_due_and_huge_ones_never)
{
	ktw::wheel wheel;
	ktw::timer timer(wheel, [] {});

	timer.start(hours::min());
	EXPECT(wheel.dispatch(10s) == 1);
	timer.start_at(steady_clock::time_point::min());
	EXPECT(wheel.dispatch(10s) == 1);
	timer.start(hours::max());
	EXPECT(timer.deadline() == ktw::time_point::max());
	timer.start(ktw::never);
	EXPECT(timer.deadline() == ktw::time_point::max());
	timer.start_at(steady_clock::time_point::max());
	EXPECT(timer.deadline() == ktw::time_point::max());
	EXPECT(wheel.dispatch(-1ms) == 0);
}

TEST(default_clock_is_steady_clock_and_nothing_is_early)
{
	const auto begin = steady_clock::now();
	ktw::wheel wheel;
	ktw::timer timer(wheel, [] {});

	EXPECT(begin <= wheel.now());
	timer.start_at(begin + 20ms);
	EXPECT(wheel.dispatch(10s) == 1 && steady_clock::now() >= begin + 20ms);
	const auto idle_from = wheel.now();

	EXPECT(wheel.dispatch(1500us) == 0 && steady_clock::now() >= idle_from + 1500us);
}

TEST(signal_ends_a_wait_without_an_exception)
{
	const itimerval every_10ms = { { 0, 10000 }, { 0, 10000 } };
	ktw::wheel wheel;
	ktw::array array(1);
	uint32_t index;

	std::signal(SIGALRM, [](int) {});
	EXPECT(setitimer(ITIMER_REAL, &every_10ms, nullptr) == 0);
	EXPECT(wheel.dispatch(ktw::never) == 0 && array.read(&index, 1, ktw::never) == 0);
	alarm(0);
}

TEST(errors_are_system_errors_with_the_librarys_text)
{
	ktw::wheel wheel;
	ktw::timer timer(wheel, [] {});
	ktw::array array(4);

	EXPECT(error_of([&] { wheel.advance(1s); }) == EINVAL);
	EXPECT(error_of([&] { wheel.thread_stop(); }) == ESRCH);
	EXPECT(error_of([&] { timer.start_periodic(1s, -1s); }) == EINVAL);
	timer.start_at(wheel.now() + 1h);
	EXPECT(error_of([&] { timer.refresh(); }) == EINVAL);
	EXPECT(error_of([&] { array.set(4, array.now()); }) == ERANGE);
	EXPECT(error_of([&] { array.clear(4); }) == ERANGE);
	EXPECT(error_of([&] { array.deadline(4); }) == ERANGE);
	setenv("KTWHEEL_ENGINE", "steam", 1);
	EXPECT(error_of([] { ktw::wheel refused; }) == EINVAL);
	EXPECT(error_of([] { ktw::array refused(1); }) == EINVAL);
}

TEST(wheel_reports_its_options_and_counters)
{
	ktwheel_options options{};

	options.tick_ns = 2 * KTWHEEL_MSEC;
	ktw::wheel wheel(options);
	ktw::timer timer(wheel, [] {});

	options = wheel.get_options();
	EXPECT(options.tick_ns == 2 * KTWHEEL_MSEC);
	EXPECT(options.engine == (in_guest() ? KTWHEEL_ENGINE_KERNEL : KTWHEEL_ENGINE_USER));
	timer.start(1h);
	EXPECT(wheel.get_stats().pending == 1);

	const uint64_t before = wheel.get_stats().memory_bytes;

	wheel.reserve(100000);
	const uint64_t reserved = wheel.get_stats().memory_bytes;

	wheel.trim();
	EXPECT(reserved > before && wheel.get_stats().memory_bytes < reserved);
}

TEST(child_takes_a_wheel_over)
{
	ktw::wheel wheel;
	ktw::timer timer(wheel, [] {});

	EXPECT(passes_in_child([&] {
		wheel.after_fork();
		timer.start(1ms);
		EXPECT(wheel.dispatch(10s) == 1);
		timer = {};
	}));
}

TEST(array_sets_clears_and_reads)
{
	ktw::array array(4);
	const auto later =
		ktw::time_point(std::chrono::ceil<hours>(array.now().time_since_epoch())) + 1h;
	uint32_t indexes[4];

	array.grow(8);
	array.set(7, later);
	array.set(2, array.now() + 1ms);
	EXPECT(array.count() == 8 && array.get_stats().pending == 2);
	EXPECT(is_readable(array.fd(), 10s));
	EXPECT(array.read(indexes, 4, 0ms) == 1 && indexes[0] == 2);
	EXPECT(!array.deadline(2) && array.deadline(7) == later);

	const auto found = array.find(0);

	EXPECT(found && found->index == 7 && found->deadline == later);
	EXPECT(array.clear(7) && !array.clear(7) && !array.find(0));
}

TEST(array_moves_and_its_last_owner_closes_it)
{
	ktw::array first(1, manual_clock());
	const int fd = first.fd();
	uint32_t index;

	first.set(0, ktw::time_point(5ms));
	{
		ktw::array second = std::move(first);

		EXPECT(second.get_options().clock == KTWHEEL_CLOCK_MANUAL);
		second.advance(6ms);
		EXPECT(second.read(&index, 1, 0ms) == 1);
	}
	EXPECT(!is_open(fd));
}

TEST(array_signals_on_both_engines_and_attaches_on_the_kernels_only)
{
	ktw::array array(1);
	const int fd = dup(array.fd());
	sigset_t wanted;
	int signo;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGUSR1);
	sigprocmask(SIG_BLOCK, &wanted, nullptr);
	array.signal(SIGUSR1);
	if (in_guest()) {
		ktw::array::attach(fd).set(0, array.now() + 1ms);
		EXPECT(!is_open(fd));
	} else {
		EXPECT(error_of([&] { ktw::array::attach(fd); }) == EOPNOTSUPP && is_open(fd));
		array.set(0, array.now() + 1ms);
	}
	EXPECT(sigwait(&wanted, &signo) == 0 && array.clear(0));
}
