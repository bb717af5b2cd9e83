// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Threads of several processes make random calls, valid and not, on shared wheels, and write
 * anything to their words. Each result must be a documented one, and a wheel beside them must
 * keep good order. KTWHEEL_TEST_SEED and KTWHEEL_TEST_OPERATIONS choose the run.
 */
#include <pthread.h>

#include "delivery.h"
#include "process.h"
#include "wheel_fixture.h"

#define PROCESSES	2
#define THREADS		2
/* The last wheel is replaced now and then; the others last, and all processes share them. */
#define WHEELS		3
#define CAPACITY	(4 * CHUNK + 7)

static int wheels[WHEELS];
static char *edge;

struct actor {
	pthread_t thread;
	unsigned short random[3];
	uint64_t operations;
	uint64_t surprises;
	uint64_t *words[WHEELS];	/* the first chunk of each */
};

static uint32_t below(struct actor *actor, uint32_t limit)
{
	return nrand48(actor->random) % limit;
}

static uint64_t any(struct actor *actor)
{
	return (uint64_t)jrand48(actor->random) << 32 | (uint32_t)jrand48(actor->random);
}

static uint32_t pick_index(struct actor *actor)
{
	/* Mostly a few, so that the actors collide. */
	return below(actor, 4) ? below(actor, 24) : below(actor, CAPACITY + 50);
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
	return below(actor, 40) ? address : edge + below(actor, 64);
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
	/* Whatever else happens, a record's cookie then follows from its index. */
	if (request.op == KTW_OP_ADD)
		request.cookie = cookie_of(request.index);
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
	int count = below(actor, below(actor, 16) ? 8 : ARRAY_SIZE(requests)), ran;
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

static bool read_some(struct actor *actor, int wheel)
{
	struct ktw_expiry records[64];
	size_t size = below(actor, sizeof(records));
	void *buffer = below(actor, 8) ? (char *)records : edge - below(actor, 200);
	long got = or_errno(read(wheels[wheel], buffer, size));

	if (size < sizeof(*records))
		return got == -EINVAL;
	if (got < 0)
		return got == -EAGAIN || (got == -EFAULT && buffer != records);
	for (int i = 0; buffer == records && i < got / RECORD; i++)
		if (records[i].cookie != cookie_of(records[i].index) || records[i].reserved ||
		    !records[i].count || records[i].deadline_ns > clock_ns(CLOCK_BOOTTIME))
			return false;
	return got && got % RECORD == 0;
}

static bool poll_briefly(struct actor *actor, int wheel)
{
	struct pollfd wanted = { .fd = wheels[wheel], .events = POLLIN | POLLOUT };

	return poll(&wanted, 1, !below(actor, 8)) >= 0 && !(wanted.revents & ~POLLIN);
}

static bool look(struct actor *actor, int wheel)
{
	struct ktw_query query;
	int err = ktw_query(wheels[wheel], pick_index(actor), &query);

	if (!below(actor, 32) && fdinfo(wheels[wheel], "armed") > CAPACITY)
		return false;
	if (ktw_info(wheels[wheel]).capacity != CAPACITY)
		return false;
	return err ? err == -ENOENT || err == -ERANGE : query.cookie == cookie_of(query.index);
}

static bool reserve_some(struct actor *actor, int wheel)
{
	struct ktw_reserve range = { .first = pick_index(actor), .count = below(actor, 2 * CHUNK) };
	int err;

	maybe_flip_a_bit(actor, &range, sizeof(range));
	err = ktw_ioctl(wheels[wheel], KTW_IOC_RESERVE, &range);
	if (range.reserved)
		return err == -EINVAL;
	return err == ((uint64_t)range.first + range.count > CAPACITY ? -ERANGE : 0);
}

static bool send_noise(struct actor *actor, int wheel)
{
	unsigned int command = _IOC(below(actor, 4), KTW_IOC_MAGIC, below(actor, 10),
				    16 * below(actor, 5));
	uint64_t noise[8];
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
	if (actor->words[wheel])
		munmap(actor->words[wheel], PAGE);
	actor->words[wheel] = ktw_map(wheels[wheel], CHUNK);
	return actor->words[wheel] != MAP_FAILED;
}

static bool write_words(struct actor *actor, int wheel)
{
	if (!actor->words[wheel] && !remap(actor, wheel))
		return false;
	for (int i = below(actor, 8); i >= 0; i--) {
		uint64_t *word = &actor->words[wheel][pick_index(actor) % CHUNK];
		uint64_t deadline = (now_ns() + pick_duration(actor)) & KTW_WORD_DEADLINE;

		if (below(actor, 2))
			word_change(word, deadline, KTW_STATE_ARMED + !below(actor, 4));
		else
			__atomic_store_n(word, below(actor, 2) ? any(actor) :
					 deadline | below(actor, 4), __ATOMIC_RELAXED);
	}
	return true;
}

static int open_wheel(clockid_t clock, uint64_t tick)
{
	int fd = ktw_open();

	return ktw_setup(fd, .clock = clock, .capacity = CAPACITY, .tick_ns = tick) ?:
	       ktw_reserve(fd, .count = CHUNK) ?: fd;
}

/* The old wheel ends when the other threads' calls and mappings let go of it. */
static bool replace_wheel(struct actor *actor, int wheel)
{
	int fd = open_wheel(below(actor, 2) ? CLOCK_MONOTONIC : CLOCK_BOOTTIME,
			    KTW_TICK_MIN_NS + below(actor, 3 * MSEC));

	return fd >= 0 && dup2(fd, wheels[WHEELS - 1]) >= 0 && !close(fd);
}

static const struct action {
	const char *name;
	bool (*run)(struct actor *actor, int wheel);
	uint32_t per_mille;
} actions[] = {
	{ "request", make_request, 400 },
	{ "words", write_words, 200 },
	{ "read", read_some, 150 },
	{ "batch", make_batch, 70 },
	{ "look", look, 70 },
	{ "poll", poll_briefly, 40 },
	{ "noise", send_noise, 35 },
	{ "reserve", reserve_some, 20 },
	{ "remap", remap, 10 },
	{ "replace", replace_wheel, 5 },
};

static void *act(void *argument)
{
	struct actor *actor = argument;

	for (uint64_t i = 0; i < actor->operations && actor->surprises < 10; i++) {
		const struct action *action = actions;

		for (uint32_t lot = below(actor, 1000); lot >= action->per_mille; action++)
			lot -= action->per_mille;
		if (!action->run(actor, below(actor, WHEELS))) {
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

	for (int i = 0; i < THREADS; i++) {
		actors[i] = (struct actor){
			.random = { process * THREADS + i, seed, seed >> 16 },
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

TEST_F_TIMEOUT(wheel, keeps_good_order_beside_random_calls, 24 * 3600)
{
	uint64_t operations = env_number("KTWHEEL_TEST_OPERATIONS", 20000), delivered = 0;
	uint32_t seed = env_number("KTWHEEL_TEST_SEED", 1);
	int running = PROCESSES, status;

	REQUIRE_GUEST();
	REQUIRE_SHARED_WORD(self->fd);
	edge = memory_edge();
	for (int i = 0; i < WHEELS; i++)
		wheels[i] = open_wheel(CLOCK_MONOTONIC, KTW_TICK_MIN_NS << 3 * i);
	for (int i = 0; i < PROCESSES; i++)
		START_CHILD(run_actors(seed, i, operations / PROCESSES));

	for (; running; delivered += 100) {
		uint64_t first = from_now(50 * MSEC);

		ASSERT_EQ(0, add_series(self->fd, 100, first, 300 * USEC));
		expect_series(_metadata, self->fd, 100, first, 300 * USEC);
		if (waitpid(-1, &status, WNOHANG) > 0) {
			EXPECT_EQ(0, status);
			running--;
		}
	}
	TH_LOG("seed %u, %" PRIu64 " operations, %" PRIu64 " timers delivered beside them", seed,
	       operations, delivered);

	/* However garbled their words, the shared wheels can be emptied and used again. */
	for (int i = 0; i < WHEELS; i++) {
		for (uint32_t index = 0; index < CAPACITY; index++) {
			ktw_add(wheels[i], .index = index, .flags = KTW_REPLACE, .time_ns = HOUR);
			ktw_cancel(wheels[i], .index = index);
		}
		EXPECT_EQ(0, fdinfo(wheels[i], "armed"));
		ASSERT_EQ(0, add_series(wheels[i], CAPACITY, PAST, 0));
		expect_series(_metadata, wheels[i], CAPACITY, PAST, 0);
	}
}

TEST_HARNESS_MAIN
