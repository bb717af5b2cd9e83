# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The demo: the echo example under load in a guest, measured by the kernel.

$(BUILD)/tests/echo-client: $(call objects,tests/demo/client.c tests/demo/load.c)
	$(link-program)

$(BUILD)/tests/demo/demo: $(call objects,$(addprefix tests/demo/,demo.c child.c counters.c load.c))
	$(link-program)

demo:
	@tests/vm/need gcc libc6-dev
	+@$(MAKE) --no-print-directory $(BUILD)/tests/demo/demo $(BUILD)/examples/echo
	@tests/vm/run --kernel $(test_kernel) --mode counted --timeout $(GUEST_TIMEOUT) \
		--file $(BUILD)/examples/echo $(BUILD)/tests/demo/demo $(BUILD)/examples/echo

.PHONY: demo
