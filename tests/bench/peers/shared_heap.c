// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Leases as programs keep them without ktwheel: a heap in shared memory, under a robust mutex.
 *
 * It is made to be fast. The heap has four children to a node and holds the deadlines itself.
 * Only one claimer, the leader, waits for the first deadline, which it rounds up to a millisecond
 * as ktwheel does. Nothing is spent on repairing the heap or replacing the leader after a kill.
 */
#include <err.h>
#include <pthread.h>

#include "../lessor.h"
#include "../meter.h"
#include "../peer.h"
#include "../process.h"

#define CHILDREN	4

struct node {
	uint64_t deadline_ns;
	uint32_t index;
};

struct row {
	uint64_t ticket;	/* zero while there is no lease */
	uint32_t place;		/* in the heap */
};

static struct {
	pthread_mutex_t lock;
	pthread_cond_t first_moved, leader_left;
	bool has_leader;
	uint64_t leader_wakes_ns;
	uint64_t last_ticket;
	uint32_t size;
} *shared;

static struct node *heap;
static struct row *rows;

static void open_heap(uint32_t count)
{
	pthread_mutexattr_t mutex;
	pthread_condattr_t condition;

	shared = allocate_shared(sizeof(*shared));
	heap = allocate_shared(count * sizeof(*heap));
	rows = allocate_shared(count * sizeof(*rows));
	pthread_mutexattr_init(&mutex);
	pthread_mutexattr_setpshared(&mutex, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&mutex, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&shared->lock, &mutex);
	pthread_condattr_init(&condition);
	pthread_condattr_setpshared(&condition, PTHREAD_PROCESS_SHARED);
	pthread_condattr_setclock(&condition, CLOCK_MONOTONIC);
	pthread_cond_init(&shared->first_moved, &condition);
	pthread_cond_init(&shared->leader_left, &condition);
}

static void lock(void)
{
	if (pthread_mutex_lock(&shared->lock))
		errx(1, "the heap's lock was left by a dead process");
}

static void unlock(void)
{
	pthread_mutex_unlock(&shared->lock);
}

static inline void put(uint32_t place, struct node node)
{
	heap[place] = node;
	rows[node.index].place = place;
}

/* Fills the vacant @place with @node, and moves that up or down to where it belongs. */
static void sift(uint32_t place, struct node node)
{
	uint32_t size = shared->size, first;

	while (place && heap[(place - 1) / CHILDREN].deadline_ns > node.deadline_ns) {
		put(place, heap[(place - 1) / CHILDREN]);
		place = (place - 1) / CHILDREN;
	}
	while ((first = place * CHILDREN + 1) < size) {
		uint32_t least = first, end = first + CHILDREN < size ? first + CHILDREN : size;

		for (uint32_t child = first + 1; child < end; child++) {
			if (heap[child].deadline_ns < heap[least].deadline_ns)
				least = child;
		}
		if (heap[least].deadline_ns >= node.deadline_ns)
			break;
		put(place, heap[least]);
		place = least;
	}
	put(place, node);
}

static void move(uint32_t place, uint32_t index, uint64_t deadline_ns)
{
	sift(place, (struct node) { deadline_ns, index });
	if (deadline_ns < shared->leader_wakes_ns) {
		shared->leader_wakes_ns = 0;
		pthread_cond_signal(&shared->first_moved);
	}
}

static struct row *lock_own_row(const struct ktwheel_lease *lease)
{
	lock();
	if (rows[lease->index].ticket != lease->ticket)
		errx(1, "the ticket of lease %u is stale", lease->index);
	return &rows[lease->index];
}

static struct ktwheel_lease new_ticket(uint32_t index)
{
	rows[index].ticket = ++shared->last_ticket;
	return (struct ktwheel_lease) { .index = index, .ticket = rows[index].ticket };
}

static void start(uint32_t index, uint64_t deadline_ns, struct ktwheel_lease *lease)
{
	lock();
	if (rows[index].ticket)
		errx(1, "lease %u is busy", index);
	*lease = new_ticket(index);
	move(shared->size++, index, deadline_ns);
	unlock();
}

static void renew(struct ktwheel_lease *lease, uint64_t deadline_ns)
{
	move(lock_own_row(lease)->place, lease->index, deadline_ns);
	unlock();
}

static void end(const struct ktwheel_lease *lease)
{
	struct row *row = lock_own_row(lease);

	row->ticket = 0;
	if (row->place < --shared->size)
		sift(row->place, heap[shared->size]);
	unlock();
}

static bool first_is_due(uint64_t now)
{
	return shared->size && heap[0].deadline_ns <= now;
}

static void wait_as_leader(void)
{
	uint64_t wake = shared->size ? (heap[0].deadline_ns + MSEC - 1) / MSEC * MSEC : INT64_MAX;
	struct timespec until = timespec_of(wake);

	shared->has_leader = true;
	shared->leader_wakes_ns = wake;
	if (shared->size)
		pthread_cond_timedwait(&shared->first_moved, &shared->lock, &until);
	else
		pthread_cond_wait(&shared->first_moved, &shared->lock);
	shared->leader_wakes_ns = 0;
	shared->has_leader = false;
}

static int claim(struct ktwheel_lease *leases, int max, uint64_t hold_ns)
{
	uint64_t now;
	int count;

	lock();
	while (!first_is_due(now = now_ns())) {
		if (shared->has_leader)
			pthread_cond_wait(&shared->leader_left, &shared->lock);
		else
			wait_as_leader();
	}
	for (count = 0; count < max && first_is_due(now); count++) {
		leases[count] = new_ticket(heap[0].index);
		move(0, heap[0].index, now + hold_ns);
	}
	unlock();
	/* The caller may be busy for long, so another claimer must watch the heap. */
	pthread_cond_signal(&shared->leader_left);
	return count;
}

static const struct lessor lessor = { open_heap, start, renew, end, claim };

const struct peer shared_heap_peer = { .name = "shared-heap", .lessor = &lessor };
