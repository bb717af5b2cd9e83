# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The examples' tests: on the user engine natively, and on the module in a guest.

EXAMPLE_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/examples/*_test.c))

$(EXAMPLE_TESTS): $(call objects,tests/demo/child.c) | $(EXAMPLES) $(BUILD)/tests/echo-client

$(BUILD)/tests/examples/example_sharing_test: $(call objects,tests/demo/load.c tests/demo/report.c)

TEST_PACKAGES += curl pkgconf libuv1-dev libevent-dev liburing-dev libmicrohttpd-dev
TEST_PACKAGES += liblua5.4-dev libsqlite3-dev
# Debian has the examples' event loops for glibc only, and sharing needs the module.
NATIVE_TESTS += $(if $(MUSL),,$(filter-out %_sharing_test,$(EXAMPLE_TESTS)))
PLAIN_TESTS += $(if $(wildcard README.md),tests/examples/example_readme_test.sh)
GUEST_TESTS += $(EXAMPLE_TESTS)
GUEST_FILES += $(EXAMPLES) $(BUILD)/tests/echo-client /usr/bin/curl
