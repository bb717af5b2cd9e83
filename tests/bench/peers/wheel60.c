// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A baseline: one wheel of 60 slots that ticks every second. A far timer sits out whole laps. */
#include <sys/param.h>
#include <sys/queue.h>

#include "../meter.h"
#include "../peer.h"
#include "../tally.h"

#define SLOTS	60
#define TICK_NS	SEC

struct timer {
	LIST_ENTRY(timer) link;
	uint64_t tick;
};

static LIST_HEAD(, timer) slots[SLOTS];
static struct timer *timers;
static uint64_t now, next_tick;

static void update_time(void)
{
	now = now_ns();
}

static void open_peer(const struct peer_setup *setup)
{
	timers = allocate(setup->timers, sizeof(*timers));
	next_tick = now_ns() / TICK_NS;
	poller_open(setup->traffic_fd);
}

static void file(uint32_t id, const struct timeout *timeout)
{
	struct timer *timer = &timers[id];

	timer->tick = howmany(now + timeout->ns, TICK_NS);
	LIST_INSERT_HEAD(&slots[timer->tick % SLOTS], timer, link);
}

static void unfile(uint32_t id, const struct timeout *timeout)
{
	LIST_REMOVE(&timers[id], link);
}

static void refile(uint32_t id, const struct timeout *timeout)
{
	unfile(id, timeout);
	file(id, timeout);
}

static void expire(uint64_t tick)
{
	struct timer *next;

	for (struct timer *timer = LIST_FIRST(&slots[tick % SLOTS]); timer; timer = next) {
		next = LIST_NEXT(timer, link);
		if (timer->tick <= tick) {
			LIST_REMOVE(timer, link);
			timer_fired(timer - timers);
		}
	}
}

static void run_once(void)
{
	poller_wait_until(next_tick * TICK_NS);
	update_time();
	while (next_tick * TICK_NS <= now)
		expire(next_tick++);
}

const struct peer wheel60_peer = {
	.name = "wheel60",
	.tick_ns = TICK_NS,
	.open = open_peer,
	.start = file,
	.refresh = refile,
	.stop = unfile,
	.update_time = update_time,
	.run_once = run_once,
};
