# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Running the tests. Any build.mk registers its own, as tests/README.md describes, by adding to
# NATIVE_TESTS, PLAIN_TESTS, GUEST_TESTS, TEST_DEPS, GUEST_FILES and TEST_PACKAGES.

TEST_PACKAGES += gcc libc6-dev
PLAIN_TESTS += tests/runner_test.sh

# Fetched when a recipe first uses it, so only by those that do.
KERNEL_SOURCE = $(eval KERNEL_SOURCE := $(or $(shell KSRC='$(KSRC)' tests/vm/kernel-source), \
		$(error No kselftest harness)))$(KERNEL_SOURCE)
SELFTESTS = $(KERNEL_SOURCE)/tools/testing/selftests
HARNESS_CPPFLAGS = -isystem $(SELFTESTS)

$(BUILD)/obj/%_test.o $(BUILD)/obj/tests/kselftest/%.o: KTW_CPPFLAGS += $(HARNESS_CPPFLAGS)
# The harness's fixtures define functions without declaring them.
$(BUILD)/obj/%_test.o: WARNINGS += -Wno-missing-prototypes
# Optimising the harness's macros takes longer than most tests run, above all with a sanitizer.
TEST_CFLAGS = $(if $(SANITIZE),-O0,-O1) -g1
$(BUILD)/obj/%_test.o: private CFLAGS += $(TEST_CFLAGS)
$(BUILD)/obj/%_test.o: private CXXFLAGS += $(TEST_CFLAGS)

ifneq ($(findstring address,$(SANITIZE)),)
LEAK_CHECK := $(call objects,tests/support/leak_check.c)
LEAK_CHECK_LDLIBS := -Xlinker --wrap=_exit
endif

$(BUILD)/tests/%_test: LDLIBS += $(LEAK_CHECK_LDLIBS)
$(BUILD)/tests/%_test: $(BUILD)/obj/tests/%_test.o $(LEAK_CHECK)
	$(link-program)

# TEST='PROGRAM...' or TEST=PROGRAM:CASE narrows a run. $(call selected,PROGRAMS) is what remains.
test_case = $(if $(findstring :,$(TEST)),$(lastword $(subst :, ,$(TEST))))
test_names = $(foreach name,$(or $(patsubst %:$(test_case),%,$(TEST)),%), \
	     $(basename $(name)) $(name)_test $(name)_fuzz)
selected = $(strip $(foreach program,$(1), \
	   $(if $(filter $(test_names),$(basename $(notdir $(program)))),$(program))))
case_option = $(if $(test_case),$(if $(findstring .,$(test_case)),-r,-t) $(test_case))

RESULTS ?= $(BUILD)/results
GUEST_TIMEOUT ?= $(if $(filter checker,$(KERNEL)),3600,1500)
test_kernel = $(or $(KERNEL),$(shell KIMAGE='$(KIMAGE)' bash -c '. tests/vm/lib.sh; default_kernel'))
# The counted guest takes longest, so a whole run shares its programs out among three.
counted_parts = $(if $(TEST),$(1)+counted,$(addprefix $(1)+counted+,library device programs))
in_mode = $(if $(filter $(1),$(or $(MODE),$(1))),$(2))
guest_runs = $(call in_mode,counted,$(call counted_parts,$(1))) $(call in_mode,parallel,$(1)+parallel)
test_runs = $(or $(strip $(if $(KERNEL),,$(call in_mode,native,asan plain)) \
	    $(call guest_runs,$(test_kernel))), \
	    $(error MODE is counted or parallel, or native if there is no KERNEL))
# The longest come first. Other kernels get only the tests that depend on the kernel.
all_runs = $(if $(TEST),,test-deb bench-smoke) checker+counted+system checker+parallel \
	   6.12+counted+32 $(addsuffix +counted+system,arm64 5.10 6.1 6.12-rt newest) \
	   fuzz tsan musl builds $(test_runs) 6.12-rt+parallel \
	   $(addsuffix +parallel+device,5.10 newest)

# $(call run-tests,RUNS,EXCUSE): see tests/run and tests/summarize.
define run-tests
@rm -rf $(RESULTS)
@BUILD=$(BUILD) RESULTS=$(RESULTS) tests/run $(1) || true
@tests/summarize $(RESULTS) $(2)
endef

test:
	$(call run-tests,$(or $(RUNS),$(test_runs)),$(if $(TEST)$(MODE)$(KERNEL)$(RUNS),narrowed,checker))

test-all: export KTWHEEL_TEST_ZONE_STRIDE ?= 1
test-all: export FUZZ_SECONDS = 10
test-all:
	$(call run-tests,$(all_runs),$(if $(TEST),narrowed))

coverage:
	@BUILD=$(BUILD) tests/coverage $(call guest_runs,checker)

# The rest is for tests/run, which sets BUILD, KERNEL, MODE, PART and RUN_RESULTS.

# Every suite runs under this command, so that BUILD_ONLY=1 stops short of running any.
check-ktap = $(if $(BUILD_ONLY),true,tests/check-ktap)

# $(call run-suite,SUITE,PROGRAMS,DEPENDENCIES,PREFIX): PREFIX is the command that runs the runner.
define run-suite
@tests/vm/need $(TEST_PACKAGES)
+@$(MAKE) $(filter-out $(KSELFTEST_PROGRAMS),$(2)) $(3)
@BUILD=$(BUILD) $(SANITIZER_OPTIONS) $(check-ktap) $(RUN_RESULTS)/$(1) $(4) tests/run-programs \
	$(foreach program,$(2),'$(program) $(call options-of,$(program))')
endef

options-of = $(if $(filter $(KSELFTEST_PROGRAMS),$(1)),$(KSELFTEST_NATIVE_OPTIONS)) $(case_option)

SANITIZER_OPTIONS := UBSAN_OPTIONS=print_stacktrace=1 TSAN_OPTIONS=halt_on_error=1
# The checker kernel has better ones of its own.
MEMORY_CHECKS = $(if $(filter checker,$(KERNEL)),,slub_debug=FZP page_poison=1)
# With random addresses, QEMU translates each program anew whenever it starts. In counted time,
# the kernel's calibration of the local APIC's timer takes half of the boot; the HPET needs none.
FOR_SPEED = norandmaps mitigations=off $(if $(filter counted,$(MODE)),nolapic_timer)
in-guest = tests/vm/run --kernel $(KERNEL) --mode $(MODE) --timeout $(GUEST_TIMEOUT) \
	   --append '$(MEMORY_CHECKS) $(FOR_SPEED)' \
	   --env BUILD=$(BUILD) --console $(RUN_RESULTS)/$(1).console \
	   --output $(RUN_RESULTS)/$(1).out $(GUEST_OPTIONS) $(addprefix --file ,$(2))

# A program with the word "race" in its name gets the guest with two CPUs, and no other does.
races = $(foreach program,$(1),$(if $(findstring _race,_$(notdir $(program))),$(program)))
for-this-guest = $(strip $(if $(filter parallel,$(MODE)),$(races),$(filter-out $(races),$(1))))

native_tests = $(call selected,$(NATIVE_TESTS))
plain_tests = $(call selected,$(PLAIN_TESTS))
guest_tests = $(call for-this-guest,$(call selected,$(GUEST_TESTS)))

native-suites: kselftest-native
	$(if $(native_tests),$(call run-suite,programs,$(native_tests),$(TEST_DEPS)))

plain-suites:
	$(if $(plain_tests),$(call run-suite,programs,$(plain_tests),$(TEST_DEPS)))

guest-suites: kselftest-guest
	+@$(MAKE) programs-guest

programs-guest:
	$(if $(guest_tests),$(call run-suite,programs,$(guest_tests),$(GUEST_FILES), \
		$(call in-guest,programs,$(guest_tests) $(GUEST_FILES))))

.PHONY: test test-all coverage native-suites plain-suites guest-suites programs-guest
