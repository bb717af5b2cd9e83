// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* ktwheel's keyed timers and timer objects, on both engines, with the descriptor in epoll. */
#include <err.h>

#include <ktwheel.h>

#include "../meter.h"
#include "../peer.h"
#include "../tally.h"

static struct ktwheel *wheel;
static struct ktwheel_timer **timers;
static __thread uint64_t cached_now __attribute__((tls_model("local-exec")));

static struct {
	struct ktwheel_timer *timers[TURN_LENGTH];
	uint64_t timeouts[TURN_LENGTH];
	size_t count;
} batch;

static void check(int error, const char *call)
{
	if (error < 0)
		errx(1, "%s: %s", call, ktwheel_strerror(error));
}

static void open_engine(const struct peer_setup *setup, enum ktwheel_engine engine)
{
	struct ktwheel_options options = { .size = sizeof(options), .engine = engine };

	check(ktwheel_open(&wheel, &options), "ktwheel_open");
	timers = allocate(setup->timers, sizeof(struct ktwheel_timer *));
	poller_open(setup->traffic_fd);
	poller_watch(ktwheel_fd(wheel), 0);
}

static void open_kernel(const struct peer_setup *setup)
{
	open_engine(setup, KTWHEEL_ENGINE_KERNEL);
}

static void open_user(const struct peer_setup *setup)
{
	open_engine(setup, KTWHEEL_ENGINE_USER);
}

static void on_expiry(struct ktwheel *from, uint64_t id, uint64_t count, void *arg)
{
	timer_fired(id);
}

static void dispatch(uint32_t id)
{
	check(ktwheel_dispatch(wheel, 0), "ktwheel_dispatch");
}

static void run_once(void)
{
	poller_wait(-1, dispatch);
}

/* Only calls that can run out of something are checked here; the tally shows any other failure. */

static void keyed_add(uint32_t id, const struct timeout *timeout)
{
	check(ktwheel_add(wheel, id, timeout->ns, on_expiry, NULL), "ktwheel_add");
}

static void keyed_refresh(uint32_t id, const struct timeout *timeout)
{
	ktwheel_refresh(wheel, id);
}

static void keyed_cancel(uint32_t id, const struct timeout *timeout)
{
	ktwheel_cancel(wheel, id);
}

static void update_time(void)
{
	cached_now = ktwheel_now(wheel);
}

static void object_new(uint32_t id, const struct timeout *timeout)
{
	check(ktwheel_timer_new(&timers[id], wheel, id, on_expiry, NULL, NULL), "ktwheel_timer_new");
}

static void object_start(uint32_t id, const struct timeout *timeout)
{
	ktwheel_timer_start_from(timers[id], timeout->ns, cached_now);
}

static void object_refresh(uint32_t id, const struct timeout *timeout)
{
	ktwheel_timer_refresh_from(timers[id], cached_now);
}

static void object_stop(uint32_t id, const struct timeout *timeout)
{
	ktwheel_timer_stop(timers[id]);
}

static void batch_start(uint32_t id, const struct timeout *timeout)
{
	size_t place = batch.count++;

	batch.timers[place] = timers[id];
	batch.timeouts[place] = timeout->ns;
}

static void batch_flush(void)
{
	if (batch.count)
		check(ktwheel_timer_start_many(wheel, batch.timers, batch.timeouts, batch.count, 0),
		      "ktwheel_timer_start_many");
	batch.count = 0;
}

#define KERNEL_ENGINE	.open = open_kernel, .in_kernel = true

#define KEYED_TIMERS								\
	.start = keyed_add, .refresh = keyed_refresh, .stop = keyed_cancel,	\
	.run_once = run_once

#define TIMER_OBJECTS								\
	.create = object_new, .refresh = object_refresh, .stop = object_stop,	\
	.update_time = update_time, .run_once = run_once

const struct peer keyed_peer = {
	.name = "ktwheel-keyed", .thread_safe = true, KERNEL_ENGINE, KEYED_TIMERS,
};

const struct peer user_keyed_peer = {
	.name = "ktwheel-user-keyed", .thread_safe = true, .open = open_user, KEYED_TIMERS,
};

const struct peer object_peer = {
	.name = "ktwheel-object", .thread_safe = true, KERNEL_ENGINE,
	.start = object_start, TIMER_OBJECTS,
};

const struct peer user_object_peer = {
	.name = "ktwheel-user-object", .thread_safe = true, .open = open_user,
	.start = object_start, TIMER_OBJECTS,
};

const struct peer many_peer = {
	.name = "ktwheel-many", KERNEL_ENGINE,
	.start = batch_start, .flush = batch_flush, TIMER_OBJECTS,
};
