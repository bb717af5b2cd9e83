#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Upgrade the module's package, with a wheel open and with none. To dpkg and to the package's
# scripts, installing the same version again is an upgrade like any other.

# shellcheck source=tests/deb/guest.sh
. ./guest.sh

version=$(<VERSION)

# Each load of a module gets a new directory in sysfs.
this_load() {
	stat -c %i /sys/module/ktwheel
}

test_module_in_use_stays_and_the_upgrade_says_what_to_do() {
	local before

	before=$(this_load)
	start_echo_server
	expect_status 0 dpkg -i ktwheel-dkms_*.deb
	expect_output 'old module is in use' 'modprobe -r ktwheel && modprobe ktwheel'
	expect_equal "$(this_load)" "$before"
	expect_hang_up
}

test_unused_module_is_reloaded() {
	local before

	await_line '^0$' /sys/module/ktwheel/refcnt
	before=$(this_load)
	dpkg -i ktwheel-dkms_*.deb
	[[ $(this_load) != "$before" ]] || fail "the old module is still loaded"
	expect_loaded "$version"
}

# The hook that a kernel's package runs, for a kernel that lacks the module.
test_new_kernel_gets_the_module() {
	dkms uninstall "ktwheel/$version"
	expect_status 1 modinfo ktwheel
	/etc/kernel/postinst.d/dkms "$(uname -r)"
	expect_equal "$(modinfo -F version ktwheel)" "$version"
}

# Last before the reboot, since nothing undoes a lockdown.
test_doctor_explains_lockdown() {
	echo integrity >/sys/kernel/security/lockdown
	expect_refused_for_its_signature
}

run_cases
