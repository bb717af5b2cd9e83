// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Fails each allocation and user copy of each call in turn: no timer is lost, doubled or leaked. */
#include "delivery.h"
#include "signals.h"

#define FAIL_NTH	"/proc/thread-self/fail-nth"
/* Every call starts from a wheel with this many unread expiries. */
#define UNREAD		40
/* An index that needs memory at every level of the table. */
#define FAR_INDEX	(KTW_CAPACITY_DEFAULT - 1)
#define BATCH_SIZE	40
/* The checkers allocate too, now and then, so the nth chance is not always the same one. */
#define TRIES		3

FIXTURE(injection) {
	int control;
	int fd;
	uint64_t setup_flags;
	int tries;
	bool more;	/* the last call reached its nth chance to fail */
	int enomem, efault;
};

FIXTURE_VARIANT(injection) {
	uint64_t setup_flags;
};

FIXTURE_VARIANT_ADD(injection, ioctls) { 0 };
FIXTURE_VARIANT_ADD(injection, mapping) { KTW_SETUP_POSTS };

FIXTURE_SETUP(injection)
{
	SKIP_UNLESS(in_guest() && !access(FAIL_NTH, W_OK), "needs the checker kernel's fail-nth");
	self->setup_flags = variant->setup_flags;
	self->control = open(FAIL_NTH, O_RDWR);
	self->more = true;
	self->fd = -1;
}

FIXTURE_TEARDOWN(injection)
{
	close(self->fd);
	EXPECT_NOTHING_LIVE();
}

typedef FIXTURE_DATA(injection) injection_t;

static int open_wheel(uint64_t setup_flags)
{
	int fd = ktw_open();

	return ktw_setup(fd, .clock = CLOCK_MONOTONIC, .flags = setup_flags) ?: fd;
}

/* Moves on to the next fault, with a new wheel. False once a call has met no fault. */
static bool next_fault(injection_t *self)
{
	close(self->fd);
	self->fd = open_wheel(self->setup_flags);
	return self->more && !add_series(self->fd, UNREAD, PAST, 0);
}

static void arm(injection_t *self)
{
	char text[16];

	if (write(self->control, text, sprintf(text, "%d", 1 + self->tries++ / TRIES)) < 0)
		abort();
}

static int disarm(injection_t *self, int result)
{
	char left[16];

	/* An unspent fault may strike these two calls instead. */
	self->more = pread(self->control, left, sizeof(left), 0) > 0 && left[0] == '0';
	while (write(self->control, "0", 1) < 0)
		;
	self->enomem += result == -ENOMEM;
	self->efault += result == -EFAULT;
	return result;
}

#define WITH_FAULT(call) (arm(self), disarm(self, (call)))

#define EXPECT_CLEAN(result) \
	EXPECT_TRUE((result) >= 0 || (self->more && ((result) == -ENOMEM || (result) == -EFAULT)))

#define EXPECT_UNREAD_FROM_THE_START() expect_series(_metadata, self->fd, UNREAD, PAST, 0)

TEST_F_TIMEOUT(injection, open, LONG_TEST_S)
{
	while (next_fault(self)) {
		int fd;

		/* As the user's first wheel, it also allocates the user's account. */
		close(self->fd);
		self->fd = -1;
		fd = WITH_FAULT(ktw_open());
		EXPECT_CLEAN(fd);
		EXPECT_EQ(fd >= 0, live_wheels());
		close(fd);
	}
	EXPECT_LT(0, self->enomem);
}

TEST_F_TIMEOUT(injection, set_up, LONG_TEST_S)
{
	while (next_fault(self)) {
		int fd = ktw_open();
		int err = WITH_FAULT(ktw_setup(fd, .clock = CLOCK_BOOTTIME, .capacity = 9));

		EXPECT_CLEAN(err);
		EXPECT_EQ(err ? KTW_CAPACITY_DEFAULT : 9, ktw_info(fd).capacity);
		EXPECT_EQ(0, ktw_add_in(fd, 8, HOUR));
		close(fd);
	}
	EXPECT_LT(0, self->efault);
}

TEST_F_TIMEOUT(injection, first_add, LONG_TEST_S)
{
	const struct ktw_request add = {
		.flags = KTW_ABSOLUTE,
		.cookie = self->setup_flags ? 0 : cookie_of(0),
		.time_ns = PAST,
	};

	while (next_fault(self)) {
		int err;

		/* As the user's first timer, it also allocates the user's CPU budget. */
		close(self->fd);
		self->fd = open_wheel(self->setup_flags);
		err = WITH_FAULT(ktw_ioctl(self->fd, KTW_IOC_ADD, &add));
		EXPECT_CLEAN(err);
		EXPECT_EQ(err ? 0 : -EBUSY, ktw_setup(self->fd, .clock = CLOCK_MONOTONIC,
						      .flags = self->setup_flags));
		EXPECT_EQ(err ? 0 : -EEXIST, ktw_ioctl(self->fd, KTW_IOC_ADD, &add));
		expect_series(_metadata, self->fd, 1, PAST, 0);
	}
	EXPECT_LT(0, self->enomem);
	EXPECT_LT(0, self->efault);
}

TEST_F_TIMEOUT(injection, add_that_grows_the_table, LONG_TEST_S)
{
	while (next_fault(self)) {
		int err = WITH_FAULT(ktw_add(self->fd, .index = FAR_INDEX, .time_ns = HOUR));

		EXPECT_CLEAN(err);
		EXPECT_EQ(err ? CHUNK : 2 * CHUNK, live_timers());
		EXPECT_EQ(err ? -ENOENT : 0, ktw_cancel(self->fd, .index = FAR_INDEX));
		EXPECT_UNREAD_FROM_THE_START();
	}
	EXPECT_LT(0, self->enomem);
}

TEST_F_TIMEOUT(injection, reserve, LONG_TEST_S)
{
	while (next_fault(self)) {
		int64_t memory = fdinfo(self->fd, "memory-bytes");
		int err = WITH_FAULT(ktw_reserve(self->fd, .count = 4 * CHUNK));

		EXPECT_CLEAN(err);
		EXPECT_EQ(err ? CHUNK : 4 * CHUNK, fdinfo(self->fd, "reserved"));
		EXPECT_EQ(err ? CHUNK : 4 * CHUNK, live_timers());
		EXPECT_TRUE(!err || memory == fdinfo(self->fd, "memory-bytes"));
		EXPECT_EQ(0, ktw_reserve(self->fd, .count = 4 * CHUNK));
		EXPECT_EQ(4 * CHUNK, live_timers());
		EXPECT_UNREAD_FROM_THE_START();
	}
	EXPECT_LE(3, self->enomem);
}

TEST_F_TIMEOUT(injection, reserved_add_needs_no_memory, LONG_TEST_S)
{
	while (next_fault(self)) {
		ASSERT_EQ(0, ktw_reserve(self->fd, .first = FAR_INDEX, .count = 1));
		WITH_FAULT(ktw_add(self->fd, .index = FAR_INDEX, .flags = KTW_ABSOLUTE,
				   .cookie = !self->setup_flags, .time_ns = KTW_NEVER));
	}
	EXPECT_EQ(0, self->enomem);
	EXPECT_LT(0, self->efault);
}

TEST_F_TIMEOUT(injection, trim_needs_no_memory, LONG_TEST_S)
{
	while (next_fault(self)) {
		int err;

		ASSERT_EQ(0, ktw_reserve(self->fd, .first = FAR_INDEX, .count = 1));
		err = WITH_FAULT(ktw_trim(self->fd, .first = FAR_INDEX + 1 - CHUNK,
					  .count = CHUNK));
		EXPECT_CLEAN(err);
		EXPECT_EQ(err ? 2 * CHUNK : CHUNK, live_timers());
		EXPECT_UNREAD_FROM_THE_START();
	}
	EXPECT_EQ(0, self->enomem);
	EXPECT_LT(0, self->efault);
}

TEST_F_TIMEOUT(injection, asking_for_signals, LONG_TEST_S)
{
	while (next_fault(self)) {
		int err = WITH_FAULT(or_errno(fcntl(self->fd, F_SETFL, O_NONBLOCK | O_ASYNC)));

		EXPECT_CLEAN(err);
		EXPECT_EQ(err ? 0 : O_ASYNC, fcntl(self->fd, F_GETFL) & O_ASYNC);
		EXPECT_UNREAD_FROM_THE_START();
	}
	EXPECT_LT(0, self->enomem);
}

TEST_F_TIMEOUT(injection, add_that_needs_a_side_table, LONG_TEST_S)
{
	while (next_fault(self)) {
		int err = WITH_FAULT(ktw_add(self->fd, .index = UNREAD - 1, .flags = KTW_REPLACE,
					     .cookie = 1, .time_ns = HOUR));

		EXPECT_CLEAN(err);
		EXPECT_EQ(!err, fdinfo(self->fd, "armed"));
		expect_series(_metadata, self->fd, UNREAD - !err, PAST, 0);
	}
	EXPECT_EQ(!!self->setup_flags, !!self->enomem);
}

TEST_F_TIMEOUT(injection, replacing_a_target, LONG_TEST_S)
{
	ASSERT_EQ(0, block_signals());
	while (next_fault(self)) {
		int err;

		ASSERT_EQ(0, ktw_target(self->fd, .first = UNREAD, .count = 1, .signo = SIGUSR1));
		err = WITH_FAULT(ktw_target(self->fd, .first = UNREAD, .count = 1,
					    .signo = SIGUSR2));
		EXPECT_CLEAN(err);
		EXPECT_EQ(1, fdinfo(self->fd, "targets"));
		ASSERT_EQ(0, ktw_add_at(self->fd, UNREAD, PAST));
		EXPECT_EQ(err ? SIGUSR1 : SIGUSR2, take_signal(NULL, 0));
	}
	EXPECT_LT(0, self->enomem);
	EXPECT_LT(0, self->efault);
}

TEST_F_TIMEOUT(injection, sending_a_queued_signal, LONG_TEST_S)
{
	ASSERT_EQ(0, block_signals());
	while (next_fault(self)) {
		int err;

		ASSERT_EQ(0, ktw_target(self->fd, .first = UNREAD, .count = 1, .signo = SIGRTMIN));
		err = WITH_FAULT(ktw_add(self->fd, .index = UNREAD, .flags = KTW_ABSOLUTE));
		EXPECT_CLEAN(err);
		EXPECT_EQ(err ? -EAGAIN : SIGRTMIN, take_signal(NULL, err ? 0 : PATIENCE_MS));
	}
	EXPECT_LT(TRIES, self->tries);
}

TEST_F_TIMEOUT(injection, claim, LONG_TEST_S)
{
	while (next_fault(self)) {
		struct ktw_lease leases[UNREAD];
		int got = WITH_FAULT(ktw_claim(self->fd, leases, UNREAD, HOUR, 0)), wrong = 0;

		EXPECT_CLEAN(got);
		got = MAX(got, 0);
		for (int i = 0; i < got; i++)
			wrong += leases[i].index != (uint32_t)i;
		EXPECT_EQ(0, wrong);
		EXPECT_EQ(got, fdinfo(self->fd, "armed"));
		EXPECT_EQ(UNREAD - got, fdinfo(self->fd, "unread"));
	}
	EXPECT_LT(0, self->efault);
}

TEST_F_TIMEOUT(injection, cancel, LONG_TEST_S)
{
	while (next_fault(self)) {
		int err = WITH_FAULT(ktw_cancel(self->fd, .index = UNREAD - 1));

		EXPECT_CLEAN(err);
		expect_series(_metadata, self->fd, UNREAD - !err, PAST, 0);
	}
	EXPECT_LT(0, self->efault);
}

TEST_F_TIMEOUT(injection, refresh, LONG_TEST_S)
{
	while (next_fault(self)) {
		int err = WITH_FAULT(ktw_refresh(self->fd, .index = UNREAD - 1,
						 .flags = KTW_ABSOLUTE, .time_ns = KTW_NEVER));

		EXPECT_CLEAN(err);
		EXPECT_EQ(!err, fdinfo(self->fd, "armed"));
		expect_series(_metadata, self->fd, UNREAD - !err, PAST, 0);
	}
	EXPECT_LT(0, self->efault);
}

TEST_F_TIMEOUT(injection, query_info_and_status, LONG_TEST_S)
{
	struct ktw_query query;
	struct ktw_info info;

	while (next_fault(self)) {
		struct ktw_status status = { .flags = KTW_STATUS_PENDING };
		int err = WITH_FAULT(ktw_query(self->fd, 0, &query) ?:
				     ktw_ioctl(self->fd, KTW_IOC_INFO, &info) ?:
				     ktw_ioctl(self->fd, KTW_IOC_STATUS, &status));

		EXPECT_CLEAN(err);
		EXPECT_UNREAD_FROM_THE_START();
	}
	EXPECT_LE(5, self->efault);
}

TEST_F_TIMEOUT(injection, batch, LONG_TEST_S)
{
	struct ktw_request requests[BATCH_SIZE];
	int32_t results[BATCH_SIZE];

	for (int i = 0; i < BATCH_SIZE; i++)
		requests[i] = (struct ktw_request){
			.index = CHUNK + i * CHUNK / 16, .op = KTW_OP_ADD, .time_ns = HOUR,
		};
	while (next_fault(self)) {
		int ran, added = 0, wrong = 0;

		memset(results, 1, sizeof(results));
		ran = WITH_FAULT(ktw_batch(self->fd, requests, results, BATCH_SIZE));
		EXPECT_CLEAN(ran);
		for (int i = 0; i < BATCH_SIZE; i++) {
			bool pending = ktw_deadline(self->fd, requests[i].index) > 0;

			added += pending;
			wrong += i < ran ? results[i] != (pending ? 0 : -ENOMEM) : pending;
			self->enomem += i < ran && results[i] == -ENOMEM;
		}
		EXPECT_EQ(0, wrong)
			TH_LOG("try %d: the batch returned %d", self->tries, ran);
		EXPECT_EQ(added, fdinfo(self->fd, "armed"));
	}
	EXPECT_LT(0, self->enomem);
	EXPECT_LT(0, self->efault);
}

TEST_F_TIMEOUT(injection, read_into_a_partly_unmapped_buffer, LONG_TEST_S)
{
	struct ktw_expiry *records = (struct ktw_expiry *)memory_edge() - UNREAD / 2;

	while (next_fault(self)) {
		struct ktw_expiry all[UNREAD + 1];
		int got, wrong = 0;

		/* The page must be faulted in, which allocates. */
		madvise((char *)(records + UNREAD / 2) - PAGE, PAGE, MADV_DONTNEED);
		got = WITH_FAULT(ktw_read(self->fd, records, UNREAD));
		EXPECT_CLEAN(got);
		got = got < 0 ? 0 : got;
		ASSERT_GE(UNREAD / 2, got);
		memcpy(all, records, got * RECORD);
		ASSERT_EQ(UNREAD - got, ktw_read(self->fd, all + got, UNREAD + 1 - got));
		for (int i = 0; i < UNREAD; i++)
			wrong += all[i].index != (uint32_t)i;
		EXPECT_EQ(0, wrong);
	}
	EXPECT_LT(TRIES, self->tries);
}

/* Returns the state of timer 0, as a new mapping shows it. */
static int map_and_look(int fd)
{
	uint64_t *words = mmap(NULL, PAGE, PROT_READ, MAP_SHARED, fd, KTW_SEGMENT_OFFSET(0));
	int state;

	if (words == MAP_FAILED)
		return -errno;
	state = word_load(words) & KTW_WORD_STATE;
	munmap(words, PAGE);
	return state;
}

TEST_F_TIMEOUT(injection, map_and_touch, LONG_TEST_S)
{
	self->setup_flags = variant->setup_flags ?: KTW_SETUP_POSTS | KTW_SETUP_ARRAY;
	while (next_fault(self)) {
		int state = WITH_FAULT(map_and_look(self->fd));

		EXPECT_TRUE(state == KTW_STATE_HELD || state == -ENOMEM);
		EXPECT_UNREAD_FROM_THE_START();
	}
	EXPECT_LT(0, self->enomem);
}

TEST_HARNESS_MAIN
