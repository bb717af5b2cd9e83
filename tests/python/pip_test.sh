#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Installs the Python package as its users do: outside the checkout, with no library installed.

. tests/tap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
python=$work/venv/bin/python
unset MAKEFLAGS MAKELEVEL BUILD SANITIZE PYTHONPATH KTWHEEL_ENGINE

pip() {
	CFLAGS=-O0 "$python" -m pip "$1" --no-index --no-build-isolation --no-cache-dir "${@:2}"
}

expect_installed() {
	expect_status 0 "$python" -c 'import ktwheel; print(ktwheel.__version__, ktwheel.__file__)'
	expect_output "^$(<VERSION) $work/venv/"
}

test_installs_from_a_git_url() {
	# Debian's pip, setuptools and uvloop serve.
	"${PYTHON:-/usr/bin/python3}" -m venv --system-site-packages --without-pip "$work/venv"
	mkdir "$work/a clone"
	cp -R .gitignore Makefile VERSION module uapi userlib "$work/a clone"
	git -C "$work/a clone" init -q
	git -C "$work/a clone" add .
	git -C "$work/a clone" -c user.name=test -c user.email=test@localhost commit -qm Source
	pip install "git+file://$work/a%20clone#subdirectory=userlib/python"
	expect_installed
}

test_installs_from_a_wheel() {
	pip wheel --wheel-dir "$work" "$work/a clone/userlib/python"
	rm -rf "$work/a clone"
	pip install --force-reinstall "$work"/ktwheel-*.whl
	expect_installed
	KTWHEEL_ENGINE=user "$python" -B tests/python/tap.py
}

test_extension_needs_no_library_and_exports_only_its_entry() {
	local extension=("$work"/venv/lib/*/site-packages/ktwheel/*.so)

	expect_equal "$(readelf -d "${extension[@]}" | grep ktwheel || true)" ""
	expect_equal "$(nm -D --defined-only --format=just-symbols "${extension[@]}")" PyInit__native
}

test_manuals_examples_are_well_typed_and_run() {
	local example

	awk -v to="$work" '/^```python/ { file = to "/example" ++count ".py"; next }
		/^```/ { file = "" } file { print >file }' docs/python.md
	mypy --strict --python-executable "$python" --cache-dir /dev/null "$work"/example*.py
	output=$(for example in "$work"/example*.py; do "$python" "$example"; done)
	expect_output '^the client went silent$' '^gave up$' '^job 7 was abandoned$'
}

test_benchmark_prints_its_two_rows() {
	expect_status 0 "$python" -B tests/bench/python_timeouts.py 100
	expect_output '^. .async with. . [0-9]' '^. .reschedule. . [0-9]'
}

run_cases "$@"
