#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The benchmark's report, from figures that are made up here.

. tests/tap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

report() {
	PYTHONPATH=tests/bench python3 -B -m report "$@"
}

# publish ROW...: refreshes two pages, and leaves them in $output.
publish() {
	printf '%s\n' mode,peer,metric,timers,value "$@" >"$work/results.csv"
	echo 'an abacus' >"$work/machine.txt"
	report publish --output "$work" "$work/page.md" "$work/readme.md" || return
	output=$(cat "$work/page.md" "$work/readme.md")
}

# new_pages BLOCK [BLOCK-OF-THE-README]
new_pages() {
	rm -rf "$work/page"
	printf 'before\n<!-- bench: %s -->\nstale\n<!-- end -->\nafter\n' "$1" >"$work/page.md"
	printf '<!-- bench: %s -->\nstale\n<!-- end -->\n' "${2-machine}" >"$work/readme.md"
}

test_a_partial_run_replaces_only_its_figures() {
	new_pages servers-counted
	publish counted,keyed,add,100000,500 counted,timerfd,add,100000,6600
	expect_output '^before$' '^after$' '^an abacus$' 'keyed +\| +500 ' 'timerfd +\| +6,600 '
	[[ $output != *stale* ]]
	publish counted,keyed,add,100000,551
	expect_output 'keyed +\| +551 ' 'timerfd +\| +6,600 '
}

test_the_chart_gives_shares_of_libev() {
	new_pages servers-native
	publish native,user-array,churn,1000000,50 native,user-object,churn,1000000,300 \
		native,libev,{churn,add},1000000,200
	output=$(<"$work/page/native.svg")
	expect_output '>churn<' '>0\.25<' '>1\.50<'
	[[ $output != *'>add<'* ]]
}

test_the_readme_gets_counted_figures_of_the_usual_size() {
	new_pages servers-counted summary
	publish counted,array,keepalive-random,{100000\,111,1000\,222} \
		native,array,keepalive-random,100000,333 counted,libev,keepalive-random,100000,444 \
		counted,{limit,lazy-timer},limit-200us,1,555 \
		counted,{leases,shared-heap},lease-renew,100000,666
	expect_output '222 at 1,000, 111 at 100,000'
	output=$(<"$work/readme.md")
	expect_output 'timeouts .* libev +\| +111 \| +444 \|' 'limits .* 555 ' 'leases .* 666 '
}

test_a_table_that_the_run_lacks_changes_no_page() {
	new_pages servers-counted busy
	expect_status 1 publish counted,object,add,100000,111
	expect_output 'lacks: busy'
	grep -q stale "$work/page.md"
}

test_a_failed_measurement_fails_the_run_and_leaves_no_figure() {
	printf '#!/bin/sh\necho churn 1\necho measure: timer 7 fired early\nexit 1\n' >"$work/measure"
	chmod +x "$work/measure"
	expect_status 1 report run --program "$work/measure" --output "$work/run" --modes native \
		--workloads ' Churn ' --peers LIBEV --sizes 1e3
	expect_output 'native libev churn 1000 FAILED.*timer 7 fired early'
	expect_equal "$(wc -l <"$work/run/results.csv")" 1
}

test_a_native_figure_is_the_least_run_less_the_least_loop() {
	printf '%s\n' '50 9' '40 12' '47 10' >"$work/runs"
	cat >"$work/measure" <<-EOF
		#!/bin/sh
		read -r whole loop <"$work/runs" && sed -i 1d "$work/runs"
		echo churn \$whole && echo churn-loop \$loop
	EOF
	chmod +x "$work/measure"
	expect_status 0 report run --program "$work/measure" --output "$work/run" --modes native \
		--workloads churn --peers libev
	expect_output 'libev +\| 31\.0 \+10 \|'
}

test_an_unknown_name_is_refused_with_the_choices() {
	expect_status 2 report run --program true --output "$work/run" --peers libfoo
	expect_output "'libfoo' is not one of: .*timerfd"
}

run_cases "$@"
