# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Tests of what gets installed.

PLAIN_TESTS += tests/install/install_test.sh
TEST_DEPS += userlib
TEST_PACKAGES += cmake g++ groff-base kmod libelf1 man-db meson pahole pkgconf

# The run `builds`. It is not in `make test`, which needs only one kernel and one compiler.
build_tests = $(call selected,tests/install/probes_test.sh tests/install/compilers_test.sh \
	      tests/abi/abi_rules_test.sh tests/python/pip_test.sh)

build-suites: TEST_PACKAGES += gcc-i686-linux-gnu libc6-dev-i386-cross musl-tools git mypy
build-suites:
	$(if $(build_tests),$(call run-suite,programs,$(build_tests)))

.PHONY: build-suites
