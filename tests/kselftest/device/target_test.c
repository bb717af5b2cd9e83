// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* KTW_IOC_TARGET: its arguments, which expiry signals whom, and what the signal says. */
#include <pthread.h>
#include <stddef.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "delivery.h"
#include "signals.h"
#include "wheel_fixture.h"

#define TIMERS		500

FIXTURE_VARIANT_ADD(wheel, ioctls) { .capacity = TIMERS };
FIXTURE_VARIANT_ADD(wheel, no_queue) {
	.flags = KTW_SETUP_POSTS | KTW_SETUP_NO_QUEUE,
	.capacity = TIMERS,
};

/* Expires a timer afresh. Returns the signal that it sent to the caller, or zero. */
static int signal_of(int fd, uint32_t index)
{
	int signo;

	if (block_signals() || ktw_replace_at(fd, index, PAST))
		return -1;
	signo = take_signal(NULL, 0);
	return signo == -EAGAIN ? 0 : signo;
}

TEST_F(wheel, refused_target_changes_nothing)
{
	static const struct {
		struct ktw_target target;
		int error;
	} refused[] = {
		{ { .count = 0, .signo = SIGUSR2 }, EINVAL },
		{ { .count = 1, .signo = _NSIG }, EINVAL },
		{ { .count = 1, .signo = UINT32_MAX }, EINVAL },
		{ { .count = 1, .signo = SIGUSR2, .flags = 2 }, EINVAL },
		{ { .count = 1, .signo = SIGUSR2, .pad = 1 }, EINVAL },
		{ { .count = 1, .signo = SIGUSR2, .reserved[0] = 1 }, EINVAL },
		{ { .count = 1, .signo = SIGUSR2, .reserved[1] = 1 }, EINVAL },
		{ { .count = 1, .signo = SIGUSR2, .pid = INT32_MAX }, ESRCH },
		{ { .count = 1, .signo = SIGUSR2, .pid = -1 }, EINVAL },
		{ { .count = UINT32_MAX, .signo = SIGUSR2 }, ERANGE },
		{ { .first = UINT32_MAX, .count = 2, .signo = SIGUSR2 }, ERANGE },
		{ { .count = 1, .pid = 1 }, EINVAL },
		{ { .count = 1, .flags = KTW_TARGET_THREAD }, EINVAL },
		{ { .count = UINT32_MAX }, ERANGE },
	};

	ASSERT_EQ(0, ktw_target(self->fd, .count = TIMERS, .signo = SIGUSR1));
	for (size_t i = 0; i < ARRAY_SIZE(refused); i++) {
		EXPECT_EQ(-refused[i].error,
			  ktw_ioctl(self->fd, KTW_IOC_TARGET, &refused[i].target))
			TH_LOG("case %zu", i);
		EXPECT_EQ(SIGUSR1, signal_of(self->fd, 0));
	}
	EXPECT_EQ(-ERANGE, ktw_target(self->fd, .first = 1, .count = TIMERS, .signo = SIGUSR2));
}

TEST_F(wheel, signal_names_the_timer_and_is_not_early)
{
	uint64_t deadline = from_now(5 * MSEC);
	siginfo_t info;

	ASSERT_EQ(0, block_signals() ?: ktw_reserve(self->fd, .count = TIMERS));
	ASSERT_EQ(0, ktw_target(self->fd, .first = 40, .count = 9, .signo = SIGRTMIN,
				.flags = KTW_TARGET_THREAD));
	ASSERT_EQ(0, start_at(&self->wheel, 42, deadline));
	ASSERT_EQ(SIGRTMIN, take_signal(&info, PATIENCE_MS));
	EXPECT_LE(deadline, now_ns());
	EXPECT_TRUE(!time_is_bounded() || now_ns() < deadline + MSEC + WAKE_UP);
	EXPECT_EQ(SI_TIMER, info.si_code);
	EXPECT_EQ(0, info.si_errno | info.si_overrun);
	EXPECT_EQ(-1, info.si_timerid);
	EXPECT_EQ(42, info.si_value.sival_int);
	EXPECT_EQ(-EAGAIN, take_signal(NULL, 5));
}

TEST_F(wheel, each_range_has_its_own_signal)
{
	const int expected[] = { 0, SIGUSR1, SIGUSR1, SIGUSR2, 0, SIGRTMIN, 0 };

	ASSERT_EQ(0, ktw_target(self->fd, .first = 5, .count = 1, .signo = SIGRTMIN));
	ASSERT_EQ(0, ktw_target(self->fd, .first = 1, .count = 2, .signo = SIGUSR1));
	ASSERT_EQ(0, ktw_target(self->fd, .first = 3, .count = 1, .signo = SIGUSR2));
	EXPECT_EQ(3, fdinfo(self->fd, "targets"));
	for (uint32_t index = 0; index < ARRAY_SIZE(expected); index++)
		EXPECT_EQ(expected[index], signal_of(self->fd, index));
}

TEST_F(wheel, one_tick_signals_every_range_in_it)
{
	uint64_t seen = 0;
	siginfo_t info;

	ASSERT_EQ(0, block_signals());
	for (uint32_t index = 0; index < 64; index++)
		ASSERT_EQ(0, ktw_target(self->fd, .first = index, .count = 1, .signo = SIGRTMIN));
	ASSERT_EQ(0, start_series(&self->wheel, 64, from_now(5 * MSEC), 0));
	for (int i = 0; i < 64; i++) {
		ASSERT_EQ(SIGRTMIN, take_signal(&info, PATIENCE_MS));
		seen |= 1ULL << info.si_value.sival_int % 64;
	}
	EXPECT_EQ(UINT64_MAX, seen);
}

TEST_F(wheel, new_target_replaces_each_one_that_it_overlaps)
{
	for (uint32_t first = 0; first < 40; first += 10)
		ASSERT_EQ(0, ktw_target(self->fd, .first = first, .count = 10, .signo = SIGUSR1));
	ASSERT_EQ(0, ktw_target(self->fd, .first = 19, .count = 11, .signo = SIGUSR2));
	EXPECT_EQ(3, fdinfo(self->fd, "targets"));
	EXPECT_EQ(SIGUSR1, signal_of(self->fd, 9));
	EXPECT_EQ(0, signal_of(self->fd, 18));
	EXPECT_EQ(SIGUSR2, signal_of(self->fd, 19));
	EXPECT_EQ(SIGUSR2, signal_of(self->fd, 29));
	EXPECT_EQ(SIGUSR1, signal_of(self->fd, 30));
}

TEST_F(wheel, drop_spares_other_ranges_and_other_tags)
{
	for (uint32_t index = 0; index < 4; index++)
		ASSERT_EQ(0, ktw_target(self->fd, .first = index, .count = 1, .signo = SIGUSR1,
					.tag = cookie_of(index % 2)));
	ASSERT_EQ(0, ktw_target(self->fd, .count = TIMERS, .tag = cookie_of(0) ^ 1ULL << 63));
	EXPECT_EQ(4, fdinfo(self->fd, "targets"));
	ASSERT_EQ(0, ktw_target(self->fd, .count = 2, .tag = cookie_of(0)));
	for (uint32_t index = 0; index < 4; index++)
		EXPECT_EQ(index ? SIGUSR1 : 0, signal_of(self->fd, index));

	ASSERT_EQ(0, ktw_target(self->fd, .count = TIMERS));
	EXPECT_EQ(0, fdinfo(self->fd, "targets"));
	EXPECT_EQ(0, signal_of(self->fd, 1));
	EXPECT_EQ(0, ktw_target(self->fd, .count = TIMERS));
}

TEST_F(wheel, expiry_from_before_the_target_sends_one_signal)
{
	siginfo_t info;

	ASSERT_EQ(0, block_signals() ?: ktw_add_at(self->fd, 77, PAST));
	ASSERT_EQ(0, ktw_target(self->fd, .count = 77, .signo = SIGUSR1));
	ASSERT_EQ(0, ktw_target(self->fd, .first = 78, .count = 9, .signo = SIGUSR1));
	EXPECT_EQ(-EAGAIN, take_signal(NULL, 0));
	ASSERT_EQ(0, ktw_target(self->fd, .count = TIMERS, .signo = SIGRTMIN));
	ASSERT_EQ(SIGRTMIN, take_signal(&info, 0));
	EXPECT_EQ(77, info.si_value.sival_int);
	EXPECT_EQ(-EAGAIN, take_signal(NULL, 5));

	/* That one is still unread, and does not hide the next. */
	EXPECT_EQ(SIGRTMIN, signal_of(self->fd, 0));
}

TEST_F(wheel, postponed_and_cancelled_timers_send_nothing)
{
	uint64_t tick = after_preparing();

	REQUIRE_TIME_TO_PREPARE();
	ASSERT_EQ(0, block_signals() ?: ktw_target(self->fd, .count = TIMERS, .signo = SIGUSR1));
	ASSERT_EQ(0, pile_up(&self->wheel, 10, tick) ?: start_at(&self->wheel, 1, tick));
	ASSERT_EQ(0, ktw_cancel(self->fd, .index = 1));
	sleep_until(tick + 5 * MSEC);
	EXPECT_EQ(-EAGAIN, take_signal(NULL, 0));
}

TEST_F(wheel, signal_that_finds_the_queue_full_is_sent_once_there_is_room)
{
	struct rlimit usual, none = {};

	ASSERT_EQ(0, block_signals() ?: getrlimit(RLIMIT_SIGPENDING, &usual));
	none.rlim_max = usual.rlim_max;
	ASSERT_EQ(0, ktw_target(self->fd, .count = 1, .signo = SIGRTMIN));
	ASSERT_EQ(0, setrlimit(RLIMIT_SIGPENDING, &none) ?: ktw_add_at(self->fd, 0, PAST));
	EXPECT_EQ(-EAGAIN, take_signal(NULL, 20));
	ASSERT_EQ(0, setrlimit(RLIMIT_SIGPENDING, &usual));
	EXPECT_EQ(SIGRTMIN, take_signal(NULL, time_is_bounded() ? 2 : PATIENCE_MS));
	EXPECT_EQ(-EAGAIN, take_signal(NULL, 5));
}

TEST_F(wheel, queued_signals_do_not_pile_up)
{
	siginfo_t info;

	ASSERT_EQ(0, block_signals() ?: ktw_target(self->fd, .count = TIMERS, .signo = SIGRTMIN));
	for (uint32_t index = 0; index < 100; index++)
		ASSERT_EQ(0, ktw_add_at(self->fd, index, PAST));

	/* One signal for the first expiry, and once that is taken, one for all the others. */
	ASSERT_EQ(SIGRTMIN, take_signal(NULL, 0));
	ASSERT_EQ(SIGRTMIN, take_signal(&info, PATIENCE_MS));
	EXPECT_EQ(99, info.si_value.sival_int);
	EXPECT_EQ(-EAGAIN, take_signal(NULL, 5));
}

struct taker {
	pthread_t thread;
	pid_t tid;
	int signo;
};

static void *take_one(void *argument)
{
	struct taker *taker = argument;

	__atomic_store_n(&taker->tid, gettid(), __ATOMIC_SEQ_CST);
	taker->signo = take_signal(NULL, PATIENCE_MS);
	return NULL;
}

static bool start_taker(struct taker *taker)
{
	*taker = (struct taker){};
	return !block_signals() && !pthread_create(&taker->thread, NULL, take_one, taker) &&
	       EVENTUALLY(__atomic_load_n(&taker->tid, __ATOMIC_SEQ_CST));
}

TEST_F(wheel, threads_signal_goes_to_that_thread_alone)
{
	struct taker taker;

	ASSERT_TRUE(start_taker(&taker));
	ASSERT_EQ(0, ktw_target(self->fd, .count = 1, .signo = SIGUSR1, .pid = taker.tid,
				.flags = KTW_TARGET_THREAD));
	EXPECT_EQ(0, signal_of(self->fd, 0));
	ASSERT_EQ(0, pthread_join(taker.thread, NULL));
	EXPECT_EQ(SIGUSR1, taker.signo);

	/* The target has ended with its thread. */
	EXPECT_EQ(0, signal_of(self->fd, 0));
}

TEST_F(wheel, signal_of_a_process_goes_to_whichever_thread_takes_it)
{
	struct taker taker;

	ASSERT_TRUE(start_taker(&taker));
	ASSERT_EQ(0, ktw_target(self->fd, .count = 1, .signo = SIGUSR1));
	ASSERT_EQ(0, ktw_add_at(self->fd, 0, PAST));
	ASSERT_EQ(0, pthread_join(taker.thread, NULL));
	EXPECT_EQ(SIGUSR1, taker.signo);
}

TEST_F(wheel, signal_of_a_process_reaches_a_thread_that_starts_after_the_expiry)
{
	struct taker taker;

	ASSERT_EQ(0, block_signals() ?: ktw_target(self->fd, .count = 1, .signo = SIGUSR1));
	ASSERT_EQ(0, ktw_add_at(self->fd, 0, PAST));
	ASSERT_TRUE(start_taker(&taker));
	ASSERT_EQ(0, pthread_join(taker.thread, NULL));
	EXPECT_EQ(SIGUSR1, taker.signo);
}

static struct taker awaited;

static void do_nothing(int signo)
{
}

static void join_awaited(int signo)
{
	pthread_join(awaited.thread, NULL);
}

static int signal_and_expire(void *fd)
{
	return syscall(SYS_tgkill, getppid(), getppid(), SIGHUP) ?: ktw_add_at(*(int *)fd, 0, PAST);
}

/*
 * The main thread sleeps in clone() while both signals arrive. It takes SIGHUP first, and that
 * handler blocks the timer's signal.
 */
TEST_F(wheel, signal_of_a_process_is_not_stranded_by_a_main_thread_that_then_blocks_it)
{
	struct sigaction action = { .sa_handler = join_awaited, .sa_mask = test_signals() };
	static max_align_t stack[4096];
	pid_t child;

	ASSERT_TRUE(start_taker(&awaited));
	ASSERT_EQ(0, sigaction(SIGHUP, &action, NULL));
	ASSERT_EQ(0, sigprocmask(SIG_UNBLOCK, &action.sa_mask, NULL));
	ASSERT_EQ(0, ktw_target(self->fd, .count = 1, .signo = SIGUSR1));
	signal(SIGUSR1, do_nothing);
	child = clone(signal_and_expire, stack + ARRAY_SIZE(stack), CLONE_VFORK | SIGCHLD,
		      &self->fd);
	EXPECT_EQ(0, child_result(child));
	EXPECT_EQ(SIGUSR1, awaited.signo);
}

static int die_with_a_signal_pending(int fd)
{
	return block_signals() ?: ktw_target(fd, .count = 1, .signo = SIGUSR1) ?:
	       ktw_add_at(fd, 0, PAST);
}

TEST_F(wheel, target_that_died_and_is_not_yet_reaped_causes_no_interrupts)
{
	pid_t child = START_CHILD(die_with_a_signal_pending(self->fd));
	siginfo_t info;
	int64_t before;

	ASSERT_EQ(0, waitid(P_PID, child, &info, WEXITED | WNOWAIT));
	before = fdinfo(self->fd, "interrupts");
	sleep_ns(20 * MSEC);
	EXPECT_GE(before + 2, fdinfo(self->fd, "interrupts"));
	EXPECT_EQ(0, child_result(child));
}

static void *take_soon(void *signo)
{
	*(int *)signo = take_signal(NULL, 20);
	return NULL;
}

TEST_F(wheel, signal_that_the_main_thread_took_is_not_sent_again_to_a_later_thread)
{
	pthread_t thread;
	int signo;

	ASSERT_EQ(0, ktw_target(self->fd, .count = 1, .signo = SIGUSR1));
	ASSERT_EQ(SIGUSR1, signal_of(self->fd, 0));
	ASSERT_EQ(0, pthread_create(&thread, NULL, take_soon, &signo));
	ASSERT_EQ(0, pthread_join(thread, NULL));
	EXPECT_EQ(-EAGAIN, signo);
}

/* One wide range and many narrow ones expire by turns, faster than signals are sent. */
TEST(range_that_keeps_expiring_keeps_its_turn_among_the_signals)
{
	const uint32_t narrow = 2048, size = KTW_LINE_TIMERS, wide = narrow * size;
	uint64_t deadline;
	int fd;

	REQUIRE_DEVICE();
	REQUIRE_COUNTED_TIME();
	deadline = after_preparing();
	fd = ktw_open();
	signal(SIGHUP, SIG_IGN);
	ASSERT_EQ(0, block_signals() ?: ktw_target(fd, .count = wide, .signo = SIGUSR1));
	for (uint32_t first = 0; first < wide; first += size) {
		ASSERT_EQ(0, ktw_target(fd, .first = wide + first, .count = size, .signo = SIGHUP));
		ASSERT_EQ(0, ktw_add_at(fd, first, deadline));
		ASSERT_EQ(0, ktw_add_at(fd, wide + first, deadline));
	}
	ASSERT_GT(deadline, now_ns());
	ASSERT_EQ(SIGUSR1, take_signal(NULL, PATIENCE_MS));
	EXPECT_GT(narrow, ktw_status(fd, 0).fired);
}

TEST(signal_is_put_off_for_a_millisecond_after_a_read_that_left_more)
{
	struct ktw_expiry record;
	int fd;

	REQUIRE_DEVICE();
	REQUIRE_COUNTED_TIME();
	fd = ktw_open();
	ASSERT_EQ(0, block_signals() ?: add_series(fd, 3, PAST, 0));
	ASSERT_EQ(0, ktw_target(fd, .count = TIMERS, .signo = SIGUSR1));
	ASSERT_EQ(SIGUSR1, take_signal(NULL, 0));

	/* Another process's read puts nothing off. */
	ASSERT_EQ(1, IN_CHILD(ktw_read(fd, &record, 1)));
	EXPECT_EQ(SIGUSR1, signal_of(fd, 9));

	ASSERT_EQ(1, ktw_read(fd, &record, 1));
	ASSERT_EQ(0, ktw_add_at(fd, 10, PAST));
	EXPECT_EQ(-EAGAIN, take_signal(NULL, 0));
	EXPECT_EQ(SIGUSR1, take_signal(NULL, 2));
}

TEST(read_that_leaves_nothing_ends_the_putting_off)
{
	struct ktw_expiry record;
	int fd;

	REQUIRE_DEVICE();
	fd = ktw_open();
	ASSERT_EQ(0, block_signals() ?: add_series(fd, 2, PAST, 0));
	ASSERT_EQ(0, ktw_target(fd, .count = TIMERS, .signo = SIGUSR1));
	ASSERT_EQ(SIGUSR1, take_signal(NULL, 0));
	ASSERT_EQ(1, ktw_read(fd, &record, 1));
	ASSERT_EQ(1, ktw_read(fd, &record, 1));
	EXPECT_EQ(SIGUSR1, signal_of(fd, 9));
}

TEST_HARNESS_MAIN
