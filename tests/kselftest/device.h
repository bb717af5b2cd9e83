/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The raw device's calls, each returning its result or -errno. */
#ifndef KTWHEEL_TEST_DEVICE_H
#define KTWHEEL_TEST_DEVICE_H

#include <linux/ktwheel.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>

#include "machine.h"

#define RECORD		((ssize_t)sizeof(struct ktw_expiry))
#define PAGE		((size_t)getpagesize())
/* The module allocates timers a page of words at a time. */
#define CHUNK		((uint32_t)(PAGE / sizeof(uint64_t)))

/* A deadline that passed long ago. */
#define PAST		4ULL
/* How long to wait for something that must happen, and a test's time limit to go with it. */
#define PATIENCE_MS	20000
#define LONG_TEST_S	600

static inline long or_errno(long result)
{
	return result < 0 ? -errno : result;
}

static inline int ktw_ioctl(int fd, unsigned long command, const void *argument)
{
	return or_errno(ioctl(fd, command, argument));
}

/* These take the members of the ioctl's struct: ktw_add(fd, .index = 1, .time_ns = SEC). */
#define ktw_add(fd, ...) ktw_ioctl(fd, KTW_IOC_ADD, &(struct ktw_request){ __VA_ARGS__ })
#define ktw_refresh(fd, ...) ktw_ioctl(fd, KTW_IOC_REFRESH, &(struct ktw_request){ __VA_ARGS__ })
#define ktw_cancel(fd, ...) ktw_ioctl(fd, KTW_IOC_CANCEL, &(struct ktw_request){ __VA_ARGS__ })
#define ktw_reserve(fd, ...) ktw_ioctl(fd, KTW_IOC_RESERVE, &(struct ktw_reserve){ __VA_ARGS__ })
#define ktw_trim(fd, ...) ktw_ioctl(fd, KTW_IOC_TRIM, &(struct ktw_reserve){ __VA_ARGS__ })
#define ktw_setup(fd, ...) ktw_ioctl(fd, KTW_IOC_SETUP, &(struct ktw_setup){ __VA_ARGS__ })
#define ktw_target(fd, ...) ktw_ioctl(fd, KTW_IOC_TARGET, &(struct ktw_target){ __VA_ARGS__ })

static inline int ktw_open(void)
{
	return or_errno(open(DEVICE_PATH, O_RDWR | O_NONBLOCK | O_CLOEXEC));
}

static inline int ktw_open_with(clockid_t clock, uint64_t tick)
{
	int fd = ktw_open();
	int err = fd < 0 ? fd : ktw_setup(fd, .clock = clock, .tick_ns = tick);

	if (err && fd >= 0)
		close(fd);
	return err ?: fd;
}

/* A different cookie for each index, with all 64 bits in use. */
static inline uint64_t cookie_of(uint32_t index)
{
	return (index + 1ULL) * 0x9e3779b97f4a7c15ULL;
}

static inline int ktw_add_in(int fd, uint32_t index, uint64_t timeout)
{
	return ktw_add(fd, .index = index, .cookie = cookie_of(index), .time_ns = timeout);
}

static inline int ktw_add_at(int fd, uint32_t index, uint64_t deadline)
{
	return ktw_add(fd, .index = index, .cookie = cookie_of(index), .time_ns = deadline,
		       .flags = KTW_ABSOLUTE);
}

/* Sets a deadline and nothing else, in place of any that is pending. */
static inline int ktw_replace_at(int fd, uint32_t index, uint64_t deadline)
{
	return ktw_add(fd, .index = index, .flags = KTW_ABSOLUTE | KTW_REPLACE,
		       .time_ns = deadline);
}

static inline int ktw_batch(int fd, const struct ktw_request *requests, int32_t *results,
			    uint32_t count)
{
	struct ktw_batch batch = {
		.requests = (uintptr_t)requests,
		.results = (uintptr_t)results,
		.count = count,
	};

	return ktw_ioctl(fd, KTW_IOC_BATCH, &batch);
}

static inline int ktw_query(int fd, uint32_t index, struct ktw_query *query)
{
	*query = (struct ktw_query){ .index = index };
	return ktw_ioctl(fd, KTW_IOC_QUERY, query);
}

/* A timer's deadline, or the query's -errno. */
static inline int64_t ktw_deadline(int fd, uint32_t index)
{
	struct ktw_query query;

	return ktw_query(fd, index, &query) ?: (int64_t)query.deadline_ns;
}

/* All zero if the call fails. */
static inline struct ktw_info ktw_info(int fd)
{
	struct ktw_info info = {};

	ktw_ioctl(fd, KTW_IOC_INFO, &info);
	return info;
}

/* All zero if the call fails. */
static inline struct ktw_status ktw_status(int fd, uint32_t flags)
{
	struct ktw_status status = { .flags = flags };

	return ktw_ioctl(fd, KTW_IOC_STATUS, &status) ? (struct ktw_status){} : status;
}

static inline int ktw_kick(int fd)
{
	return ktw_ioctl(fd, KTW_IOC_KICK, NULL);
}

static inline int ktw_claim(int fd, struct ktw_lease *leases, uint32_t room, uint64_t hold,
			    uint64_t until)
{
	struct ktw_claim claim = {
		.leases = (uintptr_t)leases,
		.count = room,
		.hold_ns = hold,
		.until_ns = until,
	};

	return ktw_ioctl(fd, KTW_IOC_CLAIM, &claim);
}

/* Counts records, not bytes. */
static inline int ktw_read(int fd, struct ktw_expiry *records, int room)
{
	ssize_t size = read(fd, records, room * RECORD);

	return size < 0 ? -errno : size / RECORD;
}

static inline bool ktw_readable(int fd, int timeout_ms)
{
	struct pollfd wanted = { .fd = fd, .events = POLLIN };

	return poll(&wanted, 1, timeout_ms) == 1 && wanted.revents == POLLIN;
}

/* Waits for one record, and returns its index. */
static inline int ktw_wait(int fd, struct ktw_expiry *record)
{
	if (!ktw_readable(fd, PATIENCE_MS))
		return -ETIMEDOUT;
	return ktw_read(fd, record, 1) == 1 ? (int)record->index : -EIO;
}

/* A word holds its deadline as a multiple of 4. */
static inline uint64_t round_to_word(uint64_t time)
{
	return (time + KTW_WORD_STATE) & ~KTW_WORD_STATE;
}

static inline uint64_t from_now(uint64_t distance)
{
	return round_to_word(now_ns() + distance);
}

static inline uint64_t word_load(const uint64_t *word)
{
	return __atomic_load_n(word, __ATOMIC_SEQ_CST);
}

/* The end of a writable page, where a page that cannot be touched begins. */
static inline void *memory_edge(void)
{
	char *pages = mmap(NULL, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS,
			   -1, 0);

	mprotect(pages + PAGE, PAGE, PROT_NONE);
	return pages + PAGE;
}

#endif /* KTWHEEL_TEST_DEVICE_H */
