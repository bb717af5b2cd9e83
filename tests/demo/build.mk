# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The demo: the echo example under load in a guest, measured by the kernel.

$(BUILD)/tests/echo-client: $(call objects,tests/demo/client.c tests/demo/load.c)
	$(link-program)
