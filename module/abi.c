// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Checks that the ABI's layouts never change. They have no implicit padding that could
 * leak kernel memory.
 */
#include <linux/build_bug.h>
#include <linux/ktwheel.h>
#include <linux/stddef.h>

#define PIN_SIZE(type, size)		static_assert(sizeof(struct type) == (size))
#define PIN_FIELD(type, field, offset)	static_assert(offsetof(struct type, field) == (offset))

PIN_SIZE(ktw_request, 32);
PIN_FIELD(ktw_request, index, 0);
PIN_FIELD(ktw_request, op, 4);
PIN_FIELD(ktw_request, flags, 6);
PIN_FIELD(ktw_request, cookie, 8);
PIN_FIELD(ktw_request, time_ns, 16);
PIN_FIELD(ktw_request, period_ns, 24);

PIN_SIZE(ktw_batch, 32);
PIN_FIELD(ktw_batch, requests, 0);
PIN_FIELD(ktw_batch, results, 8);
PIN_FIELD(ktw_batch, count, 16);
PIN_FIELD(ktw_batch, flags, 20);
PIN_FIELD(ktw_batch, reserved, 24);

PIN_SIZE(ktw_query, 48);
PIN_FIELD(ktw_query, index, 0);
PIN_FIELD(ktw_query, flags, 4);
PIN_FIELD(ktw_query, cookie, 8);
PIN_FIELD(ktw_query, deadline_ns, 16);
PIN_FIELD(ktw_query, timeout_ns, 24);
PIN_FIELD(ktw_query, reserved, 32);

PIN_SIZE(ktw_reserve, 16);
PIN_FIELD(ktw_reserve, first, 0);
PIN_FIELD(ktw_reserve, count, 4);
PIN_FIELD(ktw_reserve, reserved, 8);

PIN_SIZE(ktw_setup, 48);
PIN_FIELD(ktw_setup, clock, 0);
PIN_FIELD(ktw_setup, capacity, 4);
PIN_FIELD(ktw_setup, tick_ns, 8);
PIN_FIELD(ktw_setup, flags, 16);
PIN_FIELD(ktw_setup, reserved, 24);

PIN_SIZE(ktw_info, 64);
PIN_FIELD(ktw_info, clock, 0);
PIN_FIELD(ktw_info, capacity, 4);
PIN_FIELD(ktw_info, tick_ns, 8);
PIN_FIELD(ktw_info, features, 16);
PIN_FIELD(ktw_info, now_ns, 24);
PIN_FIELD(ktw_info, next_wake_ns, 32);
PIN_FIELD(ktw_info, reserved, 40);

PIN_SIZE(ktw_expiry, 32);
PIN_FIELD(ktw_expiry, index, 0);
PIN_FIELD(ktw_expiry, reserved, 4);
PIN_FIELD(ktw_expiry, cookie, 8);
PIN_FIELD(ktw_expiry, deadline_ns, 16);
PIN_FIELD(ktw_expiry, count, 24);

PIN_SIZE(ktw_status, 96);
PIN_FIELD(ktw_status, flags, 0);
PIN_FIELD(ktw_status, extent, 4);
PIN_FIELD(ktw_status, setup_flags, 8);
PIN_FIELD(ktw_status, pending, 16);
PIN_FIELD(ktw_status, fired, 24);
PIN_FIELD(ktw_status, worst_late_ns, 32);
PIN_FIELD(ktw_status, memory_bytes, 40);
PIN_FIELD(ktw_status, reserved, 48);

PIN_SIZE(ktw_target, 48);
PIN_FIELD(ktw_target, first, 0);
PIN_FIELD(ktw_target, count, 4);
PIN_FIELD(ktw_target, signo, 8);
PIN_FIELD(ktw_target, pid, 12);
PIN_FIELD(ktw_target, flags, 16);
PIN_FIELD(ktw_target, pad, 20);
PIN_FIELD(ktw_target, tag, 24);
PIN_FIELD(ktw_target, reserved, 32);

PIN_SIZE(ktw_lease, 16);
PIN_FIELD(ktw_lease, index, 0);
PIN_FIELD(ktw_lease, reserved, 4);
PIN_FIELD(ktw_lease, ticket, 8);

PIN_SIZE(ktw_claim, 48);
PIN_FIELD(ktw_claim, leases, 0);
PIN_FIELD(ktw_claim, count, 8);
PIN_FIELD(ktw_claim, flags, 12);
PIN_FIELD(ktw_claim, hold_ns, 16);
PIN_FIELD(ktw_claim, until_ns, 24);
PIN_FIELD(ktw_claim, reserved, 32);

PIN_SIZE(ktw_header, 320);
PIN_FIELD(ktw_header, next_look_ns, 0);
PIN_FIELD(ktw_header, next_read_ns, 8);
PIN_FIELD(ktw_header, read_collects, 16);
PIN_FIELD(ktw_header, posted_segments, 64);

PIN_SIZE(ktw_segment, 0x48240);
PIN_FIELD(ktw_segment, words, 0);
PIN_FIELD(ktw_segment, bounds, 0x40000);
PIN_FIELD(ktw_segment, posts.groups, 0x48000);
PIN_FIELD(ktw_segment, posts.lines, 0x48040);

/* The direction bits and the size's place differ between architectures. */
static void __used pin_ioctl_numbers(void)
{
	BUILD_BUG_ON(KTW_IOC_INFO != _IOC(_IOC_READ, 0xBE, 0, 64));
	BUILD_BUG_ON(KTW_IOC_SETUP != _IOC(_IOC_WRITE, 0xBE, 1, 48));
	BUILD_BUG_ON(KTW_IOC_RESERVE != _IOC(_IOC_WRITE, 0xBE, 2, 16));
	BUILD_BUG_ON(KTW_IOC_ADD != _IOC(_IOC_WRITE, 0xBE, 3, 32));
	BUILD_BUG_ON(KTW_IOC_REFRESH != _IOC(_IOC_WRITE, 0xBE, 4, 32));
	BUILD_BUG_ON(KTW_IOC_CANCEL != _IOC(_IOC_WRITE, 0xBE, 5, 32));
	BUILD_BUG_ON(KTW_IOC_BATCH != _IOC(_IOC_WRITE, 0xBE, 6, 32));
	BUILD_BUG_ON(KTW_IOC_QUERY != _IOC(_IOC_READ | _IOC_WRITE, 0xBE, 7, 48));
	BUILD_BUG_ON(KTW_IOC_TRIM != _IOC(_IOC_WRITE, 0xBE, 8, 16));
	BUILD_BUG_ON(KTW_IOC_STATUS != _IOC(_IOC_READ | _IOC_WRITE, 0xBE, 9, 96));
	BUILD_BUG_ON(KTW_IOC_KICK != _IOC(_IOC_NONE, 0xBE, 10, 0));
	BUILD_BUG_ON(KTW_IOC_TARGET != _IOC(_IOC_WRITE, 0xBE, 11, 48));
	BUILD_BUG_ON(KTW_IOC_CLAIM != _IOC(_IOC_WRITE, 0xBE, 12, 48));
}
