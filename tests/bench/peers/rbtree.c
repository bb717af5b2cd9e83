// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A baseline: timers in a red-black tree, ordered by deadline. The tree is BSD's. */
#include <bsd/sys/tree.h>

#include "../meter.h"
#include "../peer.h"
#include "../tally.h"

struct timer {
	RB_ENTRY(timer) node;
	uint64_t deadline;
};

static RB_HEAD(timer_tree, timer) tree;
static struct timer *timers;
static uint64_t now;

/* Never 0, so that equal deadlines can share the tree. */
static int compare(const struct timer *added, const struct timer *present)
{
	return added->deadline < present->deadline ? -1 : 1;
}

RB_GENERATE_INTERNAL(timer_tree, timer, node, compare, static inline)

static void open_peer(const struct peer_setup *setup)
{
	timers = allocate(setup->timers, sizeof(*timers));
	poller_open(setup->traffic_fd);
}

static void update_time(void)
{
	now = now_ns();
}

static void insert(uint32_t id, const struct timeout *timeout)
{
	timers[id].deadline = now + timeout->ns;
	RB_INSERT(timer_tree, &tree, &timers[id]);
}

static void erase(uint32_t id, const struct timeout *timeout)
{
	RB_REMOVE(timer_tree, &tree, &timers[id]);
}

static void reinsert(uint32_t id, const struct timeout *timeout)
{
	erase(id, timeout);
	insert(id, timeout);
}

static void run_once(void)
{
	struct timer *first = RB_MIN(timer_tree, &tree);

	poller_wait_until(first ? first->deadline : UINT64_MAX);
	update_time();
	while ((first = RB_MIN(timer_tree, &tree)) && first->deadline <= now) {
		RB_REMOVE(timer_tree, &tree, first);
		timer_fired(first - timers);
	}
}

const struct peer rbtree_peer = {
	.name = "rbtree",
	.open = open_peer,
	.start = insert,
	.refresh = reinsert,
	.stop = erase,
	.update_time = update_time,
	.run_once = run_once,
};
