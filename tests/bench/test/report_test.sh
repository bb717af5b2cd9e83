#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The benchmark's report, from figures that are made up here.

. tests/tap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

report() {
	PYTHONPATH=tests/bench python3 -B -m report "$@"
}

# publish ROW...: leaves the refreshed page in $output.
publish() {
	printf '%s\n' mode,peer,metric,timers,value "$@" >"$work/results.csv"
	report publish --output "$work" "$work/page.md"
	output=$(<"$work/page.md")
}

new_page() {
	rm -rf "$work/page"
	printf 'before\n<!-- bench: targets -->\nstale\n<!-- end -->\nafter\n' >"$work/page.md"
}

test_a_target_is_met_up_to_its_limit() {
	new_page
	publish counted,ktwheel-keyed,add,100000,1000 counted,timerfd,add,100000,5000 \
		counted,ktwheel-object,refresh,100000,30
	expect_output '^before$' 'keyed add .* 5\.00.* met ' 'at most 30 .* met ' '^after$'
	[[ $output != *stale* ]]
	python3 -c 'import sys, xml.dom.minidom as xml; xml.parse(sys.argv[1])' \
		"$work/page/cost-counted.svg"
}

test_a_partial_run_replaces_only_its_figures() {
	new_page
	publish counted,ktwheel-keyed,add,100000,1000 counted,timerfd,add,100000,5000
	publish counted,ktwheel-keyed,add,100000,1001
	expect_output 'keyed add .* 1,001 against 5,000 .*missed'
}

test_nanoseconds_do_not_settle_a_limit_in_instructions() {
	new_page
	publish native,ktwheel-object,refresh,100000,10 native,libev,refresh,100000,30
	expect_output 'cheaper than libev .* ns, native .* met '
	[[ $output != *'at most 30'* ]]
}

test_a_failed_measurement_fails_the_run_and_leaves_no_figure() {
	printf '#!/bin/sh\necho refresh 1\necho measure: timer 7 fired early\nexit 1\n' >"$work/measure"
	chmod +x "$work/measure"
	expect_status 1 report run --program "$work/measure" --output "$work/run" --modes native \
		--workloads ' Refresh ' --peers LIBEV --sizes 1e3
	expect_output 'native libev change 1000 FAILED.*timer 7 fired early'
	expect_equal "$(wc -l <"$work/run/results.csv")" 1
}

test_an_unknown_name_is_refused_with_the_choices() {
	expect_status 2 report run --program true --output "$work/run" --peers libfoo
	expect_output "'libfoo' is not one of: .*timerfd"
}

run_cases "$@"
