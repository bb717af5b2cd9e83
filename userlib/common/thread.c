// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Starting a thread that leaves the program's signals to the program's threads. */
#include <signal.h>

#include "thread.h"

int ktw_thread_create(pthread_t *thread, void *(*fn)(void *), void *arg)
{
	/* Blocking a fault's signal would only bypass the program's handler for it. */
	static const int faults[] = { SIGBUS, SIGFPE, SIGILL, SIGSEGV, SIGSYS, SIGTRAP };
	sigset_t blocked, saved;
	size_t i;
	int err;

	sigfillset(&blocked);
	for (i = 0; i < sizeof(faults) / sizeof(faults[0]); i++)
		sigdelset(&blocked, faults[i]);

	/* The new thread inherits this mask, so no signal can reach it even briefly. */
	pthread_sigmask(SIG_SETMASK, &blocked, &saved);
	err = pthread_create(thread, NULL, fn, arg);
	pthread_sigmask(SIG_SETMASK, &saved, NULL);
	return -err;
}
