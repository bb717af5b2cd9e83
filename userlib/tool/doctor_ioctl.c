// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* `ktwheel doctor`, on sandboxes that let a process open the device but deny its ioctls. */

#include <errno.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <linux/ktwheel.h>

#include "doctor.h"

enum verdict { ALLOWED, DENIED_BY_SECCOMP, DENIED_BY_POLICY };

static enum verdict try_ioctl(int fd)
{
	struct ktw_info info;

	/* Descriptor -1 gives EBADF, unless a seccomp filter intercepts the call first. */
	if (!ioctl(-1, KTW_IOC_INFO, &info) || errno != EBADF)
		return DENIED_BY_SECCOMP;
	if (ioctl(fd, KTW_IOC_INFO, &info) && (errno == EACCES || errno == EPERM))
		return DENIED_BY_POLICY;
	return ALLOWED;
}

/* Uses a child, since a seccomp filter may kill the caller, as systemd's does by default. */
static enum verdict try_ioctl_in_child(int fd)
{
	pid_t child = fork();
	int status;

	if (!child) {
		/* Leave no core dump. */
		prctl(PR_SET_DUMPABLE, 0);
		_exit(try_ioctl(fd));
	}
	if (child < 0 || waitpid(child, &status, 0) < 0)
		return try_ioctl(fd);
	if (WIFSIGNALED(status))
		return WTERMSIG(status) == SIGSYS ? DENIED_BY_SECCOMP : ALLOWED;
	return WEXITSTATUS(status);
}

bool explain_if_ioctl_denied(int fd)
{
	switch (try_ioctl_in_child(fd)) {
	case DENIED_BY_SECCOMP:
		say(PROBLEM, "a seccomp filter denies ioctl() on " DEVICE_PATH " to this process");
		say(FIX, "let the filter allow ioctl() with the commands of type %#x", KTW_IOC_MAGIC);
		say(FIX, "in a systemd unit: add ioctl to SystemCallFilter=");
		break;
	case DENIED_BY_POLICY:
		say(PROBLEM, "Landlock or another security module denies ioctl() on " DEVICE_PATH " to this process");
		say(FIX, "with Landlock: allow LANDLOCK_ACCESS_FS_IOCTL_DEV on " DEVICE_PATH);
		say(FIX, "with SELinux or AppArmor: look for the denial in the audit log");
		break;
	default:
		return false;
	}
	suggest_user_engine();
	return true;
}
