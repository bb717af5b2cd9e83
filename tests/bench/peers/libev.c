// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * libev, in the two ways that its manual gives for idle timeouts: ev_timer_again(), and a lazy
 * timer that only notes the last activity and looks at it when it fires.
 */
#include <err.h>

#include <ev.h>

#include "../meter.h"
#include "../peer.h"
#include "../tally.h"

struct lazy_timer {
	ev_timer watcher;
	ev_tstamp deadline;
};

static struct ev_loop *loop;
static ev_timer *timers;
static struct lazy_timer *lazy_timers;
static ev_tstamp repeat;

static void on_readable(struct ev_loop *from, ev_io *watcher, int events)
{
	on_traffic();
}

static void open_peer(const struct peer_setup *setup)
{
	static ev_io traffic;

	loop = ev_loop_new(EVBACKEND_EPOLL);
	if (!loop)
		errx(1, "libev has no epoll");
	ev_io_init(&traffic, on_readable, setup->traffic_fd, EV_READ);
	ev_io_start(loop, &traffic);
	/* Only the array that is used is ever touched. */
	timers = allocate(setup->timers, sizeof(*timers));
	lazy_timers = allocate(setup->timers, sizeof(*lazy_timers));
	/* A repeating timer is dearer to expire, so it repeats only if it will be refreshed. */
	repeat = setup->refreshes ? setup->usual.seconds : 0;
}

static void update_time(void)
{
	ev_now_update(loop);
}

static void run_once(void)
{
	ev_run(loop, EVRUN_ONCE);
}

static void on_expiry(struct ev_loop *from, ev_timer *timer, int events)
{
	if (ev_is_active(timer))
		ev_timer_stop(from, timer);
	timer_fired(timer - timers);
}

static void create(uint32_t id, const struct timeout *timeout)
{
	ev_timer *timer = &timers[id];

	ev_timer_init(timer, on_expiry, 0, repeat);
}

static void start(uint32_t id, const struct timeout *timeout)
{
	ev_timer *timer = &timers[id];

	ev_timer_set(timer, timeout->seconds, timer->repeat);
	ev_timer_start(loop, timer);
}

static void refresh(uint32_t id, const struct timeout *timeout)
{
	ev_timer_again(loop, &timers[id]);
}

static void stop(uint32_t id, const struct timeout *timeout)
{
	ev_timer_stop(loop, &timers[id]);
}

static void on_lazy_expiry(struct ev_loop *from, ev_timer *watcher, int events)
{
	struct lazy_timer *timer = (struct lazy_timer *)watcher;
	ev_tstamp left = timer->deadline - ev_now(from);

	if (left <= 0) {
		timer_fired(timer - lazy_timers);
		return;
	}
	ev_timer_set(watcher, left, 0);
	ev_timer_start(from, watcher);
}

static void lazy_create(uint32_t id, const struct timeout *timeout)
{
	ev_timer *watcher = &lazy_timers[id].watcher;

	ev_init(watcher, on_lazy_expiry);
}

static void lazy_refresh(uint32_t id, const struct timeout *timeout)
{
	lazy_timers[id].deadline = ev_now(loop) + timeout->seconds;
}

static void lazy_start(uint32_t id, const struct timeout *timeout)
{
	ev_timer *watcher = &lazy_timers[id].watcher;

	lazy_refresh(id, timeout);
	ev_timer_set(watcher, timeout->seconds, 0);
	ev_timer_start(loop, watcher);
}

static void lazy_stop(uint32_t id, const struct timeout *timeout)
{
	ev_timer_stop(loop, &lazy_timers[id].watcher);
}

const struct peer libev_peer = {
	.name = "libev",
	.open = open_peer,
	.create = create,
	.start = start,
	.refresh = refresh,
	.stop = stop,
	.update_time = update_time,
	.run_once = run_once,
};

const struct peer libev_lazy_peer = {
	.name = "libev-lazy",
	/* ev_now() is the wall clock in a double, which libev tracks only this closely. */
	.early_ns = MSEC,
	.open = open_peer,
	.create = lazy_create,
	.start = lazy_start,
	.refresh = lazy_refresh,
	.stop = lazy_stop,
	.update_time = update_time,
	.run_once = run_once,
};
