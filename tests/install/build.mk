# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Tests of what gets installed.

PLAIN_TESTS += tests/install/install_test.sh
TEST_PACKAGES += g++ groff-base kmod libelf1 man-db pahole pkgconf
