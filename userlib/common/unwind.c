// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Running a function with a clean-up for exceptions and cancellation. Needs -fexceptions. */
#include <pthread.h>
#include <stdbool.h>

#include "unwind.h"

#ifdef __GLIBC__
/* glibc cancels a thread by unwinding it, so one handler serves for exceptions too. */
int ktw_run_guarded(int (*body)(void *arg), void (*unwound)(void *arg), void *arg)
{
	int result;

	pthread_cleanup_push(unwound, arg);
	result = body(arg);
	pthread_cleanup_pop(false);
	return result;
}
#else
/*
 * musl keeps a list of clean-up handlers, and an exception would skip pthread_cleanup_pop() and
 * leave a dangling entry there. A cleanup attribute pops the handler however the function ends.
 */
struct guard {
	struct __ptcb handler;
	bool returned;
};

static void end_guard(struct guard *guard)
{
	_pthread_cleanup_pop(&guard->handler, !guard->returned);
}

int ktw_run_guarded(int (*body)(void *arg), void (*unwound)(void *arg), void *arg)
{
	struct guard guard __attribute__((__cleanup__(end_guard))) = {};
	int result;

	_pthread_cleanup_push(&guard.handler, unwound, arg);
	result = body(arg);
	guard.returned = true;
	return result;
}
#endif
