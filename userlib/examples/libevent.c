// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* libevent: one persistent read event on the wheel's descriptor. */
#include <event2/event.h>

#include "idle_watch.h"

static struct event_base *base;

static void on_timers(evutil_socket_t fd, short events, void *wheel)
{
	check(ktwheel_dispatch(wheel, 0));
}

static void on_input(evutil_socket_t fd, short events, void *watch)
{
	if (!idle_watch_copy(watch))
		event_base_loopbreak(base);
}

static struct event *watch_fd(int fd, event_callback_fn callback, void *arg)
{
	struct event *event = event_new(base, fd, EV_READ | EV_PERSIST, callback, arg);

	if (!event || event_add(event, NULL))
		errx(1, "libevent cannot watch descriptor %d", fd);
	return event;
}

int main(void)
{
	struct event *timers, *input;
	struct idle_watch watch;

	base = event_base_new();
	if (!base)
		errx(1, "libevent cannot create a loop");
	idle_watch_start(&watch);
	timers = watch_fd(ktwheel_fd(watch.wheel), on_timers, watch.wheel);
	input = watch_fd(STDIN_FILENO, on_input, &watch);
	if (event_base_dispatch(base) < 0)
		errx(1, "libevent's loop failed");

	event_free(timers);
	event_free(input);
	event_base_free(base);
	ktwheel_close(watch.wheel);
	return 0;
}
