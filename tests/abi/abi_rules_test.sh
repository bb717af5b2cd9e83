#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Shows on edited copies of the source what the comparison of ABIs lets through. The first case
# makes the record for the others.

. tests/tap.sh

top=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Enters a copy of the source. The copies share a build, so that only what differs is compiled.
enter_copy() {
	rsync -rc --delete --exclude=/build Makefile VERSION module uapi userlib "$work/source"
	cd "$work/source"
}

# edit SED_SCRIPT FILE...: the edit must change something.
edit() {
	local before

	before=$(cat "${@:2}")
	sed -i "$@"
	[[ $(cat "${@:2}") != "$before" ]] || fail "'$1' changes nothing"
}

expect_verdict() {
	"$top/tests/abi/dump" build build/abi
	expect_status "$1" "$top/tests/abi/compare.py" "$work/record" build/abi
}

append_field() {
	edit '/^struct ktwheel_status {/,/^};/s/^};/\tuint64_t appended;\n};/' userlib/include/ktwheel.h
}

test_unchanged_source_passes() {
	enter_copy
	"$top/tests/abi/dump" build "$work/record"
	expect_verdict 0
}

test_changed_parameter_fails() {
	enter_copy
	edit '/^int ktwheel_advance(/s/uint64_t/uint32_t/' userlib/include/ktwheel.h \
		userlib/timers/*.c
	expect_verdict 1
	expect_output "function int ktwheel_advance" "parameter 2 .*changed"
}

test_additions_and_private_changes_pass() {
	enter_copy
	append_field
	edit '/^#define KTWHEEL_VERSION_MINOR/s/$/1/' userlib/include/ktwheel.h
	edit 's/^struct ktwheel {/&\n\tlong private_field;/' userlib/timers/*.h
	echo 'int ktwheel_added(void); int ktwheel_added(void) { return 0; }' >userlib/timers/added.c
	echo 'KTWHEEL_ADDED { global: ktwheel_added; };' >>userlib/libktwheel.map
	expect_verdict 0
	grep -q "name='ktwheel_added'" build/abi/libktwheel.abi
}

test_reordered_field_fails_even_beside_an_appended_one() {
	enter_copy
	append_field
	edit '/^struct ktwheel_status {/,/^};/{/ timeout_ns;/{h;d};/ period_ns;/G}' \
		userlib/include/ktwheel.h
	expect_verdict 1
	expect_output "period_ns' offset changed"
}

test_changes_to_the_device_and_to_constants_fail() {
	enter_copy
	edit '/^struct ktw_reserve {/,/^};/{/ first;/{h;d};/ count;/G}' uapi/linux/ktwheel.h
	edit '/^#define KTW_IOC_MAGIC/s/0x../0x01/' uapi/linux/ktwheel.h
	edit '/^#define KTWHEEL_EXCLUSIVE/s/<< 9/<< 10/' userlib/include/ktwheel.h
	edit 's/KTWHEEL_ENGINE_AUTO = 3/KTWHEEL_ENGINE_AUTO = 4/' userlib/include/ktwheel.h
	expect_verdict 1
	expect_output "first' offset changed" is_KTW_IOC_ADD is_KTWHEEL_EXCLUSIVE KTWHEEL_ENGINE_AUTO
}

run_cases "$@"
