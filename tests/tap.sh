# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# TAP for tests written in bash. Sourced, not run.
#
# A case is a function whose name starts with "test_". It runs in a subshell, and fails at its
# first failing command.

fail() {
	echo "$*" >&2
	exit 1
}

# expect_status STATUS COMMAND...: leaves all that the command printed in $output.
expect_status() {
	local status=0

	output=$("${@:2}" 2>&1) || status=$?
	echo "$output"
	((status == $1)) || fail "${*:2}: exit status $status, not $1"
}

# expect_output PATTERN...: each extended regular expression matches a line of $output.
expect_output() {
	local pattern

	for pattern; do
		grep -qE -- "$pattern" <<<"$output" || fail "no line matches: $pattern"
	done
}

expect_equal() {
	[[ $1 == "$2" ]] || fail "got:"$'\n'"$1"$'\n'"expected:"$'\n'"$2"
}

# run_cases [-t CASE]: runs the calling script's cases in the order written.
run_cases() {
	local cases name log number=0 failed=0

	mapfile -t cases < <(sed -n "s/^test_\(${2:-[a-z0-9_]*}\)() {\$/\1/p" "$0")
	echo "TAP version 13"
	echo "1..${#cases[@]}"
	log=$(mktemp)
	set +e
	for name in "${cases[@]}"; do
		number=$((number + 1))
		# Not the condition of an `if`, in which bash would ignore -e.
		(
			set -eEu -o pipefail
			shopt -s inherit_errexit
			trap 'echo "failed at line $LINENO: $BASH_COMMAND" >&2' ERR
			"test_$name"
		) >"$log" 2>&1
		# shellcheck disable=SC2181
		if (($? == 0)); then
			echo "ok $number $name"
		else
			tail -n 50 "$log" | sed 's/^/# /'
			echo "not ok $number $name"
			failed=1
		fi
	done
	rm "$log"
	return $failed
}
