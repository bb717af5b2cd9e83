// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* sandbox landlock|seccomp-errno|seccomp-kill COMMAND...: runs it with devices' ioctls denied. */
#include <err.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/ktwheel.h>

/* From Linux 6.10, which is newer than Debian 12's headers. */
#define ACCESS_FS_IOCTL_DEV (UINT64_C(1) << 15)
/* The status by which the caller knows to skip. */
#define EXIT_UNSUPPORTED 77

static void apply_landlock(void)
{
	const uint64_t handled = ACCESS_FS_IOCTL_DEV;
	long ruleset = syscall(SYS_landlock_create_ruleset, &handled, sizeof(handled), 0);

	if (ruleset < 0)
		err(EXIT_UNSUPPORTED, "Landlock cannot restrict ioctls");
	if (syscall(SYS_landlock_restrict_self, ruleset, 0))
		err(2, "landlock_restrict_self");
}

/* Only the device's commands are denied, since the C library uses ioctl() on its streams. */
static void apply_seccomp(uint32_t action)
{
	struct sock_filter filter[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_ioctl, 0, 4),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
		BPF_STMT(BPF_ALU | BPF_AND, _IOC_TYPEMASK << _IOC_TYPESHIFT),
		BPF_JUMP(BPF_JMP | BPF_JEQ, KTW_IOC_MAGIC << _IOC_TYPESHIFT, 0, 1),
		BPF_STMT(BPF_RET, action),
		BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW),
	};
	struct sock_fprog program = { sizeof(filter) / sizeof(filter[0]), filter };

	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
		err(2, "seccomp");
}

int main(int argc, char **argv)
{
	if (argc < 3 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
		errx(2, "usage: sandbox landlock|seccomp-errno|seccomp-kill COMMAND...");
	if (!strcmp(argv[1], "landlock"))
		apply_landlock();
	else if (!strcmp(argv[1], "seccomp-errno"))
		apply_seccomp(SECCOMP_RET_ERRNO | EPERM);
	else
		apply_seccomp(SECCOMP_RET_KILL_PROCESS);
	execvp(argv[2], argv + 2);
	err(2, "%s", argv[2]);
}
