// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A baseline: a binary heap of deadlines in an array, with each timer's place in another. */
#include "../meter.h"
#include "../peer.h"
#include "../tally.h"

struct entry {
	uint64_t deadline;
	uint32_t id;
};

/* The root is heap[1]. Above it, a deadline of 0 ends every climb. */
static struct entry *heap;
static uint32_t *places;
static size_t size;
static uint64_t now;

static void open_peer(const struct peer_setup *setup)
{
	heap = allocate(setup->timers + 1, sizeof(*heap));
	places = allocate(setup->timers, sizeof(*places));
	poller_open(setup->traffic_fd);
}

static void update_time(void)
{
	now = now_ns();
}

static void put(size_t place, struct entry entry)
{
	heap[place] = entry;
	places[entry.id] = place;
}

/* Fills the hole at @place with @entry, moving it up or down as far as it must go. */
static void settle(size_t place, struct entry entry)
{
	for (; entry.deadline < heap[place / 2].deadline; place /= 2)
		put(place, heap[place / 2]);
	for (size_t child = 2 * place; child <= size; place = child, child *= 2) {
		child += child < size && heap[child + 1].deadline < heap[child].deadline;
		if (entry.deadline <= heap[child].deadline)
			break;
		put(place, heap[child]);
	}
	put(place, entry);
}

static void push(uint32_t id, const struct timeout *timeout)
{
	settle(++size, (struct entry) { now + timeout->ns, id });
}

static void move(uint32_t id, const struct timeout *timeout)
{
	settle(places[id], (struct entry) { now + timeout->ns, id });
}

static void pull(uint32_t id, const struct timeout *timeout)
{
	struct entry last = heap[size--];

	if (last.id != id)
		settle(places[id], last);
}

static void run_once(void)
{
	poller_wait_until(size ? heap[1].deadline : UINT64_MAX);
	update_time();
	while (size && heap[1].deadline <= now) {
		uint32_t id = heap[1].id;

		pull(id, NULL);
		timer_fired(id);
	}
}

const struct peer heap_peer = {
	.name = "heap",
	.open = open_peer,
	.start = push,
	.refresh = move,
	.stop = pull,
	.update_time = update_time,
	.run_once = run_once,
};
