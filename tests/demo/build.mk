# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The demo: the echo example under load, time limits and leases, in a guest.

$(BUILD)/tests/echo-client: $(call objects,$(addprefix tests/demo/,client.c load.c report.c))
	$(link-program)

$(BUILD)/tests/demo/demo: $(call objects,$(filter-out %/client.c,$(wildcard tests/demo/*.c))) \
			  $(BUILD)/lib/libktwheel.a
	$(link-program)

demo:
	@tests/vm/need gcc libc6-dev
	+@$(MAKE) --no-print-directory $(BUILD)/tests/demo/demo $(BUILD)/examples/echo
	@tests/vm/run --kernel $(test_kernel) --mode counted --timeout $(GUEST_TIMEOUT) \
		--file $(BUILD)/examples/echo $(BUILD)/tests/demo/demo $(BUILD)/examples/echo

.PHONY: demo
