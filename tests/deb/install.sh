#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Install the packages.

# shellcheck source=tests/deb/guest.sh
. ./guest.sh

test_userspace_installs_without_the_module() {
	dpkg -i lib*.deb ktwheel-{doc,tools}_*.deb python3-*.deb
	expect_status 1 ktwheel doctor
	expect_output '^problem: .*not installed'
}

test_docs_and_changelog_are_installed() {
	ls /usr/share/doc/ktwheel/{CHANGELOG.md,docs/install.md} /usr/share/doc/libktwheel1/changelog.gz
}

test_dkms_builds_the_module() {
	tar -xf ccache.tar -C / --no-same-owner
	dpkg -i ktwheel-dkms_*.deb
	expect_status 0 dkms status ktwheel
	expect_output "^ktwheel/$(<VERSION), $(uname -r), .*: installed"
}

test_usable_without_a_reboot() {
	useradd --groups ktwheel member
	useradd outsider
	expect_loaded "$(<VERSION)"
}

test_python_package_uses_the_module() {
	expect_status 0 as member python3 -c 'import ktwheel, os
array = ktwheel.Array(8)
array.set(7, 0)
print(array.read(), os.readlink(f"/proc/self/fd/{array.fileno()}"))'
	expect_output '^\[7\] /dev/ktwheel$'
}

test_echo_example_builds() {
	# shellcheck disable=SC2046 # split on purpose
	cc -o echo "$EXAMPLES/echo.c" $(pkg-config --cflags --libs ktwheel)
}

test_sample_unit_can_be_enabled() {
	cp "$EXAMPLES/ktwheel-example.service" /etc/systemd/system
	systemctl enable ktwheel-example
}

run_cases
