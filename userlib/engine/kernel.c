// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The kernel engine: /dev/ktwheel. */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "engine.h"

struct kernel_engine {
	struct ktw_engine base;
	u64 *words;		/* NULL unless mapped */
};

static struct kernel_engine *to_kernel(struct ktw_engine *engine)
{
	return (struct kernel_engine *)engine;
}

static int call(const struct ktw_engine *engine, unsigned long command, void *arg)
{
	int ret = ioctl(engine->options.fd, command, arg);

	return ret < 0 ? -errno : ret;
}

static size_t mapping_size(const struct ktw_engine *engine)
{
	return engine->options.capacity * sizeof(u64);
}

static int kernel_advance(struct ktw_engine *engine, u64 delta_ns)
{
	return -EINVAL;
}

static int kernel_reserve(struct ktw_engine *engine, u32 first, u32 count, u64 **words)
{
	struct ktw_reserve reserve = { .first = first, .count = count };
	u64 *mapping = to_kernel(engine)->words;

	*words = mapping ? mapping + first : NULL;
	return call(engine, KTW_IOC_RESERVE, &reserve);
}

static noinline int start_batch(struct ktw_engine *engine, struct ktw_request *requests, u32 count)
{
	__s32 results[KTW_ENGINE_BATCH];
	struct ktw_batch batch = {
		.requests = (uintptr_t)requests,
		.results = (uintptr_t)results,
		.count = count,
	};
	int ran = call(engine, KTW_IOC_BATCH, &batch);

	/* A well-formed add that replaces a reserved index has no way to fail. */
	if (ran < 0)
		return ran;
	return (u32)ran == count ? 0 : -EFAULT;
}

static int kernel_start(struct ktw_engine *engine, struct ktw_request *requests, u32 count)
{
	if (count > 1)
		return start_batch(engine, requests, count);
	requests->op = 0;
	return call(engine, KTW_IOC_ADD, requests);
}

static void kernel_cancel(struct ktw_engine *engine, u32 index)
{
	struct ktw_request request = { .index = index };

	call(engine, KTW_IOC_CANCEL, &request);
}

static int kernel_read(struct ktw_engine *engine, struct ktw_expiry *records, u32 max)
{
	ssize_t size = read(engine->options.fd, records, max * sizeof(*records));

	if (size < 0)
		return errno == EAGAIN ? 0 : -errno;
	return (int)(size / sizeof(*records));
}

static u64 kernel_next_read(struct ktw_engine *engine)
{
	struct ktw_info info = {};

	/* If this fails, zero makes the caller dispatch, which reports why. */
	call(engine, KTW_IOC_INFO, &info);
	return info.next_wake_ns;
}

static void kernel_close(struct ktw_engine *engine)
{
	struct kernel_engine *kernel = to_kernel(engine);

	if (kernel->words)
		munmap(kernel->words, mapping_size(engine));
	close(engine->options.fd);
	free(kernel);
}

static const struct ktw_engine_ops kernel_ops = {
	.advance	= kernel_advance,
	.reserve	= kernel_reserve,
	.start		= kernel_start,
	.cancel		= kernel_cancel,
	.read		= kernel_read,
	.next_read	= kernel_next_read,
	.close		= kernel_close,
};

static int open_device(void)
{
	int fd = open("/dev/" KTW_DEVICE_NAME, O_RDWR | O_NONBLOCK | O_CLOEXEC);

	if (fd >= 0)
		return fd;
	if (errno == ENOENT || errno == ENXIO)
		return -ENODEV;
	/* A device cgroup says EPERM. */
	return errno == EPERM ? -EACCES : -errno;
}

static int set_up_device(struct kernel_engine *kernel)
{
	struct ktwheel_options *options = &kernel->base.options;
	struct ktw_setup setup = {
		.clock = kernel->base.clock,
		.capacity = options->capacity,
		.tick_ns = options->tick_ns,
	};
	u64 before = ktw_engine_now(&kernel->base);
	struct ktw_info info;
	void *words;
	int err;

	err = call(&kernel->base, KTW_IOC_SETUP, &setup);
	if (!err)
		err = call(&kernel->base, KTW_IOC_INFO, &info);
	if (err)
		return err;
	/* On the clock of another time namespace, our deadlines would fire early or late. */
	if (info.now_ns < before || info.now_ns > ktw_engine_now(&kernel->base))
		return -EXDEV;

	options->tick_ns = info.tick_ns;
	options->capacity = info.capacity;
	if (!(info.features & KTW_FEATURE_SHARED_WORD))
		options->flags |= KTWHEEL_NO_SHARED_WORD;
	if (options->flags & KTWHEEL_NO_SHARED_WORD)
		return 0;

	words = mmap(NULL, mapping_size(&kernel->base), PROT_READ | PROT_WRITE, MAP_SHARED,
		     options->fd, 0);
	if (words == MAP_FAILED)
		return -errno;
	kernel->words = words;
	return 0;
}

int ktw_kernel_engine_open(struct ktw_engine **engine, const struct ktwheel_options *options)
{
	bool adopt = options->flags & KTWHEEL_ADOPT_FD;
	int fd = adopt ? options->fd : open_device();
	struct kernel_engine *kernel;
	int err = -ENOMEM;

	if (fd < 0)
		return adopt ? -EBADF : fd;
	kernel = calloc(1, sizeof(*kernel));
	if (!kernel)
		goto err_fd;

	ktw_engine_init(&kernel->base, &kernel_ops, options);
	kernel->base.options.engine = KTWHEEL_ENGINE_KERNEL;
	kernel->base.options.fd = fd;
	err = set_up_device(kernel);
	if (err)
		goto err_engine;

	if (adopt) {
		fcntl(fd, F_SETFL, O_NONBLOCK);
		fcntl(fd, F_SETFD, FD_CLOEXEC);
	}
	*engine = &kernel->base;
	return 0;

err_engine:
	free(kernel);
err_fd:
	if (!adopt)
		close(fd);
	return err;
}
