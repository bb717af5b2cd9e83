// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* What the library's errors mean. */
#include <errno.h>
#include <ktwheel.h>
#include <string.h>

#include "environment.h"

const char *ktwheel_strerror(int error)
{
	switch (error) {
	case -ENODEV:
		return "the ktwheel module is not loaded (KTWHEEL_ENGINE=user runs without it)";
	case -EACCES:
		return "no permission to use /dev/ktwheel (`ktwheel doctor` says why)";
	case -EDQUOT:
		return "this user is at max_user_wheels, max_user_timers or max_user_targets";
	case -ENOSPC:
		return "the wheel is at its capacity";
	case -EEXIST:
		return "a timer with that id is pending";
	case -ENOENT:
		return "the timer is not pending";
	case -EINVAL:
		if (ktw_engine_from_environment() < 0)
			return "invalid argument, or KTWHEEL_ENGINE is not kernel, user or auto";
		return "invalid argument, such as a tick, capacity, count or flag out of range";
	case -E2BIG:
		return "a struct is from a newer libktwheel, or its size is not set";
	case -ENOTTY:
		return "the descriptor is not /dev/ktwheel, or not an array's";
	case -EXDEV:
		return "the timers were opened in another time namespace";
	case -ERANGE:
		return "the index is past the array's count";
	case -ESTALE:
		return "the lease has expired or ended, and this ticket no longer owns it";
	case -ECHILD:
		return "this belongs to the parent process (for a wheel, see ktwheel_after_fork)";
	case -EOPNOTSUPP:
		return "this needs the kernel engine and a current module: reload ktwheel if it is old";
	default:
		return strerror((int)-(unsigned int)error);
	}
}
