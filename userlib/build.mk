# SPDX-License-Identifier: GPL-2.0-only OR MIT
# libktwheel, which links the module's core for its user engine.

CORE_SOURCES := $(wildcard module/core/*.c)
CORE_CPPFLAGS := -Iuserlib/engine -Imodule
# Each library has its own copy of these, since neither exports them.
COMMON_OBJECTS := $(call objects,$(wildcard userlib/common/*.c))
LIBKTWHEEL_OBJECTS := $(call objects,$(wildcard userlib/*.c userlib/engine/*.c) $(CORE_SOURCES)) \
		      $(COMMON_OBJECTS)

$(LIBKTWHEEL_OBJECTS): KTW_CPPFLAGS += $(CORE_CPPFLAGS)
# Calls within the library, and into libc, skip the procedure linkage table.
$(LIBKTWHEEL_OBJECTS): KTW_CFLAGS += -fno-semantic-interposition -fno-plt

$(BUILD)/lib/libktwheel.a: $(LIBKTWHEEL_OBJECTS)
$(BUILD)/lib/libktwheel.so.$(VERSION): $(LIBKTWHEEL_OBJECTS) userlib/libktwheel.map

USERLIB += $(BUILD)/lib/libktwheel.a $(BUILD)/lib/libktwheel.so.$(VERSION)
