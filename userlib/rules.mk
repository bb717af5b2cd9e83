# SPDX-License-Identifier: GPL-2.0-only OR MIT
# How userspace is compiled. A variant gets a BUILD directory of its own:
#   make BUILD=build/tsan SANITIZE=thread

VERSION := $(file <VERSION)
# Changes only if the ABI breaks.
SOVERSION := 1

BUILD ?= build
CFLAGS ?= -O2 -g

# A build.mk adds what `make userlib` should build.
USERLIB :=

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef \
	    -Wno-unused-parameter $(if $(WERROR),-Werror)
SANITIZER := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
	     -fno-omit-frame-pointer)

# Add to these two per target; CPPFLAGS, CFLAGS and LDFLAGS belong to the user.
KTW_CPPFLAGS = -D_GNU_SOURCE -DKTWHEEL_VERSION='"$(VERSION)"' -Iuapi -Iuserlib/include
KTW_CFLAGS = -std=gnu11 -pthread -fPIC $(WARNINGS) $(SANITIZER)

Q := $(if $(V),,@)
# $(call step,LABEL) starts a recipe: one line of progress, and the target's directory.
step = @$(if $(V),,printf '  %-7s %s\n' $(1) $@ &&) mkdir -p $(@D)
# $(call objects,SOURCES)
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))

# The recipe of a program, from its prerequisites and LDLIBS.
define link-program
$(call step,LD)
$(Q)$(CC) $(KTW_CFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LDLIBS)
endef

define compile
$(call step,CC)
$(Q)$(CC) $(KTW_CPPFLAGS) $(CPPFLAGS) $(KTW_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<
endef

$(BUILD)/obj/%.o: %.c VERSION
	$(compile)

# A library lists its objects and version script as prerequisites of these two.
$(BUILD)/lib/%.a:
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $(filter %.o,$^)

$(BUILD)/lib/%.so.$(VERSION):
	$(call step,LD)
	$(Q)$(CC) $(KTW_CFLAGS) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$*.so.$(SOVERSION) \
		-Wl,--version-script=$(filter %.map,$^) -o $@ $(filter-out %.map,$^)
	$(Q)ln -sf $(@F) $(@D)/$*.so.$(SOVERSION) && ln -sf $*.so.$(SOVERSION) $(@D)/$*.so

.DELETE_ON_ERROR:
.SECONDARY:

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
