// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* One timerfd for each timer, in epoll. A cancelled timer keeps its descriptor for the next use. */
#include <err.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "../meter.h"
#include "../peer.h"
#include "../tally.h"

static int *fds;

static void open_peer(const struct peer_setup *setup)
{
	fds = allocate(setup->timers, sizeof(*fds));
	poller_open(setup->traffic_fd);
}

static void create(uint32_t id, const struct timeout *timeout)
{
	fds[id] = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
	if (fds[id] < 0)
		err(1, "timerfd_create");
	poller_watch(fds[id], id);
}

static void set(uint32_t id, const struct timeout *timeout)
{
	struct itimerspec when = { .it_value = timeout->timespec };

	timerfd_settime(fds[id], 0, &when, NULL);
}

static void disarm(uint32_t id, const struct timeout *timeout)
{
	static const struct itimerspec never;

	timerfd_settime(fds[id], 0, &never, NULL);
}

static void on_readable(uint32_t id)
{
	uint64_t expiries;

	if (read(fds[id], &expiries, sizeof(expiries)) > 0)
		timer_fired(id);
}

static void run_once(void)
{
	poller_wait(-1, on_readable);
}

const struct peer timerfd_peer = {
	.name = "timerfd",
	.in_kernel = true,
	.hrtimer_each = true,
	.thread_safe = true,
	.open = open_peer,
	.create = create,
	.start = set,
	.refresh = set,
	.stop = disarm,
	.run_once = run_once,
};
