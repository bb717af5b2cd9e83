// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* libuv. Starting an active timer restarts it, which is all that uv_timer_again() does. */
#include <err.h>

#include <uv.h>

#include "../meter.h"
#include "../peer.h"
#include "../tally.h"

static uv_loop_t loop;
static uv_timer_t *timers;

static void on_readable(uv_poll_t *watcher, int status, int events)
{
	on_traffic();
}

static void open_peer(const struct peer_setup *setup)
{
	static uv_poll_t traffic;

	if (uv_loop_init(&loop) || uv_poll_init(&loop, &traffic, setup->traffic_fd) ||
	    uv_poll_start(&traffic, UV_READABLE, on_readable))
		errx(1, "cannot set libuv up");
	timers = allocate(setup->timers, sizeof(*timers));
}

static void on_expiry(uv_timer_t *timer)
{
	timer_fired(timer - timers);
	/* Or this turn would go on to sleep. */
	uv_stop(&loop);
}

static void create(uint32_t id, const struct timeout *timeout)
{
	uv_timer_init(&loop, &timers[id]);
}

static void start(uint32_t id, const struct timeout *timeout)
{
	uv_timer_start(&timers[id], on_expiry, timeout->ms, 0);
}

static void stop(uint32_t id, const struct timeout *timeout)
{
	uv_timer_stop(&timers[id]);
}

static void update_time(void)
{
	uv_update_time(&loop);
}

static void run_once(void)
{
	uv_run(&loop, UV_RUN_ONCE);
}

const struct peer libuv_peer = {
	.name = "libuv",
	/* It drops the fraction of a millisecond, from a clock that may be as coarse. */
	.early_ns = 2 * MSEC,
	.open = open_peer,
	.create = create,
	.start = start,
	.refresh = start,
	.stop = stop,
	.update_time = update_time,
	.run_once = run_once,
};
