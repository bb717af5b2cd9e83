#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# `ktwheel next`: its output, its options and its exit status.

. "$(dirname "$0")/../tap.sh"

next() {
	"${BUILD:-build}/bin/ktwheel" next "$@"
}

test_prints_five_local_times_with_offset_and_weekday() {
	expect_equal "$(TZ=Europe/Berlin next --from @1711670400 '30 2 * * *')" \
		"2024-03-29T02:30:00+01:00 Fri
2024-03-30T02:30:00+01:00 Sat
2024-03-31T03:00:00+02:00 Sun
2024-04-01T02:30:00+02:00 Mon
2024-04-02T02:30:00+02:00 Tue"
}

test_starts_from_now() {
	local before first

	before=$(date +%s)
	first=$(next --unix --count 1 '* * * * * *')
	((before < first && first <= $(date +%s) + 1))
}

test_a_short_interval_starts_from_now_too() {
	local before first

	before=$(date +%s.%N)
	first=$(next --unix --count 1 '@every 1ms')
	printf '%s\n' "$before" "$first" | sort -c -n
}

test_the_prefix_overrides_the_zone() {
	expect_equal "$(next --zone Asia/Tokyo --from @0 --count 1 'TZ=Africa/Monrovia @daily')" \
		'1970-01-01T00:00:00-00:44:30 Thu'
	expect_equal "$(TZ=Nowhere next --from @0 --count 1 'TZ=UTC @daily')" \
		'1970-01-02T00:00:00+00:00 Fri'
}

test_fractions_of_a_second() {
	expect_equal "$(next --unix --from @-1 --count 3 '@every 750ms')" $'-0.25\n0.5\n1.25'
	expect_equal "$(next -z UTC -f @0 -n 1 '@every 1ms')" '1970-01-01T00:00:00.001+00:00 Thu'
}

test_from_takes_what_is_printed() {
	local options first second

	for options in '-z Europe/Berlin -f @1729989000' '-z Africa/Monrovia -f @0' '-u -f @-1900'; do
		# shellcheck disable=SC2086 # split on purpose
		{ read -r first && read -r second; } < <(next $options -n 2 '@every 30m0.25s')
		# shellcheck disable=SC2086
		expect_equal "$(next $options --from "$first" -n 1 '@every 30m0.25s')" "$second"
	done
}

test_from_takes_a_date_or_a_local_time_in_the_chosen_zone() {
	local from

	for from in 2024-07-01 ' 2024-07-01 mon' 2024-07-01T00:00 $'2024-07-01 00:00:00\r' \
		2024-06-30t22:00z '2024-06-30 17:00:00 -0500' 1719784800; do
		expect_equal "$(next -z Europe/Berlin -u -n 1 -f "$from" '@every 1s')" 1719784801
	done
	expect_equal "$(next -z UTC -u -n 1 -f 2024-07-01 'TZ=+02 @every 1s')" 1719784801
	# The clocks skip the first of these times, and show the second twice.
	expect_equal "$(next -z Europe/Berlin -n 1 -f 2024-03-31T02:30 '@every 1s')" \
		'2024-03-31T03:00:01+02:00 Sun'
	expect_equal "$(next -z Europe/Berlin -n 1 -f 2024-10-27T02:30 '@every 1s')" \
		'2024-10-27T02:30:01+02:00 Sun'
}

test_a_bad_from_is_refused_with_its_cause() {
	local from cause

	while IFS='|' read -r from cause; do
		expect_status 2 next --from "$from" @daily
		expect_output "--from: .*$cause"
	done <<-EOF
		2023-02-29|not a day
		2024-07-01T24:00|time of day
		2024-07-01T12:00+1|offset
		2024-07-01 Tue|wrong weekday
		0000-01-01|outside the years
		20240701|not like
		01/02/2024|not like
	EOF
}

test_json() {
	expect_equal "$(next --json -z +01 -f @0 -n 2 '@every 1.5s')" \
		'{"zone": "+01", "warning": null, "times": [{"time": "1970-01-01T01:00:01.5+01:00", '\
'"unix": 1.5}, {"time": "1970-01-01T01:00:03+01:00", "unix": 3}]}'
	output=$(next --json -z UTC '*/120 * 30 2 *' 2>/dev/null)
	expect_output '^\{"zone": "UTC", "warning": "minute: [^"]*", "times": \[\]\}$'
}

test_never() {
	expect_status 0 next '0 0 30 2 *'
	expect_equal "$output" never
}

test_a_bad_spec_is_explained_on_stderr() {
	expect_status 2 next '0 24 * * *'
	expect_equal "$output" 'ktwheel next: hour: 24 is outside 0-23'
	expect_equal "$(next '0 24 * * *' 2>/dev/null)" ''
}

test_a_warning_goes_to_stderr_and_is_no_failure() {
	expect_status 0 next '*/120 * * * *'
	expect_output '^ktwheel next: warning: minute: .*hourly.*@every 120m'
	expect_equal "$(next -z UTC -u -f @0 -n 2 '*/120 * * * *' 2>/dev/null)" $'3600\n7200'
	expect_equal "$(next '*/60 * * * *' 2>&1 >/dev/null)" ''
}

test_never_follows_the_last_year() {
	expect_equal "$(next --zone -08 --from @0 '0 0 12 1 1 ? 2040')" \
		$'2040-01-01T12:00:00-08:00 Sun\nnever'
}

test_bad_arguments_are_named() {
	expect_status 2 next --zone Mars/Olympus 'TZ=UTC @daily'
	expect_output 'Mars/Olympus is unknown'
	expect_status 2 next --count 0 @daily
	expect_output "--count: '0'"
	expect_status 2 next --from 12 @daily
	expect_output "--from: '12'"
	expect_status 2 next --from @99999999999999999999 @daily
	expect_status 2 next @every 5m
	expect_output 'one SPEC, in quotes'
	expect_status 2 next --frob @daily
	expect_output frob --help
}

test_help() {
	expect_status 0 next --help
	expect_output '^Usage: ktwheel next'
}

test_the_end_of_time_and_a_full_disk_are_failures() {
	local status=0

	expect_status 1 next --zone UTC --from @253402300000 @daily
	expect_output 'after the year 9999'
	next --count 2000000000 '* * * * * *' >/dev/full || status=$?
	expect_equal $status 1
}

run_cases "$@"
