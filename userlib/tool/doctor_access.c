// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* `ktwheel doctor`, on access: why this process cannot open the device of a loaded module. */

#include <errno.h>
#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "doctor.h"

#define GROUP_READ_WRITE 0060

static void suggest_opening_sandbox(void)
{
	say(FIX, "in a systemd unit: BindPaths=" DEVICE_PATH " and DeviceAllow=" DEVICE_PATH " rw");
	say(FIX, "for a container: --device " DEVICE_PATH);
}

static void explain_hidden(void)
{
	say(PROBLEM, "a sandbox hides " DEVICE_PATH " from this process");
	suggest_opening_sandbox();
}

static void explain_denied_by_sandbox(void)
{
	say(PROBLEM, "a sandbox or a security policy denies " DEVICE_PATH " to this process");
	suggest_opening_sandbox();
}

static bool lists_member(const struct group *group, const struct passwd *user)
{
	for (char *const *member = group->gr_mem; *member; member++)
		if (!strcmp(*member, user->pw_name))
			return true;
	return false;
}

static bool process_is_in_group(gid_t gid)
{
	int count = getgroups(0, NULL);
	gid_t *groups = calloc(count + 1, sizeof(*groups));
	bool found = gid == getegid();

	count = groups ? getgroups(count, groups) : 0;
	for (int i = 0; i < count; i++)
		found |= groups[i] == gid;
	free(groups);
	return found;
}

static void explain_not_in_group(gid_t gid)
{
	const struct passwd *user = getpwuid(geteuid());
	const struct group *group = getgrgid(gid);

	if (!group) {
		say(PROBLEM, "this process is not in group %u, which owns the device", gid);
		say(FIX, "for a container: --group-add %u", gid);
	} else if (user && lists_member(group, user)) {
		say(PROBLEM, "%s joined the group %s after this session began", user->pw_name,
		    group->gr_name);
		say(FIX, "log in again, or: newgrp %s", group->gr_name);
	} else {
		say(PROBLEM, "this process is not in the group %s", group->gr_name);
		if (user)
			say(FIX, "sudo usermod -aG %s %s, then log in again", group->gr_name,
			    user->pw_name);
		say(FIX, "in a systemd unit: SupplementaryGroups=%s", group->gr_name);
	}
}

static void explain_permissions(void)
{
	struct statvfs mount;
	struct stat node;
	/* The device's group matters unless this user owns it, or the mount forbids devices. */
	bool group_decides = !stat(DEVICE_PATH, &node) && node.st_uid != geteuid() &&
			     !statvfs(DEVICE_PATH, &mount) && !(mount.f_flag & ST_NODEV);

	if (group_decides && (node.st_mode & GROUP_READ_WRITE) != GROUP_READ_WRITE) {
		say(PROBLEM, DEVICE_PATH " is open to no group: the udev rule has not been applied");
		say(FIX, "install 60-ktwheel.rules, then: sudo udevadm trigger /sys/class/misc/ktwheel");
		say(FIX, "without udev: sudo chgrp ktwheel " DEVICE_PATH " && sudo chmod 660 " DEVICE_PATH);
	} else if (group_decides && !process_is_in_group(node.st_gid)) {
		explain_not_in_group(node.st_gid);
	} else {
		explain_denied_by_sandbox();
	}
}

void explain_refusal(int error)
{
	switch (error) {
	case ENOENT:
		explain_hidden();
		break;
	case EPERM:
		explain_denied_by_sandbox();
		break;
	case EACCES:
		explain_permissions();
		break;
	case ENODEV:
	case ENXIO:
		say(PROBLEM, DEVICE_PATH " is left from an earlier load of the module");
		say(FIX, "restart the service or container, so that it gets the current device");
		break;
	case EDQUOT:
		say(PROBLEM, "this user is at the limit of wheels or timers");
		say(FIX, "close some that `ktwheel ls` shows, or raise max_user_wheels or max_user_timers in " MODULE_SYSFS "/parameters");
		break;
	default:
		say(PROBLEM, "cannot use " DEVICE_PATH ": %s", strerror(error));
	}
}
