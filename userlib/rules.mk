# SPDX-License-Identifier: GPL-2.0-only OR MIT
# How userspace is compiled. A variant gets a BUILD directory of its own:
#   make BUILD=build/tsan SANITIZE=thread

VERSION := $(file <VERSION)
# Changes only if the ABI breaks.
SOVERSION := 1

BUILD ?= build
CFLAGS ?= -O2 -g
CXXFLAGS ?= -O2 -g

# A build.mk adds what `make userlib` should build.
USERLIB :=

WARNINGS := -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wundef \
	    -Wno-unused-parameter $(if $(WERROR),-Werror)
SANITIZER := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all \
	     -fno-omit-frame-pointer)

# Add to these two per target; CPPFLAGS, CFLAGS and LDFLAGS belong to the user.
KTW_CPPFLAGS = -D_GNU_SOURCE -DKTWHEEL_VERSION='"$(VERSION)"' -Iuapi -Iuserlib/include
KTW_CFLAGS = -std=gnu11 -pthread -fPIC $(WARNINGS) $(SANITIZER)
# Only tests and an example are C++: `make userlib` needs no C++ compiler.
KTW_CXXFLAGS = -std=c++17 -pthread $(filter-out %-prototypes,$(WARNINGS)) $(SANITIZER)

# $(call cc-has,FEATURE) is empty if the compiler lacks it. Each is tried once, when first needed.
cc-has = $(if $(cc-has-$(1)),,$(eval cc-has-$(1) := \
	 $(or $(shell userlib/probe.sh $(1) $(CC) $(CPPFLAGS) $(CFLAGS) $(LDFLAGS)),no)))$\
	 $(filter yes,$(cc-has-$(1)))

ATOMIC_LDLIBS = $(if $(call cc-has,atomics),,-latomic)
EXCEPTION_CFLAGS = $(if $(call cc-has,unwinder),-fexceptions)
# For tests that need the system's other libraries, which are built for glibc.
MUSL = $(if $(call cc-has,glibc),,yes)

# A compiler that cannot see the kernel's headers gets a directory with links to just those.
KERNEL_HEADERS := $(BUILD)/kernel-headers
KTW_CFLAGS += $(if $(call cc-has,kernel_headers),,-idirafter $(abspath $(KERNEL_HEADERS)))

Q := $(if $(V),,@)
# $(call step,LABEL) starts a recipe: one line of progress, and the target's directory.
step = @$(if $(V),,printf '  %-7s %s\n' $(1) $@ &&) mkdir -p $(@D)
# $(call objects,SOURCES)
objects = $(patsubst %,$(BUILD)/obj/%.o,$(basename $(1)))

# The recipe of a program, from its prerequisites and LDLIBS.
define link-program
$(call step,LD)
$(Q)$(CC) $(KTW_CFLAGS) $(CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) $(LDLIBS) \
	$(ATOMIC_LDLIBS)
endef

define link-cxx-program
$(call step,LD)
$(Q)$(CXX) $(KTW_CXXFLAGS) $(CXXFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) \
	$(LDLIBS) $(ATOMIC_LDLIBS)
endef

define compile
$(call step,CC)
$(Q)$(CC) $(KTW_CPPFLAGS) $(CPPFLAGS) $(KTW_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<
endef

# Names the compiler of the objects, so that another one, with its own C library, starts afresh.
COMPILER := $(BUILD)/obj/compiler
ifneq ($(file <$(COMPILER)),$(CC))
.PHONY: $(COMPILER)
endif

$(COMPILER):
	@$(if $(call cc-has,kernel_headers),,mkdir -p $(KERNEL_HEADERS) && ln -sf /usr/include/linux \
		/usr/include/asm-generic /usr/include/$$($(CC) -print-multiarch)/asm $(KERNEL_HEADERS))
	@mkdir -p $(@D) && echo '$(CC)' >$@

$(BUILD)/obj/%.o: %.c VERSION $(COMPILER)
	$(compile)

$(BUILD)/obj/%.o: %.cpp VERSION $(COMPILER)
	$(call step,CXX)
	$(Q)$(CXX) $(KTW_CPPFLAGS) $(CPPFLAGS) $(KTW_CXXFLAGS) $(CXXFLAGS) -MMD -MP -c -o $@ $<

# A library lists its objects and version script as prerequisites of these two. It may also set
# KTW_LDFLAGS.
$(BUILD)/lib/%.a:
	$(call step,AR)
	$(Q)rm -f $@ && $(AR) rcs $@ $(filter %.o,$^)

$(BUILD)/lib/%.so.$(VERSION):
	$(call step,LD)
	$(Q)$(CC) $(KTW_CFLAGS) $(CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$*.so.$(SOVERSION) \
		-Wl,--version-script=$(filter %.map,$^) $(KTW_LDFLAGS) -o $@ $(filter-out %.map,$^) \
		$(ATOMIC_LDLIBS)
	$(Q)ln -sf $(@F) $(@D)/$*.so.$(SOVERSION) && ln -sf $*.so.$(SOVERSION) $(@D)/$*.so

.DELETE_ON_ERROR:
.SECONDARY:

-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
