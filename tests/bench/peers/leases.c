// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* ktwheel's leases, on the module. */
#include "../lessor.h"
#include "engine.h"

static struct ktwheel_array *array;

static void open_array(uint32_t count)
{
	struct ktwheel_options options =
		options_for(&(struct peer_setup) {}, KTWHEEL_ENGINE_KERNEL);

	check(ktwheel_array_open(&array, count, &options), "ktwheel_array_open");
}

static void start(uint32_t index, uint64_t deadline_ns, struct ktwheel_lease *lease)
{
	check(ktwheel_lease_start(array, index, deadline_ns, lease), "ktwheel_lease_start");
}

static void renew(struct ktwheel_lease *lease, uint64_t deadline_ns)
{
	check(ktwheel_lease_renew(array, lease, deadline_ns), "ktwheel_lease_renew");
}

static void end(const struct ktwheel_lease *lease)
{
	check(ktwheel_lease_end(array, lease), "ktwheel_lease_end");
}

static int claim(struct ktwheel_lease *leases, int max, uint64_t hold_ns)
{
	return check(ktwheel_lease_claim(array, leases, max, hold_ns, -1), "ktwheel_lease_claim");
}

static const struct lessor lessor = { open_array, start, renew, end, claim };

const struct peer leases_peer = { .name = "leases", .uses_module = true, .lessor = &lessor };
