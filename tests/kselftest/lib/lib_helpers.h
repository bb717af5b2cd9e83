/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the library's tests share: sized structs, a recording callback and ways to pass time. */
#ifndef KTWHEEL_TEST_LIB_HELPERS_H
#define KTWHEEL_TEST_LIB_HELPERS_H

#include <poll.h>
#include <stdatomic.h>

#include <ktwheel.h>

#include "../process.h"

/* The harness casts to an operand's type, which clang refuses if that type is atomic. */
#undef is_signed_type
#define is_signed_type(var)	((__typeof__((void)0, var))-1 < (__typeof__((void)0, var))1)

#define TICK		MSEC
#define SOON		(2 * MSEC)

#define SIZED(type, ...)	((struct type) { .size = sizeof(struct type), __VA_ARGS__ })
#define OPTIONS(...)		SIZED(ktwheel_options, __VA_ARGS__)
#define SETTING(...)		SIZED(ktwheel_setting, __VA_ARGS__)

/* The argument of probe_fired() and probe_released(), which record their calls in it. */
struct probe {
	atomic_int calls;
	atomic_int releases;
	int calls_at_release;
	struct ktwheel *wheel;
	struct ktwheel_timer *timer;
	uint64_t id;
	uint64_t periods;	/* the sum of the counts */
	uint64_t fired_ns;
	int result;		/* of whatever a test's own callback called */
};

static inline void probe_fired(struct ktwheel *wheel, uint64_t id, uint64_t count, void *arg)
{
	struct probe *probe = arg;

	probe->wheel = wheel;
	probe->id = id;
	probe->periods += count;
	probe->fired_ns = ktwheel_now(wheel);
	probe->calls++;
}

static inline void probe_released(void *arg)
{
	struct probe *probe = arg;

	probe->calls_at_release = probe->calls;
	probe->releases++;
}

/* Starts a keyed timer that reports its release to @probe. */
static inline int set_probed(struct ktwheel *wheel, uint64_t id, uint64_t time_ns,
			     uint64_t period_ns, ktwheel_fn *fn, struct probe *probe)
{
	return ktwheel_set(wheel, id, &SETTING(.time_ns = time_ns, .period_ns = period_ns, .fn = fn,
					       .arg = probe, .release = probe_released));
}

static inline struct ktwheel_options options_of(const struct ktwheel *wheel)
{
	struct ktwheel_options options = OPTIONS();

	ktwheel_get_options(wheel, &options);
	return options;
}

static inline bool readable(const struct ktwheel *wheel, int timeout_ms)
{
	struct pollfd watched = { .fd = ktwheel_fd(wheel), .events = POLLIN };

	return poll(&watched, 1, timeout_ms) == 1 && watched.revents == POLLIN;
}

/* Runs every callback that is due, and returns how many, or an error. */
static inline int drain(struct ktwheel *wheel)
{
	int total = 0, ran;

	while ((ran = ktwheel_dispatch(wheel, 0)) > 0)
		total += ran;
	return ran < 0 ? ran : total;
}

/* Sleeps until any timer that has at most @timeout_ns to go is due. */
static inline void sleep_past(uint64_t timeout_ns)
{
	sleep_ns(timeout_ns + TICK);
}

static inline int drain_after(struct ktwheel *wheel, uint64_t timeout_ns)
{
	sleep_past(timeout_ns);
	return drain(wheel);
}

/* Waits for another thread to raise @counter to @least. */
static inline bool reaches(atomic_int *counter, int least)
{
	uint64_t give_up = now_ns() + PATIENCE_MS * MSEC;

	while (*counter < least && now_ns() < give_up)
		sleep_ns(200 * USEC);
	return *counter >= least;
}

/* The timer's deadline, or 0 if it is not pending. */
static inline uint64_t deadline_of(struct ktwheel_timer *timer)
{
	uint64_t deadline;

	return ktwheel_timer_deadline(timer, &deadline) ? 0 : deadline;
}

/* Whether a reported deadline is @exact, allowing for its rounding. */
static inline bool is_deadline(uint64_t reported, uint64_t exact)
{
	return reported >= exact && reported - exact < 4;
}

/* Where a long single-threaded test costs much and shows nothing new. */
static inline bool runs_slowly(void)
{
#ifdef __SANITIZE_THREAD__
	return true;
#else
	return in_guest();
#endif
}

#endif /* KTWHEEL_TEST_LIB_HELPERS_H */
