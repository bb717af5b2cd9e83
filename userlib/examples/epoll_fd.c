// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* epoll with the wheel's descriptor: the process wakes only for a timer that has expired. */
#include <errno.h>
#include <sys/epoll.h>

#include "idle_watch.h"

static void watch_fd(int epoll, int fd)
{
	struct epoll_event event = { .events = EPOLLIN, .data.fd = fd };

	if (epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event))
		err(1, "cannot watch descriptor %d", fd);
}

int main(void)
{
	int epoll = epoll_create1(EPOLL_CLOEXEC);
	struct idle_watch watch;
	bool more = true;

	idle_watch_start(&watch);
	watch_fd(epoll, STDIN_FILENO);
	watch_fd(epoll, ktwheel_fd(watch.wheel));

	while (more) {
		struct epoll_event event;

		if (epoll_wait(epoll, &event, 1, -1) < 0) {
			if (errno != EINTR)
				err(1, "epoll_wait");
		} else if (event.data.fd == STDIN_FILENO) {
			more = idle_watch_copy(&watch);
		} else {
			check(ktwheel_dispatch(watch.wheel, 0));
		}
	}
	ktwheel_close(watch.wheel);
	return 0;
}
