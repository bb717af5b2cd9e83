#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The README's examples are hello.c and limit.c, which are compiled and run by the other tests.

# shellcheck source=tests/tap.sh
. tests/tap.sh

# expect_quoted NUMBER FILE: the README's NUMBERth block of C is the example FILE.
expect_quoted() {
	local quoted

	quoted=$(awk -v wanted="$1" '/^```/ { inside = /^```c$/ && ++seen == wanted; next } inside' \
		README.md)
	expect_equal "$quoted" "$(sed -n '/^#include/,$p' "userlib/examples/$2")"
}

test_readme_quotes_hello() {
	expect_quoted 1 hello.c
}

test_readme_quotes_limit() {
	expect_quoted 2 limit.c
}

run_cases "$@"
