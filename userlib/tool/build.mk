# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The ktwheel tool. It links the static libraries, so it runs from the build directory.

$(BUILD)/bin/ktwheel: $(call objects,$(wildcard userlib/tool/*.c)) $(BUILD)/lib/libktwheel-cron.a \
		      $(BUILD)/lib/libktwheel.a
	$(link-program)

USERLIB += $(BUILD)/bin/ktwheel
