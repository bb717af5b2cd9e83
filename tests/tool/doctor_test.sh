#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Each diagnosis of `ktwheel doctor`, staged in a guest. What cannot be undone (enforced
# signatures) or needs systemd (a device cgroup) is staged for real in tests/deb.

. tests/tap.sh
[[ ${KTWHEEL_TEST_GUEST-} ]] || fail "this test changes the machine, so it runs only in a guest"

doctor=("$BUILD/bin/ktwheel" doctor)
as_ann=(setpriv --reuid 1000 --regid 1000)
version=$(<VERSION)
older=0${version:1} newer=9${version:1}
modules=/lib/modules/$(uname -r)
OK='^ok: a 10 ms timer fired on the kernel engine, [0-9]+\.[0-9]{3} ms late'

restore() {
	[[ ! -d /sys/module/ktwheel ]] || rmmod ktwheel
	insmod "$KTWHEEL_TEST_MODULE"
	rm -rf /lib/modules /var/lib/dkms
	sed -i '/^ann:/d; /^ktwheel:/d' /etc/passwd /etc/group
}

unload() {
	trap restore EXIT
	rmmod ktwheel
}

# install_module VERSION: the module under test, but for the version that it states.
install_module() {
	trap restore EXIT
	mkdir -p "$modules"
	sed "s/version=$version/version=$1/" "$KTWHEEL_TEST_MODULE" >"$modules/ktwheel.ko"
	echo ktwheel.ko: >"$modules/modules.dep"
}

load_older_module() {
	unload
	install_module "$older"
	insmod "$modules/ktwheel.ko"
}

# apply_udev_rule [MEMBER]
apply_udev_rule() {
	trap restore EXIT
	echo ann:x:1000:1000::/:/bin/sh >>/etc/passwd
	echo "ktwheel:x:900:${1-}" >>/etc/group
	chgrp 900 /dev/ktwheel
	chmod 660 /dev/ktwheel
}

# Runs the doctor in a mount namespace that the given shell commands have prepared.
doctor_after() {
	unshare -m sh -ec "$1; ${doctor[*]}"
}

test_all_is_well() {
	install_module "$version"
	expect_status 0 "${doctor[@]}"
	expect_output "$OK"
	expect_equal "$(wc -l <<<"$output")" 1
}

test_member_of_the_group_is_well() {
	apply_udev_rule ann
	expect_status 0 "${as_ann[@]}" --groups 900 "${doctor[@]}"
	expect_output "$OK"
}

test_engine_variable_hides_no_problem() {
	unload
	expect_status 1 env KTWHEEL_ENGINE=user "${doctor[@]}"
}

test_not_installed() {
	unload
	expect_status 1 "${doctor[@]}"
	expect_output "^problem: .*not installed for kernel" '^fix: .*ktwheel-dkms' \
		'^fix: .*user engine: KTWHEEL_ENGINE=user'
}

test_ls_says_that_no_module_is_loaded() {
	unload
	expect_status 0 "$BUILD/bin/ktwheel" ls --json
	expect_output '^\[\]$' 'module is not loaded'
}

test_json() {
	expect_status 0 "${doctor[@]}" --json
	expect_output '^\{"findings": \[$' '^  \{"kind": "ok", "text": "a 10 ms [^"]*"\}$' \
		'^\], "ok": true\}$'
	unload
	expect_status 1 "${doctor[@]}" --json
	expect_output '^  \{"kind": "problem", "text": "[^"]*not installed[^"]*"\},$' \
		'^  \{"kind": "fix", ' '^\], "ok": false\}$'
}

test_not_built_for_this_kernel() {
	unload
	mkdir -p /var/lib/dkms/ktwheel
	expect_status 1 "${doctor[@]}"
	expect_output '^fix: .*linux-headers-.*dkms autoinstall'
}

test_kernel_too_old() {
	unload
	expect_status 1 /usr/bin/setarch --uname-2.6 "${doctor[@]}"
	expect_output '^problem: .*kernel 2\.6\.' '^fix: boot Linux 5\.10 or later'
}

test_not_loaded() {
	unload
	install_module "$version"
	expect_status 1 "${doctor[@]}"
	expect_output '^problem: .*installed but not loaded' '^fix: sudo modprobe ktwheel$'
}

test_secure_boot() {
	# A kernel without securityfs has no such directory to mount on.
	local security='mount -t tmpfs none /sys/kernel; cd /sys/kernel; mkdir security; cd security'

	unload
	install_module "$version"
	expect_status 1 doctor_after "($security; echo 'none [integrity]' >lockdown)"
	expect_output '^problem: .*Secure Boot' '^fix: sudo mokutil --import'
	expect_status 1 doctor_after "($security; echo '[none] integrity' >lockdown)"
	expect_output '^problem: .*installed but not loaded'
}

test_udev_rule_missing() {
	expect_status 1 "${as_ann[@]}" --clear-groups "${doctor[@]}"
	expect_output '^problem: .*udev rule' '^fix: .*udevadm trigger'
}

test_not_in_the_group() {
	apply_udev_rule
	expect_status 1 "${as_ann[@]}" --clear-groups "${doctor[@]}"
	expect_output '^problem: .*not in the group ktwheel' '^fix: sudo usermod -aG ktwheel ann,'
}

test_joined_the_group_after_login() {
	apply_udev_rule ann
	expect_status 1 "${as_ann[@]}" --clear-groups "${doctor[@]}"
	expect_output '^problem: ann joined' '^fix: log in again'
}

test_group_unknown_in_a_container() {
	apply_udev_rule
	chgrp 901 /dev/ktwheel
	expect_status 1 "${as_ann[@]}" --clear-groups "${doctor[@]}"
	expect_output '^fix: .*--group-add 901$'
}

test_hidden_by_a_sandbox() {
	expect_status 1 doctor_after 'mount -t tmpfs none /dev'
	expect_output '^problem: a sandbox hides' '^fix: .*BindPaths=/dev/ktwheel' '^fix: .*--device'
	expect_status 1 doctor_after 'mount -t tmpfs none /dev; mount -t tmpfs none /sys'
	expect_output '^problem: a sandbox hides'
}

test_denied_by_a_sandbox() {
	expect_status 1 doctor_after 'mount -o remount,bind,nodev /dev'
	expect_output '^problem: a sandbox .* denies' '^fix: .*DeviceAllow=/dev/ktwheel rw'
}

test_ioctl_denied_by_seccomp() {
	local action

	for action in errno kill; do
		expect_status 1 "$BUILD/tests/tool/sandbox" "seccomp-$action" "${doctor[@]}"
		expect_output '^problem: a seccomp filter denies ioctl' '^fix: .*SystemCallFilter'
	done
}

test_node_of_an_earlier_load() {
	expect_status 1 doctor_after 'mount -t tmpfs none /dev; mknod /dev/ktwheel c 10 99999'
	expect_output '^problem: .*earlier load' '^fix: restart'
}

test_user_at_the_limit() {
	trap restore EXIT
	echo 0 >/sys/module/ktwheel/parameters/max_user_wheels
	expect_status 1 "${doctor[@]}"
	expect_output '^problem: .*limit' '^fix: .*max_user_wheels'
}

test_loaded_module_older_than_installed() {
	install_module "$newer"
	expect_status 0 "${doctor[@]}"
	expect_output "$OK" "^note: the loaded module \($version\) is older .* \($newer\)" \
		'^fix: .*modprobe -r ktwheel'
}

test_newer_library_works_with_a_note() {
	load_older_module
	expect_status 0 "${doctor[@]}"
	expect_output "$OK" "^note: the library \($version\) is newer .* \($older\)" '^fix: upgrade'
}

# No released module refuses the library, so /dev/null stands in for one that lacks an ioctl.
test_newer_library_refused() {
	load_older_module
	expect_status 1 doctor_after 'mount -o bind /dev/null /dev/ktwheel'
	expect_output "^problem: the library \($version\) is newer" '^fix: upgrade'
}

run_cases "$@"
