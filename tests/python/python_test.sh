#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Runs the Python package's tests on the copy that pip installed.

build=$(realpath "${BUILD:-build}")
export PYTHONPATH="$build/python"

if [ -n "$KTWHEEL_TEST_GUEST" ]; then
	export PYTHONHOME="$build/python-for-guest"
	exec "$PYTHONHOME/python" -S tests/python/tap.py "$@"
fi
# Development mode checks each use of Python's allocator.
KTWHEEL_ENGINE=user exec "${PYTHON:-/usr/bin/python3}" -B -X dev tests/python/tap.py "$@"
