// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Threads of several processes make random calls, valid and not, on shared wheels, and write
 * anything to their mappings. Each result must be a documented one, and a wheel beside them
 * must keep good order. KTWHEEL_TEST_SEED and KTWHEEL_TEST_OPERATIONS choose the run.
 */
#include <pthread.h>
#include <setjmp.h>
#include <sys/resource.h>

#include "delivery.h"

#define PROCESSES	2
#define THREADS		2
#define ACTORS		(PROCESSES * THREADS)
/* The last two wheels are replaced now and then. The others stay, and all processes share them. */
#define WHEELS		6
#define CAPACITY	(4 * CHUNK + 7)
/* A write can arm the rest of the last chunk too. */
#define WORDS		(5 * CHUNK)

static const uint64_t setup_flags[WHEELS] = {
	0, KTW_SETUP_POSTS, ARRAY_FLAGS, KTW_SETUP_POSTS | KTW_SETUP_NO_QUEUE, 0, ARRAY_FLAGS,
};
static const uint64_t ticks[WHEELS] = { MSEC, 100 * USEC, 5 * MSEC, USEC, MSEC, MSEC };
static int wheels[WHEELS];
static pid_t *tids;	/* the actors', in shared memory */
static sigset_t queued;
static char *edge;

struct actor {
	pthread_t thread;
	pid_t *tid;
	uint64_t random;
	uint64_t operations;
	uint64_t surprises;
	struct mapped_wheel views[WHEELS];
};

static bool is_array(int wheel)
{
	return setup_flags[wheel] & KTW_SETUP_ARRAY;
}

static bool queues(int wheel)
{
	return !(setup_flags[wheel] & KTW_SETUP_NO_QUEUE);
}

/* Whatever happens to a timer, it has its own index's cookie, or none. */
static bool is_cookie_of(uint32_t index, uint64_t cookie)
{
	return !cookie || cookie == cookie_of(index);
}

/* SplitMix64, since the C library's generators would cost more than the calls under test. */
static uint64_t any(struct actor *actor)
{
	uint64_t bits = actor->random += 0x9e3779b97f4a7c15ULL;

	bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9ULL;
	bits = (bits ^ bits >> 27) * 0x94d049bb133111ebULL;
	return bits ^ bits >> 31;
}

static uint32_t below(struct actor *actor, uint32_t limit)
{
	return (any(actor) >> 32) * limit >> 32;
}

static uint32_t pick_index(struct actor *actor)
{
	/* Mostly a few, so that the actors collide. */
	return below(actor, 8) ? below(actor, 24) : below(actor, CAPACITY + 50);
}

static uint64_t pick_duration(struct actor *actor)
{
	static const uint64_t edges[] = { 0, 1, KTW_NEVER - 1, KTW_NEVER, INT64_MAX, UINT64_MAX };

	if (!below(actor, 10))
		return edges[below(actor, ARRAY_SIZE(edges))];
	return below(actor, 4) ? below(actor, 5 * MSEC) : any(actor) >> below(actor, 64);
}

static void maybe_flip_a_bit(struct actor *actor, void *bytes, size_t size)
{
	if (!below(actor, 12))
		((uint8_t *)bytes)[below(actor, size)] ^= 1 << below(actor, 8);
}

static void *maybe_bad_address(struct actor *actor, void *address)
{
	return below(actor, 100) ? address : edge + below(actor, 64);
}

static struct ktw_request pick_request(struct actor *actor)
{
	static const uint16_t ops[] = { KTW_OP_ADD, KTW_OP_ADD, KTW_OP_REFRESH, KTW_OP_CANCEL };
	static const uint16_t refresh_flags[] = { 0, KTW_ABSOLUTE, KTW_NEW_TIMEOUT };
	struct ktw_request request = { .index = pick_index(actor), .op = ops[below(actor, 4)] };

	if (request.op == KTW_OP_ADD) {
		request.flags = below(actor, 4) & (KTW_ABSOLUTE | KTW_REPLACE);
		request.period_ns = below(actor, 5) ? 0 : pick_duration(actor);
	} else if (request.op == KTW_OP_REFRESH) {
		request.flags = refresh_flags[below(actor, 3)];
	}
	if (request.op == KTW_OP_ADD || request.flags)
		request.time_ns = pick_duration(actor);
	if (request.flags & KTW_ABSOLUTE)
		request.time_ns += now_ns() - MSEC;
	maybe_flip_a_bit(actor, &request, sizeof(request));
	if (request.op == KTW_OP_ADD)
		request.cookie = below(actor, 2) ? cookie_of(request.index) : 0;
	return request;
}

static bool is_result_of(int op, int result)
{
	if (result == -EEXIST)
		return op == KTW_OP_ADD;
	if (result == -ENOENT)
		return op != KTW_OP_ADD;
	return !result || result == -EINVAL || result == -ERANGE || result == -EAGAIN;
}

/* Each action returns whether the device's answer was a documented one. */
static bool make_request(struct actor *actor, int wheel)
{
	struct ktw_request request = pick_request(actor);
	void *address = maybe_bad_address(actor, &request);
	int op = request.op, result;

	request.op = 0;
	result = ktw_ioctl(wheels[wheel], op == KTW_OP_ADD ? KTW_IOC_ADD :
			   op == KTW_OP_REFRESH ? KTW_IOC_REFRESH : KTW_IOC_CANCEL, address);
	return address == &request ? is_result_of(op, result) : result == -EFAULT;
}

static bool make_batch(struct actor *actor, int wheel)
{
	struct ktw_request requests[300];
	int32_t results[ARRAY_SIZE(requests)];
	int count = below(actor, below(actor, 64) ? 8 : ARRAY_SIZE(requests)), ran;
	void *from = maybe_bad_address(actor, requests), *to = maybe_bad_address(actor, results);

	for (int i = 0; i < count; i++)
		requests[i] = pick_request(actor);
	ran = ktw_batch(wheels[wheel], from, to, count);
	if (count && (from != requests || to != results))
		return ran == -EFAULT;
	for (int i = 0; i < ran; i++)
		if (!is_result_of(requests[i].op, results[i]))
			return false;
	return ran == count;
}

static bool is_sound_record(int wheel, const struct ktw_expiry *record)
{
	/* A mapped wheel reports the deadline in the word, which anyone may have overwritten. */
	return record->index < WORDS && is_cookie_of(record->index, record->cookie) &&
	       !record->reserved && record->count &&
	       (setup_flags[wheel] || record->deadline_ns <= clock_ns(CLOCK_BOOTTIME));
}

static bool read_some(struct actor *actor, int wheel)
{
	union {
		struct ktw_expiry expiries[64];
		uint32_t indexes[64 * RECORD / sizeof(uint32_t)];
	} records;
	long size = below(actor, sizeof(records)), each = is_array(wheel) ? 4 : RECORD;
	void *buffer = below(actor, 32) ? (char *)&records : edge - below(actor, 200);
	long got = or_errno(read(wheels[wheel], buffer, size));

	if (size < each)
		return got == -EINVAL;
	if (got < 0)
		return got == -EAGAIN || (got == -EFAULT && buffer != &records);
	for (int i = 0; buffer == &records && i < got / each; i++)
		if (is_array(wheel) ? records.indexes[i] >= WORDS :
				      !is_sound_record(wheel, &records.expiries[i]))
			return false;
	return got && got % each == 0;
}

static bool poll_briefly(struct actor *actor, int wheel)
{
	struct pollfd wanted = { .fd = wheels[wheel], .events = POLLIN | POLLOUT };

	if (poll(&wanted, 1, !below(actor, 64)) < 0)
		return errno == EINTR;
	return !(wanted.revents & ~POLLIN);
}

static bool look(struct actor *actor, int wheel)
{
	struct ktw_query query;
	int err = ktw_query(wheels[wheel], pick_index(actor), &query);

	if (!below(actor, 64) && (fdinfo(wheels[wheel], "armed") > WORDS ||
				  ktw_status(wheels[wheel], KTW_STATUS_PENDING).pending > WORDS))
		return false;
	if (ktw_info(wheels[wheel]).capacity != CAPACITY)
		return false;
	return err ? err == -ENOENT || err == -ERANGE :
		     is_cookie_of(query.index, query.cookie);
}

static bool reserve_or_trim(struct actor *actor, int wheel)
{
	struct ktw_reserve range = { .first = pick_index(actor), .count = below(actor, 3 * CHUNK) };
	bool trim = below(actor, 2);
	int err;

	maybe_flip_a_bit(actor, &range, sizeof(range));
	err = ktw_ioctl(wheels[wheel], trim ? KTW_IOC_TRIM : KTW_IOC_RESERVE, &range);
	if (range.reserved || (trim && is_array(wheel)))
		return err == -EINVAL;
	return err == ((uint64_t)range.first + range.count > CAPACITY ? -ERANGE : 0);
}

static bool kick(struct actor *actor, int wheel)
{
	return ktw_kick(wheels[wheel]) == (setup_flags[wheel] ? 0 : -EINVAL);
}

/* The actors ignore the first and handle the second. They block the third, which is queued. */
static int pick_signal(struct actor *actor)
{
	return below(actor, 8) ? SIGURG : below(actor, 2) ? SIGUSR1 : SIGRTMIN;
}

static bool set_or_drop_a_target(struct actor *actor, int wheel)
{
	struct ktw_target target = {
		.first = pick_index(actor),
		.count = below(actor, 16) ? 1 + below(actor, 8) : below(actor, CAPACITY),
		.tag = below(actor, 3),
	};
	int err;

	if (below(actor, 2)) {
		target.signo = pick_signal(actor);
		target.flags = below(actor, 2) * KTW_TARGET_THREAD;
		target.pid = below(actor, 2) ? 0 : __atomic_load_n(&tids[below(actor, ACTORS)],
								   __ATOMIC_RELAXED);
	}
	if (!below(actor, 20))
		target.reserved[below(actor, 2)] = 1;
	err = ktw_ioctl(wheels[wheel], KTW_IOC_TARGET, &target);
	if (!target.count || target.reserved[0] || target.reserved[1])
		return err == -EINVAL || err == -ERANGE;
	if (target.first + target.count > CAPACITY)
		return err == -ERANGE || (err == -ESRCH && target.pid);
	/* Another actor may have finished, or be a thread that names no process. */
	return !err || (err == -ESRCH && target.pid);
}

/* The queue is short, so it is often full, and the module must try those signals again. */
static bool take_queued_signals(struct actor *actor, int wheel)
{
	const struct timespec no_wait = {};
	siginfo_t info;

	while (sigtimedwait(&queued, &info, &no_wait) > 0) {
		if (info.si_code == SI_TIMER && (uint32_t)info.si_value.sival_int >= WORDS)
			return false;
	}
	return errno == EAGAIN || errno == EINTR;
}

static void *aim_at_this_thread(void *fd)
{
	ktw_target(*(int *)fd, .count = 8, .signo = SIGURG, .flags = KTW_TARGET_THREAD);
	return NULL;
}

/* Leaves the wheel a target that is exiting. */
static bool be_a_target_and_exit(struct actor *actor, int wheel)
{
	pthread_t thread;

	return !pthread_create(&thread, NULL, aim_at_this_thread, &wheels[wheel]) &&
	       !pthread_detach(thread);
}

static bool claim_some(struct actor *actor, int wheel)
{
	struct ktw_lease leases[80], *to = maybe_bad_address(actor, leases);
	uint32_t room = below(actor, ARRAY_SIZE(leases));
	uint64_t hold = pick_duration(actor);
	int got = ktw_claim(wheels[wheel], to, room, hold,
			    below(actor, 64) ? 0 : now_ns() + below(actor, 200 * USEC));

	if (!room || !hold)
		return got == -EINVAL;
	if (got < 0)
		return got == -EINTR || (got == -EFAULT && to != leases) ||
		       (got == -EINVAL && !queues(wheel));
	for (int i = 0; i < got; i++)
		if (leases[i].index >= WORDS || leases[i].reserved ||
		    (leases[i].ticket & KTW_WORD_STATE) != KTW_STATE_ARMED)
			return false;
	return got <= (int)room && (!got || queues(wheel));
}

static bool send_noise(struct actor *actor, int wheel)
{
	unsigned int command = _IOC(below(actor, 4), KTW_IOC_MAGIC, below(actor, 14),
				    16 * below(actor, 7));
	uint64_t noise[12];
	int err;

	for (size_t i = 0; i < ARRAY_SIZE(noise); i++)
		noise[i] = any(actor);
	err = ktw_ioctl(wheels[wheel], command, noise);
	if (command == KTW_IOC_INFO)
		return !err;
	return err == -ENOTTY || err == -EINVAL || err == -ERANGE || err == -E2BIG || err == -EBUSY;
}

static bool remap(struct actor *actor, int wheel)
{
	struct mapped_wheel *view = &actor->views[wheel];
	int err;

	if (view->map)
		munmap(view->map, view->size);
	view->fd = wheels[wheel];
	err = map_wheel(view);
	if (err)
		view->map = NULL;
	return err == (setup_flags[wheel] ? 0 : -EINVAL);
}

/* Returns @wheel, or the next one if it cannot be mapped. */
static int mappable(int wheel)
{
	return setup_flags[wheel] ? wheel : wheel + 1;
}

static void write_word(struct actor *actor, const struct mapped_wheel *view, uint32_t index)
{
	uint64_t deadline = (now_ns() + pick_duration(actor)) & KTW_WORD_DEADLINE;

	if (below(actor, 2))
		__atomic_store_n(word_of(view, index), below(actor, 2) ? any(actor) :
				 deadline | below(actor, 4), __ATOMIC_RELAXED);
	else if (below(actor, 2))
		start_at(view, index, deadline);
	else
		word_change(word_of(view, index), deadline, KTW_STATE_ARMED + !below(actor, 4));
}

static void garble_bound_post_or_header(struct actor *actor, const struct mapped_wheel *view,
					uint32_t index)
{
	struct ktw_posts *posts = &segment_of(view, index)->posts;
	void *places[] = {
		bound_of(view, index),
		&posts->lines[below(actor, 8)],
		&posts->groups,
		&header_of(view)->posted_segments[below(actor, 2)],
		&header_of(view)->next_look_ns,
		&header_of(view)->next_read_ns,
		&header_of(view)->read_collects,
	};

	__atomic_store_n((uint64_t *)places[below(actor, ARRAY_SIZE(places))],
			 below(actor, 2) ? any(actor) : pick_duration(actor), __ATOMIC_RELAXED);
}

/* A trim at random would seldom find a chunk with no timer pending. */
static bool empty_and_trim_a_chunk(struct actor *actor, int wheel)
{
	uint32_t first = below(actor, 4) * CHUNK;
	struct ktw_expiry records[64];
	int err;

	wheel = mappable(wheel);
	if (!actor->views[wheel].map && !remap(actor, wheel))
		return false;
	while (read(wheels[wheel], records, sizeof(records)) == sizeof(records) && below(actor, 8))
		;
	memset(word_of(&actor->views[wheel], first), 0, PAGE);
	err = ktw_trim(wheels[wheel], .first = first, .count = CHUNK);
	if (err)
		return is_array(wheel);
	/* Most writes go to the first chunk, and would only raise SIGBUS until an add. */
	return !is_array(wheel) && (first || !ktw_reserve(wheels[wheel], .count = 1));
}

static bool write_to_mapping(struct actor *actor, int wheel)
{
	const struct mapped_wheel *view = &actor->views[mappable(wheel)];

	if (!view->map && !remap(actor, mappable(wheel)))
		return false;
	for (int i = below(actor, 8) ? 0 : below(actor, 8); i >= 0; i--) {
		if (!below(actor, 4))
			garble_bound_post_or_header(actor, view, pick_index(actor));
		else
			write_word(actor, view, pick_index(actor));
	}
	return true;
}

static int open_wheel(int wheel, clockid_t clock, uint64_t tick)
{
	int fd = ktw_open();

	return ktw_setup(fd, .clock = clock, .capacity = CAPACITY, .tick_ns = tick,
			 .flags = setup_flags[wheel]) ?: ktw_reserve(fd, .count = CHUNK) ?: fd;
}

/* The old wheel ends when the other threads' calls and mappings let go of it. */
static bool replace_wheel(struct actor *actor, int wheel)
{
	int replaced = WHEELS - 1 - below(actor, 2);
	int fd = open_wheel(replaced, below(actor, 2) ? CLOCK_MONOTONIC : CLOCK_BOOTTIME,
			    KTW_TICK_MIN_NS + (below(actor, 3 * MSEC) >> below(actor, 12)));

	return fd >= 0 && dup2(fd, wheels[replaced]) >= 0 && !close(fd);
}

static const struct action {
	const char *name;
	bool (*run)(struct actor *actor, int wheel);
	uint32_t in_10000;
} actions[] = {
	{ "write", write_to_mapping, 3200 },
	{ "request", make_request, 2600 },
	{ "read", read_some, 1000 },
	{ "claim", claim_some, 600 },
	{ "target", set_or_drop_a_target, 600 },
	{ "look", look, 450 },
	{ "batch", make_batch, 400 },
	{ "kick", kick, 350 },
	{ "poll", poll_briefly, 300 },
	{ "noise", send_noise, 250 },
	{ "reserve or trim", reserve_or_trim, 100 },
	{ "take signals", take_queued_signals, 100 },
	/* Each of these costs as much as a hundred requests. */
	{ "empty and trim", empty_and_trim_a_chunk, 25 },
	{ "remap", remap, 15 },
	{ "replace", replace_wheel, 6 },
	{ "exit", be_a_target_and_exit, 4 },
};

static __thread sigjmp_buf after_sigbus;

static void abandon_action(int signo)
{
	siglongjmp(after_sigbus, 1);
}

static void do_nothing(int signo)
{
}

/* A page that is trimmed, or not yet reserved, raises SIGBUS, which is a documented result. */
static bool run_action(const struct action *action, struct actor *actor)
{
	if (sigsetjmp(after_sigbus, 0))
		return true;
	return action->run(actor, below(actor, WHEELS));
}

static void *act(void *argument)
{
	struct actor *actor = argument;

	__atomic_store_n(actor->tid, gettid(), __ATOMIC_RELAXED);
	for (uint64_t i = 0; i < actor->operations && actor->surprises < 10; i++) {
		const struct action *action = actions;

		for (uint32_t lot = below(actor, 10000); lot >= action->in_10000; action++)
			lot -= action->in_10000;
		if (!run_action(action, actor)) {
			fprintf(stderr, "# operation %" PRIu64 ", %s: undocumented result (%m)\n",
				i, action->name);
			actor->surprises++;
		}
	}
	return NULL;
}

static int run_actors(uint32_t seed, int process, uint64_t operations)
{
	struct actor actors[THREADS];
	int surprises = 0;

	sigemptyset(&queued);
	sigaddset(&queued, SIGRTMIN);
	sigprocmask(SIG_BLOCK, &queued, NULL);
	setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){ 4, 4 });
	signal(SIGUSR1, do_nothing);
	sigaction(SIGBUS,
		  &(struct sigaction){ .sa_handler = abandon_action, .sa_flags = SA_NODEFER },
		  NULL);
	for (int i = 0; i < THREADS; i++) {
		actors[i] = (struct actor){
			.tid = &tids[process * THREADS + i],
			.random = (uint64_t)seed << 32 | (process * THREADS + i),
			.operations = operations / THREADS,
		};
		if (pthread_create(&actors[i].thread, NULL, act, &actors[i]))
			return 1;
	}
	for (int i = 0; i < THREADS; i++) {
		pthread_join(actors[i].thread, NULL);
		surprises += actors[i].surprises;
	}
	return surprises;
}

static int empty_wheel(int wheel)
{
	struct ktw_expiry records[64];
	struct actor actor = {};
	int fd = wheels[wheel];

	for (uint32_t index = 0; index < CAPACITY; index++) {
		const struct ktw_request requests[] = {
			{ .index = index, .op = KTW_OP_ADD, .flags = KTW_REPLACE, .time_ns = HOUR },
			{ .index = index, .op = KTW_OP_CANCEL },
		};
		int32_t results[ARRAY_SIZE(requests)];

		ktw_batch(fd, requests, results, ARRAY_SIZE(requests));
	}
	if (!remap(&actor, wheel))
		return -errno;
	/* No ioctl reaches the words past the capacity. */
	if (setup_flags[wheel])
		memset(word_of(&actor.views[wheel], CAPACITY), 0,
		       (WORDS - CAPACITY) * sizeof(uint64_t));
	while (read(fd, records, sizeof(records)) > 0)
		;
	return 0;
}

FIXTURE(wheel) {
	int fd;
};

FIXTURE_SETUP(wheel)
{
	REQUIRE_GUEST();
	self->fd = ktw_open();
}

FIXTURE_TEARDOWN(wheel)
{
	close(self->fd);
}

TEST_F_TIMEOUT(wheel, keeps_good_order_beside_random_calls, 24 * 3600)
{
	uint64_t operations = env_number("KTWHEEL_TEST_OPERATIONS", 30000), delivered = 0;
	uint32_t seed = env_number("KTWHEEL_TEST_SEED", 1);
	int running = PROCESSES, status;
	uint64_t start = now_ns();

	tids = shared_page();
	edge = memory_edge();
	for (int i = 0; i < WHEELS; i++)
		wheels[i] = open_wheel(i, CLOCK_MONOTONIC, ticks[i]);
	for (int i = 0; i < PROCESSES; i++)
		START_CHILD(run_actors(seed, i, operations / PROCESSES));

	for (; running; delivered += 100) {
		uint64_t first = from_now(200 * MSEC);

		ASSERT_EQ(0, add_series(self->fd, 100, first, 20 * USEC));
		expect_series(_metadata, self->fd, 100, first, 20 * USEC);
		if (waitpid(-1, &status, WNOHANG) > 0) {
			EXPECT_EQ(0, status);
			running--;
		}
	}
	TH_LOG("seed %u, %" PRIu64 " operations at %.0f a second, %" PRIu64 " timers beside them",
	       seed, operations, 1e9 * operations / (now_ns() - start), delivered);

	/* However garbled their mappings, the shared wheels can be emptied and used again. */
	for (int i = 0; i < WHEELS; i++) {
		ASSERT_EQ(0, empty_wheel(i));
		EXPECT_EQ(0, fdinfo(wheels[i], "pending"));
		ASSERT_EQ(0, add_series(wheels[i], CAPACITY, PAST, 0));
		EXPECT_EQ(queues(i) ? CAPACITY : 0, fdinfo(wheels[i], "unread"));
		if (queues(i) && !is_array(i))
			expect_series(_metadata, wheels[i], CAPACITY, PAST, 0);
	}
}

TEST_HARNESS_MAIN
