# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Searching the states of tests/model/$MODEL.pml. Sourced, not run.

. tests/tap.sh

# search NUMBER HASH-BITS [VARIABLE=VALUE]: a process may stall anywhere, so -E accepts any end.
search() {
	expect_status 0 env -C "$BUILD/tests/model/$MODEL" LEFT_OUT="$1" "${@:3}" \
		./verifier -E -n -m100000 -w"$2"
}

holds() {
	if [[ ${KTWHEEL_TEST_LARGE_MODELS-} ]]; then
		search 0 26 LARGE=1
	else
		search 0 22
	fi
	expect_output 'errors: 0$' 'states, stored'
	[[ ! $output =~ 'not completed'|'depth too small' ]] || fail "the search was cut short"
}

# without STEP [ASSERTION]: the assertion is $FAULT unless given.
without() {
	search "$(awk -v step="$1" '$2 == step { print $3 }' "$BUILD/tests/model/$MODEL/symbols")" 19
	expect_output "assertion violated .*${2:-$FAULT}"
}
