// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The loop around a peer, which is the same code for all of them. */
#include <err.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/timerfd.h>

#include "loop.h"

/* How long after the last deadline a timer counts as lost. */
#define PATIENCE_NS	(120 * SEC)
#define STRAY_WAIT_NS	(20 * MSEC)

const struct peer *peer;
void (*on_traffic)(void);
double loop_overhead;

static int alarm_fd;
static void (*alarm_work)(void);
static bool alarm_rang;

struct timeout timeout_of(uint64_t ms)
{
	time_t seconds = (time_t)(ms / 1000);
	long rest = (long)(ms % 1000);

	return (struct timeout) {
		.ns = ms * MSEC,
		.ms = ms,
		.seconds = (double)ms / 1000,
		.timeval = { seconds, rest * 1000 },
		.timespec = { seconds, rest * 1000000 },
	};
}

/* 0 turns the alarm off. Either way the descriptor is no longer readable. */
static void set_alarm(uint64_t when_ns)
{
	struct itimerspec when = { .it_value = { when_ns / SEC, when_ns % SEC } };

	if (timerfd_settime(alarm_fd, TFD_TIMER_ABSTIME, &when, NULL))
		err(1, "timerfd_settime");
}

static void on_alarm(void)
{
	set_alarm(0);
	alarm_rang = true;
	if (alarm_work)
		alarm_work();
}

uint64_t loop_call_at(uint64_t when_ns, void (*work)(void))
{
	uint64_t turns = 0;

	alarm_work = work;
	set_alarm(when_ns);
	for (alarm_rang = false; !alarm_rang; turns++)
		peer->run_once();
	return turns - 1;
}

static void give_up(void)
{
	errx(1, "only %" PRIu64 " of %" PRIu64 " timers fired", tally.total, tally.expected);
}

void loop_drain(void)
{
	alarm_work = give_up;
	set_alarm(tally.last_due_ns + PATIENCE_NS);
	while (tally.total < tally.expected)
		peer->run_once();
}

void loop_finish(void)
{
	loop_drain();
	loop_call_at(now_ns() + peer->tick_ns + STRAY_WAIT_NS, NULL);
	tally_verify();
}

/* Never specialised, so that the calibration runs the very same instructions. */
__attribute__((noinline))
static void apply_turn(timer_op *op, const uint32_t *ids, const uint32_t *end,
		       const struct timeout *timeout)
{
	while (ids < end)
		op(*ids++, timeout);
}

void apply(timer_op *op, const uint32_t *ids, uint32_t count, const struct timeout *timeout)
{
	for (uint32_t done = 0; op && done < count; done += TURN_LENGTH) {
		if (peer->update_time)
			peer->update_time();
		apply_turn(op, ids + done, ids + MIN(done + TURN_LENGTH, count), timeout);
		if (peer->flush)
			peer->flush();
	}
}

double measure(timer_op *op, const uint32_t *ids, uint32_t count, const struct timeout *timeout)
{
	uint64_t start = busy_time_ns();

	apply(op, ids, count, timeout);
	return op ? (double)(busy_time_ns() - start) / count - loop_overhead : 0;
}

static void do_nothing(uint32_t id, const struct timeout *timeout)
{
}

/* Instructions add up, so the loop's can be taken out. Native times overlap, and cannot. */
static void calibrate(void)
{
	static const uint32_t ids[16 * TURN_LENGTH];
	uint64_t least = UINT64_MAX;
	size_t count = sizeof(ids) / sizeof(*ids);

	for (int attempt = 0; attempt < 3; attempt++) {
		uint64_t start = now_ns(), spent;

		apply_turn(do_nothing, ids, ids + count, NULL);
		spent = now_ns() - start;
		least = MIN(least, spent);
	}
	/* A real operation has to return too. */
	loop_overhead = (double)least / (double)count - 1;
}

void loop_open(struct peer_setup setup)
{
	if (!setup.traffic_fd) {
		alarm_fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
		if (alarm_fd < 0)
			err(1, "timerfd_create");
		setup.traffic_fd = alarm_fd;
		on_traffic = on_alarm;
	}
	if (counted)
		calibrate();
	tally_open(setup.timers, peer->early_ns);
	peer->open(&setup);
}

void expect(const uint32_t *ids, uint32_t count, uint64_t since_ns, const struct timeout *timeout)
{
	for (uint32_t i = 0; i < count; i++)
		tally_expect(ids[i], since_ns + timeout->ns);
}

void arm(timer_op *op, const uint32_t *ids, uint32_t count, const struct timeout *timeout)
{
	uint64_t start = now_ns();

	apply(op, ids, count, timeout);
	expect(ids, count, start, timeout);
}

uint32_t *ids_in_order(uint32_t count)
{
	uint32_t *ids = allocate(count, sizeof(*ids));

	for (uint32_t id = 0; id < count; id++)
		ids[id] = id;
	return ids;
}

uint32_t *ids_shuffled(uint32_t count)
{
	uint32_t *ids = allocate(count, sizeof(*ids));

	for (uint32_t id = 0; id < count; id++) {
		uint32_t place = lrand48() % (id + 1);

		ids[id] = ids[place];
		ids[place] = id;
	}
	return ids;
}

uint32_t *ids_picked(uint32_t count, uint32_t picks)
{
	uint32_t *ids = allocate(picks, sizeof(*ids));

	for (uint32_t i = 0; i < picks; i++)
		ids[i] = lrand48() % count;
	return ids;
}
