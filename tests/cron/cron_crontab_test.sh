#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# `ktwheel next --crontab`: crontabs as people save them.

. "$(dirname "$0")/../tap.sh"

sample=$(dirname "$0")/sample.crontab
# shellcheck disable=SC2016 # the text of a command
jobs='5	2024-01-01T00:17:00+00:00 Mon	root\tcd / && run-parts --report /etc/cron.hourly
6	2024-01-01T09:30:00+00:00 Mon	notify "Café at 9:30" # standup
7	reboot	/usr/bin/warm-cache
9	2024-01-15T00:00:00+09:00 Mon	save --to=/srv/$(date +\%F)
10	2024-02-01T00:00:00+09:00 Thu	rotate
11	never	never-run'

check() {
	"${BUILD:-build}/bin/ktwheel" next --zone UTC --from 2024-01-01 --crontab "$@"
}

test_prints_each_job_with_its_line_and_next_time() {
	expect_status 0 check "$sample"
	expect_equal "$output" "$jobs"
}

test_the_way_that_it_was_saved_makes_no_difference() {
	local edit

	for edit in 's/$/\r/' '1s/^/\xef\xbb\xbf/' 's/$/ \t/' 's/^/ /' 's/^30 9/30\xc2\xa0 9/' \
		's/CRON_TZ=\(.*\)/cron_tz = "\1"/' 's/@reboot/@REBOOT/; s/MON-FRI/mon-fri/' \
		's/^[0-9@]/-&/'; do
		expect_equal "$(sed "$edit" "$sample" | check - 2>&1)" "$jobs"
	done
	expect_equal "$(head -c -1 "$sample" | check - 2>&1)" "$jobs"
	expect_equal "$(tr '\n' '\r' <"$sample" | check - 2>&1)" "$jobs"
}

test_a_day_field_that_starts_with_a_star_needs_both_to_match() {
	expect_status 0 check - <<<$'0 0 */2 * 2 both\n0 0 1-31/2 * 2 either\n0 0 4-31 * */3 both'
	expect_equal "$(cut -c 1-12 <<<"$output")" $'1\t2024-01-09\n2\t2024-01-02\n3\t2024-01-06'
}

test_only_cron_tz_sets_the_zone_and_an_empty_one_ends_it() {
	expect_status 0 check - <<<$'TZ=+01\n@daily a\nCRON_TZ=+02\n@daily b\nCRON_TZ=\n@daily c'
	expect_equal "$(grep -o '+0.' <<<"$output" | xargs)" '+00 +02 +00'
}

test_bad_lines_are_named_and_the_rest_printed() {
	local file

	file=$(mktemp)
	# shellcheck disable=SC2064 # the variable is local
	trap "rm $file" EXIT
	printf '%b\n' '0 24 * * * a' '@daily b' '0 3 * * *' '0 3 * * /bin/c' 'CRON_TZ=Mars/Olympus' \
		'0 0 12 * * * d' '@daily e\0f' 'backup' '@reboot' '@daily g' >"$file"
	expect_status 2 check "$file"
	expect_output "^$file:1: hour: 24 is outside 0-23$" "^$file:3: .*no command" \
		"^$file:4: .*found 4 fields" "^$file:5: .*Mars/Olympus is unknown.* UTC$" \
		"^$file:6: .*five fields" "^$file:7: .*NUL" "^$file:8: .*found 0 fields" \
		"^$file:9: .*no command"
	expect_equal "$(check "$file" 2>/dev/null | cut -f 1,3)" $'2\tb\n10\tg'
}

test_a_warning_names_its_line_and_is_no_failure() {
	expect_status 0 check - <<<$'\n* 14 * * * a'
	expect_output '^-:2: warning: minute: .*"0 14 \* \* \*"'
}

test_a_command_is_text_with_its_controls_escaped() {
	expect_equal "$(printf '@reboot %%s%%n \e[2J\r\x7f \xc2\x9b \xff \xc3\xa9\n' | check -)" \
		$'1\treboot\t''%s%n \x1b[2J\x0d\x7f \xc2\x9b \xff é'
}

test_a_long_command_is_no_long_spec() {
	expect_equal "$(printf '@reboot %05000d\n0 0 30 2 * %05000d' 0 0 | check - | wc -c)" 10019
}

test_size_is_limited() {
	expect_status 0 check <(printf '%1048576s' '@daily a')
	expect_output '^1	2024-01-02'
	expect_status 2 check <(printf '%1048577s' '@daily a')
	expect_output 'over the limit of 1 MiB'
	expect_status 2 check /dev/zero
}

test_a_file_that_cannot_be_read_is_named() {
	expect_status 2 check /no/such/crontab
	expect_output '/no/such/crontab: No such file'
	expect_status 2 check /
	expect_status 2 check "$sample" @daily
	expect_output 'unexpected argument'
}

test_count_and_unix_apply_to_each_job() {
	expect_equal "$(check - --count 2 --unix <<<'@hourly a')" \
		$'1\t1704070800\ta\n1\t1704074400\ta'
}

test_an_interval_may_be_several_words() {
	expect_equal "$(check - --unix <<<'@every 1h 30m 7z a')" $'1\t1704072600\t7z a'
}

test_json_has_jobs_and_bad_lines() {
	expect_equal "$(check - --json 2>/dev/null <<<$'@daily "é"\n@reboot b\n0 24 * * * c')" '[
  {"line": 1, "command": "\u0022\u00e9\u0022", "reboot": false, "zone": "UTC", '\
'"warning": null, "times": [{"time": "2024-01-02T00:00:00+00:00", "unix": 1704153600}]},
  {"line": 2, "command": "b", "reboot": true, "zone": "UTC", "warning": null, "times": []},
  {"line": 3, "error": "hour: 24 is outside 0-23"}
]'
	expect_equal "$(check /dev/null --json)" '[]'
}

run_cases "$@"
