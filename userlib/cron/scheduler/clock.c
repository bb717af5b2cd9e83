// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Reading the clocks together, and learning that the wall clock was set. */
#include <errno.h>
#include <sys/timerfd.h>
#include <time.h>
#include <unistd.h>

#include "clock.h"

#define READ_ATTEMPTS	4
#define TIME_T_MAX	((time_t)(BIT(sizeof(time_t) * 8 - 1) - 1))

static int64_t to_ns(struct timespec time)
{
	return time.tv_sec * NSEC_PER_SEC + time.tv_nsec;
}

struct ktw_clocks ktw_clocks_read(const struct ktwheel *wheel)
{
	int64_t before, boot = (int64_t)ktwheel_now(wheel);
	struct timespec wall, monotonic;
	int attempts = 0;

	/* Being preempted between two clocks would look like a step of one of them. */
	do {
		before = boot;
		clock_gettime(CLOCK_MONOTONIC, &monotonic);
		clock_gettime(CLOCK_REALTIME, &wall);
		boot = (int64_t)ktwheel_now(wheel);
	} while (boot - before > CLOCK_NOISE_NS / 2 && ++attempts < READ_ATTEMPTS);

	return (struct ktw_clocks){
		.wall = { wall.tv_sec, wall.tv_nsec },
		.boot = boot,
		.wall_offset = to_ns(wall) - boot,
		.suspended = boot - to_ns(monotonic),
	};
}

int ktw_clocks_watch(int *fd)
{
	/* The timer never fires. It only serves to be cancelled when the clock is set. */
	const struct itimerspec never = { .it_value.tv_sec = TIME_T_MAX };

	*fd = timerfd_create(CLOCK_REALTIME, TFD_CLOEXEC | TFD_NONBLOCK);
	if (*fd < 0)
		return -errno;
	/* ECANCELED means that the clock has just been set. The timer is armed all the same. */
	if (timerfd_settime(*fd, TFD_TIMER_ABSTIME | TFD_TIMER_CANCEL_ON_SET, &never, NULL) &&
	    errno != ECANCELED) {
		close(*fd);
		*fd = -1;
	}
	return 0;
}
