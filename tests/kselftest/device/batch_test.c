// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The batch ioctl: order, a result per request, and arrays that fault. */
#include "delivery.h"
#include "wheel_fixture.h"

FIXTURE_VARIANT_ADD(wheel, ioctls) {};
FIXTURE_VARIANT_ADD(wheel, mapping) { .flags = KTW_SETUP_POSTS };

#define UNTOUCHED	12345

static void fill_with_adds(struct ktw_request *requests, uint32_t count)
{
	for (uint32_t i = 0; i < count; i++)
		requests[i] = (struct ktw_request){ .index = i, .op = KTW_OP_ADD, .time_ns = HOUR };
}

TEST_F(wheel, runs_in_order_past_failures)
{
	static const struct {
		struct ktw_request request;
		int32_t result;
	} steps[] = {
		{ { .op = KTW_OP_REFRESH }, -ENOENT },
		{ { .op = KTW_OP_ADD, .time_ns = HOUR }, 0 },
		{ { .op = KTW_OP_ADD, .time_ns = HOUR }, -EEXIST },
		{ { .op = 0 }, -EINVAL },
		{ { .op = KTW_OP_CANCEL + 1 }, -EINVAL },
		{ { .op = KTW_OP_CANCEL, .cookie = 1 }, -EINVAL },
		{ { .op = KTW_OP_ADD, .index = KTW_CAPACITY_DEFAULT }, -ERANGE },
		{ { .op = KTW_OP_CANCEL }, 0 },
		{ { .op = KTW_OP_CANCEL }, -ENOENT },
		{ { .op = KTW_OP_ADD, .index = 99999, .time_ns = HOUR }, 0 },
		{ { .op = KTW_OP_REFRESH, .index = 99999, .flags = KTW_ABSOLUTE }, 0 },
	};
	struct ktw_request requests[ARRAY_SIZE(steps)];
	int32_t results[ARRAY_SIZE(steps)];
	struct ktw_expiry record;

	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		requests[i] = steps[i].request;
		results[i] = UNTOUCHED;
	}
	ASSERT_EQ(ARRAY_SIZE(steps), ktw_batch(self->fd, requests, results, ARRAY_SIZE(steps)));
	for (size_t i = 0; i < ARRAY_SIZE(steps); i++) {
		EXPECT_EQ(steps[i].result, results[i])
			TH_LOG("step %zu", i);
	}
	EXPECT_EQ(99999, ktw_wait(self->fd, &record));
	EXPECT_EQ(0, fdinfo(self->fd, "armed"));
}

TEST_F(wheel, empty_batch_needs_no_arrays)
{
	EXPECT_EQ(0, ktw_batch(self->fd, NULL, NULL, 0));
}

TEST_F(wheel, largest_batch_is_delivered)
{
	uint64_t first = from_now(10 * MSEC);

	ASSERT_EQ(0, add_series(self->fd, KTW_BATCH_MAX, first, USEC));
	expect_series(_metadata, self->fd, KTW_BATCH_MAX, first, USEC);
}

TEST_F(wheel, refused_batch_runs_nothing)
{
	static struct ktw_request requests[KTW_BATCH_MAX + 1];
	static int32_t results[KTW_BATCH_MAX + 1] = { UNTOUCHED };
	struct ktw_batch batch = {
		.requests = (uintptr_t)requests,
		.results = (uintptr_t)results,
		.count = 1,
		.flags = 1,
	};

	fill_with_adds(requests, ARRAY_SIZE(requests));
	EXPECT_EQ(-EINVAL, ktw_ioctl(self->fd, KTW_IOC_BATCH, &batch));
	batch.flags = 0;
	batch.reserved = 1;
	EXPECT_EQ(-EINVAL, ktw_ioctl(self->fd, KTW_IOC_BATCH, &batch));
	EXPECT_EQ(-E2BIG, ktw_batch(self->fd, requests, results, KTW_BATCH_MAX + 1));
	EXPECT_EQ(-E2BIG, ktw_batch(self->fd, requests, results, UINT32_MAX));
	EXPECT_EQ(UNTOUCHED, results[0]);
	EXPECT_EQ(-EFAULT, ktw_batch(self->fd, NULL, results, 1));
	EXPECT_EQ(-EFAULT, ktw_batch(self->fd, requests, NULL, 1));
	EXPECT_EQ(0, fdinfo(self->fd, "armed"));
}

TEST_F(wheel, read_only_results_run_nothing)
{
	int32_t *results = mmap(NULL, PAGE, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ktw_request request;

	fill_with_adds(&request, 1);
	EXPECT_EQ(-EFAULT, ktw_batch(self->fd, &request, results, 1));
	EXPECT_EQ(0, fdinfo(self->fd, "armed"));
}

TEST_F(wheel, results_cut_short_run_nothing)
{
	struct ktw_request requests[100];

	fill_with_adds(requests, 100);
	EXPECT_EQ(-EFAULT, ktw_batch(self->fd, requests, (int32_t *)memory_edge() - 99, 100));
	EXPECT_EQ(0, fdinfo(self->fd, "armed"));
}

TEST_F(wheel, requests_cut_short_end_it_at_the_count_returned)
{
	struct ktw_request *end = memory_edge();
	int32_t results[128];

	for (int room = 1; room < 128; room += 21) {
		int fd = ktw_open(), ran;

		fill_with_adds(end - room, room);
		ran = ktw_batch(fd, end - room, results, 128);
		ran = ran == -EFAULT ? 0 : ran;
		/* On some architectures a copy stops a little before the fault. */
		EXPECT_LE(ran, room);
		EXPECT_GE(ran, room - 8);
		EXPECT_EQ(ran, fdinfo(fd, "armed"));
		close(fd);
	}
}

TEST_HARNESS_MAIN
