// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Waiting for expiries, and telling a caller who waits elsewhere for how long. */
#include <limits.h>
#include <poll.h>

#include "private.h"
#include "common/sized.h"

static int to_poll_timeout(u64 ns)
{
	u64 ms = ns / KTWHEEL_MSEC + (ns % KTWHEEL_MSEC != 0);

	return ms < INT_MAX ? (int)ms : INT_MAX;
}

static int wait_and_deliver(struct ktwheel *wheel, struct ktwheel_expiry *expiries, size_t max,
			    int timeout_ms)
{
	struct pollfd ready = { .fd = ktwheel_fd(wheel), .events = POLLIN };
	u64 end = timeout_ms > 0 ? ktw_now(wheel) + timeout_ms * KTWHEEL_MSEC : 0;

	for (;;) {
		int ret = ktw_deliver_due(wheel, expiries, max);

		if (ret || !timeout_ms || !wheel->engine->time_passes)
			return ret;
		if (timeout_ms > 0) {
			u64 now = ktw_now(wheel);

			if (now >= end)
				return 0;
			timeout_ms = to_poll_timeout(end - now);
		}
		if (poll(&ready, 1, timeout_ms) < 0)
			return -errno;
	}
}

int ktwheel_dispatch(struct ktwheel *wheel, int timeout_ms)
{
	return wait_and_deliver(wheel, NULL, KTW_BUFFER_RECORDS, timeout_ms);
}

int ktwheel_read(struct ktwheel *wheel, struct ktwheel_expiry *expiries, size_t max, int timeout_ms)
{
	int size = max ? ktw_sized_check(expiries, KTW_EXPIRY_SIZE) : -EINVAL;

	if (size < 0)
		return size;
	if (size % __alignof__(*expiries))
		return -EINVAL;
	return wait_and_deliver(wheel, expiries, max, timeout_ms);
}

uint64_t ktwheel_next_timeout_ns(struct ktwheel *wheel)
{
	u64 next = 0, now;

	ktw_lock(wheel);
	if (wheel->buffer.next == wheel->buffer.end)
		next = wheel->engine->ops->next_read(wheel->engine);
	ktw_unlock(wheel);

	if (next == KTW_NEVER)
		return KTWHEEL_NEVER;
	now = ktw_now(wheel);
	return next > now ? next - now : 0;
}

int ktwheel_next_timeout_ms(struct ktwheel *wheel)
{
	u64 ns = ktwheel_next_timeout_ns(wheel);

	return ns == KTWHEEL_NEVER ? -1 : to_poll_timeout(ns);
}
