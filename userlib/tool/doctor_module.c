// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* `ktwheel doctor`, on the module: why it is not loaded, and whether it is out of date. */

#include <ktwheel.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "doctor.h"

/* Keep in step with BUILD_EXCLUSIVE_KERNEL in dkms.conf. */
#define OLDEST_KERNEL	"5.10"

static void find_installed_version(char *version, int size)
{
	/* NOLINTNEXTLINE(cert-env33-c): a fixed command; users seldom have sbin in their PATH. */
	FILE *modinfo = popen("PATH=$PATH:/usr/sbin:/sbin modinfo -F version ktwheel 2>&-", "re");

	if (!modinfo)
		return;
	if (fgets(version, size, modinfo))
		version[strcspn(version, "\n")] = '\0';
	pclose(modinfo);
}

void find_module_versions(struct module_versions *versions)
{
	memset(versions, 0, sizeof(*versions));
	ktw_read_text(MODULE_SYSFS "/version", versions->loaded, sizeof(versions->loaded));
	find_installed_version(versions->installed, sizeof(versions->installed));
}

/* Secure Boot turns on either sig_enforce or lockdown, depending on the distribution. */
static bool signatures_are_enforced(void)
{
	char text[64];

	if (ktw_read_text("/sys/module/module/parameters/sig_enforce", text, sizeof(text)) &&
	    text[0] == 'Y')
		return true;
	return ktw_read_text("/sys/kernel/security/lockdown", text, sizeof(text)) &&
	       !strstr(text, "[none]");
}

static void explain_not_installed(void)
{
	struct utsname kernel;

	uname(&kernel);
	say(PROBLEM, "the module is not loaded, and not installed for kernel %s",
	    kernel.release);
	if (strverscmp(kernel.release, OLDEST_KERNEL) < 0) {
		say(FIX, "boot Linux " OLDEST_KERNEL " or later, which the module needs");
		return;
	}
	if (access("/var/lib/dkms/ktwheel", F_OK))
		say(FIX, "install the package ktwheel-dkms, or from source: sudo make install-dkms");
	else
		say(FIX, "sudo apt install linux-headers-%s && sudo dkms autoinstall",
		    kernel.release);
	say(FIX, "then: sudo modprobe ktwheel");
}

void suggest_user_engine(void)
{
	say(FIX, "or do without the module, on the user engine: KTWHEEL_ENGINE=user");
}

void explain_not_loaded(const struct module_versions *versions)
{
	if (!versions->installed[0]) {
		explain_not_installed();
	} else if (signatures_are_enforced()) {
		say(PROBLEM, "the module is not loaded, and this kernel refuses it without a trusted signature (Secure Boot)");
		say(FIX, "sudo mokutil --import /var/lib/dkms/mok.pub, then reboot and enrol the key");
		say(FIX, "if its key is enrolled already: sudo modprobe ktwheel");
	} else {
		say(PROBLEM, "the module is installed but not loaded");
		say(FIX, "sudo modprobe ktwheel");
	}
	suggest_user_engine();
}

static bool is_newer_than_loaded(const char *version, const struct module_versions *versions)
{
	return versions->loaded[0] && strverscmp(version, versions->loaded) > 0;
}

bool library_is_newer(const struct module_versions *versions)
{
	return is_newer_than_loaded(ktwheel_version(), versions);
}

static void suggest_newer_module(const struct module_versions *versions)
{
	if (!is_newer_than_loaded(versions->installed, versions))
		say(FIX, "upgrade the package ktwheel-dkms, or from source: sudo make install-dkms");
	say(FIX, "stop what `ktwheel ls` shows, then: " RELOAD_COMMAND);
}

void explain_library_too_new(const struct module_versions *versions, int error)
{
	say(PROBLEM, "the library (%s) is newer than the loaded module (%s), and cannot use it: %s",
	    ktwheel_version(), versions->loaded, strerror(-error));
	suggest_newer_module(versions);
}

void note_old_module(const struct module_versions *versions)
{
	if (is_newer_than_loaded(versions->installed, versions))
		say(NOTE, "the loaded module (%s) is older than the installed one (%s)",
		    versions->loaded, versions->installed);
	else if (library_is_newer(versions))
		say(NOTE, "the library (%s) is newer than the loaded module (%s), and does without what that lacks",
		    ktwheel_version(), versions->loaded);
	else
		return;
	suggest_newer_module(versions);
}
