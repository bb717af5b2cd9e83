// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Every size, offset and number of the ABI, by value. None of them may ever change. */
#include <linux/ktwheel.h>
#include <stddef.h>

#include "../machine.h"

#define EXPECT_STRUCT(type, size) do {						\
	EXPECT_EQ(size, sizeof(struct type));					\
	EXPECT_EQ(8, _Alignof(struct type));					\
} while (0)

#define EXPECT_MEMBER(type, member, offset, size) do {				\
	EXPECT_EQ(offset, offsetof(struct type, member));			\
	EXPECT_EQ(size, sizeof(((struct type *)NULL)->member));			\
} while (0)

TEST(struct_request)
{
	EXPECT_STRUCT(ktw_request, 32);
	EXPECT_MEMBER(ktw_request, index, 0, 4);
	EXPECT_MEMBER(ktw_request, op, 4, 2);
	EXPECT_MEMBER(ktw_request, flags, 6, 2);
	EXPECT_MEMBER(ktw_request, cookie, 8, 8);
	EXPECT_MEMBER(ktw_request, time_ns, 16, 8);
	EXPECT_MEMBER(ktw_request, period_ns, 24, 8);
}

TEST(struct_batch)
{
	EXPECT_STRUCT(ktw_batch, 32);
	EXPECT_MEMBER(ktw_batch, requests, 0, 8);
	EXPECT_MEMBER(ktw_batch, results, 8, 8);
	EXPECT_MEMBER(ktw_batch, count, 16, 4);
	EXPECT_MEMBER(ktw_batch, flags, 20, 4);
	EXPECT_MEMBER(ktw_batch, reserved, 24, 8);
}

TEST(struct_query)
{
	EXPECT_STRUCT(ktw_query, 48);
	EXPECT_MEMBER(ktw_query, index, 0, 4);
	EXPECT_MEMBER(ktw_query, flags, 4, 4);
	EXPECT_MEMBER(ktw_query, cookie, 8, 8);
	EXPECT_MEMBER(ktw_query, deadline_ns, 16, 8);
	EXPECT_MEMBER(ktw_query, timeout_ns, 24, 8);
	EXPECT_MEMBER(ktw_query, reserved, 32, 16);
}

TEST(struct_reserve)
{
	EXPECT_STRUCT(ktw_reserve, 16);
	EXPECT_MEMBER(ktw_reserve, first, 0, 4);
	EXPECT_MEMBER(ktw_reserve, count, 4, 4);
	EXPECT_MEMBER(ktw_reserve, reserved, 8, 8);
}

TEST(struct_setup)
{
	EXPECT_STRUCT(ktw_setup, 48);
	EXPECT_MEMBER(ktw_setup, clock, 0, 4);
	EXPECT_MEMBER(ktw_setup, capacity, 4, 4);
	EXPECT_MEMBER(ktw_setup, tick_ns, 8, 8);
	EXPECT_MEMBER(ktw_setup, flags, 16, 8);
	EXPECT_MEMBER(ktw_setup, reserved, 24, 24);
}

TEST(struct_info)
{
	EXPECT_STRUCT(ktw_info, 64);
	EXPECT_MEMBER(ktw_info, clock, 0, 4);
	EXPECT_MEMBER(ktw_info, capacity, 4, 4);
	EXPECT_MEMBER(ktw_info, tick_ns, 8, 8);
	EXPECT_MEMBER(ktw_info, features, 16, 8);
	EXPECT_MEMBER(ktw_info, now_ns, 24, 8);
	EXPECT_MEMBER(ktw_info, next_wake_ns, 32, 8);
	EXPECT_MEMBER(ktw_info, reserved, 40, 24);
}

TEST(struct_expiry)
{
	EXPECT_STRUCT(ktw_expiry, 32);
	EXPECT_MEMBER(ktw_expiry, index, 0, 4);
	EXPECT_MEMBER(ktw_expiry, reserved, 4, 4);
	EXPECT_MEMBER(ktw_expiry, cookie, 8, 8);
	EXPECT_MEMBER(ktw_expiry, deadline_ns, 16, 8);
	EXPECT_MEMBER(ktw_expiry, count, 24, 8);
}

TEST(struct_status)
{
	EXPECT_STRUCT(ktw_status, 96);
	EXPECT_MEMBER(ktw_status, flags, 0, 4);
	EXPECT_MEMBER(ktw_status, extent, 4, 4);
	EXPECT_MEMBER(ktw_status, setup_flags, 8, 8);
	EXPECT_MEMBER(ktw_status, pending, 16, 8);
	EXPECT_MEMBER(ktw_status, fired, 24, 8);
	EXPECT_MEMBER(ktw_status, worst_late_ns, 32, 8);
	EXPECT_MEMBER(ktw_status, memory_bytes, 40, 8);
	EXPECT_MEMBER(ktw_status, reserved, 48, 48);
}

TEST(struct_target)
{
	EXPECT_STRUCT(ktw_target, 48);
	EXPECT_MEMBER(ktw_target, first, 0, 4);
	EXPECT_MEMBER(ktw_target, count, 4, 4);
	EXPECT_MEMBER(ktw_target, signo, 8, 4);
	EXPECT_MEMBER(ktw_target, pid, 12, 4);
	EXPECT_MEMBER(ktw_target, flags, 16, 4);
	EXPECT_MEMBER(ktw_target, pad, 20, 4);
	EXPECT_MEMBER(ktw_target, tag, 24, 8);
	EXPECT_MEMBER(ktw_target, reserved, 32, 16);
}

TEST(struct_lease)
{
	EXPECT_STRUCT(ktw_lease, 16);
	EXPECT_MEMBER(ktw_lease, index, 0, 4);
	EXPECT_MEMBER(ktw_lease, reserved, 4, 4);
	EXPECT_MEMBER(ktw_lease, ticket, 8, 8);
}

TEST(struct_claim)
{
	EXPECT_STRUCT(ktw_claim, 48);
	EXPECT_MEMBER(ktw_claim, leases, 0, 8);
	EXPECT_MEMBER(ktw_claim, count, 8, 4);
	EXPECT_MEMBER(ktw_claim, flags, 12, 4);
	EXPECT_MEMBER(ktw_claim, hold_ns, 16, 8);
	EXPECT_MEMBER(ktw_claim, until_ns, 24, 8);
	EXPECT_MEMBER(ktw_claim, reserved, 32, 16);
}

TEST(struct_header)
{
	EXPECT_STRUCT(ktw_header, 320);
	EXPECT_MEMBER(ktw_header, next_look_ns, 0, 8);
	EXPECT_MEMBER(ktw_header, next_read_ns, 8, 8);
	EXPECT_MEMBER(ktw_header, read_collects, 16, 8);
	EXPECT_MEMBER(ktw_header, reserved, 24, 40);
	EXPECT_MEMBER(ktw_header, posted_segments, 64, 256);
}

TEST(struct_segment)
{
	EXPECT_STRUCT(ktw_segment, 0x48240);
	EXPECT_MEMBER(ktw_segment, words, 0, 0x40000);
	EXPECT_MEMBER(ktw_segment, bounds, 0x40000, 0x8000);
	EXPECT_MEMBER(ktw_segment, posts, 0x48000, 576);
	EXPECT_MEMBER(ktw_posts, groups, 0, 8);
	EXPECT_MEMBER(ktw_posts, reserved, 8, 56);
	EXPECT_MEMBER(ktw_posts, lines, 64, 512);
}

TEST(posting_geometry)
{
	EXPECT_EQ(8, KTW_LINE_TIMERS);
	EXPECT_EQ(512, KTW_GROUP_TIMERS);
	EXPECT_EQ(32768, KTW_SEGMENT_TIMERS);
	EXPECT_EQ(2048, KTW_SEGMENTS_MAX);
	EXPECT_EQ(0x10000, KTW_SEGMENT_OFFSET(0));
	EXPECT_EQ(0x60000, KTW_SEGMENT_OFFSET(1));
	EXPECT_EQ(0x28010000, KTW_SEGMENT_OFFSET(KTW_SEGMENTS_MAX));
}

TEST(ioctl_numbers)
{
	EXPECT_EQ(0xbe, KTW_IOC_MAGIC);
	EXPECT_EQ(0x8040be00, KTW_IOC_INFO);
	EXPECT_EQ(0x4030be01, KTW_IOC_SETUP);
	EXPECT_EQ(0x4010be02, KTW_IOC_RESERVE);
	EXPECT_EQ(0x4020be03, KTW_IOC_ADD);
	EXPECT_EQ(0x4020be04, KTW_IOC_REFRESH);
	EXPECT_EQ(0x4020be05, KTW_IOC_CANCEL);
	EXPECT_EQ(0x4020be06, KTW_IOC_BATCH);
	EXPECT_EQ(0xc030be07, KTW_IOC_QUERY);
	EXPECT_EQ(0x4010be08, KTW_IOC_TRIM);
	EXPECT_EQ(0xc060be09, KTW_IOC_STATUS);
	EXPECT_EQ(0x0000be0a, KTW_IOC_KICK);
	EXPECT_EQ(0x4030be0b, KTW_IOC_TARGET);
	EXPECT_EQ(0x4030be0c, KTW_IOC_CLAIM);
}

TEST(limits)
{
	EXPECT_EQ(1000, KTW_TICK_MIN_NS);
	EXPECT_EQ(1000000, KTW_TICK_DEFAULT_NS);
	EXPECT_EQ(1000000000, KTW_TICK_MAX_NS);
	EXPECT_EQ(16777216, KTW_CAPACITY_DEFAULT);
	EXPECT_EQ(67108864, KTW_CAPACITY_MAX);
	EXPECT_EQ(4096, KTW_BATCH_MAX);
	EXPECT_EQ(0x7ffffffffffffffc, KTW_NEVER);
}

TEST(shared_word)
{
	EXPECT_EQ(3, KTW_WORD_STATE);
	EXPECT_EQ(0x7ffffffffffffffc, KTW_WORD_DEADLINE);
	EXPECT_EQ(0, KTW_STATE_IDLE);
	EXPECT_EQ(1, KTW_STATE_ARMED);
	EXPECT_EQ(2, KTW_STATE_STOPPED);
	EXPECT_EQ(3, KTW_STATE_HELD);
}

TEST(operations_and_flags)
{
	EXPECT_EQ(1, KTW_OP_ADD);
	EXPECT_EQ(2, KTW_OP_REFRESH);
	EXPECT_EQ(3, KTW_OP_CANCEL);
	EXPECT_EQ(1, KTW_ABSOLUTE);
	EXPECT_EQ(2, KTW_REPLACE);
	EXPECT_EQ(4, KTW_NEW_TIMEOUT);
	EXPECT_EQ(1, KTW_QUERY_PERIODIC);
	EXPECT_EQ(2, KTW_QUERY_UNREAD);
	EXPECT_EQ(1, KTW_SETUP_POSTS);
	EXPECT_EQ(2, KTW_SETUP_ARRAY);
	EXPECT_EQ(4, KTW_SETUP_INDEXES);
	EXPECT_EQ(8, KTW_SETUP_NO_QUEUE);
	EXPECT_EQ(1, KTW_TARGET_THREAD);
	EXPECT_EQ(1, KTW_STATUS_PENDING);
	EXPECT_EQ(1, KTW_FEATURE_SHARED_WORD);
	EXPECT_EQ(2, KTW_FEATURE_POSTS);
	EXPECT_EQ(4, KTW_FEATURE_TRIM);
	EXPECT_EQ(8, KTW_FEATURE_SIGNAL);
	EXPECT_EQ(16, KTW_FEATURE_TARGETS);
	EXPECT_EQ(32, KTW_FEATURE_CLAIM);
}

TEST(device_name)
{
	EXPECT_STREQ("ktwheel", KTW_DEVICE_NAME);
}

TEST_HARNESS_MAIN
