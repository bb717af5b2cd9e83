# SPDX-License-Identifier: GPL-2.0-only OR MIT
# libktwheel, which links the module's core for its user engine.

CORE_SOURCES := $(wildcard module/core/*.c)
CORE_CPPFLAGS := -Iuserlib -Iuserlib/engine -Imodule
# The cron library has its own copy of these, since they are not exported.
COMMON_OBJECTS := $(call objects,userlib/common/sized.c userlib/common/thread.c)
LIBKTWHEEL_OBJECTS := $(call objects,$(CORE_SOURCES) \
		      $(wildcard $(patsubst %,userlib/%/*.c,common engine array lease limit timers)))

$(LIBKTWHEEL_OBJECTS): KTW_CPPFLAGS += $(CORE_CPPFLAGS)
# Calls within the library, and into libc, skip the procedure linkage table.
$(LIBKTWHEEL_OBJECTS): KTW_CFLAGS += -fno-semantic-interposition -fno-plt
# An exception may pass through a dispatch.
$(LIBKTWHEEL_OBJECTS): KTW_CFLAGS += $(EXCEPTION_CFLAGS)

# dlclose() must not unmap the code of a thread that the library has started.
$(BUILD)/lib/libktwheel.so.$(VERSION): private KTW_CFLAGS += -Wl,-z,nodelete

$(BUILD)/lib/libktwheel.a: $(LIBKTWHEEL_OBJECTS)
$(BUILD)/lib/libktwheel.so.$(VERSION): $(LIBKTWHEEL_OBJECTS) userlib/libktwheel.map

USERLIB += $(BUILD)/lib/libktwheel.a $(BUILD)/lib/libktwheel.so.$(VERSION)
