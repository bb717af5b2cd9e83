// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Starting, renewing and ending a lease. A ticket is the lease's armed word, so each is one
 * compare-and-swap. tests/model/leases.pml checks what follows.
 *
 * An owner loses a lease only once its deadline has passed, and every lease is armed for a
 * time after a reading of the clock. So a lost ticket never matches again, provided that no
 * lease of the index expires between that reading and the swap. The swap fails if one has:
 *
 * - a renewal expects its own ticket, which the expiry has replaced for good;
 * - a start expects the word that it loaded before it read the clock. An end leaves its own
 *   time in the word, so the word of an index that has expired and ended since is later.
 *
 * A live ticket is thus later than every lost one, and a renewal to a time that is later still
 * need not read the clock.
 */
#include "array/post.h"

/* The armed word for @deadline_ns, or for just after now if that is later. */
static u64 make_ticket(const struct ktwheel_array *array, u64 deadline_ns)
{
	u64 soonest = ktw_engine_now(array->engine) + 1;

	return ktw_word_make(KTW_STATE_ARMED,
			     ktw_time_clamp(deadline_ns > soonest ? deadline_ns : soonest));
}

/* Rounds down: rounded up, the time could equal a deadline that is still to come. */
static u64 make_ended_word(const struct ktwheel_array *array)
{
	return ktw_word_deadline(ktw_engine_now(array->engine)) | KTW_STATE_STOPPED;
}

/* After an error, the word is @old_word again. */
static inline int post(struct ktwheel_array *array, u32 index, u64 ticket, u64 old_word)
{
	struct ktw_segment *segment = ktw_array_segment(array, index);
	u64 deadline = ktw_word_deadline(ticket);

	if (!ktw_needs_post(ktw_bound_of(segment, index), deadline) ||
	    !ktw_post_line(array, segment, index, deadline))
		return 0;
	return ktw_array_kick_or_undo(array, index, deadline, old_word);
}

static inline int check_index(struct ktwheel_array *array, u32 index)
{
	if (likely(index < __atomic_load_n(array->ready, __ATOMIC_ACQUIRE)))
		return 0;
	return ktw_array_has_stand_ins(array) ? -EOPNOTSUPP : ktw_array_check_index(array, index);
}

/* Checks a copy, since @lease may lie in memory that other processes write. */
static inline int import_lease(struct ktwheel_array *array, struct ktwheel_lease *copy,
			       const struct ktwheel_lease *lease)
{
	int err;

	if (!lease)
		return -EINVAL;
	copy->index = __atomic_load_n(&lease->index, __ATOMIC_RELAXED);
	copy->ticket = lease->ticket;
	err = check_index(array, copy->index);
	if (err)
		return err;
	/* Or a zeroed lease would match the word of an unused index. */
	return ktw_word_is_armed(copy->ticket) ? 0 : -ESTALE;
}

int ktwheel_lease_start(struct ktwheel_array *array, uint32_t index, uint64_t deadline_ns,
			struct ktwheel_lease *lease)
{
	int err = lease ? check_index(array, index) : -EINVAL;
	u64 *shared, word, ticket;

	if (err)
		return err;
	shared = ktw_array_word(array, index);
	do {
		word = ktw_word_load(shared);
		if (ktw_word_is_pending(word))
			return -EBUSY;
		ticket = make_ticket(array, deadline_ns);
	} while (!ktw_word_cas(shared, word, ticket));

	err = post(array, index, ticket, word);
	if (!err)
		*lease = (struct ktwheel_lease) { .index = index, .ticket = ticket };
	return err;
}

int ktwheel_lease_renew(struct ktwheel_array *array, struct ktwheel_lease *lease,
			uint64_t deadline_ns)
{
	struct ktwheel_lease old;
	u64 *shared, ticket;
	int err = import_lease(array, &old, lease);

	if (err)
		return err;
	shared = ktw_array_word(array, old.index);
	ticket = ktw_word_make(KTW_STATE_ARMED, ktw_time_clamp(deadline_ns));
	if (ticket < old.ticket)
		ticket = make_ticket(array, deadline_ns);
	if (!ktw_word_cas(shared, old.ticket, ticket))
		return -ESTALE;

	err = post(array, old.index, ticket, old.ticket);
	if (!err)
		lease->ticket = ticket;
	return err;
}

int ktwheel_lease_end(struct ktwheel_array *array, const struct ktwheel_lease *lease)
{
	struct ktwheel_lease old;
	int err = import_lease(array, &old, lease);

	if (err)
		return err;
	if (!ktw_word_cas(ktw_array_word(array, old.index), old.ticket, make_ended_word(array)))
		return -ESTALE;
	return 0;
}
