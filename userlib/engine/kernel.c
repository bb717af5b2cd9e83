// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The kernel engine: /dev/ktwheel. It takes no lock, so a signal handler may call it. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <linux/fs.h>
#include <unistd.h>

#include "engine.h"

static int call(struct ktw_engine *engine, unsigned long command, void *arg)
{
	ktw_engine_count_call(engine);
	return ioctl(engine->options.fd, command, arg) < 0 ? -errno : 0;
}

static void *map_device(struct ktw_engine *engine, size_t size, off_t offset)
{
	return mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, engine->options.fd, offset);
}

/* After mlockall(MCL_FUTURE), mmap() gives EAGAIN at the limit of locked memory. */
static int mapping_error(void)
{
	return errno == EAGAIN ? -ENOMEM : -errno;
}

static int kernel_map(struct ktw_engine *engine, u32 number, struct ktw_segment **segment)
{
	*segment = map_device(engine, sizeof(**segment), KTW_SEGMENT_OFFSET(number));
	return *segment == MAP_FAILED ? mapping_error() : 0;
}

static void kernel_unmap(struct ktw_engine *engine, u32 number, struct ktw_segment *segment)
{
	munmap(segment, sizeof(*segment));
}

static int kernel_reserve(struct ktw_engine *engine, u32 first, u32 count)
{
	return call(engine, KTW_IOC_RESERVE,
		    &(struct ktw_reserve){ .first = first, .count = count });
}

static int kernel_trim(struct ktw_engine *engine, u32 first, u32 count)
{
	return call(engine, KTW_IOC_TRIM, &(struct ktw_reserve) { .first = first, .count = count });
}

static int kernel_set(struct ktw_engine *engine, u32 index, u64 deadline)
{
	struct ktw_request request = {
		.index = index,
		.flags = KTW_ABSOLUTE | KTW_REPLACE,
		.time_ns = deadline,
	};

	return call(engine, KTW_IOC_ADD, &request);
}

static int kernel_cancel(struct ktw_engine *engine, u32 index)
{
	return call(engine, KTW_IOC_CANCEL, &(struct ktw_request) { .index = index });
}

static int kernel_query(struct ktw_engine *engine, struct ktw_query *query)
{
	return call(engine, KTW_IOC_QUERY, query);
}

static int kernel_kick(struct ktw_engine *engine)
{
	return call(engine, KTW_IOC_KICK, NULL);
}

/*
 * Any holder can clear O_NONBLOCK, so each read says for itself that it must not wait. libc's
 * wrapper is a cancellation point, and the caller may hold a lock.
 */
static int kernel_read(struct ktw_engine *engine, u32 *indexes, u32 max)
{
	struct iovec buffer = { indexes, max * sizeof(*indexes) };
	long bytes = syscall(SYS_preadv2, engine->options.fd, &buffer, 1, -1L, -1L, RWF_NOWAIT);

	ktw_engine_count_call(engine);
	if (bytes < 0)
		return errno == EAGAIN ? 0 : -errno;
	return (int)(bytes / sizeof(*indexes));
}

static int kernel_claim(struct ktw_engine *engine, struct ktw_lease *leases, u32 max, u64 hold_ns,
			u64 until_ns)
{
	struct ktw_claim claim = {
		.leases = (uintptr_t)leases, .count = max, .hold_ns = hold_ns, .until_ns = until_ns,
	};
	int count;

	if (!(engine->features & KTW_FEATURE_CLAIM))
		return -EOPNOTSUPP;
	ktw_engine_count_call(engine);
	count = ioctl(engine->options.fd, KTW_IOC_CLAIM, &claim);
	return count < 0 ? -errno : count;
}

static u64 kernel_next_read(struct ktw_engine *engine)
{
	struct ktw_info info = {};

	/* If this fails, zero makes the caller dispatch, which reports why. */
	call(engine, KTW_IOC_INFO, &info);
	return info.next_wake_ns;
}

static int kernel_target(struct ktw_engine *engine, const struct ktw_target *target)
{
	if (!(engine->features & KTW_FEATURE_TARGETS))
		return -EOPNOTSUPP;
	return ioctl(engine->options.fd, KTW_IOC_TARGET, target) ? -errno : 0;
}

static int kernel_status(struct ktw_engine *engine, struct ktw_status *status)
{
	return ioctl(engine->options.fd, KTW_IOC_STATUS, status) < 0 ? -errno : 0;
}

static int kernel_advance(struct ktw_engine *engine, u64 delta_ns)
{
	return -EINVAL;
}

static int get_info(int fd, struct ktw_info *info)
{
	if (!ioctl(fd, KTW_IOC_INFO, info))
		return info->features & KTW_FEATURE_POSTS ? 0 : -EOPNOTSUPP;
	/* A sandbox may allow the open and deny the ioctl. */
	if (errno == EACCES || errno == EPERM)
		return -EACCES;
	/* Some drivers have other answers to a command that they do not know. */
	return errno == EBADF ? -EBADF : -ENOTTY;
}

/* On the clock of another time namespace, deadlines would fire early or late. */
static int get_info_on_same_clock(struct ktw_engine *engine, struct ktw_info *info)
{
	u64 before = ktw_engine_now(engine);
	int err = get_info(engine->options.fd, info);

	if (err)
		return err;
	return info->now_ns < before || info->now_ns > ktw_engine_now(engine) ? -EXDEV : 0;
}

/* The descriptor and the mappings work in a child as they are. */
static int kernel_take_over(struct ktw_engine *engine)
{
	struct ktw_info info;

	return get_info_on_same_clock(engine, &info);
}

static void kernel_free(struct ktw_engine *engine)
{
	if (engine->header)
		munmap(engine->header, sizeof(*engine->header));
	free(engine);
}

static const struct ktw_engine_ops kernel_ops = {
	.map		= kernel_map,
	.unmap		= kernel_unmap,
	.reserve	= kernel_reserve,
	.trim		= kernel_trim,
	.set		= kernel_set,
	.cancel		= kernel_cancel,
	.query		= kernel_query,
	.kick		= kernel_kick,
	.read		= kernel_read,
	.claim		= kernel_claim,
	.next_read	= kernel_next_read,
	.target		= kernel_target,
	.status		= kernel_status,
	.advance	= kernel_advance,
	.take_over	= kernel_take_over,
	.free		= kernel_free,
};

/* Learns the settings of a wheel that has been set up, and maps its header. */
static int connect_to_wheel(struct ktw_engine *engine)
{
	struct ktwheel_options *options = &engine->options;
	struct ktw_info info;
	void *header;
	int err = get_info_on_same_clock(engine, &info);

	if (err)
		return err;
	options->tick_ns = info.tick_ns;
	options->capacity = info.capacity;
	engine->features = info.features;
	/* Atomic operations that the compiler builds on locks would not exclude the kernel's. */
	if (!(info.features & KTW_FEATURE_SHARED_WORD) || __GCC_ATOMIC_LLONG_LOCK_FREE < 2)
		options->flags |= KTWHEEL_NO_SHARED_WORD;
	if (options->flags & KTWHEEL_NO_SHARED_WORD)
		return 0;

	header = map_device(engine, sizeof(*engine->header), 0);
	if (header == MAP_FAILED)
		return mapping_error();
	engine->header = header;
	return 0;
}

static int create_engine(struct ktw_engine **engine, const struct ktwheel_options *options, int fd)
{
	struct ktw_engine *new = calloc(1, sizeof(*new));
	int err;

	if (!new)
		return -ENOMEM;
	ktw_engine_init(new, &kernel_ops, options);
	new->options.engine = KTWHEEL_ENGINE_KERNEL;
	new->options.fd = fd;
	err = connect_to_wheel(new);
	if (err) {
		free(new);
		return err;
	}
	fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK);
	fcntl(fd, F_SETFD, FD_CLOEXEC);
	*engine = new;
	return 0;
}

static int open_device(void)
{
	int fd = open("/dev/" KTW_DEVICE_NAME, O_RDWR | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	if (errno == ENOENT || errno == ENXIO)
		return -ENODEV;
	/* A device cgroup says EPERM. */
	return errno == EPERM ? -EACCES : -errno;
}

static int set_up_wheel(int fd, const struct ktwheel_options *options, u64 flags)
{
	struct ktw_setup setup = {
		.clock =
			options->clock == KTWHEEL_CLOCK_BOOTTIME ? CLOCK_BOOTTIME : CLOCK_MONOTONIC,
		.capacity = options->capacity,
		.tick_ns = options->tick_ns,
		.flags = KTW_SETUP_POSTS | KTW_SETUP_INDEXES | flags,
	};
	struct ktw_info info;
	int err = get_info(fd, &info);

	if (err)
		return err;
	if ((flags & KTW_SETUP_NO_QUEUE) && !(info.features & KTW_FEATURE_TARGETS))
		return -EOPNOTSUPP;
	return ioctl(fd, KTW_IOC_SETUP, &setup) ? -errno : 0;
}

int ktw_kernel_engine_open(struct ktw_engine **engine, const struct ktwheel_options *options,
			   u64 setup_flags)
{
	bool adopt = options->flags & KTWHEEL_ADOPT_FD;
	int fd = adopt ? options->fd : open_device();
	int err;

	if (fd < 0)
		return adopt ? -EBADF : fd;
	err = set_up_wheel(fd, options, setup_flags);
	if (!err)
		err = create_engine(engine, options, fd);
	if (err && !adopt)
		close(fd);
	return err;
}

int ktw_kernel_engine_attach(struct ktw_engine **engine, int fd)
{
	struct ktwheel_options options = { .size = sizeof(options) };
	struct ktw_status status = {};
	struct ktw_info info;
	int err = get_info(fd, &info);

	if (err)
		return fcntl(fd, F_GETSIG) == KTW_USER_ENGINE_MARK ? -EOPNOTSUPP : err;
	if (ioctl(fd, KTW_IOC_STATUS, &status) ||
	    (~status.setup_flags & (KTW_SETUP_ARRAY | KTW_SETUP_INDEXES)))
		return -ENOTTY;

	if (info.clock == CLOCK_BOOTTIME)
		options.clock = KTWHEEL_CLOCK_BOOTTIME;
	return create_engine(engine, &options, fd);
}
