#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The tool's help, version and exit statuses.

. tests/tap.sh
ktwheel=$BUILD/bin/ktwheel

test_version() {
	expect_equal "$("$ktwheel" --version)" "ktwheel $(<VERSION)"
}

test_help_goes_to_standard_output() {
	local command

	for command in ls doctor next; do
		output=$("$ktwheel" --help)
		expect_output "\b$command\b"
		output=$("$ktwheel" "$command" --help)
		expect_output "ktwheel $command"
	done
}

test_misuse_exits_2_and_names_the_word() {
	local words

	expect_status 2 "$ktwheel"
	for words in frob --frob 'ls frob' 'ls 1 frob' 'ls --frob' 'doctor frob' 'doctor --frob'; do
		# shellcheck disable=SC2086 # split on purpose
		expect_status 2 "$ktwheel" $words
		expect_output frob
		# shellcheck disable=SC2086
		expect_equal "$("$ktwheel" $words 2>/dev/null || true)" ""
	done
}

test_lost_output_is_a_failure() {
	expect_status 1 sh -c "$ktwheel ls >/dev/full"
	expect_status 1 sh -c "$ktwheel --version >/dev/full"
}

run_cases "$@"
