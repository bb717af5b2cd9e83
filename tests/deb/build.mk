# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The packages' life in a Debian guest. Not part of `make test`: DKMS compiles under emulation.

test-deb: $(BUILD)/tests/echo-client
	@BUILD=$(BUILD) tests/deb/run

.PHONY: test-deb
