// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* libevent without locks, with the usual timeout as a common timeout: a queue, not the heap. */
#include <err.h>

#include <event2/event.h>
#include <event2/event_struct.h>

#include "../meter.h"
#include "../peer.h"
#include "../tally.h"

static struct event_base *base;
static struct event *timers;
static const struct timeval *common_timeout;
static uint64_t common_ms;

static void on_readable(evutil_socket_t fd, short events, void *arg)
{
	on_traffic();
}

static void open_peer(const struct peer_setup *setup)
{
	struct event_config *config = event_config_new();
	static struct event traffic;

	event_config_set_flag(config, EVENT_BASE_FLAG_NOLOCK);
	if (setup->precise)
		event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
	base = event_base_new_with_config(config);
	event_config_free(config);
	if (!base ||
	    event_assign(&traffic, base, setup->traffic_fd, EV_READ | EV_PERSIST, on_readable, NULL) ||
	    event_add(&traffic, NULL))
		errx(1, "cannot set libevent up");
	common_timeout = event_base_init_common_timeout(base, &setup->usual.timeval);
	common_ms = setup->usual.ms;
	timers = allocate(setup->timers, sizeof(*timers));
}

static void on_expiry(evutil_socket_t fd, short events, void *timer)
{
	timer_fired((struct event *)timer - timers);
}

static void create(uint32_t id, const struct timeout *timeout)
{
	evtimer_assign(&timers[id], base, on_expiry, &timers[id]);
}

static void add(uint32_t id, const struct timeout *timeout)
{
	evtimer_add(&timers[id], timeout->ms == common_ms ? common_timeout : &timeout->timeval);
}

static void stop(uint32_t id, const struct timeout *timeout)
{
	evtimer_del(&timers[id]);
}

static void update_time(void)
{
	event_base_update_cache_time(base);
}

static void run_once(void)
{
	event_base_loop(base, EVLOOP_ONCE);
}

const struct peer libevent_peer = {
	.name = "libevent",
	/* Its default clock advances by jiffies, and may be one behind. */
	.early_ns = 20 * MSEC,
	.open = open_peer,
	.create = create,
	.start = add,
	.refresh = add,
	.stop = stop,
	.update_time = update_time,
	.run_once = run_once,
};
