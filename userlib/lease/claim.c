// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Claiming expired leases, and waiting for them. */
#include <pthread.h>

#include "array/array.h"

/* The engine stores its own struct straight into the caller's buffer. */
_Static_assert(sizeof(struct ktwheel_lease) == sizeof(struct ktw_lease) &&
	       offsetof(struct ktwheel_lease, ticket) == offsetof(struct ktw_lease, ticket),
	       "a lease has the layout of the ABI's");

struct claim {
	struct ktwheel_array *array;
	struct ktwheel_lease *leases;
	u32 max;
	u64 hold_ns;
	u64 until_ns;	/* how long the engine itself waits; zero for not at all */
};

/*
 * ioctl() is no cancellation point, but a thread that waits here can be cancelled, as it can
 * in a read. Leases that it has just claimed then expire again.
 */
static int claim_from_engine(const struct claim *claim)
{
	struct ktw_engine *engine = claim->array->engine;
	int count, cancel_type = PTHREAD_CANCEL_DEFERRED;

	if (claim->until_ns)
		pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, &cancel_type);
	count = engine->ops->claim(engine, (struct ktw_lease *)claim->leases, claim->max,
				   claim->hold_ns, claim->until_ns);
	if (claim->until_ns)
		pthread_setcanceltype(cancel_type, NULL);
	return count;
}

/* Only a write against the rules can expire an index past the count, and it is dropped. */
static int drop_unknown(const struct claim *claim, int count)
{
	u32 known = ktw_array_known_count(claim->array);
	int i, kept = 0;

	for (i = 0; i < count; i++) {
		struct ktwheel_lease lease = claim->leases[i];

		if (lease.index < known ||
		    ktw_array_check_index(claim->array, lease.index) != -ERANGE)
			claim->leases[kept++] = lease;
	}
	return kept;
}

static int take_leases(void *arg)
{
	const struct claim *claim = arg;
	int count;

	if (!claim->until_ns && ktw_array_nothing_is_due(claim->array))
		return 0;
	do {
		count = claim_from_engine(claim);
		if (count <= 0)
			return count;
		count = drop_unknown(claim, count);
	} while (!count);
	return count;
}

int ktwheel_lease_claim(struct ktwheel_array *array, struct ktwheel_lease *leases, size_t max,
			uint64_t hold_ns, int timeout_ms)
{
	struct claim claim = {
		.array = array,
		.leases = leases,
		.max = max < KTW_CAPACITY_MAX ? max : KTW_CAPACITY_MAX,
		.hold_ns = hold_ns,
	};
	int err = leases && max && hold_ns ? ktw_array_check_process(array) : -EINVAL;

	if (err)
		return err;
	if (ktw_array_has_stand_ins(array))
		return -EOPNOTSUPP;
	if (ktw_array_options(array)->engine != KTWHEEL_ENGINE_KERNEL)
		return ktw_array_wait(array, timeout_ms, take_leases, &claim);

	/* The module waits, and not poll(), which would wake every claimer for each expiry. */
	if (timeout_ms < 0)
		claim.until_ns = KTW_NEVER;
	else if (timeout_ms)
		claim.until_ns = ktw_engine_now(array->engine) + timeout_ms * KTWHEEL_MSEC;
	return take_leases(&claim);
}
