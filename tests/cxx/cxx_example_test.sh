#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The C++ example: on the kernel engine in a guest, and on the user engine elsewhere.

. tests/tap.sh

test_sessions_that_stay_open_go_idle() {
	[[ ${KTWHEEL_TEST_GUEST-} ]] || export KTWHEEL_ENGINE=user
	expect_status 0 "$BUILD/examples/sessions"
	expect_equal "$output" $'session 1 was idle\nsession 3 was idle'
}

test_failure_is_explained() {
	KTWHEEL_ENGINE=steam expect_status 1 "$BUILD/examples/sessions"
	expect_output '^invalid argument, or KTWHEEL_ENGINE is not'
}

run_cases "$@"
