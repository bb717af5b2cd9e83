# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The cron library's native tests and its benchmark. Those that need a device are in ../kselftest.

include tests/support/fail_alloc.mk

CRON_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/cron/*_test.c))
CRON_LIBRARIES := $(BUILD)/lib/libktwheel-cron.a $(BUILD)/lib/libktwheel.a
# Millions of calls to the C library, which a sanitizer would only slow down.
CRON_SWEEP := $(BUILD)/tests/cron/cron_tzdata_test

$(CRON_TESTS): $(CRON_LIBRARIES)

$(BUILD)/tests/cron/cron_allocation_test: $(FAIL_ALLOC)
$(BUILD)/tests/cron/cron_allocation_test: private LDLIBS += $(FAIL_ALLOC_LDLIBS)

$(BUILD)/tests/cron/cron_process_test: private LDLIBS += -Wl,--wrap=ktwheel_timer_start_at

CRON_SIMULATED := $(BUILD)/tests/cron/cron_timing_test $(BUILD)/tests/cron/cron_rules_test
$(CRON_SIMULATED): $(call objects,tests/cron/simulation.c)
$(CRON_SIMULATED): private LDLIBS += \
	-Wl,--wrap=ktwheel_open,--wrap=clock_gettime,--wrap=timerfd_create,--wrap=timerfd_settime

NATIVE_TESTS += $(filter-out $(CRON_SWEEP),$(CRON_TESTS)) $(wildcard tests/cron/*_test.sh)
PLAIN_TESTS += $(CRON_SWEEP)
TEST_DEPS += $(BUILD)/bin/ktwheel
TEST_PACKAGES += tzdata
KSELFTEST_FILES += $(BUILD)/examples/cron

$(BUILD)/tests/cron/bench: $(call objects,tests/cron/bench.c) $(CRON_LIBRARIES)
	$(link-program)

# In a guest with counted time, on the module. MODE=native runs here, on the user engine.
bench-cron: $(BUILD)/tests/cron/bench
	$(if $(filter native,$(MODE)),KTWHEEL_ENGINE=user,tests/vm/run --mode counted \
		$(if $(KERNEL),--kernel $(KERNEL)) --file /usr/share/zoneinfo/America) $<

.PHONY: bench-cron
