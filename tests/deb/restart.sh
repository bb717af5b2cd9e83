#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# A sandboxed service crashes, and its timers wait for it in systemd's descriptor store.

# shellcheck source=tests/deb/guest.sh
. ./guest.sh

UNIT=/run/systemd/system/restart.service
LOG=/run/restart.log

# logged LABEL: the rest of each line of the service's that starts with it.
logged() {
	sed -n "s/^$1 //p" $LOG
}

test_service_is_restarted_after_its_crash() {
	install restart-service /usr/local/bin
	grep -v '^Type=\|^ExecStart=' "$EXAMPLES/ktwheel-example.service" >$UNIT
	cat >>$UNIT <<-EOF
		[Service]
		ExecStart=/usr/local/bin/restart-service
		StandardOutput=append:$LOG
		NotifyAccess=main
		FileDescriptorStoreMax=1
		Restart=on-abnormal
		RestartSec=2
	EOF
	systemctl start restart
	await_line '^left' $LOG
	expect_equal "$(logged set | wc -l)" 2
}

test_successor_finds_every_deadline() {
	expect_equal "$(logged found | wc -l)" 2
	expect_equal "$(logged found)" "$(logged set)"
}

test_timer_that_fell_due_meanwhile_is_waiting() {
	expect_equal "$(logged expired)" 0
}

test_later_timer_keeps_its_deadline() {
	expect_equal "$(logged left)" "$(logged set | tail -n 1)"
}

test_array_goes_when_the_service_has_ended() {
	await_line '^0$' /sys/module/ktwheel/parameters/live_wheels
}

run_cases
