#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Compares the ABI with its record.

. tests/tap.sh

test_matches_the_record() {
	local dump=${BUILD:-build}/abi

	tests/abi/dump "$dump" "$dump"
	tests/abi/compare.py tests/abi "$dump"
}

test_record_holds_no_path_and_no_private_struct() {
	expect_equal "$(grep -h "path='/" tests/abi/*.abi || true)" ""
	expect_equal "$(grep -hE "<class-decl name='(ktw_.*|ktwheel|ktwheel_timer)' size" \
		tests/abi/lib*.abi || true)" ""
}

run_cases "$@"
