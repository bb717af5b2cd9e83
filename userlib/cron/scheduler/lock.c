// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Taking the scheduler's mutex for a public call, safely against forks and cancellation. */
#include <errno.h>

#include "scheduler.h"

/* In a forked child, any call on a timer gives -ECHILD, and does so before it takes a lock. */
bool ktw_cron_is_inherited(const struct ktwheel_cron *cron)
{
	return ktwheel_timer_pending(cron->check_timer) == -ECHILD;
}

int ktw_cron_enter(struct ktwheel_cron *cron, int *cancel_state)
{
	if (!cron)
		return -EINVAL;
	/* Test before locking: the mutex's holder may be a thread that the fork did not copy. */
	if (ktw_cron_is_inherited(cron))
		return -ECHILD;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, cancel_state);
	pthread_mutex_lock(&cron->lock);
	return 0;
}

void ktw_cron_leave(struct ktwheel_cron *cron, int cancel_state)
{
	pthread_mutex_unlock(&cron->lock);
	pthread_setcancelstate(cancel_state, NULL);
}
