#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Purge the packages. Then install from source, and uninstall.

# shellcheck source=tests/deb/guest.sh
. ./guest.sh

expect_no_trace() {
	expect_equal "$(find / -xdev -path /srv -prune -o -iname '*ktwheel*' -print)" ""
	expect_equal "$(grep -l ktwheel /lib/modules/*/modules.* /etc/ld.so.cache || true)" ""
}

test_purge_leaves_no_file() {
	systemctl disable ktwheel-example
	rm /etc/systemd/system/ktwheel-example.service
	dpkg-query -Wf '${Package}\n' '*ktwheel*' | xargs dpkg --purge
	expect_no_trace
}

test_install_from_source_with_dkms() {
	rmmod ktwheel
	groupdel ktwheel
	tar -xf source.tar
	make -C source install-userlib install-dkms
	modprobe ktwheel
	usermod -aG ktwheel member
	expect_loaded "$(<VERSION)"
	# Built against the package; the loader now finds the library in /usr/local.
	expect_status 0 ldd ./echo
	expect_output '=> /usr/local/lib/libktwheel'
}

test_doctor_explains_enforced_signatures() {
	echo Y >/sys/module/module/parameters/sig_enforce
	expect_refused_for_its_signature
}

test_uninstall_leaves_no_file() {
	make -C source uninstall
	expect_no_trace
}

run_cases
