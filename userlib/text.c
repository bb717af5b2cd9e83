// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The library's static text. */
#include <errno.h>
#include <ktwheel.h>
#include <string.h>

const char *ktwheel_strerror(int error)
{
	switch (error) {
	case -ENODEV:
		return "the ktwheel module is not loaded (KTWHEEL_ENGINE=user runs without it)";
	case -EACCES:
		return "no permission to use /dev/ktwheel (`ktwheel doctor` says why)";
	case -EDQUOT:
		return "this user is at the module's max_user_wheels or max_user_timers";
	case -ENOSPC:
		return "the wheel is at its capacity";
	case -EEXIST:
		return "a timer with that id is pending";
	case -ENOENT:
		return "the timer is not pending";
	case -EINVAL:
		return "invalid argument, option or KTWHEEL_ENGINE (kernel, user or auto)";
	case -E2BIG:
		return "a struct is from a newer libktwheel, or its size is not set";
	case -ENOTTY:
		return "the descriptor is not /dev/ktwheel";
	case -EXDEV:
		return "the descriptor was opened in another time namespace";
	default:
		return strerror((int)-(unsigned int)error);
	}
}

const char *ktwheel_version(void)
{
	return KTWHEEL_VERSION;
}
