// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* io_uring timeouts, submitted once per turn, with no completion for a change that succeeds. */
#include <err.h>
#include <errno.h>
#include <poll.h>
#include <string.h>

#include <liburing.h>

#include "../peer.h"
#include "../tally.h"

#define COMPLETIONS	16384
/* user_data that is not a timer's id. */
#define TRAFFIC		(UINT64_C(1) << 32)
#define CHANGE		(TRAFFIC + 1)

static struct io_uring ring;
static int traffic_fd;
static bool traffic_ready;
/* Read when submitted. The operations of a turn share a timeout. */
static struct __kernel_timespec span;

static struct __kernel_timespec *span_of(const struct timeout *timeout)
{
	span.tv_sec = timeout->timespec.tv_sec;
	span.tv_nsec = timeout->timespec.tv_nsec;
	return &span;
}

static void watch_traffic(void)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);

	io_uring_prep_poll_add(sqe, traffic_fd, POLLIN);
	io_uring_sqe_set_data64(sqe, TRAFFIC);
}

static void open_peer(const struct peer_setup *setup)
{
	struct io_uring_params params = { .flags = IORING_SETUP_CQSIZE, .cq_entries = COMPLETIONS };
	int error = io_uring_queue_init_params(2 * TURN_LENGTH, &ring, &params);

	if (error)
		errx(1, "io_uring: %s", strerror(-error));
	traffic_fd = setup->traffic_fd;
	watch_traffic();
}

static void start(uint32_t id, const struct timeout *timeout)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);

	io_uring_prep_timeout(sqe, span_of(timeout), 0, 0);
	io_uring_sqe_set_data64(sqe, id);
}

static void mark_as_change(struct io_uring_sqe *sqe)
{
	io_uring_sqe_set_data64(sqe, CHANGE);
	io_uring_sqe_set_flags(sqe, IOSQE_CQE_SKIP_SUCCESS);
}

static void refresh(uint32_t id, const struct timeout *timeout)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);

	io_uring_prep_timeout_update(sqe, span_of(timeout), id, 0);
	mark_as_change(sqe);
}

static void stop(uint32_t id, const struct timeout *timeout)
{
	struct io_uring_sqe *sqe = io_uring_get_sqe(&ring);

	io_uring_prep_timeout_remove(sqe, id, 0);
	mark_as_change(sqe);
}

static void reap(void)
{
	struct io_uring_cqe *cqe;
	unsigned int head, seen = 0;

	io_uring_for_each_cqe(&ring, head, cqe) {
		seen++;
		if (cqe->user_data == TRAFFIC)
			traffic_ready = true;
		else if (cqe->res == -ETIME)
			timer_fired(cqe->user_data);
		else if (cqe->res != -ECANCELED)
			errx(1, "io_uring timeout: %s", strerror(-cqe->res));
	}
	io_uring_cq_advance(&ring, seen);
}

static void flush(void)
{
	io_uring_submit(&ring);
	reap();
}

static void run_once(void)
{
	io_uring_submit_and_wait(&ring, !traffic_ready);
	reap();
	if (traffic_ready) {
		traffic_ready = false;
		on_traffic();
		watch_traffic();
	}
}

const struct peer io_uring_peer = {
	.name = "io_uring",
	.in_kernel = true,
	.hrtimer_each = true,
	.walks_list = true,
	.open = open_peer,
	.start = start,
	.refresh = refresh,
	.stop = stop,
	.flush = flush,
	.run_once = run_once,
};
