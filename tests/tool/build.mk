# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Tests of the ktwheel command.

TOOL_HELPERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/tool/*.c))

$(TOOL_HELPERS): $(BUILD)/%: $(BUILD)/obj/%.o $(BUILD)/lib/libktwheel.a
	$(link-program)

NATIVE_TESTS += tests/tool/usage_test.sh
TEST_DEPS += $(BUILD)/bin/ktwheel

GUEST_TESTS += $(patsubst %,tests/tool/%_test.sh,ls doctor late landlock)
GUEST_FILES += $(BUILD)/bin/ktwheel $(TOOL_HELPERS) tests/tool/holder.sh tests/tap.sh VERSION \
	       /usr/bin/setarch /usr/bin/setpriv /usr/bin/sed /usr/lib/locale/C.utf8/LC_CTYPE
