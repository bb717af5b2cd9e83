#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The runner itself: no way of going wrong may add up to a pass.

. tests/tap.sh

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# given RUN SCRIPT: a program with that text takes part in that run of the current case.
given() {
	results=$scratch/${FUNCNAME[1]}
	printf '#!/bin/sh\n%s\n' "$2" >"$scratch/program"
	chmod +x "$scratch/program"
	tests/check-ktap "$results/$1/suite" tests/run-programs "$scratch/program"
}

# expect_total STATUS LINE [EXCUSE]
expect_total() {
	expect_status "$1" tests/summarize "$results" "${3-}"
	expect_equal "${output##*$'\n'}" "$2"
}

test_nested_results_are_counted() {
	given one 'echo 1..3; echo ok 1 a; echo ok 2 - b; echo not ok 3 c; exit 1'
	expect_total 1 '2 passed, 1 failed'
	expect_output '^FAIL program:c'
}

test_short_or_absent_plan_fails() {
	given short 'echo 1..2; echo ok 1 a'
	given absent 'echo ok 1 a'
	given silent true
	expect_total 1 '2 passed, 3 failed'
}

test_crash_after_the_last_result_fails() {
	given one 'echo 1..1; echo ok 1 a; kill -SEGV $$'
	expect_total 1 '1 passed, 1 failed'
}

test_timeout_fails() {
	TIME_LIMIT=1 given one 'echo 1..1; exec sleep 60'
	expect_total 1 '0 passed, 1 failed'
	expect_output TIMEOUT
}

test_failing_guest_fails_its_passing_tests() {
	given one 'echo 1..1; echo ok 1 a'
	tests/check-ktap "$results/one/suite" sh -c "tests/run-programs $scratch/program; exit 125"
	expect_total 1 '1 passed, 1 failed'
}

test_skip_is_dropped_if_the_test_ran_elsewhere() {
	given one 'echo 1..1; echo "ok 1 a # SKIP wrong mode"'
	given two 'echo 1..1; echo ok 1 a'
	given three 'exit 4'
	expect_total 0 '1 passed, 0 failed'
}

test_skip_everywhere_fails_unless_excused() {
	given one 'echo 1..2; echo ok 1 a; echo "ok 2 b # SKIP needs the checker"'
	expect_total 1 '1 passed, 1 failed'
	expect_total 0 '1 passed, 0 failed, 1 skipped' narrowed
	expect_output '^SKIP program:b'
}

test_pass_without_the_checker_kernel_prints_one_line() {
	given one 'echo 1..2; echo ok 1 a; echo "ok 2 b # SKIP needs the checker kernel"'
	expect_status 0 tests/summarize "$results" checker
	expect_equal "$output" '1 passed, 0 failed, 1 skipped'
	given two 'echo 1..1; echo "ok 1 c # SKIP no device"'
	expect_total 1 '1 passed, 1 failed, 1 skipped' checker
}

test_run_that_cannot_be_built_fails() {
	results=$scratch/unbuilt
	RESULTS=$results expect_status 123 tests/run no-such-run nor-this
	expect_total 1 '0 passed, 2 failed'
}

test_nothing_but_skips_is_no_pass() {
	given one 'echo 1..1; echo "ok 1 a # SKIP no device"'
	expect_total 1 '0 passed, 0 failed, 1 skipped' narrowed
}

test_native_variant_may_leave_its_test_to_the_modules() {
	given native 'echo 1..2; echo "ok 1 f.user.a # SKIP needs a guest"; echo ok 2 f.user.b'
	given guest 'echo 1..2; echo ok 1 f.kernel.a; echo "ok 2 f.kernel.b # SKIP no device"'
	expect_total 1 '2 passed, 1 failed'
	expect_output '^FAIL program:f.kernel.b ran nowhere'
}

run_cases "$@"
