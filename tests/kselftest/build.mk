# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Building the kselftest suite, and running it with the kernel's own runner.

KSELFTEST_OUTPUT := $(BUILD)/tests/kselftest
KSELFTEST_PROGRAMS := $(patsubst %.c,$(KSELFTEST_OUTPUT)/%,$(notdir $(wildcard tests/kselftest/*/*_test.c)))
# What `make -C tools/testing/selftests install` would leave: the runner and one collection.
KSELFTEST_TREE = $(or $(RUN_RESULTS),$(BUILD))/kselftest
# The libraries' tests also run natively, less the variants that need the device.
KSELFTEST_NATIVE_OPTIONS := -V kernel -V kernel_ioctl
# A guest leaves out the variants that never meet the module. 32-bit programs have no native run,
# so there the user engine stays.
KSELFTEST_GUEST_OPTIONS := $(if $(filter 32,$(PART)),,-V user) -V manual -V manual_unshared

kselftest_folders = $(or $(folders_of_$(PART)),*)
folders_of_device := device
folders_of_library := lib cron
programs_named = $(patsubst %,$(KSELFTEST_OUTPUT)/%_test,$(1))
# These test the libraries' own logic, which no kernel changes.
left_out_of_system := $(call programs_named,cron_drive cron_fork cron_jobs killed_owner \
		      lib_array_random lib_callback lib_drive lib_inspect lib_keyed lib_lease_stall \
		      lib_limit_memory lib_manual lib_memory lib_model lib_order lib_overlap lib_room \
		      lib_scale lib_thread lib_timer stopped_poster)
# These test how the kernel shares out time, which no program's word size changes.
left_out_of_32 := $(call programs_named,budget handover harm scale watchdog)
kselftests_ending = $(wildcard $(patsubst %,tests/kselftest/%/*_test.$(1),$(kselftest_folders)))
all_kselftests = $(call selected,$(call kselftests_ending,sh) \
		 $(patsubst %.c,$(KSELFTEST_OUTPUT)/%,$(notdir $(call kselftests_ending,c))))
kselftests = $(filter-out $(left_out_of_$(PART)), \
	     $(if $(MODE),$(call for-this-guest,$(all_kselftests)),$(all_kselftests)))
# Those that go through the libraries. The others call the device themselves.
library_kselftests = $(strip $(foreach program,$(kselftests), \
		     $(if $(filter lib_% cron_%,$(notdir $(program))),$(program))))
native_kselftests = $(filter-out %.sh,$(library_kselftests))
kselftest_libraries = $(LEAK_CHECK) $(sort $(filter %.a,$(USERLIB)))

# $(call kselftest-make,PROGRAMS)
kselftest-make = $(MAKE) --no-print-directory -C tests/kselftest PROGRAMS='$(notdir $(1))' \
	SELFTESTS=$(SELFTESTS) OUTPUT=$(abspath $(KSELFTEST_OUTPUT)) CC='$(CC)' \
	LIBRARIES='$(abspath $(kselftest_libraries))' LDFLAGS='$(LDFLAGS) $(LEAK_CHECK_LDLIBS)' \
	ATOMIC_LDLIBS=$(ATOMIC_LDLIBS) \
	USERCFLAGS='-D_GNU_SOURCE $(KTW_CFLAGS) $(CPPFLAGS) $(CFLAGS) $(TEST_CFLAGS)'

# The runner takes a program's arguments from a variable that is named after it.
kselftest_options = $(strip $(if $(MODE),$(KSELFTEST_GUEST_OPTIONS)) $(case_option))
kselftest_arguments = $(if $(kselftest_options),$(foreach program,$(notdir $(kselftests)), \
	'KSELFTEST_$(shell echo $(program) | tr a-z. A-Z_)_ARGS=$(kselftest_options)'))
kselftest_runner = env $(kselftest_arguments) $(KSELFTEST_TREE)/run_kselftest.sh

kselftest-libraries:
	@tests/vm/need gcc libc6-dev rsync
	+@$(if $(kselftest_libraries),$(MAKE) --no-print-directory -s $(kselftest_libraries))
	@mkdir -p $(KSELFTEST_OUTPUT)

kselftest-native-programs: kselftest-libraries
	+@$(call kselftest-make,$(native_kselftests))

kselftest-tree: kselftest-libraries
	@rm -rf $(KSELFTEST_TREE) && mkdir -p $(KSELFTEST_TREE)
	+@$(call kselftest-make,$(kselftests)) install INSTALL_PATH=$(abspath $(KSELFTEST_TREE))/ktwheel
	+@$(call kselftest-make,$(kselftests)) -s emit_tests COLLECTION=ktwheel \
		>$(KSELFTEST_TREE)/kselftest-list.txt
	@cp -R $(SELFTESTS)/kselftest $(SELFTESTS)/run_kselftest.sh $(KSELFTEST_TREE)

kselftest:
	$(call run-tests,host,narrowed)

host-suites: kselftest-tree
	@V=1 $(check-ktap) $(RUN_RESULTS)/kselftest $(kselftest_runner)

kselftest-native:
	$(if $(native_kselftests),$(call run-suite,kselftest,$(native_kselftests),kselftest-native-programs))

kselftest-guest: $(if $(kselftests),kselftest-tree)
	+@$(if $(kselftests),$(if $(KSELFTEST_FILES),$(MAKE) $(KSELFTEST_FILES)))
	@$(if $(kselftests),$(check-ktap) $(RUN_RESULTS)/kselftest \
		$(call in-guest,kselftest,$(KSELFTEST_TREE) $(KSELFTEST_FILES)) $(kselftest_runner))

.PHONY: kselftest kselftest-libraries kselftest-native-programs kselftest-tree host-suites \
	kselftest-native kselftest-guest
