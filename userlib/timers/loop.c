// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The run loop, on the caller's thread or the library's. */
#include <poll.h>
#include <sys/eventfd.h>

#include "common/thread.h"
#include "common/unwind.h"
#include "wheel.h"

static int break_fd(const struct ktwheel *wheel)
{
	return __atomic_load_n(&wheel->loop.break_fd, __ATOMIC_ACQUIRE);
}

/* A write is a cancellation point, and a cancellation here would leave the wheel's lock held. */
static void pass_on_early_break(int fd)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	eventfd_write(fd, 1);
	pthread_setcancelstate(state, NULL);
}

/* The eventfd is made on first use, so that a wheel with no loop needs only one descriptor. */
static int begin_loop(struct ktwheel *wheel)
{
	struct ktw_loop *loop = &wheel->loop;
	int fd;

	if (loop->running)
		return -EBUSY;
	if (break_fd(wheel) < 0) {
		fd = eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
		if (fd < 0)
			return -errno;
		if (__atomic_exchange_n(&loop->break_fd, fd, __ATOMIC_ACQ_REL) == KTW_EARLY_BREAK)
			pass_on_early_break(fd);
	}
	loop->running = true;
	return 0;
}

static void end_loop(void *arg)
{
	struct ktwheel *wheel = arg;

	if (ktw_lock_unless_forked(wheel))
		return;
	wheel->loop.running = false;
	ktw_unlock(wheel);
}

static bool take_break(struct ktwheel *wheel)
{
	eventfd_t breaks;

	return !eventfd_read(break_fd(wheel), &breaks);
}

static int loop_until_break(void *arg)
{
	struct ktwheel *wheel = arg;
	struct pollfd ready[] = {
		{ .fd = break_fd(wheel), .events = POLLIN },
		{ .fd = ktwheel_array_fd(wheel->array), .events = POLLIN },
	};
	int ret;

	for (;;) {
		if (poll(ready, 2, -1) < 0) {
			if (errno == EINTR)
				continue;
			return -errno;
		}
		if (ready[0].revents) {
			take_break(wheel);
			return 0;
		}
		ret = ktwheel_dispatch(wheel, 0);
		if (ret < 0)
			return ret;
	}
}

int ktwheel_run(struct ktwheel *wheel)
{
	int err = ktw_lock_unless_forked(wheel);

	if (err)
		return err;
	err = begin_loop(wheel);
	ktw_unlock(wheel);
	if (err)
		return err;

	err = ktw_run_guarded(loop_until_break, end_loop, wheel);
	end_loop(wheel);
	return err;
}

/* Does not touch the wheel after waking the loop, so the loop's thread may close it at once. */
void ktwheel_break(struct ktwheel *wheel)
{
	int fd = KTW_NO_BREAK, saved_errno = errno;

	if (ktw_is_inherited(wheel->generation))
		return;
	__atomic_compare_exchange_n(&wheel->loop.break_fd, &fd, KTW_EARLY_BREAK, false,
				    __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
	if (fd >= 0)
		eventfd_write(fd, 1);
	errno = saved_errno;
}

static void *loop_thread(void *arg)
{
	struct ktwheel *wheel = arg;

	pthread_setname_np(pthread_self(), "ktwheel");
	wheel->loop.thread_result = loop_until_break(wheel);
	return NULL;
}

int ktwheel_thread_start(struct ktwheel *wheel)
{
	int err = ktw_lock_unless_forked(wheel);

	if (err)
		return err;
	err = begin_loop(wheel);
	if (!err) {
		err = ktw_thread_create(&wheel->loop.thread, loop_thread, wheel);
		wheel->loop.running = !err;
		wheel->loop.has_thread = !err;
	}
	ktw_unlock(wheel);
	return err;
}

int ktwheel_thread_stop(struct ktwheel *wheel)
{
	struct ktw_loop *loop = &wheel->loop;
	int err = ktw_lock_unless_forked(wheel);

	if (err)
		return err;
	if (!loop->has_thread)
		err = -ESRCH;
	else if (pthread_equal(loop->thread, pthread_self()))
		err = -EDEADLK;
	else
		loop->has_thread = false;
	ktw_unlock(wheel);
	if (err)
		return err;

	ktwheel_break(wheel);
	pthread_join(loop->thread, NULL);
	/* If the loop had ended already, the break is unread and would end the next loop. */
	take_break(wheel);
	err = loop->thread_result;
	end_loop(wheel);
	return err;
}
