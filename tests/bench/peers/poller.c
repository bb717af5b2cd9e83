// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The epoll loop of the peers that have none of their own. */
#include <err.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "../meter.h"
#include "../peer.h"

#define TRAFFIC	UINT32_MAX

static int epoll;

void poller_watch(int fd, uint32_t id)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u32 = id };

	if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event))
		err(1, "epoll_ctl");
}

void poller_open(int traffic_fd)
{
	epoll = epoll_create1(EPOLL_CLOEXEC);
	poller_watch(traffic_fd, TRAFFIC);
}

void poller_wait(int timeout_ms, void (*ready)(uint32_t id))
{
	struct epoll_event events[TURN_LENGTH];
	int count = epoll_wait(epoll, events, TURN_LENGTH, timeout_ms);
	bool traffic = false;

	if (count < 0 && errno != EINTR)
		err(1, "epoll_wait");
	for (int i = 0; i < count; i++) {
		if (events[i].data.u32 == TRAFFIC)
			traffic = true;
		else if (ready)
			ready(events[i].data.u32);
	}
	/* Last, since it may change a timer that events[] names. */
	if (traffic)
		on_traffic();
}

void poller_wait_until(uint64_t deadline_ns)
{
	uint64_t now = now_ns();

	if (deadline_ns == UINT64_MAX)
		poller_wait(-1, NULL);
	else
		poller_wait(deadline_ns > now ? (int)howmany(deadline_ns - now, MSEC) : 0, NULL);
}
