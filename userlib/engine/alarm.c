// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Keeping the user engine's descriptor readable whenever its wheel has work or an expiry. */
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "alarm.h"

/* A timerfd set to the past is readable only after an interrupt. Wait at most this long. */
#define READY_WAIT_MS	100

int ktw_alarm_open(const struct ktw_engine *engine)
{
	int fd = engine->time_passes ? timerfd_create(engine->clock, TFD_NONBLOCK | TFD_CLOEXEC) :
				       eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);

	if (fd < 0)
		return -errno;
	fcntl(fd, F_SETSIG, KTW_USER_ENGINE_MARK);
	return fd;
}

void ktw_set_timerfd(int fd, u64 time)
{
	struct itimerspec setting = {};
	u64 seconds = time / KTWHEEL_SEC;

	if (time != KTW_NEVER) {
		/* A 32-bit time_t ends after 68 years; waking then for nothing does no harm. */
		setting.it_value.tv_sec = seconds < INT32_MAX ? (time_t)seconds : INT32_MAX;
		setting.it_value.tv_nsec = (long)(time % KTWHEEL_SEC);
	}
	timerfd_settime(fd, TFD_TIMER_ABSTIME, &setting, NULL);
}

static void set_timerfd(int fd, u64 time, bool wait_until_readable)
{
	struct pollfd ready = { .fd = fd, .events = POLLIN };

	ktw_set_timerfd(fd, time);
	if (wait_until_readable)
		poll(&ready, 1, READY_WAIT_MS);
}

static void set_eventfd(int fd, bool readable)
{
	eventfd_t count;

	if (readable)
		eventfd_write(fd, 1);
	else
		eventfd_read(fd, &count);
}

void ktw_alarm_update(struct ktw_engine *engine, const struct ktw_core *wheel, u64 *readable_ns)
{
	bool has_expiry = ktw_core_is_readable(wheel);
	u64 wanted = engine->time_passes || has_expiry ? ktw_core_next_read(wheel) : KTW_NEVER;
	int cancel_state;

	/* Leave a descriptor that is set too early: one wake-up beats a call per change. */
	if (*readable_ns <= wheel->now ? wanted <= wheel->now : wanted >= *readable_ns)
		return;

	/* The caller holds locks, which a cancellation here would leave held. */
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
	if (engine->time_passes)
		set_timerfd(engine->options.fd, wanted, has_expiry);
	else
		set_eventfd(engine->options.fd, has_expiry);
	pthread_setcancelstate(cancel_state, NULL);
	ktw_engine_count_call(engine);
	*readable_ns = wanted;
}
