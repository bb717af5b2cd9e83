#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# `ktwheel doctor` under Landlock, which can deny ioctls from Linux 6.10. Runs in a guest.

. tests/tap.sh
landlocked=("$BUILD/tests/tool/sandbox" landlock)
UNSUPPORTED=77

test_doctor_names_landlock() {
	expect_status 1 "${landlocked[@]}" "$BUILD/bin/ktwheel" doctor
	expect_output '^problem: Landlock .* denies ioctl' '^fix: .*LANDLOCK_ACCESS_FS_IOCTL_DEV' \
		'^fix: .*KTWHEEL_ENGINE=user'
}

reason=$("${landlocked[@]}" true 2>&1)
if (($? == UNSUPPORTED)); then
	printf '%s\n' 'TAP version 13' 1..1 "ok 1 doctor_names_landlock # SKIP $reason"
else
	run_cases "$@"
fi
