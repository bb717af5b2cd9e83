/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Driving the peer: its event loop, and operations on many timers. */
#ifndef KTWHEEL_BENCH_LOOP_H
#define KTWHEEL_BENCH_LOOP_H

#include "meter.h"
#include "peer.h"
#include "tally.h"

extern const struct peer *peer;

/* The instructions that apply() itself spends on an operation; 0 natively. */
extern double loop_overhead;

struct timeout timeout_of(uint64_t ms);

/* Opens the peer and the tally. Without a traffic_fd, a timerfd stands in for the sockets. */
void loop_open(struct peer_setup setup);

/*
 * Runs the loop until @when_ns, then @work from inside it, where a server's handlers run and
 * every peer's cached time is valid. Returns how often the loop woke for anything else.
 */
uint64_t loop_call_at(uint64_t when_ns, void (*work)(void));

/* Runs the loop until as many timers have fired as were expected. Exits if they do not. */
void loop_drain(void);

/* Drains, waits until any stray timer would have fired too, and verifies the tally. */
void loop_finish(void);

/* Applies @op, if there is one, to each of @ids, as turns of the loop. */
void apply(timer_op *op, const uint32_t *ids, uint32_t count, const struct timeout *timeout);

/* The same; returns the cost per operation. A counted figure leaves out apply()'s own loop. */
double measure(timer_op *op, const uint32_t *ids, uint32_t count, const struct timeout *timeout);

/* Each of @ids must fire one @timeout after @since_ns, or later. */
void expect(const uint32_t *ids, uint32_t count, uint64_t since_ns, const struct timeout *timeout);

/* Starts or refreshes, and expects. */
void arm(timer_op *op, const uint32_t *ids, uint32_t count, const struct timeout *timeout);

/* Lists of ids below @count. The random ones are the same in every run. */
uint32_t *ids_in_order(uint32_t count);
uint32_t *ids_shuffled(uint32_t count);
uint32_t *ids_picked(uint32_t count, uint32_t picks);

#endif /* KTWHEEL_BENCH_LOOP_H */
