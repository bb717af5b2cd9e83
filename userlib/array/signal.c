// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A signal when a timer of an array expires: one target, for all its indexes. */
#include "array.h"

int ktwheel_array_signal(struct ktwheel_array *array, int signo, pid_t tid)
{
	struct ktw_target target = { .count = ktw_array_options(array)->capacity };
	int err = ktw_array_check_process(array);

	if (signo < 0 || signo > SIGRTMAX || tid < 0)
		return -EINVAL;
	if (err)
		return err;
	if (signo) {
		target.signo = signo;
		target.pid = tid;
		target.flags = tid ? KTW_TARGET_THREAD : 0;
		/* So that closing this handle ends this target, and no other handle's. */
		target.tag = (uintptr_t)array;
	}
	err = array->engine->ops->target(array->engine, &target);
	if (signo && !err)
		__atomic_store_n(&array->has_target, true, __ATOMIC_RELAXED);
	return err;
}
