/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * The ABI of /dev/ktwheel. Each open() is one timing wheel: a set of timers, each
 * named by an index that the caller picks. The ioctls add, refresh and cancel
 * timers, and read() returns their expiries. A timer is pending while it is armed
 * or has an unread expiry. With KTW_SETUP_POSTS, a process can also change timers
 * through mmap(), with no system call: see struct ktw_segment.
 *
 * Times are nanoseconds on the wheel's clock, as the opener's time namespace
 * sees it. Every struct has one layout on 32 and 64 bits. Unknown flags, and
 * reserved or unused fields that are not zero, give EINVAL.
 */
#ifndef _UAPI_LINUX_KTWHEEL_H
#define _UAPI_LINUX_KTWHEEL_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define KTW_DEVICE_NAME		"ktwheel"

/* A wheel expires timers in steps of one tick. Its capacity is how many indexes it has. */
#define KTW_TICK_MIN_NS		1000U
#define KTW_TICK_DEFAULT_NS	1000000U
#define KTW_TICK_MAX_NS		1000000000U
#define KTW_CAPACITY_DEFAULT	(1U << 24)
#define KTW_CAPACITY_MAX	(1U << 26)
#define KTW_BATCH_MAX		4096U

/* Times saturate here, and a timer with this deadline does not expire. */
#define KTW_NEVER		0x7ffffffffffffffcULL

/* A timer's word is one __u64: a deadline, which is a multiple of 4, ORed with a state. */
#define KTW_WORD_STATE		0x3ULL
#define KTW_WORD_DEADLINE	0x7ffffffffffffffcULL

#define KTW_STATE_IDLE		0U	/* not pending */
#define KTW_STATE_ARMED		1U	/* will fire at the word's deadline */
#define KTW_STATE_STOPPED	2U	/* as idle, but written only by a process */
#define KTW_STATE_HELD		3U	/* expired and unread */

/*
 * The kernel schedules timers by the line, which is 8 neighbouring words. For the bitmaps of
 * posts, 64 lines make a group, and 64 groups make a segment.
 */
#define KTW_LINE_TIMERS		8U
#define KTW_GROUP_TIMERS	(64 * KTW_LINE_TIMERS)
#define KTW_SEGMENT_TIMERS	(64 * KTW_GROUP_TIMERS)
#define KTW_SEGMENTS_MAX	(KTW_CAPACITY_MAX / KTW_SEGMENT_TIMERS)

/*
 * Where struct ktw_segment number @n lies in the mapping; struct ktw_header is at offset 0.
 * Each offset is aligned for any page size up to 64 KiB.
 */
#define KTW_SEGMENT_OFFSET(n)	(0x10000U + (n) * 0x50000U)

/**
 * struct ktw_header - the start of a wheel's mapping
 * @next_look_ns: the "next look": the kernel will collect the posts by this time
 * @next_read_ns: a read before this time would find nothing; zero if that is not known
 * @read_collects: if not zero, an expiry is unread, and the next read will collect
 *	the posts. A deadline that has passed then needs no KTW_IOC_KICK.
 * @reserved: not to be used
 * @posted_segments: a bit for each segment that has a post
 *
 * A post is a bit that a process sets to ask the kernel to look at a line, that
 * is, to read its words. The kernel collects the posts by clearing the bits and
 * looking at those lines. KTW_IOC_KICK makes it do so at once.
 */
struct ktw_header {
	__aligned_u64 next_look_ns;
	__aligned_u64 next_read_ns;
	__aligned_u64 read_collects;
	__aligned_u64 reserved[5];
	__aligned_u64 posted_segments[KTW_SEGMENTS_MAX / 64];
};

/**
 * struct ktw_posts - the lines of one segment that the kernel is asked to look at
 * @groups: bit N is set if @lines[N] has a bit set
 * @reserved: not to be used
 * @lines: a bit for each line
 */
struct ktw_posts {
	__aligned_u64 groups;
	__aligned_u64 reserved[7];
	__aligned_u64 lines[KTW_SEGMENT_TIMERS / KTW_GROUP_TIMERS];
};

/**
 * struct ktw_segment - the mapping of KTW_SEGMENT_TIMERS indexes
 * @words: one for each timer. Reading an expiry makes its word idle, and leaves
 *	the deadline in it.
 * @bounds: for each line of eight words, a time by which the kernel will look at it
 * @posts: set by processes, cleared by the kernel
 *
 * To set a deadline, with every access sequentially consistent:
 *
 * 1. Arm the word by compare-and-swap. If it is held, use KTW_IOC_ADD with
 *    KTW_REPLACE, or KTW_IOC_REFRESH, instead of these steps.
 * 2. Load the line's bound. Unless the deadline is earlier, stop here: the kernel
 *    will see the word in time.
 * 3. Post the line: set its bit, then its group's, then its segment's.
 * 4. Load ktw_header.next_look_ns. If the deadline is earlier, call KTW_IOC_KICK.
 *
 * A write to a word leaves the timer's cookie, timeout and period as they were.
 */
struct ktw_segment {
	__aligned_u64 words[KTW_SEGMENT_TIMERS];
	__aligned_u64 bounds[KTW_SEGMENT_TIMERS / KTW_LINE_TIMERS];
	struct ktw_posts posts;
};

/* ktw_request.op */
#define KTW_OP_ADD		1U
#define KTW_OP_REFRESH		2U
#define KTW_OP_CANCEL		3U

/* ktw_request.flags */
#define KTW_ABSOLUTE		(1U << 0)	/* add, refresh: time_ns is a deadline */
#define KTW_REPLACE		(1U << 1)	/* add: replace a pending timer, not EEXIST */
#define KTW_NEW_TIMEOUT		(1U << 2)	/* refresh: time_ns is the new timeout */

/**
 * struct ktw_request - add, refresh or cancel one timer
 * @index: the timer, below the wheel's capacity (else ERANGE)
 * @op: a KTW_OP_* in a batch; zero when the ioctl names the operation
 * @flags: KTW_ABSOLUTE, KTW_REPLACE, KTW_NEW_TIMEOUT
 * @cookie: add only: returned with each expiry
 * @time_ns: add: time to the first expiry. Refresh: the deadline with
 *	KTW_ABSOLUTE, the timeout with KTW_NEW_TIMEOUT, else zero. Cancel: zero.
 * @period_ns: add only: zero for a one-shot timer
 *
 * A timer's timeout is its period, or else the distance to its deadline when it
 * was added. A refresh with no flags sets the deadline one timeout from now.
 * Refresh and cancel discard an unread expiry, and give ENOENT for an idle or
 * stopped timer. KTW_NEW_TIMEOUT sets a periodic timer's period, which must not be
 * zero (EINVAL). EAGAIN means that a process changed the word during the call.
 *
 * With KTW_SETUP_POSTS, an absolute add with no cookie or period records no
 * timeout, and so allocates nothing if its index is reserved. A refresh with no
 * flags gives EINVAL for such a timer.
 */
struct ktw_request {
	__u32 index;
	__u16 op;
	__u16 flags;
	__aligned_u64 cookie;
	__aligned_u64 time_ns;
	__aligned_u64 period_ns;
};

/**
 * struct ktw_batch - several requests, run in order
 * @requests: address of @count struct ktw_request
 * @results: address of @count __s32, each set to zero or a negative errno
 * @count: at most KTW_BATCH_MAX (else E2BIG)
 * @flags: zero
 * @reserved: zero
 *
 * A failed request does not stop the batch. The ioctl returns how many requests
 * it ran. That is less than @count only if @requests or @results runs into a bad
 * address; the remaining requests then had no effect. EFAULT means that none ran.
 */
struct ktw_batch {
	__aligned_u64 requests;
	__aligned_u64 results;
	__u32 count;
	__u32 flags;
	__aligned_u64 reserved;
};

/* ktw_query.flags */
#define KTW_QUERY_PERIODIC	(1U << 0)
#define KTW_QUERY_UNREAD	(1U << 1)

/**
 * struct ktw_query - the state of one timer; ENOENT if it is idle or stopped
 * @index: in: the timer
 * @flags: out: KTW_QUERY_*
 * @cookie: out: as added
 * @deadline_ns: out: the next deadline, or that of the unread expiry
 * @timeout_ns: out: the timeout, which for a periodic timer is its period
 * @reserved: zero
 */
struct ktw_query {
	__u32 index;
	__u32 flags;
	__aligned_u64 cookie;
	__aligned_u64 deadline_ns;
	__aligned_u64 timeout_ns;
	__aligned_u64 reserved[2];
};

/**
 * struct ktw_reserve - allocate timers, so that adding them needs no memory
 * @first: the first index
 * @count: how many; the range must lie below the capacity (else ERANGE)
 * @reserved: zero
 *
 * With KTW_SETUP_POSTS the memory for cookies, timeouts and periods is left out,
 * until a request needs it. A reserve that fails keeps none of its timers.
 *
 * KTW_IOC_TRIM takes the same range. It frees each chunk (the timers of one page
 * of words) that lies wholly inside the range and has no pending timer.
 */
struct ktw_reserve {
	__u32 first;
	__u32 count;
	__aligned_u64 reserved;
};

/* ktw_setup.flags */
#define KTW_SETUP_POSTS		(1ULL << 0)	/* mmap() works: see struct ktw_segment */
/* For several processes: keeps ktw_status.extent, refuses trims, and survives a killed writer. */
#define KTW_SETUP_ARRAY		(1ULL << 1)
#define KTW_SETUP_INDEXES	(1ULL << 2)	/* read() gives __u32 indexes, not records */
/* An expiry makes its word held, which a process may overwrite, and gives read() nothing. */
#define KTW_SETUP_NO_QUEUE	(1ULL << 3)

/**
 * struct ktw_setup - settings; EBUSY after the first add, reserve, target or mmap()
 * @clock: CLOCK_MONOTONIC or CLOCK_BOOTTIME
 * @capacity: up to KTW_CAPACITY_MAX; zero for the default
 * @tick_ns: from the module's min_tick_ns to KTW_TICK_MAX_NS; zero for the default
 * @flags: KTW_SETUP_*; every other flag needs KTW_SETUP_POSTS beside it
 * @reserved: zero
 */
struct ktw_setup {
	__u32 clock;
	__u32 capacity;
	__aligned_u64 tick_ns;
	__aligned_u64 flags;
	__aligned_u64 reserved[3];
};

/* ktw_info.features */
#define KTW_FEATURE_SHARED_WORD	(1ULL << 0)	/* mmap() */
#define KTW_FEATURE_POSTS	(1ULL << 1)	/* KTW_SETUP_*, KTW_IOC_KICK, KTW_IOC_STATUS */
#define KTW_FEATURE_TRIM	(1ULL << 2)	/* KTW_IOC_TRIM */
#define KTW_FEATURE_SIGNAL	(1ULL << 3)	/* O_ASYNC */
#define KTW_FEATURE_TARGETS	(1ULL << 4)	/* KTW_IOC_TARGET, KTW_SETUP_NO_QUEUE */
#define KTW_FEATURE_CLAIM	(1ULL << 5)	/* KTW_IOC_CLAIM */

/**
 * struct ktw_info - a wheel's settings and time
 * @clock: CLOCK_MONOTONIC or CLOCK_BOOTTIME
 * @capacity: one more than the highest index
 * @tick_ns: the tick. A timer is due at its deadline rounded up to a multiple of 4,
 *	and then to a multiple of the tick.
 * @features: KTW_FEATURE_*
 * @now_ns: the wheel's clock
 * @next_wake_ns: nothing becomes readable before this: at most @now_ns while an
 *	expiry is unread, KTW_NEVER for an empty wheel
 * @reserved: reads as zero
 */
struct ktw_info {
	__u32 clock;
	__u32 capacity;
	__aligned_u64 tick_ns;
	__aligned_u64 features;
	__aligned_u64 now_ns;
	__aligned_u64 next_wake_ns;
	__aligned_u64 reserved[3];
};

/* ktw_status.flags */
#define KTW_STATUS_PENDING	(1U << 0)	/* count pending timers; it reads every word */

/**
 * struct ktw_status - what a wheel holds, and what it has done
 * @flags: in: KTW_STATUS_PENDING, or zero
 * @extent: every index below this has been reserved; zero unless KTW_SETUP_ARRAY
 * @setup_flags: KTW_SETUP_*
 * @pending: timers armed or unread, if asked for
 * @fired: expiries so far
 * @worst_late_ns: the longest that the wheel has been late in expiring a timer
 * @memory_bytes: the kernel's memory, the shared pages included
 * @reserved: zero
 */
struct ktw_status {
	__u32 flags;
	__u32 extent;
	__aligned_u64 setup_flags;
	__aligned_u64 pending;
	__aligned_u64 fired;
	__aligned_u64 worst_late_ns;
	__aligned_u64 memory_bytes;
	__aligned_u64 reserved[6];
};

/**
 * struct ktw_expiry - read() returns an array of these
 * @index: the timer
 * @reserved: reads as zero
 * @cookie: as added
 * @deadline_ns: the deadline that passed; the first, if several did
 * @count: 1, or the periods elapsed
 */
struct ktw_expiry {
	__u32 index;
	__u32 reserved;
	__aligned_u64 cookie;
	__aligned_u64 deadline_ns;
	__aligned_u64 count;
};

/* ktw_target.flags */
#define KTW_TARGET_THREAD	(1U << 0)	/* @pid names one thread, not a process */

/**
 * struct ktw_target - who gets a signal when a timer in a range of indexes expires
 * @first: the first index
 * @count: how many, at least 1; the range must lie below the capacity (else ERANGE)
 * @signo: the signal, or zero to drop targets
 * @pid: the process or thread; zero for the caller's own, and when dropping
 * @flags: KTW_TARGET_THREAD; zero when dropping
 * @pad: zero
 * @tag: kept with the target. A drop with a tag other than zero spares targets
 *	that have another tag.
 * @reserved: zero
 *
 * A new target replaces each one that it overlaps. A drop, which is a call with a
 * @signo of zero, ends those targets in the range that the calling process chose,
 * or that name it or one of its threads. A target also ends when its process or
 * thread exits or calls exec. EPERM: the caller may not signal @pid. ESRCH: there
 * is no such process or thread.
 */
struct ktw_target {
	__u32 first;
	__u32 count;
	__u32 signo;
	__s32 pid;
	__u32 flags;
	__u32 pad;
	__aligned_u64 tag;
	__aligned_u64 reserved[2];
};

/**
 * struct ktw_lease - a timer that has been claimed
 * @index: the timer
 * @reserved: reads as zero
 * @ticket: the armed word that the claim wrote. The claimer owns the timer for as
 *	long as the timer's word has this value.
 */
struct ktw_lease {
	__u32 index;
	__u32 reserved;
	__aligned_u64 ticket;
};

/**
 * struct ktw_claim - take expiries, and in the same step arm their timers again
 * @leases: address of @count struct ktw_lease
 * @count: at least 1
 * @flags: zero
 * @hold_ns: each timer is armed for this long from now; not zero
 * @until_ns: wait for an expiry until this time; zero does not wait
 * @reserved: zero
 *
 * If the claimer dies or stalls, the timer expires again and goes to another. The
 * ioctl returns how many leases it stored, or zero if @until_ns came first. An
 * expiry wakes only one of the threads that wait here.
 */
struct ktw_claim {
	__aligned_u64 leases;
	__u32 count;
	__u32 flags;
	__aligned_u64 hold_ns;
	__aligned_u64 until_ns;
	__aligned_u64 reserved[2];
};

#define KTW_IOC_MAGIC		0xBE

#define KTW_IOC_INFO		_IOR(KTW_IOC_MAGIC, 0x00, struct ktw_info)
#define KTW_IOC_SETUP		_IOW(KTW_IOC_MAGIC, 0x01, struct ktw_setup)
#define KTW_IOC_RESERVE		_IOW(KTW_IOC_MAGIC, 0x02, struct ktw_reserve)
#define KTW_IOC_ADD		_IOW(KTW_IOC_MAGIC, 0x03, struct ktw_request)
#define KTW_IOC_REFRESH		_IOW(KTW_IOC_MAGIC, 0x04, struct ktw_request)
#define KTW_IOC_CANCEL		_IOW(KTW_IOC_MAGIC, 0x05, struct ktw_request)
#define KTW_IOC_BATCH		_IOW(KTW_IOC_MAGIC, 0x06, struct ktw_batch)
#define KTW_IOC_QUERY		_IOWR(KTW_IOC_MAGIC, 0x07, struct ktw_query)
#define KTW_IOC_TRIM		_IOW(KTW_IOC_MAGIC, 0x08, struct ktw_reserve)
#define KTW_IOC_STATUS		_IOWR(KTW_IOC_MAGIC, 0x09, struct ktw_status)
#define KTW_IOC_KICK		_IO(KTW_IOC_MAGIC, 0x0a)	/* the argument is zero */
#define KTW_IOC_TARGET		_IOW(KTW_IOC_MAGIC, 0x0b, struct ktw_target)
#define KTW_IOC_CLAIM		_IOW(KTW_IOC_MAGIC, 0x0c, struct ktw_claim)

#endif /* _UAPI_LINUX_KTWHEEL_H */
