/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * Owners that are killed at swept instants lose no lease, and end none that is another's.
 *
 * In each round two processes start, renew, end and claim leases on a few indexes, and try lost
 * tickets, until POSIX timers kill them. Then every lease that was started and not ended must be
 * claimed. A claim comes back empty only once the wheel has caught up, so that check needs no
 * bound on time. Each lease has a line of its own, or a neighbour's look would hide a lost post.
 */
#ifndef KTWHEEL_TEST_KILLED_OWNERS_H
#define KTWHEEL_TEST_KILLED_OWNERS_H

#include "lib_shared_array.h"

#define VICTIMS		2
#define SLOTS		32
#define BATCH		2
#define LONGEST_TERM	(3 * FINE_TICK)
/* A prime, so that the victims' lives spread evenly over the longest. */
#define LIFE_STEP_NS	7919

enum call { NO_CALL, START, RENEW, END, CLAIM, CALLS };
enum fault { NO_FAULT, BAD_RESULT, TWO_OWNERS, LOST_EARLY, LOST_TICKET_WORKED };

struct victim {
	_Atomic enum call call;		/* under way, until the ledger has its result */
	_Atomic uint32_t slot;
	struct ktwheel_lease lease;	/* no ticket if it owns none */
	unsigned int seed;
};

static struct ledger {
	struct slot {
		atomic_int open;		/* starts less ends */
		_Atomic uint64_t ticket;	/* one that its owner has not used, or zero */
		uint64_t lost_ticket;		/* of an earlier round */
	} slots[SLOTS];
	struct victim victims[VICTIMS];
	atomic_int ready, claims, lost_tickets_tried;
} *ledger;

static struct ktwheel_array *array;

static uint64_t deadline_in(uint64_t ticket)
{
	return ticket & KTW_WORD_DEADLINE;
}

static struct slot *slot_of(const struct ktwheel_lease *lease)
{
	return &ledger->slots[lease->index / KTW_LINE_TIMERS];
}

/* Any earlier owner's term must be over. That can be judged only while the new term lasts. */
static enum fault become_owner(const struct ktwheel_lease *lease)
{
	uint64_t earlier = atomic_exchange(&slot_of(lease)->ticket, lease->ticket), now = now_ns();

	if (now < deadline_in(earlier) && now < deadline_in(lease->ticket))
		return TWO_OWNERS;
	return NO_FAULT;
}

/* Few values, of which one has passed and one is a lost ticket's, so that tickets would repeat. */
static uint64_t choose_deadline(struct victim *victim)
{
	uint64_t ticks = rand_r(&victim->seed) % (LONGEST_TERM / FINE_TICK + 2);

	if (ticks * FINE_TICK > LONGEST_TERM)
		return deadline_in(ledger->slots[victim->slot].lost_ticket);
	return (now_ns() / FINE_TICK + ticks) * FINE_TICK;
}

static enum fault start_lease(struct victim *victim)
{
	uint64_t deadline;
	int err;

	victim->slot = rand_r(&victim->seed) % SLOTS;
	deadline = choose_deadline(victim);
	victim->call = START;
	err = ktwheel_lease_start(array, victim->slot * KTW_LINE_TIMERS, deadline, &victim->lease);
	if (err)
		return err == -EBUSY ? NO_FAULT : BAD_RESULT;
	slot_of(&victim->lease)->open++;
	return become_owner(&victim->lease);
}

static enum fault use_ticket(struct victim *victim, enum call call)
{
	struct ktwheel_lease lease = victim->lease;
	uint64_t deadline = choose_deadline(victim);
	struct slot *slot = slot_of(&lease);
	int err;

	slot->ticket = 0;
	victim->lease.ticket = 0;
	victim->slot = slot - ledger->slots;
	victim->call = call;
	err = call == END ? ktwheel_lease_end(array, &lease) :
			    ktwheel_lease_renew(array, &lease, deadline);
	if (err)
		return err != -ESTALE ? BAD_RESULT :
		       now_ns() < deadline_in(lease.ticket) ? LOST_EARLY : NO_FAULT;
	if (call == END) {
		slot->open--;
		return NO_FAULT;
	}
	victim->lease = lease;
	return become_owner(&lease);
}

/* Keeps the last lease of the batch, and lets the others expire again. */
static enum fault claim_leases(struct victim *victim)
{
	int count, timeout_ms = rand_r(&victim->seed) % 32 ? 0 : 1;
	struct ktwheel_lease leases[BATCH];

	victim->call = CLAIM;
	count = ktwheel_lease_claim(array, leases, BATCH, LONGEST_TERM, timeout_ms);
	for (int i = 0; i < count; i++) {
		ledger->claims++;
		victim->lease = leases[i];
		if (become_owner(&leases[i]))
			return TWO_OWNERS;
	}
	return count < 0 ? BAD_RESULT : NO_FAULT;
}

static enum fault try_lost_ticket(struct victim *victim)
{
	struct ktwheel_lease lost = victim->lease;

	lost.ticket = slot_of(&lost)->lost_ticket;
	ledger->lost_tickets_tried += !!lost.ticket;
	return ktwheel_lease_renew(array, &lost, KTWHEEL_NEVER) == -ESTALE &&
	       ktwheel_lease_end(array, &lost) == -ESTALE ? NO_FAULT : LOST_TICKET_WORKED;
}

static enum fault make_a_call(struct victim *victim)
{
	int choice = rand_r(&victim->seed) % 8;

	if (!victim->lease.ticket || choice == 0)
		return rand_r(&victim->seed) % 4 ? start_lease(victim) : claim_leases(victim);
	return choice < 3 ? try_lost_ticket(victim) : use_ticket(victim, choice < 5 ? RENEW : END);
}

/* Returns only if it finds a fault. */
static enum fault live_for(struct victim *victim, long life_ns)
{
	struct sigevent death = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	struct itimerspec life = { .it_value.tv_nsec = life_ns };
	enum fault fault;
	timer_t killer;

	/* The first calls fault the pages in, which would otherwise take up most of the life. */
	if (timer_create(CLOCK_MONOTONIC, &death, &killer))
		return BAD_RESULT;
	fault = start_lease(victim);
	victim->call = NO_CALL;
	ledger->ready++;
	while (ledger->ready < VICTIMS)
		sched_yield();
	if (timer_settime(killer, 0, &life, NULL))
		return BAD_RESULT;
	while (!fault) {
		fault = make_a_call(victim);
		victim->call = NO_CALL;
	}
	return fault;
}

static int victims_in(enum call call, uint32_t slot)
{
	int count = 0;

	for (int i = 0; i < VICTIMS; i++)
		count += ledger->victims[i].call == call && ledger->victims[i].slot == slot;
	return count;
}

/* Claims and ends every lease, and returns how many. A call that was cut short may have worked. */
static int audit(struct __test_metadata *_metadata)
{
	struct ktwheel_lease leases[SLOTS];
	bool claimed[SLOTS] = {};
	int count, total = 0;
	uint64_t deadline;

	sleep_ns(LONGEST_TERM + 2 * FINE_TICK);
	while ((count = ktwheel_lease_claim(array, leases, SLOTS, HOUR, 0)) > 0) {
		for (int i = 0; i < count; i++) {
			claimed[slot_of(&leases[i]) - ledger->slots] = true;
			ASSERT_EQ(0, ktwheel_lease_end(array, &leases[i]));
		}
		total += count;
	}
	ASSERT_EQ(0, count);
	for (uint32_t i = 0; i < SLOTS; i++) {
		struct slot *slot = &ledger->slots[i];

		ASSERT_EQ(-ENOENT, ktwheel_array_deadline(array, i * KTW_LINE_TIMERS, &deadline))
			TH_LOG("lease %u is overdue, and cannot be claimed", i);
		ASSERT_GE(claimed[i], slot->open - victims_in(END, i))
			TH_LOG("lease %u is gone, and nobody ended it", i);
		ASSERT_LE(claimed[i], slot->open + victims_in(START, i))
			TH_LOG("lease %u was claimed after its end", i);
		*slot = (struct slot) { .lost_ticket = slot->ticket ?: slot->lost_ticket };
	}
	return total;
}

/* Something for the victims to claim, since they do not live as long as a term. */
static void start_expired_leases(struct __test_metadata *_metadata)
{
	struct ktwheel_lease lease;

	for (int i = 0; i < 2 * BATCH; i++) {
		if (!ktwheel_lease_start(array, random() % SLOTS * KTW_LINE_TIMERS, 0, &lease))
			slot_of(&lease)->open++;
	}
	sleep_ns(2 * FINE_TICK);
}

/* Whether the kills so far have met every call, and enough claims and lost tickets. */
static bool has_tried_enough(const int *killed_in, int kills)
{
	for (enum call call = START; call < CALLS; call++) {
		/* The checkers slow the kernel down so much that an end is seldom hit. */
		if (!killed_in[call] && (call != END || !on_checker_kernel()))
			return false;
	}
	return ledger->claims > kills / 4 && ledger->lost_tickets_tried > kills / 4;
}

TEST_F_TIMEOUT(shared, killed_owners_lose_no_lease_and_end_no_live_one, LONG_TEST_S)
{
	int kills = env_number("KTWHEEL_TEST_KILLS", on_checker_kernel() ? 200 : 1000);
	long longest_life_ns = time_is_counted() ? 20 * USEC : 500 * USEC;
	unsigned int seed = env_number("KTWHEEL_TEST_SEED", 1);
	int killed_in[CALLS] = {}, orphans = 0, killed;
	pid_t pids[VICTIMS];

	SKIP_UNLESS(!time_is_counted() || time_is_bounded(),
		    "in counted time, the checker kernel's calls outlast a victim's life");
	srandom(seed);
	array = self->array;
	ledger = shared_memory(sizeof(*ledger));
	/* Where a kill lands depends on the host, unless time is counted. So go on if need be. */
	for (killed = 0; killed < 5 * kills; killed += VICTIMS) {
		if (killed >= kills && has_tried_enough(killed_in, kills))
			break;
		start_expired_leases(_metadata);
		ledger->ready = 0;
		for (int i = 0; i < VICTIMS; i++) {
			long life_ns = 1 + (int64_t)(killed + i) * LIFE_STEP_NS % longest_life_ns;

			ledger->victims[i] = (struct victim) { .seed = random() };
			pids[i] = START_CHILD(live_for(&ledger->victims[i], life_ns));
		}
		for (int i = 0; i < VICTIMS; i++) {
			ASSERT_EQ(-SIGKILL, child_result(pids[i]));
			killed_in[ledger->victims[i].call]++;
		}
		orphans += audit(_metadata);
	}
	TH_LOG("seed %u: %d kills: %d in a start, %d in a renewal, %d in an end, %d in a claim", seed,
	       killed, killed_in[START], killed_in[RENEW], killed_in[END], killed_in[CLAIM]);
	TH_LOG("%d leases claimed by victims, %d after them; %d lost tickets tried", ledger->claims,
	       orphans, ledger->lost_tickets_tried);
	EXPECT_TRUE(has_tried_enough(killed_in, kills));
}

#endif /* KTWHEEL_TEST_KILLED_OWNERS_H */
