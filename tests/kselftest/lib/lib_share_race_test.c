// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Processes that race to read one array. */
#include "lib_shared_array.h"

#define READERS	3

struct tally {
	atomic_int total;
	atomic_int by_reader[READERS];
	atomic_int by_index[COUNT];
};

static int read_a_share(struct ktwheel_array *array, struct tally *tally, int reader)
{
	uint32_t indexes[3];

	while (tally->total < COUNT) {
		int count = ktwheel_array_read(array, indexes, ARRAY_SIZE(indexes), 10);

		if (count < 0)
			return 1;
		for (int i = 0; i < count; i++)
			tally->by_index[indexes[i]]++;
		tally->by_reader[reader] += count;
		tally->total += count;
		/* No reader may take all, or the test would show nothing. */
		if (tally->by_reader[reader] > COUNT / 2)
			break;
	}
	return 0;
}

TEST_F(shared, each_expiry_goes_to_one_reader)
{
	struct tally *tally = shared_memory(sizeof(*tally));
	pid_t readers[READERS];

	for (int i = 0; i < READERS; i++)
		readers[i] = START_CHILD(read_a_share(self->array, tally, i));
	for (uint32_t i = 0; i < COUNT; i++)
		ASSERT_EQ(0, ktwheel_array_set(self->array, i, now_ns() + SOON + i % 20 * TICK));
	for (int i = 0; i < READERS; i++)
		EXPECT_EQ(0, child_result(readers[i]));
	for (int i = 0; i < COUNT; i++)
		ASSERT_EQ(1, tally->by_index[i]);
	EXPECT_EQ(NOTHING, next_expiry(self->array, 0));
}

TEST_HARNESS_MAIN
