// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The simulated clocks, and the hook that writes down what a scheduler does on them. */
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/timerfd.h>
#include <time.h>

#include "simulation.h"

#define SEC ((int64_t)KTWHEEL_SEC)

typeof(ktwheel_open) __real_ktwheel_open, __wrap_ktwheel_open;
typeof(clock_gettime) __real_clock_gettime, __wrap_clock_gettime;
typeof(timerfd_create) __real_timerfd_create, __wrap_timerfd_create;
typeof(timerfd_settime) __real_timerfd_settime, __wrap_timerfd_settime;

static struct ktwheel *wheel;
static struct ktwheel_cron *scheduler;
static int64_t wall_offset = SIM_START * SEC, suspended;
static int clock_fd = -1;
static bool notices_refused;
static char events[4096];

int __wrap_ktwheel_open(struct ktwheel **opened, const struct ktwheel_options *options)
{
	struct ktwheel_options manual = { .size = sizeof(manual), .clock = KTWHEEL_CLOCK_MANUAL };
	int err;

	if (options->clock != KTWHEEL_CLOCK_BOOTTIME)
		abort();
	err = __real_ktwheel_open(opened, &manual);
	wheel = *opened;
	return err;
}

static struct ktwheel_cron_time shifted_now(int64_t offset)
{
	int64_t ns = (int64_t)ktwheel_now(wheel) + offset;

	return (struct ktwheel_cron_time){ ns / SEC, ns % SEC };
}

int __wrap_clock_gettime(clockid_t clock, struct timespec *time)
{
	struct ktwheel_cron_time now;

	if (!wheel)
		return __real_clock_gettime(clock, time);
	now = shifted_now(clock == CLOCK_REALTIME ? wall_offset : -suspended);
	*time = (struct timespec){ .tv_sec = now.sec, .tv_nsec = now.nsec };
	return 0;
}

int __wrap_timerfd_create(int clock, int flags)
{
	int fd = __real_timerfd_create(clock, flags);

	if (clock == CLOCK_REALTIME)
		clock_fd = fd;
	return fd;
}

int __wrap_timerfd_settime(int fd, int flags, const struct itimerspec *new, struct itimerspec *old)
{
	if (notices_refused && flags & TFD_TIMER_CANCEL_ON_SET) {
		errno = EINVAL;
		return -1;
	}
	return __real_timerfd_settime(fd, flags, new, old);
}

void sim_refuse_notices(void)
{
	notices_refused = true;
}

#define note(...) snprintf(events + strlen(events), sizeof(events) - strlen(events), __VA_ARGS__)

static void note_time(const char *prefix, struct ktwheel_cron_time time)
{
	int sec = time.sec % 86400;

	note("%s%02d:%02d:%02d", prefix, sec / 3600, sec / 60 % 60, sec % 60);
	if (time.nsec)
		note(".%03d", (int)(time.nsec / KTWHEEL_MSEC));
}

static void note_event(struct ktwheel_cron *cron, const struct ktwheel_cron_event *event, void *arg)
{
	static const char *const types[] = { "", "run", "skip", "next", "error" };
	static const char *const reasons[] = {
		"", "-overlap", "-backlog", "-missed", "-cancelled",
	};
	static const char *const flags[] = { "", "-catch-up", "-manual" };
	struct ktwheel_cron_time now = shifted_now(wall_offset);

	note(", %" PRIu64 " %s%s", event->id, types[event->type],
	     event->reason ? reasons[event->reason] : flags[event->flags]);
	if (event->error)
		note(" %d", event->error);
	else if (event->time.sec)
		note_time(" ", event->time);
	else
		note(" never");
	if (event->type == KTWHEEL_CRON_EVENT_RUN && memcmp(&now, &event->time, sizeof(now)) != 0)
		note_time(" @", now);
}

struct ktwheel_cron *sim_new(const char *zone)
{
	struct ktwheel_cron_options options = {
		.size = sizeof(options),
		.flags = KTWHEEL_CRON_INLINE,
		.zone = zone,
		.hook = note_event,
	};

	wheel = NULL;
	ktwheel_cron_new(&scheduler, &options, NULL);
	return scheduler;
}

static void dispatch(void)
{
	while (ktwheel_cron_dispatch(scheduler) > 0)
		;
}

void sim_stall(int64_t ns)
{
	ktwheel_advance(wheel, ns);
}

void sim_run(int64_t ns)
{
	uint64_t end = ktwheel_now(wheel) + ns;

	for (dispatch(); ktwheel_now(wheel) < end; dispatch()) {
		uint64_t idle = ktwheel_next_timeout_ns(wheel), left = end - ktwheel_now(wheel);

		ktwheel_advance(wheel, idle < left ? idle : left);
	}
}

void sim_step(int64_t ns, bool notify)
{
	/* A deadline long past stands in for the cancellation: both make it readable. */
	const struct itimerspec past = { .it_value.tv_nsec = 1 };
	struct pollfd readable = { .fd = clock_fd, .events = POLLIN };

	wall_offset += ns;
	if (notify) {
		timerfd_settime(clock_fd, TFD_TIMER_ABSTIME, &past, NULL);
		poll(&readable, 1, -1);
	}
}

void sim_suspend(int64_t ns, bool notify)
{
	sim_stall(ns);
	suspended += ns;
	sim_step(0, notify);
}

const char *sim_events(void)
{
	static char taken[sizeof(events)];

	dispatch();
	snprintf(taken, sizeof(taken), "%s", *events ? events + strlen(", ") : "");
	*events = '\0';
	return taken;
}
