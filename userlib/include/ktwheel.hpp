// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * libktwheel for C++17: classes that own the handles of <ktwheel.h>. See ktwheel-cxx(3).
 *
 * A member function does what the C function of the same name does, and throws
 * std::system_error where that fails. "Not pending" is a result, never an error.
 * Times are rounded up. A negative time counts as zero, and one too large as ktw::never.
 *
 * Every class but scoped_limit can be moved, and none copied. A moved-from object is empty:
 * it may be destroyed or assigned to, and native_handle() gives nullptr.
 */
#ifndef KTWHEEL_HPP
#define KTWHEEL_HPP

#include <cerrno>
#include <chrono>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <ratio>
#include <system_error>
#include <type_traits>
#include <utility>

#include <ktwheel.h>

namespace ktw {

/* A time on a wheel's clock. On the default clock, steady_clock::now() gives one too. */
template <class Duration>
using basic_time_point = std::chrono::time_point<std::chrono::steady_clock, Duration>;
using time_point = basic_time_point<std::chrono::nanoseconds>;

/* As a timeout, keeps a timer pending but never due. As a wait, has no limit. */
inline constexpr std::chrono::nanoseconds never = std::chrono::nanoseconds::max();

namespace detail {

/* Overrides what(), since std::system_error would append strerror()'s text to the message. */
class error : public std::system_error {
public:
	explicit error(int result)
		: std::system_error(-result, std::generic_category(), ktwheel_strerror(result))
	{
	}

	const char *what() const noexcept override
	{
		return ktwheel_strerror(-code().value());
	}
};

/* Out of line, so that a call which succeeds pays only for one test. */
[[noreturn, gnu::cold, gnu::noinline]] inline void fail(int result)
{
	throw error(result);
}

inline int check(int result)
{
	if (result < 0)
		fail(result);
	return result;
}

/* For a call that gives 0, or @refusal, which is a result and not an error. */
inline bool granted(int result, int refusal)
{
	if (result && result != refusal)
		fail(result);
	return !result;
}

/* For a call that gives 0, or -ENOENT if the timer is not pending. */
inline bool found(int result)
{
	return granted(result, -ENOENT);
}

/* For a call that waits and returns a count. A signal gives 0, as a timeout does. */
inline std::size_t delivered(int result)
{
	return result == -EINTR ? 0 : static_cast<std::size_t>(check(result));
}

/* std::chrono::ceil() would overflow, and turn hours::max() into a time in the past. */
template <class Rep, class Period>
constexpr std::uint64_t to_ns(std::chrono::duration<Rep, Period> time)
{
	using scale = std::ratio_divide<Period, std::nano>;
	constexpr std::uint64_t num = scale::num, den = scale::den;

	if (time.count() < Rep(0))
		return 0;
	if constexpr (std::chrono::treat_as_floating_point_v<Rep>) {
		const long double ns = static_cast<long double>(time.count()) * num / den;

		/* The negated test also sends NaN to KTWHEEL_NEVER. */
		if (!(ns < static_cast<long double>(KTWHEEL_NEVER)))
			return KTWHEEL_NEVER;
		const auto whole = static_cast<std::uint64_t>(ns);

		return whole + (static_cast<long double>(whole) < ns);
	} else {
		static_assert(num < UINT64_MAX / den, "this unit cannot be converted exactly");
		const auto count =
			static_cast<std::common_type_t<Rep, std::uint64_t>>(time.count());
		const auto fraction = (count % den * num + den - 1) / den;

		if (count / den > (KTWHEEL_NEVER - fraction) / num)
			return KTWHEEL_NEVER;
		return static_cast<std::uint64_t>(count / den * num + fraction);
	}
}

template <class Duration>
constexpr std::uint64_t to_ns(basic_time_point<Duration> time)
{
	return to_ns(time.time_since_epoch());
}

/* Skips to_ns()'s range checks, which a time from now() does not need. */
constexpr std::uint64_t cached_ns(time_point now)
{
	return static_cast<std::uint64_t>(now.time_since_epoch().count());
}

constexpr std::chrono::nanoseconds to_duration(std::uint64_t ns)
{
	return ns < to_ns(never) ? std::chrono::nanoseconds(static_cast<std::int64_t>(ns)) : never;
}

constexpr time_point to_time_point(std::uint64_t ns)
{
	return time_point(to_duration(ns));
}

template <class Rep, class Period>
constexpr int to_wait_ms(std::chrono::duration<Rep, Period> wait)
{
	const std::uint64_t ns = to_ns(wait);

	if (ns >= to_ns(never))
		return -1;
	const std::uint64_t ms = (ns + KTWHEEL_MSEC - 1) / KTWHEEL_MSEC;

	return ms < INT_MAX ? static_cast<int>(ms) : INT_MAX;
}

/* Calls a C function that fills a struct which begins with its size. */
template <class Struct, class Handle>
Struct get_struct(int (*get)(Handle *, Struct *), std::remove_const_t<Handle> *handle)
{
	Struct filled{};

	filled.size = sizeof(filled);
	check(get(handle, &filled));
	return filled;
}

template <class Callback>
void call(ktwheel *, std::uint64_t, [[maybe_unused]] std::uint64_t count, void *callback)
{
	if constexpr (std::is_invocable_v<Callback &>)
		static_cast<void>(std::invoke(*static_cast<Callback *>(callback)));
	else
		/* The + passes a temporary, which is what the static_assert in timer checked. */
		static_cast<void>(std::invoke(*static_cast<Callback *>(callback), +count));
}

template <class Callback>
void release(void *callback) noexcept
{
	delete static_cast<Callback *>(callback);
}

} // namespace detail

/*
 * Moving a wheel does not affect its timers. Timers that outlive their wheel stay valid, but never
 * fire.
 */
class wheel {
public:
	wheel() : wheel(ktwheel_options{})
	{
	}

	/* There is no need to set options.size. */
	explicit wheel(ktwheel_options options)
	{
		ktwheel *opened;

		options.size = sizeof(options);
		detail::check(ktwheel_open(&opened, &options));
		handle_.reset(opened, ktwheel_close);
	}

	wheel(wheel &&) noexcept = default;

	wheel &operator=(wheel &&other) noexcept
	{
		wheel old(std::move(other));

		handle_.swap(old.handle_);
		return *this;
	}

	/* A callback must not destroy its own wheel. */
	~wheel()
	{
		/* Surviving timers keep the C wheel open, so stop its thread from firing them. */
		if (handle_)
			ktwheel_thread_stop(native_handle());
	}

	/*
	 * Returns how many callbacks ran, which is 0 if @wait ran out or a signal arrived. An
	 * exception from a callback propagates to the caller.
	 */
	template <class Rep, class Period>
	std::size_t dispatch(std::chrono::duration<Rep, Period> wait)
	{
		return detail::delivered(ktwheel_dispatch(native_handle(),
							  detail::to_wait_ms(wait)));
	}

	/* Dispatches until break_loop(), or until a callback throws. */
	void run()
	{
		detail::check(ktwheel_run(native_handle()));
	}

	/* Calls ktwheel_break(). The name differs because "break" is a keyword. */
	void break_loop() noexcept
	{
		ktwheel_break(native_handle());
	}

	/* An exception that escapes a callback on the wheel's thread calls std::terminate(). */
	void thread_start()
	{
		detail::check(ktwheel_thread_start(native_handle()));
	}

	void thread_stop()
	{
		detail::check(ktwheel_thread_stop(native_handle()));
	}

	int fd() const noexcept
	{
		return ktwheel_fd(native_handle());
	}

	/* ktw::never if there is nothing to wait for. */
	std::chrono::nanoseconds next_timeout() const noexcept
	{
		return detail::to_duration(ktwheel_next_timeout_ns(native_handle()));
	}

	time_point now() const noexcept
	{
		return detail::to_time_point(ktwheel_now(native_handle()));
	}

	template <class Rep, class Period>
	void advance(std::chrono::duration<Rep, Period> delta)
	{
		detail::check(ktwheel_advance(native_handle(), detail::to_ns(delta)));
	}

	void reserve(std::uint32_t count)
	{
		detail::check(ktwheel_reserve(native_handle(), count));
	}

	void trim()
	{
		detail::check(ktwheel_trim(native_handle()));
	}

	void after_fork()
	{
		detail::check(ktwheel_after_fork(native_handle()));
	}

	ktwheel_options get_options() const
	{
		return detail::get_struct(ktwheel_get_options, native_handle());
	}

	ktwheel_stats get_stats() const
	{
		return detail::get_struct(ktwheel_get_stats, native_handle());
	}

	/* For the rest of <ktwheel.h>, such as keyed timers. Do not close it. */
	ktwheel *native_handle() const noexcept
	{
		return handle_.get();
	}

private:
	friend class timer;

	std::shared_ptr<ktwheel> handle_;
};

/*
 * The C timer owns the callback, which therefore never moves, and lives until its last call has
 * returned. So a timer may be moved, assigned to or destroyed in its own callback. Those operations
 * do not wait for a callback on another thread; stop_sync() does.
 */
class timer {
public:
	/* An empty timer. It is never pending, and must not be started or refreshed. */
	timer() noexcept = default;

	/* A stopped timer. @callback takes nothing, or the number of periods elapsed. */
	template <class Callback>
	timer(wheel &owner, Callback &&callback) : wheel_(owner.handle_)
	{
		using stored = std::decay_t<Callback>;
		static_assert(std::disjunction_v<std::is_invocable<stored &>,
						 std::is_invocable<stored &, std::uint64_t>>,
			      "a timer's callback takes no argument, or a std::uint64_t");
		auto copy = std::make_unique<stored>(std::forward<Callback>(callback));

		detail::check(ktwheel_timer_new(&handle_, wheel_.get(), 0, detail::call<stored>,
						copy.get(), detail::release<stored>));
		static_cast<void>(copy.release());
	}

	timer(timer &&other) noexcept
		: handle_(std::exchange(other.handle_, nullptr)), wheel_(std::move(other.wheel_))
	{
	}

	/* The old timer is freed last, since its callback may own the object that holds *this. */
	timer &operator=(timer &&other) noexcept
	{
		timer old(std::move(other));

		std::swap(handle_, old.handle_);
		wheel_.swap(old.wheel_);
		return *this;
	}

	~timer()
	{
		ktwheel_timer_free(handle_);
	}

	template <class Rep, class Period>
	void start(std::chrono::duration<Rep, Period> timeout)
	{
		detail::check(ktwheel_timer_start(handle_, detail::to_ns(timeout)));
	}

	/* @now is a cached wheel::now(). */
	template <class Rep, class Period>
	void start_from(std::chrono::duration<Rep, Period> timeout, time_point now)
	{
		detail::check(ktwheel_timer_start_from(handle_, detail::to_ns(timeout),
						       detail::cached_ns(now)));
	}

	template <class Duration>
	void start_at(basic_time_point<Duration> deadline)
	{
		detail::check(ktwheel_timer_start_at(handle_, detail::to_ns(deadline)));
	}

	template <class FirstRep, class FirstPeriod, class Rep, class Period>
	void start_periodic(std::chrono::duration<FirstRep, FirstPeriod> first,
			    std::chrono::duration<Rep, Period> period)
	{
		detail::check(ktwheel_timer_start_periodic(handle_, detail::to_ns(first),
							   detail::to_ns(period), 0));
	}

	template <class Duration, class Rep, class Period>
	void start_periodic(basic_time_point<Duration> first,
			    std::chrono::duration<Rep, Period> period)
	{
		detail::check(ktwheel_timer_start_periodic(handle_, detail::to_ns(first),
							   detail::to_ns(period),
							   KTWHEEL_ABSOLUTE));
	}

	/* These two return false for a stopped timer, and do not start it. */
	bool refresh()
	{
		return detail::found(ktwheel_timer_refresh(handle_));
	}

	bool refresh_from(time_point now)
	{
		return detail::found(ktwheel_timer_refresh_from(handle_, detail::cached_ns(now)));
	}

	/* These two return whether the timer was pending. */
	bool stop()
	{
		return handle_ && detail::found(ktwheel_timer_stop(handle_));
	}

	bool stop_sync()
	{
		return handle_ && detail::found(ktwheel_timer_stop_sync(handle_));
	}

	bool pending() const
	{
		return handle_ && detail::check(ktwheel_timer_pending(handle_));
	}

	/* Nothing unless the timer is pending; time_point::max() if it is never due. */
	std::optional<time_point> deadline() const
	{
		std::uint64_t ns;

		if (!handle_ || !detail::found(ktwheel_timer_deadline(handle_, &ns)))
			return std::nullopt;
		return detail::to_time_point(ns);
	}

	/* nullptr if the timer is empty. Do not free it. */
	ktwheel_timer *native_handle() const noexcept
	{
		return handle_;
	}

private:
	ktwheel_timer *handle_ = nullptr;
	/* A C timer is a part of its wheel, so the wheel must stay open. */
	std::shared_ptr<ktwheel> wheel_;
};

/* A plain value. Destroying it ends nothing: the lease of a failed owner must expire. */
using lease = ktwheel_lease;

/* Timers named by index. They have no callbacks, and need no allocation per timer. */
class array {
public:
	struct entry {
		std::uint32_t index;
		time_point deadline;
	};

	/* There is no need to set options.size. */
	explicit array(std::uint32_t count, ktwheel_options options = {})
	{
		ktwheel_array *opened;

		options.size = sizeof(options);
		detail::check(ktwheel_array_open(&opened, count, &options));
		handle_.reset(opened);
	}

	/* The array owns @fd, unless this throws. */
	static array attach(int fd)
	{
		ktwheel_array *attached;

		detail::check(ktwheel_array_attach(&attached, fd));
		return array(std::unique_ptr<ktwheel_array, closer>(attached));
	}

	template <class Duration>
	void set(std::uint32_t index, basic_time_point<Duration> deadline)
	{
		detail::check(ktwheel_array_set(native_handle(), index, detail::to_ns(deadline)));
	}

	/* Returns whether the timer was pending. */
	bool clear(std::uint32_t index)
	{
		return detail::found(ktwheel_array_clear(native_handle(), index));
	}

	/* Returns how many indexes it stored, which is 0 if @wait ran out or a signal arrived. */
	template <class Rep, class Period>
	std::size_t read(std::uint32_t *indexes, std::size_t max,
			 std::chrono::duration<Rep, Period> wait)
	{
		return detail::delivered(ktwheel_array_read(native_handle(), indexes, max,
							    detail::to_wait_ms(wait)));
	}

	/* As timer::deadline(). */
	std::optional<time_point> deadline(std::uint32_t index) const
	{
		std::uint64_t ns;

		if (!detail::found(ktwheel_array_deadline(native_handle(), index, &ns)))
			return std::nullopt;
		return detail::to_time_point(ns);
	}

	/* The first pending timer from @index up. */
	std::optional<entry> find(std::uint32_t index) const
	{
		std::uint64_t ns;

		if (!detail::check(ktwheel_array_find(native_handle(), &index, &ns)))
			return std::nullopt;
		return entry{ index, detail::to_time_point(ns) };
	}

	/* Empty if @index is pending. */
	template <class Duration>
	std::optional<lease> start_lease(std::uint32_t index, basic_time_point<Duration> deadline)
	{
		lease started;

		if (!detail::granted(ktwheel_lease_start(native_handle(), index,
							 detail::to_ns(deadline), &started),
				     -EBUSY))
			return std::nullopt;
		return started;
	}

	/* These two return false if the ticket is stale. */
	template <class Duration>
	[[nodiscard]] bool renew_lease(lease &owned, basic_time_point<Duration> deadline)
	{
		return detail::granted(
			ktwheel_lease_renew(native_handle(), &owned, detail::to_ns(deadline)),
			-ESTALE);
	}

	bool end_lease(const lease &owned)
	{
		return detail::granted(ktwheel_lease_end(native_handle(), &owned), -ESTALE);
	}

	/* Returns as read() does. */
	template <class HoldRep, class HoldPeriod, class Rep, class Period>
	std::size_t claim_leases(lease *leases, std::size_t max,
				 std::chrono::duration<HoldRep, HoldPeriod> hold,
				 std::chrono::duration<Rep, Period> wait)
	{
		return detail::delivered(ktwheel_lease_claim(native_handle(), leases, max,
							     detail::to_ns(hold),
							     detail::to_wait_ms(wait)));
	}

	std::uint32_t count() const
	{
		return static_cast<std::uint32_t>(
			detail::check(ktwheel_array_count(native_handle())));
	}

	void grow(std::uint32_t new_count)
	{
		detail::check(ktwheel_array_grow(native_handle(), new_count));
	}

	void signal(int signo, pid_t tid = 0)
	{
		detail::check(ktwheel_array_signal(native_handle(), signo, tid));
	}

	int fd() const noexcept
	{
		return ktwheel_array_fd(native_handle());
	}

	time_point now() const noexcept
	{
		return detail::to_time_point(ktwheel_array_now(native_handle()));
	}

	template <class Rep, class Period>
	void advance(std::chrono::duration<Rep, Period> delta)
	{
		detail::check(ktwheel_array_advance(native_handle(), detail::to_ns(delta)));
	}

	ktwheel_options get_options() const
	{
		return detail::get_struct(ktwheel_array_get_options, native_handle());
	}

	ktwheel_stats get_stats() const
	{
		return detail::get_struct(ktwheel_array_get_stats, native_handle());
	}

	/* Do not close it. */
	ktwheel_array *native_handle() const noexcept
	{
		return handle_.get();
	}

private:
	struct closer {
		void operator()(ktwheel_array *handle) const noexcept
		{
			ktwheel_array_close(handle);
		}
	};

	explicit array(std::unique_ptr<ktwheel_array, closer> handle) noexcept
		: handle_(std::move(handle))
	{
	}

	std::unique_ptr<ktwheel_array, closer> handle_;
};

/* A time limit for the thread that constructs it. */
class limit {
public:
	/* There is no need to set options.size. */
	explicit limit(ktwheel_options options = {})
	{
		ktwheel_limit *opened;

		options.size = sizeof(options);
		detail::check(ktwheel_limit_open(&opened, &options));
		handle_.reset(opened);
	}

	template <class Duration>
	void set(basic_time_point<Duration> deadline)
	{
		detail::check(ktwheel_limit_set(native_handle(), detail::to_ns(deadline)));
	}

	template <class Rep, class Period>
	void set_cpu(std::chrono::duration<Rep, Period> cpu_time)
	{
		detail::check(ktwheel_limit_set_cpu(native_handle(), detail::to_ns(cpu_time)));
	}

	void clear() noexcept
	{
		ktwheel_limit_clear(native_handle());
	}

	bool reached() const noexcept
	{
		return ktwheel_limit_reached(native_handle());
	}

	void signal(int signo)
	{
		detail::check(ktwheel_limit_signal(native_handle(), signo));
	}

	/* Empty if the limit is clear. */
	std::optional<time_point> deadline() const
	{
		std::uint64_t ns;

		if (!detail::found(ktwheel_limit_deadline(native_handle(), &ns)))
			return std::nullopt;
		return detail::to_time_point(ns);
	}

	time_point now() const noexcept
	{
		return detail::to_time_point(ktwheel_limit_now(native_handle()));
	}

	template <class Rep, class Period>
	void advance(std::chrono::duration<Rep, Period> delta)
	{
		detail::check(ktwheel_limit_advance(native_handle(), detail::to_ns(delta)));
	}

	ktwheel_options get_options() const
	{
		return detail::get_struct(ktwheel_limit_get_options, native_handle());
	}

	/* Do not close it. */
	ktwheel_limit *native_handle() const noexcept
	{
		return handle_.get();
	}

private:
	struct closer {
		void operator()(ktwheel_limit *handle) const noexcept
		{
			ktwheel_limit_close(handle);
		}
	};

	std::unique_ptr<ktwheel_limit, closer> handle_;
};

/*
 * Brings a limit's deadline forward for a scope, and puts the old one back at its end. It
 * never makes the deadline later. Throws EINVAL if the limit is on CPU time. Cannot be moved.
 */
class scoped_limit {
public:
	template <class Duration>
	scoped_limit(limit &owner, basic_time_point<Duration> deadline)
		: handle_(owner.native_handle())
	{
		enter(detail::to_ns(deadline));
	}

	template <class Rep, class Period>
	scoped_limit(limit &owner, std::chrono::duration<Rep, Period> timeout)
		: handle_(owner.native_handle())
	{
		const std::uint64_t now = ktwheel_limit_now(handle_), ns = detail::to_ns(timeout);

		enter(ns < KTWHEEL_NEVER - now ? now + ns : KTWHEEL_NEVER);
	}

	scoped_limit(const scoped_limit &) = delete;
	scoped_limit &operator=(const scoped_limit &) = delete;

	~scoped_limit()
	{
		if (!nested_)
			ktwheel_limit_clear(handle_);
		else if (!outer_deadline_holds())
			ktwheel_limit_set(handle_, outer_);
	}

private:
	void enter(std::uint64_t deadline)
	{
		nested_ = detail::found(ktwheel_limit_deadline(handle_, &outer_));
		own_ = ktwheel_limit_round(deadline);
		if (!nested_ || deadline < outer_)
			detail::check(ktwheel_limit_set(handle_, deadline));
	}

	/*
	 * Whether the destructor should leave the deadline alone. It may be the outer one still. Or
	 * other code may have set an earlier one to cancel the work, which must stop the outer
	 * scope too.
	 */
	bool outer_deadline_holds() const noexcept
	{
		std::uint64_t current;

		if (ktwheel_limit_deadline(handle_, &current))
			return false;
		return current == outer_ || (current < outer_ && current != own_);
	}

	ktwheel_limit *handle_;
	std::uint64_t outer_ = KTWHEEL_NEVER;
	std::uint64_t own_ = KTWHEEL_NEVER;
	bool nested_ = false;
};

} // namespace ktw

#endif /* KTWHEEL_HPP */
