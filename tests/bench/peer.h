/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A peer: one way of keeping timers, with its event loop. A process measures one peer, so each
 * keeps its state in static variables. Timers are named by small numbers.
 */
#ifndef KTWHEEL_BENCH_PEER_H
#define KTWHEEL_BENCH_PEER_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/time.h>
#include <time.h>

/* Operations between two readings of the clock: the events of one turn of a busy loop. */
#define TURN_LENGTH	256

/* In every form, so that no peer pays for a conversion. */
struct timeout {
	uint64_t ns;
	uint64_t ms;
	double seconds;
	struct timeval timeval;
	struct timespec timespec;
};

struct peer_setup {
	uint32_t timers;
	int traffic_fd;		/* the loop calls on_traffic() while this is readable */
	struct timeout usual;	/* what most timers get, and every refresh */
	bool refreshes;		/* the workload refreshes timers */
	bool precise;		/* it measures lateness */
};

typedef void timer_op(uint32_t id, const struct timeout *timeout);

struct peer {
	const char *name;
	uint64_t early_ns;	/* by how much its clock lets it fire early */
	uint64_t tick_ns;	/* if much coarser than a millisecond */
	bool in_kernel;		/* keeps its timers there */
	bool hrtimer_each;	/* every timer is an hrtimer */
	bool walks_list;	/* a change costs as much as all the timers, so make few */
	bool thread_safe;

	void (*open)(const struct peer_setup *setup);
	timer_op *create;	/* optional; once per id */
	timer_op *start;	/* of a timer that is not pending */
	timer_op *refresh;
	timer_op *stop;
	void (*update_time)(void);	/* optional; before a turn's operations */
	void (*flush)(void);		/* optional; after them */
	void (*run_once)(void);		/* sleeps until there is work, and does it */
};

extern const struct peer keyed_peer, object_peer, many_peer, user_keyed_peer, user_object_peer;
extern const struct peer timerfd_peer, io_uring_peer;
extern const struct peer libev_peer, libev_lazy_peer, libuv_peer, libevent_peer;
extern const struct peer rbtree_peer, heap_peer, wheel60_peer;

extern void (*on_traffic)(void);

/* An epoll loop, for the peers that bring none. */
void poller_open(int traffic_fd);
void poller_watch(int fd, uint32_t id);
/* Calls @ready for each readable descriptor but the traffic's. */
void poller_wait(int timeout_ms, void (*ready)(uint32_t id));
/* For a peer without descriptors; UINT64_MAX is no deadline. */
void poller_wait_until(uint64_t deadline_ns);

#endif /* KTWHEEL_BENCH_PEER_H */
