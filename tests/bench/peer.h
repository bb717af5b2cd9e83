/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A peer: one way of keeping timers, with its event loop. A process measures one peer, so each
 * keeps its state in static variables. Timers are named by small numbers.
 */
#ifndef KTWHEEL_BENCH_PEER_H
#define KTWHEEL_BENCH_PEER_H

#include <stdbool.h>
#include <stdint.h>

#include "traffic.h"

/* Changes between two readings of the clock: the events of one turn of a busy loop. */
#define TURN_LENGTH	256

struct peer_setup {
	uint32_t timers;	/* every id is below this */
	int traffic_fd;		/* the loop calls on_traffic() while this is readable */
	uint64_t tick_ns;	/* for ktwheel; 0 is its default */
};

typedef void (*timer_op)(uint32_t id, uint32_t timeout_us);

struct peer {
	const char *name;
	bool uses_module;
	bool hrtimer_each;	/* every timer is an hrtimer, and no work is put off */
	size_t pointer_bytes;	/* that the caller keeps for each timer, beside the peer's memory */

	/* A peer of the workloads on leases has this, and no functions below. */
	const struct lessor *lessor;

	void (*open)(const struct peer_setup *setup);
	timer_op operations[OPERATIONS];
	void (*run_once)(void);		/* sleeps until there is work, and does it */

	/* The rest are optional. */
	void (*update_time)(void);	/* before a turn, if it cannot use cached_now_ns */
	void (*dispatch_once)(void);	/* one call that runs due timers, and does not wait */
	void (*attach)(void);		/* takes over the timers, as a restarted server would */

	/* A peer of the workloads on time limits has this, and no functions above. */
	const struct limiter *limiter;
};

extern const struct peer array_peer, user_array_peer, leases_peer, shared_heap_peer;
extern const struct peer object_peer, keyed_peer, user_object_peer, user_keyed_peer;
extern const struct peer libev_peer, wheel_peer, timerfd_peer, posix_timer_peer;
extern const struct peer limit_peer, user_limit_peer, lazy_timer_peer, ticker_peer, clock_peer;

/* The monotonic clock at the start of this turn. */
extern uint64_t cached_now_ns;

void on_traffic(void);

#endif /* KTWHEEL_BENCH_PEER_H */
