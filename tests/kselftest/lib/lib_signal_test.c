// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A signal on expiry: who gets it, how soon, when there is none, and what a handler may do. */
#include <pthread.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "lib_shared_array.h"

/* From the timer's interrupt to the first instruction of a handler, in counted time. */
#define DELIVERY_NS	(30 * USEC)

static struct {
	atomic_int count;
	int signo;
	pid_t thread;
	uint64_t time;
} caught;

static pid_t this_thread(void)
{
	return syscall(SYS_gettid);
}

static void record_signal(int signo)
{
	caught.time = now_ns();
	caught.signo = signo;
	caught.thread = this_thread();
	caught.count++;
}

/* Without SA_RESTART. */
static void handle(int signo, void (*handler)(int))
{
	sigaction(signo, &(struct sigaction) { .sa_handler = handler }, NULL);
}

static void block(int signo)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signo);
	pthread_sigmask(SIG_BLOCK, &set, NULL);
}

static int record_signals(struct ktwheel_array *array, int signo, pid_t tid)
{
	handle(signo, record_signal);
	return ktwheel_array_signal(array, signo, tid);
}

/* Lets timer 0 expire, and reads it. Any signal for it has been sent by then. */
static bool expire_one(struct ktwheel_array *array)
{
	int index = ktwheel_array_set(array, 0, now_ns() + SOON) ?: -EINTR;

	while (index == -EINTR)
		index = next_expiry(array, PATIENCE_MS);
	return index == 0;
}

/* So that none of the kernel's chores runs between an interrupt and the handler. */
#define OUTRANK_CHORES() do {							\
	if (time_is_bounded() && !on_preempt_rt())			\
		ASSERT_EQ(0, become_real_time(50));				\
} while (0)

/* The scheduler's own interrupt, and the work after it, may come between for the odd signal. */
#define MOST_SLOW_DELIVERIES	2

static int slow_deliveries;

#define EXPECT_CAUGHT_IN_TIME(deadline) do {					\
	EXPECT_GE(caught.time, deadline);					\
	if (time_is_bounded())							\
		EXPECT_LE(caught.time, (deadline) + FINE_TICK + WAKE_UP);	\
	if (time_is_bounded() && !on_preempt_rt() &&				\
	    caught.time > (deadline) + FINE_TICK + DELIVERY_NS)			\
		slow_deliveries++;						\
	EXPECT_GE(MOST_SLOW_DELIVERIES, slow_deliveries);			\
} while (0)

TEST_F(shared, a_spinning_thread_is_interrupted_within_a_tick)
{
	OUTRANK_CHORES();
	ASSERT_EQ(0, record_signals(self->array, SIGUSR1, this_thread()));
	for (int i = 0; i < 20; i++) {
		uint64_t deadline = now_ns() + (i + 1) * 137 * USEC;

		ASSERT_EQ(0, ktwheel_array_set(self->array, i, deadline));
		while (caught.count == i)
			;
		EXPECT_CAUGHT_IN_TIME(deadline);
		ASSERT_EQ(i, next_expiry(self->array, 0));
	}
	EXPECT_EQ(20, caught.count);
}

TEST_F(shared, a_blocked_call_is_interrupted_within_a_tick)
{
	uint64_t deadline = now_ns() + SOON;
	int silent[2];
	char byte;

	REQUIRE_COUNTED_TIME();
	OUTRANK_CHORES();
	ASSERT_EQ(0, pipe(silent));
	ASSERT_EQ(0, record_signals(self->array, SIGUSR1, this_thread()));
	ASSERT_EQ(0, ktwheel_array_set(self->array, 5, deadline));
	EXPECT_EQ(-EINTR, or_errno(read(silent[0], &byte, 1)));
	EXPECT_CAUGHT_IN_TIME(deadline);
	EXPECT_EQ(5, next_expiry(self->array, 0));
}

TEST_F(shared, an_unread_expiry_does_not_silence_the_next)
{
	ASSERT_EQ(0, record_signals(self->array, SIGRTMIN, 0));
	for (int i = 0; i < 3; i++) {
		ASSERT_EQ(0, ktwheel_array_set(self->array, i, i ? now_ns() + SOON : PAST));
		ASSERT_TRUE(reaches(&caught.count, i + 1));
	}
	EXPECT_EQ(3, caught.count);
	EXPECT_EQ(SIGRTMIN, caught.signo);
}

static void *wait_for_signals(void *id)
{
	*(atomic_int *)id = this_thread();
	for (;;)
		pause();
	return NULL;
}

/* Returns the id of a new thread, which lasts as long as the test. */
static pid_t start_bystander(void)
{
	atomic_int id = 0;
	pthread_t thread;

	if (!pthread_create(&thread, NULL, wait_for_signals, &id))
		reaches(&id, 1);
	return id;
}

TEST_F(shared, only_the_chosen_thread_gets_the_signal)
{
	pid_t threads[] = { start_bystander(), start_bystander(), this_thread() };

	for (size_t i = 0; i < ARRAY_SIZE(threads); i++) {
		ASSERT_EQ(0, record_signals(self->array, SIGUSR1, threads[i]));
		ASSERT_TRUE(expire_one(self->array));
		ASSERT_TRUE(reaches(&caught.count, i + 1));
		EXPECT_EQ(threads[i], caught.thread);
	}
	EXPECT_EQ(ARRAY_SIZE(threads), caught.count);
}

TEST_F(shared, a_signal_for_the_process_goes_to_a_thread_that_accepts_it)
{
	pid_t bystander = start_bystander();

	block(SIGUSR1);
	ASSERT_EQ(0, record_signals(self->array, SIGUSR1, 0));
	ASSERT_TRUE(expire_one(self->array));
	ASSERT_TRUE(reaches(&caught.count, 1));
	EXPECT_EQ(bystander, caught.thread);
}

TEST_F(shared, the_last_signal_chosen_wins)
{
	ASSERT_EQ(0, record_signals(self->array, SIGUSR1, 0));
	ASSERT_EQ(0, record_signals(self->array, SIGUSR2, 0));
	ASSERT_TRUE(expire_one(self->array));
	EXPECT_EQ(1, caught.count);
	EXPECT_EQ(SIGUSR2, caught.signo);
}

static int take_the_signal(struct ktwheel_array *array)
{
	return record_signals(array, SIGUSR1, 0) || !expire_one(array) || caught.count != 1;
}

TEST_F(shared, the_last_holder_to_ask_wins_even_after_its_end)
{
	ASSERT_EQ(0, record_signals(self->array, SIGUSR1, 0));
	EXPECT_EQ(0, IN_CHILD(take_the_signal(self->array)));
	ASSERT_TRUE(expire_one(self->array));
	EXPECT_EQ(0, caught.count);
	EXPECT_EQ(0, take_the_signal(self->array));
}

TEST_F(shared, attaching_leaves_the_signal_alone)
{
	struct ktwheel_array *other;

	ASSERT_EQ(0, record_signals(self->array, SIGUSR1, 0));
	ASSERT_EQ(0, ktwheel_array_attach(&other, dup(self->fd)));
	ktwheel_array_close(other);
	ASSERT_TRUE(expire_one(self->array));
	EXPECT_EQ(1, caught.count);
}

TEST_F(shared, signal_zero_turns_it_off)
{
	ASSERT_EQ(0, ktwheel_array_signal(self->array, 0, 0));
	ASSERT_EQ(0, record_signals(self->array, SIGUSR1, 0));
	ASSERT_EQ(0, ktwheel_array_signal(self->array, 0, 0));
	ASSERT_TRUE(expire_one(self->array));
	EXPECT_EQ(0, caught.count);
	EXPECT_EQ(NOTHING, next_expiry(self->array, 0));
	EXPECT_EQ(0, take_the_signal(self->array));
}

TEST_F(shared, a_refused_call_changes_nothing)
{
	ASSERT_EQ(0, record_signals(self->array, SIGUSR1, 0));
	EXPECT_EQ(-EINVAL, ktwheel_array_signal(self->array, -1, 0));
	EXPECT_EQ(-EINVAL, ktwheel_array_signal(self->array, SIGRTMAX + 1, 0));
	EXPECT_EQ(-EINVAL, ktwheel_array_signal(self->array, SIGUSR2, -1));
	EXPECT_EQ(-ESRCH, ktwheel_array_signal(self->array, SIGUSR2, INT32_MAX));
	ASSERT_TRUE(expire_one(self->array));
	EXPECT_EQ(1, caught.count);
	EXPECT_EQ(SIGUSR1, caught.signo);
}

static int aim_at_the_parent_as_nobody(struct ktwheel_array *array)
{
	return setuid(65534) ? 0 : -ktwheel_array_signal(array, SIGUSR1, getppid());
}

TEST_F(shared, a_target_that_the_caller_may_not_signal_is_eperm)
{
	REQUIRE_GUEST();
	handle(SIGUSR1, record_signal);
	EXPECT_EQ(EPERM, IN_CHILD(aim_at_the_parent_as_nobody(self->array)));
	ASSERT_TRUE(expire_one(self->array));
	EXPECT_EQ(0, caught.count);
}

TEST_F(shared, another_holders_fcntl_does_not_change_the_signal)
{
	handle(SIGUSR2, record_signal);
	ASSERT_EQ(0, record_signals(self->array, SIGUSR1, 0));
	ASSERT_EQ(0, IN_CHILD(fcntl(self->fd, F_SETSIG, SIGUSR2)));
	ASSERT_TRUE(expire_one(self->array));
	EXPECT_EQ(SIGUSR1, caught.signo);
	ASSERT_EQ(0, IN_CHILD(fcntl(self->fd, F_SETFL, O_NONBLOCK)));
	ASSERT_TRUE(expire_one(self->array));
	EXPECT_EQ(2, caught.count);
}

TEST_F(shared, another_holder_cannot_make_a_read_block)
{
	struct ktwheel_array *array;

	/* With no shared words, every read reaches the module. */
	ASSERT_EQ(0, ktwheel_array_open(&array, 1, &OPTIONS(.engine = KTWHEEL_ENGINE_KERNEL,
							    .flags = KTWHEEL_NO_SHARED_WORD)));
	ASSERT_EQ(0, ktwheel_array_set(array, 0, now_ns() + PATIENCE_MS * MSEC));
	ASSERT_EQ(0, IN_CHILD(fcntl(ktwheel_array_fd(array), F_SETFL, 0)));
	EXPECT_EQ(NOTHING, next_expiry(array, 0));
	ktwheel_array_close(array);
}

static int turn_off_and_close(struct ktwheel_array *array)
{
	int err = ktwheel_array_signal(array, 0, 0);

	ktwheel_array_close(array);
	return -err;
}

TEST_F(shared, a_child_does_not_turn_its_parents_signal_off)
{
	ASSERT_EQ(0, record_signals(self->array, SIGUSR1, 0));
	EXPECT_EQ(0, IN_CHILD(turn_off_and_close(self->array)));
	ASSERT_TRUE(expire_one(self->array));
	EXPECT_EQ(1, caught.count);
}

TEST_F(shared, closing_a_handle_ends_only_the_signal_that_it_chose)
{
	struct ktwheel_array *first, *second;

	ASSERT_EQ(0, ktwheel_array_attach(&first, dup(self->fd)));
	ASSERT_EQ(0, ktwheel_array_attach(&second, dup(self->fd)));
	ASSERT_EQ(0, record_signals(first, SIGUSR1, 0));
	ASSERT_EQ(0, record_signals(second, SIGUSR1, 0));
	ktwheel_array_close(first);
	ASSERT_TRUE(expire_one(self->array));
	EXPECT_EQ(1, caught.count);
	ktwheel_array_close(second);
	ASSERT_TRUE(expire_one(self->array));
	EXPECT_EQ(1, caught.count);
}

static int take_the_signal_and_become_cat(struct ktwheel_array *array, int input)
{
	if (!ktwheel_array_signal(array, SIGALRM, 0) && dup2(input, STDIN_FILENO) >= 0)
		execlp("cat", "cat", NULL);
	return 1;
}

TEST_F(shared, the_targets_exec_ends_the_signal)
{
	int input[2], closed_by_exec[2];
	pid_t child;
	char byte;

	ASSERT_EQ(0, pipe2(input, O_CLOEXEC));
	ASSERT_EQ(0, pipe2(closed_by_exec, O_CLOEXEC));
	child = START_CHILD(take_the_signal_and_become_cat(self->array, input[0]));
	close(closed_by_exec[1]);
	ASSERT_EQ(0, read(closed_by_exec[0], &byte, 1));
	ASSERT_TRUE(expire_one(self->array));
	close(input[1]);
	EXPECT_EQ(0, child_result(child));
}

TEST_F(shared, an_expiry_that_is_unread_already_sends_a_signal)
{
	ASSERT_EQ(0, ktwheel_array_set(self->array, 3, PAST));
	ASSERT_EQ(0, record_signals(self->array, SIGUSR1, 0));
	EXPECT_TRUE(reaches(&caught.count, 1));
	EXPECT_EQ(3, next_expiry(self->array, 0));
}

TEST_F(shared, a_real_time_signal_waits_for_room_in_the_queue)
{
	const struct timespec patience = { .tv_sec = PATIENCE_MS / 1000 };
	struct rlimit usual;
	sigset_t wanted;
	siginfo_t info;

	sigemptyset(&wanted);
	sigaddset(&wanted, SIGRTMIN);
	block(SIGRTMIN);
	handle(SIGIO, record_signal);
	ASSERT_EQ(0, getrlimit(RLIMIT_SIGPENDING, &usual));
	ASSERT_EQ(0, setrlimit(RLIMIT_SIGPENDING, &(struct rlimit) { 0, usual.rlim_max }));
	ASSERT_EQ(0, ktwheel_array_signal(self->array, SIGRTMIN, 0));
	ASSERT_EQ(0, ktwheel_array_set(self->array, 7, PAST));
	ASSERT_EQ(-1, sigtimedwait(&wanted, &info, &(struct timespec) {}));

	ASSERT_EQ(0, setrlimit(RLIMIT_SIGPENDING, &usual));
	ASSERT_EQ(SIGRTMIN, sigtimedwait(&wanted, &info, &patience));
	EXPECT_EQ(SI_TIMER, info.si_code);
	EXPECT_EQ(7, info.si_value.sival_int);
	EXPECT_EQ(0, caught.count);
}

static struct {
	struct ktwheel_array *array;
	atomic_int expiries, depth, deepest;
} crowd;

static void drain_the_crowd(int signo)
{
	int saved = errno, depth = ++crowd.depth, count;
	uint32_t indexes[64];

	if (depth > crowd.deepest)
		crowd.deepest = depth;
	while ((count = ktwheel_array_read(crowd.array, indexes, ARRAY_SIZE(indexes), 0)) > 0)
		crowd.expiries += count;
	crowd.depth--;
	errno = saved;
}

TEST_F(shared, a_handler_that_drains_a_crowd_hardly_nests)
{
	const int count = env_number("KTWHEEL_TEST_CROWD", 200000);
	const struct sigaction action = { .sa_handler = drain_the_crowd, .sa_flags = SA_NODEFER };
	uint64_t deadline;

	REQUIRE_COUNTED_TIME();
	crowd.array = self->array;
	ASSERT_EQ(0, ktwheel_array_grow(self->array, count));
	ASSERT_EQ(0, sigaction(SIGUSR1, &action, NULL));
	ASSERT_EQ(0, ktwheel_array_signal(self->array, SIGUSR1, this_thread()));
	deadline = now_ns() + SEC;
	for (int i = 0; i < count; i++)
		ASSERT_EQ(0, ktwheel_array_set(self->array, i, deadline));
	EXPECT_TRUE(EVENTUALLY(crowd.expiries == count));
	EXPECT_LE(crowd.deepest, 3);
}

/* The recipe of ktwheel_array_signal(3). The result goes through a pipe, as nobody waits. */
static int take_the_signal_as_a_daemon(struct ktwheel_array *array, int result_fd)
{
	char result;

	if (record_signals(array, SIGUSR1, 0) || ktwheel_array_set(array, 1, now_ns() + SOON) ||
	    daemon(true, true))
		return 1;
	/* Here the timer expires with nobody to signal. */
	poll(&(struct pollfd) { .fd = ktwheel_array_fd(array), .events = POLLIN }, 1, PATIENCE_MS);
	caught.count = 0;
	result = ktwheel_array_signal(array, SIGUSR1, 0) || !reaches(&caught.count, 1) ||
		 next_expiry(array, 0) != 1;
	return write(result_fd, &result, 1) != 1;
}

TEST_F(shared, a_daemon_asks_again_and_misses_nothing)
{
	char result = -1;
	int ends[2];

	ASSERT_EQ(0, pipe(ends));
	ASSERT_EQ(0, IN_CHILD(take_the_signal_as_a_daemon(self->array, ends[1])));
	close(ends[1]);
	EXPECT_EQ(1, read(ends[0], &result, 1));
	EXPECT_EQ(0, result);
}

TEST_F(shared, a_deadline_that_moved_or_was_cleared_sends_nothing)
{
	uint64_t first = now_ns() + SOON;

	REQUIRE_COUNTED_TIME();
	OUTRANK_CHORES();
	ASSERT_EQ(0, record_signals(self->array, SIGRTMIN, 0));
	ASSERT_EQ(0, ktwheel_array_set(self->array, 0, first));
	ASSERT_EQ(0, ktwheel_array_set(self->array, 100, first));
	ASSERT_EQ(0, ktwheel_array_set(self->array, 0, first + SOON));
	ASSERT_EQ(0, ktwheel_array_clear(self->array, 100));
	ASSERT_TRUE(reaches(&caught.count, 1));
	EXPECT_CAUGHT_IN_TIME(first + SOON);
	EXPECT_EQ(0, next_expiry(self->array, 0));
	EXPECT_EQ(1, caught.count);
	EXPECT_GT(fdinfo(self->fd, "interrupts"), 1);
}

/* So many lines fall due in one tick, all of them pushed back, that the wheel falls behind. */
TEST_F(shared, a_backlog_sends_nothing)
{
	const uint32_t count = 1 << 19;
	uint64_t first;

	REQUIRE_COUNTED_TIME();
	ASSERT_EQ(0, ktwheel_array_grow(self->array, count));
	ASSERT_EQ(0, record_signals(self->array, SIGRTMIN, 0));
	first = now_ns() + 200 * MSEC;
	for (uint32_t i = 0; i < count; i += KTW_LINE_TIMERS)
		ASSERT_EQ(0, ktwheel_array_set(self->array, i, first));
	sleep_until(first - 20 * MSEC);
	for (uint32_t i = 0; i < count; i += KTW_LINE_TIMERS)
		ASSERT_EQ(0, ktwheel_array_set(self->array, i, first + HOUR));

	EXPECT_EQ(NOTHING, next_expiry(self->array, 500));
	EXPECT_EQ(0, caught.count);
	ASSERT_TRUE(expire_one(self->array));
	EXPECT_EQ(1, caught.count);
}

/* All of one line, so that the handler's calls and the interrupted ones meet. */
enum { CHAINED, HANDLERS_OWN, INTERRUPTED };

#define LINKS	300

static struct {
	struct ktwheel_array *array;
	uint64_t deadline;
	atomic_int links, faults;
} chain;

static void set_next_link(void)
{
	chain.deadline = now_ns() + FINE_TICK + chain.links * 37 % FINE_TICK;
	chain.faults += !!ktwheel_array_set(chain.array, CHAINED, chain.deadline);
}

static void continue_chain(int signo)
{
	int saved = errno, index = next_expiry(chain.array, 0);

	chain.faults += index != CHAINED || now_ns() < chain.deadline;
	chain.faults += next_expiry(chain.array, 0) != NOTHING;
	chain.faults += ktwheel_array_set(chain.array, HANDLERS_OWN, KTWHEEL_NEVER) ||
			ktwheel_array_clear(chain.array, HANDLERS_OWN);
	if (++chain.links < LINKS)
		set_next_link();
	errno = saved;
}

TEST_F(shared, a_handler_sets_clears_and_reads_while_it_interrupts_such_calls)
{
	uint64_t deadline;

	chain.array = self->array;
	handle(SIGUSR1, continue_chain);
	ASSERT_EQ(0, ktwheel_array_signal(self->array, SIGUSR1, this_thread()));
	set_next_link();
	while (chain.links < LINKS) {
		uint64_t wanted = from_now(HOUR);

		ASSERT_EQ(0, ktwheel_array_set(self->array, INTERRUPTED, wanted));
		ASSERT_EQ(0, ktwheel_array_deadline(self->array, INTERRUPTED, &deadline));
		ASSERT_EQ(wanted, deadline);
		ASSERT_EQ(0, ktwheel_array_clear(self->array, INTERRUPTED));
	}
	EXPECT_EQ(0, chain.faults);
}

static void set_the_last_timer(int signo)
{
	chain.faults += !!ktwheel_array_set(chain.array, KTW_SEGMENT_TIMERS, PAST);
}

TEST_F(shared, a_handler_sets_a_timer_in_another_holders_growth)
{
	chain.array = self->array;
	handle(SIGUSR2, set_the_last_timer);
	ASSERT_EQ(0, IN_CHILD(ktwheel_array_grow(self->array, KTW_SEGMENT_TIMERS + 1)));
	raise(SIGUSR2);
	EXPECT_EQ(0, chain.faults);
	EXPECT_EQ(KTW_SEGMENT_TIMERS, next_expiry(self->array, PATIENCE_MS));
}

TEST_HARNESS_MAIN
