/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Taking signals when a test likes, with no handler. */
#ifndef KTWHEEL_TEST_SIGNALS_H
#define KTWHEEL_TEST_SIGNALS_H

#include <signal.h>

#include "../device.h"

static inline sigset_t test_signals(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGIO);
	sigaddset(&set, SIGUSR1);
	sigaddset(&set, SIGUSR2);
	sigaddset(&set, SIGRTMIN);
	return set;
}

static inline int block_signals(void)
{
	sigset_t set = test_signals();

	return or_errno(sigprocmask(SIG_BLOCK, &set, NULL));
}

/* Returns one of the test's signals, or -EAGAIN. */
static inline int take_signal(siginfo_t *info, int timeout_ms)
{
	struct timespec timeout = { timeout_ms / 1000, timeout_ms % 1000 * MSEC };
	sigset_t set = test_signals();

	return or_errno(sigtimedwait(&set, info, &timeout));
}

#endif /* KTWHEEL_TEST_SIGNALS_H */
