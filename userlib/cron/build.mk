# SPDX-License-Identifier: GPL-2.0-only OR MIT
# libktwheel-cron, static and shared.

CRON_OBJECTS := $(call objects,$(wildcard userlib/cron/*/*.c)) $(COMMON_OBJECTS)

# A 32-bit time_t ends in 2038. No public struct holds a time_t, so callers may use either size.
$(BUILD)/obj/userlib/cron/%.o $(BUILD)/obj/userlib/tool/%.o: \
	KTW_CPPFLAGS += -D_TIME_BITS=64 -D_FILE_OFFSET_BITS=64

$(BUILD)/lib/libktwheel-cron.a: $(CRON_OBJECTS)
$(BUILD)/lib/libktwheel-cron.so.$(VERSION): $(CRON_OBJECTS) userlib/cron/libktwheel-cron.map \
					    $(BUILD)/lib/libktwheel.so.$(VERSION)
# The loader does not use a program's run path for the libraries that this one needs.
$(BUILD)/lib/libktwheel-cron.so.$(VERSION): private KTW_LDFLAGS := -Wl,-rpath,'$$ORIGIN'

USERLIB += $(BUILD)/lib/libktwheel-cron.a $(BUILD)/lib/libktwheel-cron.so.$(VERSION)
