// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Who may set and drop a signal's target, and how a target ends: by exit, or by exec. */
#include <pthread.h>
#include <sys/syscall.h>

#include "delivery.h"
#include "signals.h"
#include "users.h"

FIXTURE(targets) {
	int fd;
};

FIXTURE_SETUP(targets)
{
	REQUIRE_GUEST();
	REQUIRE_DEVICE();
	self->fd = ktw_open_with(CLOCK_MONOTONIC, KTW_TICK_MIN_NS);
	ASSERT_EQ(0, ktw_reserve(self->fd, .count = CHUNK));
	ASSERT_EQ(0, block_signals());
}

FIXTURE_TEARDOWN(targets)
{
	close(self->fd);
}

static int aim_at(int fd, pid_t pid, int signo)
{
	return ktw_target(fd, .count = CHUNK, .signo = signo, .pid = pid);
}

static int drop_all(int fd)
{
	return ktw_target(fd, .count = CHUNK);
}

static int expire(int fd)
{
	return ktw_add_at(fd, 0, PAST) ?: ktw_cancel(fd, .index = 0);
}

/* For a child: stops until it is continued, and then returns its pending signal, or zero. */
static int stop_and_take(void)
{
	int signo;

	raise(SIGSTOP);
	signo = take_signal(NULL, 0);
	return MAX(signo, 0);
}

static bool has_stopped(pid_t child)
{
	int status;

	return waitpid(child, &status, WUNTRACED) == child && WIFSTOPPED(status);
}

static int resume(pid_t child)
{
	kill(child, SIGCONT);
	return child_result(child);
}

TEST_F(targets, caller_must_be_allowed_to_signal_the_target)
{
	pid_t target = START_CHILD(become_user(USER) ?: stop_and_take());

	ASSERT_TRUE(has_stopped(target));
	EXPECT_EQ(EPERM, IN_CHILD(become_user(OTHER_USER) ?: -aim_at(self->fd, target, SIGUSR1)));
	EXPECT_EQ(EPERM, IN_CHILD(become_user(USER) ?: -aim_at(self->fd, getppid(), SIGUSR1)));
	EXPECT_EQ(0, fdinfo(self->fd, "targets"));
	EXPECT_EQ(0, aim_at(self->fd, target, SIGUSR2));
	EXPECT_EQ(0, IN_CHILD(become_user(USER) ?: -aim_at(self->fd, target, SIGUSR1)));

	/* Any holder's timer sends it, even once the process that chose the target has gone. */
	EXPECT_EQ(0, IN_CHILD(become_user(OTHER_USER) ?: expire(self->fd)));
	EXPECT_EQ(SIGUSR1, resume(target));
}

static int aim_from_a_pid_namespace(int fd, pid_t outsider)
{
	return or_errno(unshare(CLONE_NEWPID)) ?: IN_CHILD(-aim_at(fd, outsider, SIGUSR1));
}

TEST_F(targets, pid_is_looked_up_in_the_callers_namespace)
{
	EXPECT_EQ(ESRCH, IN_CHILD(aim_from_a_pid_namespace(self->fd, getppid())));
}

/* Starts as USER, like a setuid program, and is OTHER_USER alone when it stops again. */
static int change_user_between_stops(int fd, bool chooses_itself)
{
	if (setresuid(USER, USER, OTHER_USER) || (chooses_itself && aim_at(fd, 0, SIGUSR1)))
		return 1;
	raise(SIGSTOP);
	return become_user(OTHER_USER) ?: stop_and_take();
}

TEST_F(targets, signals_stop_once_the_chooser_could_no_longer_send_them)
{
	enum { SAME_USER, ROOT, ITSELF, CHOOSERS };

	for (int chooser = SAME_USER; chooser < CHOOSERS; chooser++) {
		pid_t target = START_CHILD(change_user_between_stops(self->fd, chooser == ITSELF));

		ASSERT_TRUE(has_stopped(target));
		if (chooser != ITSELF) {
			EXPECT_EQ(0, IN_CHILD(become_user(chooser == ROOT ? 0 : USER) ?:
					      -aim_at(self->fd, target, SIGUSR1)));
		}
		kill(target, SIGCONT);
		ASSERT_TRUE(has_stopped(target));
		EXPECT_EQ(0, expire(self->fd));
		EXPECT_EQ(chooser == SAME_USER ? 0 : SIGUSR1, resume(target))
			TH_LOG("chooser %d", chooser);
	}
}

TEST_F(targets, only_the_target_or_its_chooser_drops_it)
{
	pid_t target;

	ASSERT_EQ(0, aim_at(self->fd, 0, SIGUSR1));
	EXPECT_EQ(0, IN_CHILD(-drop_all(self->fd)));
	ASSERT_EQ(0, expire(self->fd));
	EXPECT_EQ(SIGUSR1, take_signal(NULL, 0));

	/* Dropped by the target, which a child chose. */
	ASSERT_EQ(0, IN_CHILD(-aim_at(self->fd, getppid(), SIGUSR2)));
	ASSERT_EQ(0, drop_all(self->fd) ?: expire(self->fd));
	EXPECT_EQ(-EAGAIN, take_signal(NULL, 0));

	/* Dropped by the chooser. */
	target = START_CHILD(stop_and_take());
	ASSERT_TRUE(has_stopped(target));
	EXPECT_EQ(0, aim_at(self->fd, target, SIGUSR1) ?: drop_all(self->fd) ?: expire(self->fd));
	EXPECT_EQ(0, resume(target));
}

static int take_the_pid(pid_t pid)
{
	return write_file("/proc/sys/kernel/ns_last_pid", "%d", pid - 1);
}

TEST_F(targets, next_process_with_the_same_pid_gets_nothing)
{
	pid_t first = START_CHILD(-aim_at(self->fd, 0, SIGUSR1)), second;

	ASSERT_EQ(0, child_result(first));
	SKIP_UNLESS(!take_the_pid(first), "this kernel cannot choose the next pid");
	second = START_CHILD(stop_and_take());
	ASSERT_TRUE(has_stopped(second));
	EXPECT_EQ(first, second);
	EXPECT_EQ(0, expire(self->fd));
	EXPECT_EQ(0, resume(second));
}

static void *exit_with_the_signal(void *argument)
{
	int fd = *(int *)argument, signo;
	char path[64];

	snprintf(path, sizeof(path), "/proc/%d/status", getpid());
	/* A process shows its memory until its first thread has exited. */
	if (!EVENTUALLY(read_labelled(path, "VmSize:") < 0) || expire(fd))
		_exit(0);
	signo = take_signal(NULL, 0);
	_exit(MAX(signo, 0));
}

static int leave_it_to_a_thread(int fd)
{
	static int shared_fd;
	pthread_t thread;

	shared_fd = fd;
	if (aim_at(fd, 0, SIGUSR1) ||
	    pthread_create(&thread, NULL, exit_with_the_signal, &shared_fd))
		return 0;
	return syscall(SYS_exit, 0);
}

TEST_F(targets, process_stays_a_target_after_its_first_thread_exits)
{
	EXPECT_EQ(SIGUSR1, IN_CHILD(leave_it_to_a_thread(self->fd)));
}

/*
 * The program that the tests below exec is this one. It keeps the signals blocked, and exits
 * with the one that it finds pending once it is continued.
 */
#define AFTER_EXEC	"KTWHEEL_TEST_AFTER_EXEC"

static __attribute__((constructor(101))) void run_as_the_new_program(void)
{
	if (getenv(AFTER_EXEC))
		_exit(stop_and_take());
}

static void *exec_this_program(void *unused)
{
	char name[] = "after_exec", variable[] = AFTER_EXEC "=1";

	execve("/proc/self/exe", (char *[]){ name, NULL }, (char *[]){ variable, NULL });
	_exit(1);
}

#define EXEC_TIMERS	2000

/* One way to be a target, and to call exec. */
struct exec_case {
	uint32_t flags;
	bool from_a_thread;
};

static const struct exec_case exec_cases[] = {
	{ 0, false }, { KTW_TARGET_THREAD, false }, { 0, true }, { KTW_TARGET_THREAD, true },
};

static void *exec_after_barrier(void *barrier)
{
	pthread_barrier_wait(barrier);
	return exec_this_program(NULL);
}

static void ignore_signal(int signo)
{
}

/*
 * Becomes the target, has timers expire @step apart from now on, and calls exec. If another
 * thread calls it, the main thread takes the signals until the exec kills that thread.
 */
static int exec_under_fire(int fd, const struct exec_case *how, uint32_t count, uint64_t step)
{
	struct sigaction action = { .sa_handler = ignore_signal, .sa_flags = SA_NODEFER };
	pthread_barrier_t aimed;
	pthread_t thread;
	sigset_t none;
	int err;

	if (how->from_a_thread) {
		pthread_barrier_init(&aimed, NULL, 2);
		if (pthread_create(&thread, NULL, exec_after_barrier, &aimed))
			return 1;
		sigemptyset(&none);
		sigaction(SIGUSR1, &action, NULL);
		pthread_sigmask(SIG_SETMASK, &none, NULL);
	}
	err = ktw_target(fd, .count = EXEC_TIMERS, .signo = SIGUSR1, .flags = how->flags);
	if (err || add_series(fd, count, now_ns(), step))
		return 1;
	if (!how->from_a_thread)
		exec_this_program(NULL);
	pthread_barrier_wait(&aimed);
	for (;;)
		pause();
}

TEST_F(targets, exec_ends_a_target)
{
	for (size_t i = 0; i < ARRAY_SIZE(exec_cases); i++) {
		pid_t child = START_CHILD(exec_under_fire(self->fd, &exec_cases[i], 0, 0));

		ASSERT_TRUE(has_stopped(child));
		EXPECT_EQ(0, expire(self->fd));
		EXPECT_EQ(0, resume(child))
			TH_LOG("case %zu", i);
	}
}

/*
 * A signal from before the exec is flushed by it, and none is sent after. An expiry every few
 * microseconds, with another phase in each round, leaves no instant of the exec untried.
 */
TEST_F_TIMEOUT(targets, no_expiry_during_an_exec_reaches_the_new_program, LONG_TEST_S)
{
	uint32_t rounds = env_number("KTWHEEL_TEST_ROUNDS", 8);

	for (uint32_t round = 0; round < rounds; round++) {
		const struct exec_case *how = &exec_cases[round % ARRAY_SIZE(exec_cases)];
		int fd = ktw_open_with(CLOCK_MONOTONIC, KTW_TICK_MIN_NS);
		uint64_t step = (on_checker_kernel() ? 200 : 20) * USEC + round * 404;
		pid_t child = START_CHILD(exec_under_fire(fd, how, EXEC_TIMERS, step));

		ASSERT_TRUE(has_stopped(child));
		/* Otherwise the expiries ended before the exec did. */
		EXPECT_TRUE(!time_is_bounded() || ktw_status(fd, 0).fired < EXEC_TIMERS);
		EXPECT_EQ(0, resume(child))
			TH_LOG("round %u", round);
		close(fd);
	}
}

TEST_HARNESS_MAIN
