# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The packages' life in a Debian guest. Not part of `make test`: DKMS compiles under emulation.

$(BUILD)/tests/restart-service: $(call objects,tests/deb/restart_service.c) $(BUILD)/lib/libktwheel.a
	$(link-program)

test-deb: $(BUILD)/tests/restart-service
	@BUILD=$(BUILD) tests/deb/run

.PHONY: test-deb
