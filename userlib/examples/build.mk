# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The examples. `make userlib` builds those that need only libc; `make examples` builds all.

# Each example's pkg-config package, if it has one.
example-package-libuv := libuv
example-package-libevent := libevent_core
example-package-io_uring := liburing
example-package-http := libmicrohttpd
example-package-lua_limit := lua5.4
example-package-sqlite_limit := sqlite3
example-package = $(example-package-$(basename $(notdir $(1))))
example-flags = $(if $(call example-package,$@),$(shell pkg-config $(1) $(call example-package,$@)))

EXAMPLES := $(patsubst userlib/%.c,$(BUILD)/%,$(wildcard userlib/examples/*.c))
LIBC_EXAMPLES := $(foreach program,$(EXAMPLES),$(if $(call example-package,$(program)),,$(program)))
CXX_EXAMPLES := $(patsubst userlib/%.cpp,$(BUILD)/%,$(wildcard userlib/examples/*.cpp))

USERLIB += $(LIBC_EXAMPLES)

examples: $(EXAMPLES) $(CXX_EXAMPLES)
.PHONY: examples

# Examples may include only the public headers.
$(BUILD)/obj/userlib/examples/%.o: KTW_CPPFLAGS = -D_GNU_SOURCE -Iuserlib/include \
						  $(call example-flags,--cflags)

$(BUILD)/examples/cron: $(BUILD)/lib/libktwheel-cron.a

$(EXAMPLES): private LDLIBS += $(BUILD)/lib/libktwheel.a $(call example-flags,--libs)
$(EXAMPLES): $(BUILD)/examples/%: $(BUILD)/obj/userlib/examples/%.o $(BUILD)/lib/libktwheel.a
	$(link-program)

$(CXX_EXAMPLES): $(BUILD)/examples/%: $(BUILD)/obj/userlib/examples/%.o $(BUILD)/lib/libktwheel.a
	$(link-cxx-program)
