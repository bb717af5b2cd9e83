/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A lessor: one way of keeping leases that processes share. Children that are forked after
 * @open share its leases. Each call exits on failure, and a stale ticket is one.
 */
#ifndef KTWHEEL_BENCH_LESSOR_H
#define KTWHEEL_BENCH_LESSOR_H

#include <ktwheel.h>

struct lessor {
	void (*open)(uint32_t count);
	void (*start)(uint32_t index, uint64_t deadline_ns, struct ktwheel_lease *lease);
	void (*renew)(struct ktwheel_lease *lease, uint64_t deadline_ns);
	void (*end)(const struct ktwheel_lease *lease);
	/* Waits for at least one expired lease, and returns how many it took. */
	int (*claim)(struct ktwheel_lease *leases, int max, uint64_t hold_ns);
};

#endif /* KTWHEEL_BENCH_LESSOR_H */
