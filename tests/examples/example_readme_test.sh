#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The README's example is hello.c, which is compiled and run by the other tests.

# shellcheck source=tests/tap.sh
. tests/tap.sh

test_readme_quotes_hello() {
	local quoted

	quoted=$(awk '/^```c$/ { inside = 1; next } inside && /^```/ { exit } inside' README.md)
	expect_equal "$quoted" "$(sed -n '/^#include/,$p' userlib/examples/hello.c)"
}

run_cases "$@"
