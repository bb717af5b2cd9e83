#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# `ktwheel ls` and `ktwheel doctor` say why a timer was late. Runs in a counted guest.

. tests/tap.sh
. tests/tool/holder.sh
[[ ${KTWHEEL_TEST_GUEST-} ]] || fail "this test changes the machine, so it runs only in a guest"

budget=/sys/module/ktwheel/parameters/max_user_cpu_percent
MS='[0-9.]+ms'
STALL='[0-9]+\.[0-9]+ ?s'

test_a_wheel_that_is_not_read_is_named_then_and_afterwards() {
	local wheel

	hold server
	wheel="wheel $(fdinfo id) of process $pid \(server\)"
	sleep 3
	expect_status 0 "$ktwheel" ls
	expect_output "^ *$pid +$busy .* $MS +$MS +$STALL +0.0ms +[0-9]+K"
	expect_status 0 "$ktwheel" doctor
	expect_output "^warning: $wheel is not being read: .* $STALL$" '^fix: .*event loop'
	expect_equal "$(grep -c ^warning <<<"$output")" 1

	echo dispatch >&"${HOLDER[1]}"
	read -r <&"${HOLDER[0]}"
	expect_status 0 "$ktwheel" ls
	expect_output "^ *$pid +$busy .* $MS +$STALL +0.0ms +0.0ms +[0-9]+K"
	expect_status 0 "$ktwheel" doctor
	expect_output "^warning: $wheel was not read for a while: .* $STALL$"
}

test_a_wheel_that_is_read_in_time_gets_no_warning() {
	hold server
	echo dispatch >&"${HOLDER[1]}"
	read -r <&"${HOLDER[0]}"
	sleep 3
	expect_status 0 "$ktwheel" doctor
	expect_equal "$(cut -d : -f 1 <<<"$output")" ok
}

test_a_wheel_that_the_budget_holds_back_is_named() {
	local restore give_up

	restore="echo $(<$budget) >$budget; chmod $(stat -c %a /dev/ktwheel) /dev/ktwheel"
	echo 1 >$budget
	chmod 666 /dev/ktwheel
	start_holder "${as_nobody[@]}" "$BUILD/tests/tool/crowd"
	# shellcheck disable=SC2064 # the variable is local
	trap "stop_holder; $restore" EXIT

	# The budget is charged only for time taken from another user, as this loop is.
	give_up=$((SECONDS + 5))
	until (($(fdinfo held-back-ns) >= 10000000)); do
		((SECONDS < give_up)) || fail "the wheel was not held back"
	done
	expect_status 0 "$ktwheel" ls
	expect_output "^ *$pid +$busy .* ([1-9][0-9]+\.[0-9]ms|$STALL) +[0-9]+K" ' 1 of [0-9]+$'
	expect_status 0 "$ktwheel" doctor
	expect_output "^warning: wheel $(fdinfo id) of process $pid \(crowd\) .*held back .* budget" \
		'^fix: .*max_user_cpu_percent'
}

run_cases "$@"
