#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# `ktwheel ls`, against real wheels. Runs in a guest.

. tests/tap.sh
. tests/tool/holder.sh

parameters=/sys/module/ktwheel/parameters
TIMES='( +[0-9.]+m?s){4}'

test_no_wheels_is_an_empty_list() {
	expect_status 0 "$ktwheel" ls
	expect_equal "$(xargs <<<"$output")" \
		"PID FD WHEEL CLOCK TICK PENDING ARMED UNREAD FIRED LATE READ OLDEST HELD MEMORY USER COMMAND"
	expect_status 0 "$ktwheel" ls --json
	expect_equal "$output" "[]"
}

test_table_has_a_row_for_each_wheel() {
	hold "my server"
	expect_status 0 "$ktwheel" ls
	expect_equal "$(grep -c 'my server$' <<<"$output")" 2
	expect_output "^ *$pid +$idle +[0-9]+ monotonic +1ms( +0){4}( +0.0ms){4} +[0-9]+K root " \
		"^ *$pid +$busy +$(fdinfo id) boottime +0.25ms +7 +5 +2 +3$TIMES +[0-9]+K root "
}

test_json_has_every_counter_of_fdinfo() {
	local name value

	hold server
	expect_status 0 "$ktwheel" ls --json
	expect_output '^\[$' "^  \{\"pid\": $pid, \"fd\": $idle, .*\},$" '^\]$'
	output=$(sed -n 3p <<<"$output")
	expect_output "^  \{\"pid\": $pid, \"fd\": $busy, \"command\": \"server\", .*\}$"
	while IFS=$':\t' read -r name value; do
		case $name in
		id) name=wheel ;;
		account) name=uid ;;
		clock) value=\"$value\" ;;
		oldest-unread-ns) value='[1-9][0-9]*' ;;
		esac
		expect_output "\"${name//-/_}\": $value,"
	done < <(sed -n 's/^ktwheel-//p' "/proc/$pid/fdinfo/$busy")
}

test_a_pid_selects_one_process() {
	hold server
	expect_status 0 "$ktwheel" ls "$pid"
	expect_equal "$(grep -c "^ *$pid " <<<"$output")" 2
	expect_status 0 "$ktwheel" ls --json 1
	expect_equal "$output" '[]'
	expect_status 1 "$ktwheel" ls 99999999
	expect_output 'no process 99999999'
	expect_status 1 "${as_nobody[@]}" "$ktwheel" ls "$pid"
	expect_output "cannot inspect process $pid"
}

test_totals_count_each_wheel_once_for_the_user_who_opened_it() {
	local timers wheels_cap timers_cap

	hold server
	timers=$(fdinfo reserved)
	wheels_cap=$(<$parameters/max_user_wheels) timers_cap=$(<$parameters/max_user_timers)
	# One more wheel of root's, which the tool inherits twice over.
	exec 7<>/dev/ktwheel 8<&7
	expect_status 0 "$ktwheel" ls "$pid"
	expect_output '^USER +WHEELS +TIMERS +TARGETS$' \
		"^root +3 of $wheels_cap +$timers of $timers_cap +0 of [0-9]+$"
	expect_status 0 "${as_nobody[@]}" "$ktwheel" ls --json
	expect_output "\"uid\": 0, \"user\": \"root\", \"user_wheels\": 1, " \
		"\"max_user_wheels\": $wheels_cap, \"user_timers\": 0, "
}

test_each_user_has_a_total() {
	local mode

	mode=$(stat -c %a /dev/ktwheel)
	chmod 666 /dev/ktwheel
	start_holder setpriv --reuid 4321 --regid 4321 --clear-groups "$BUILD/tests/tool/hold" server
	chmod "$mode" /dev/ktwheel
	exec 7<>/dev/ktwheel
	expect_status 0 "$ktwheel" ls
	expect_output 'K 4321 +server$' '^root +1 of ' '^4321 +2 of '
	expect_status 0 "$ktwheel" ls "$pid"
	expect_equal "$(grep -c root <<<"$output")" 0
}

test_stopped_timers_are_not_pending() {
	hold server 10000
	expect_status 0 "$ktwheel" ls
	expect_output "^ *$pid +$idle +[0-9]+ monotonic +1ms +0 "
	expect_status 0 "$ktwheel" ls --json
	expect_output "\"fd\": $idle, .*\"reserved\": [0-9]{5}, \"pending\": 0,"
}

test_an_older_module_gets_a_message_with_its_users() {
	local proc

	hold server
	proc=$(mktemp -d)
	mkdir -p "$proc"/{self,7/fd,7/fdinfo}
	ln -s /dev/ktwheel "$proc/7/fd/3"
	echo old >"$proc/7/comm"
	grep -v ^ktwheel-held-back "/proc/$pid/fdinfo/$busy" >"$proc/7/fdinfo/3"
	expect_status 1 unshare -m sh -c "mount --bind $proc /proc && $ktwheel ls"
	expect_output 'module is older.*reload' '^ +7 old$'
	expect_equal "$(wc -l <<<"$output")" 2
}

# expect_name NAME IN_TABLE IN_JSON
expect_name() {
	hold "$1"
	expect_equal "$("$ktwheel" ls | sed -n '2s/.*[0-9]K root *//p')" "$2"
	expect_equal "$("$ktwheel" ls --json | sed -n '2s/.*"command": \(.*\), "clock.*/\1/p')" "$3"
}

test_controls_in_a_name_are_escaped() {
	expect_name $'\e[2J\n"\\%n\x7f\n' '\x1b[2J\x0a"\x5c%n\x7f\x0a' \
		'"\u001b[2J\u000a\u0022\u005c%n\u007f\u000a"'
}

test_json_keeps_unicode_and_replaces_other_bytes() {
	expect_name $'\xc3\xa9\xf0\x9f\x98\x80\xff\xc3' '\xc3\xa9\xf0\x9f\x98\x80\xff\xc3' \
		'"\u00e9\ud83d\ude00\ufffd\ufffd"'
}

test_processes_of_other_users_are_mentioned() {
	hold server
	expect_status 0 "${as_nobody[@]}" "$ktwheel" ls --json
	expect_output '^\[\]$' 'processes were not inspected.*root'
}

test_absent_proc_is_an_error() {
	expect_status 1 unshare -m sh -c "umount -l /proc && $ktwheel ls"
	expect_output 'cannot read /proc'
}

run_cases "$@"
