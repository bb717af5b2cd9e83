// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A POSIX timer for each thread, armed lazily: a set makes a system call only if the timer is
 * off or would be too late, and a clear never does. The handler arms it for a later deadline.
 */
#include <err.h>
#include <signal.h>
#include <unistd.h>

#include "../limiter.h"
#include "../peer.h"

#define NONE	UINT64_MAX

static _Thread_local timer_t timer;
static _Thread_local volatile uint64_t wanted_ns = NONE, armed_ns = NONE;
static _Thread_local volatile sig_atomic_t expired;

static void arm(uint64_t deadline_ns)
{
	struct itimerspec when = { .it_value = timespec_of(deadline_ns) };

	armed_ns = deadline_ns;
	timer_settime(timer, TIMER_ABSTIME, &when, NULL);
}

/* It reads the clock only if the deadline may have passed. */
static void on_timer(int signo)
{
	uint64_t passed = armed_ns;

	armed_ns = NONE;
	if (wanted_ns == NONE)
		return;
	if (wanted_ns <= passed && wanted_ns <= now_ns())
		expired = true;
	else
		arm(wanted_ns);
}

static void on_cpu_timer(int signo)
{
	expired = true;
}

static timer_t create_timer(clockid_t clock, int signo, void (*handler)(int))
{
	struct sigevent event = { .sigev_notify = SIGEV_THREAD_ID, .sigev_signo = signo };
	timer_t created;

	/* glibc has no public name for this field. */
	event._sigev_un._tid = gettid();
	sigaction(signo, &(struct sigaction) { .sa_handler = handler }, NULL);
	if (timer_create(clock, &event, &created))
		err(1, "timer_create");
	return created;
}

static void open_limiter(uint64_t shortest_ns)
{
	timer = create_timer(CLOCK_MONOTONIC, SIGALRM, on_timer);
}

static inline void set(void *handle, uint64_t deadline_ns)
{
	expired = false;
	wanted_ns = deadline_ns;
	if (deadline_ns < armed_ns)
		arm(deadline_ns);
}

static inline bool reached(void *handle)
{
	return expired;
}

static inline void clear(void *handle)
{
	wanted_ns = NONE;
}

DEFINE_LIMITER_LOOPS(NULL)

static void overrun_cpu(uint64_t cpu_ns, void (*pause)(void))
{
	static timer_t cpu_timer;
	static bool created;

	if (!created)
		cpu_timer = create_timer(CLOCK_THREAD_CPUTIME_ID, SIGVTALRM, on_cpu_timer);
	created = true;
	expired = false;
	timer_settime(cpu_timer, 0, &(struct itimerspec) { .it_value = timespec_of(cpu_ns) }, NULL);
	pause();
	while (!reached(NULL))
		;
}

const struct peer lazy_timer_peer = {
	.name = "lazy-timer",
	.limiter = &(struct limiter) { open_limiter, serve, overrun, overrun_cpu },
};
