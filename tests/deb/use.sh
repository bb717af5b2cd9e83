#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# After a reboot, use what was installed.

# shellcheck source=tests/deb/guest.sh
. ./guest.sh

version=$(<VERSION)

test_loaded_after_boot() {
	expect_loaded "$version"
}

test_sample_unit_fires_at_boot_and_after_a_restart() {
	expect_equal "$(systemctl show -P PrivateDevices -P DynamicUser ktwheel-example | xargs)" \
		"yes yes"
	expect_unit_fired 1
	systemctl restart ktwheel-example
	expect_unit_fired 2
}

# expect_needed SETTING DIAGNOSIS: the sample unit fails without that line.
expect_needed() {
	grep -v "^$1=" "$EXAMPLES/ktwheel-example.service" >"/run/systemd/system/no-$1.service"
	echo -e "[Service]\nStandardOutput=file:/run/no-$1" >>"/run/systemd/system/no-$1.service"
	expect_status 1 systemctl start "no-$1"
	output=$(<"/run/no-$1")
	expect_output "^problem: .*$2" "^fix: .*$1="
}

test_doctor_names_each_line_that_the_unit_needs() {
	expect_needed BindPaths hides
	expect_needed DeviceAllow denies
	expect_needed SupplementaryGroups 'not in the group'
}

test_member_runs_the_echo_example() {
	start_echo_server
	expect_hang_up
	expect_status 0 ktwheel ls
	expect_output "^ *$SERVER_PID .* echo$"
}

test_outsider_is_refused() {
	expect_status 1 as outsider timeout 60 ./echo 0 "$IDLE_MS"
	expect_output '[Pp]ermi'
	expect_status 1 as outsider ktwheel doctor
	expect_output '^fix: sudo usermod -aG ktwheel outsider,'
}

run_cases
