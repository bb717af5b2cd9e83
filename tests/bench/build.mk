# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The benchmark. README.md here gives the method, and how to narrow a run.

BENCH_PACKAGES := gcc libc6-dev python3 libev-dev
BENCH_PROGRAM := $(BUILD)/tests/bench/measure
BENCH_RESULTS ?= $(BUILD)/bench
bench_objects := $(call objects,$(wildcard $(addprefix tests/bench/,*.c peers/*.c workloads/*.c)))
bench_tool = PYTHONPATH=tests/bench python3 -B -m report

# Both libraries are static, so that neither pays for calls through the PLT.
$(BENCH_PROGRAM): LDLIBS += -Wl,-Bstatic -lev -Wl,-Bdynamic -lm
$(BENCH_PROGRAM): $(bench_objects) $(BUILD)/lib/libktwheel.a
	$(link-program)

# As a program is compiled: -fPIC would send each use of a global variable through the GOT.
$(BUILD)/obj/tests/bench/%.o: KTW_CFLAGS += -fPIE
# libev's macros cast one watcher type to another.
$(BUILD)/obj/tests/bench/peers/libev.o: KTW_CFLAGS += -fno-strict-aliasing
# Packing two links into a vector register takes more instructions than storing each.
$(BUILD)/obj/tests/bench/peers/wheel.o: KTW_CFLAGS += -fno-tree-slp-vectorize

NATIVE_TESTS += $(BUILD)/tests/bench/test/journal_test
PLAIN_TESTS += tests/bench/test/report_test.sh
TEST_PACKAGES += python3
$(BUILD)/tests/bench/test/journal_test: $(call objects,tests/bench/journal.c tests/bench/meter.c)

# $(call run-bench,OPTIONS)
define run-bench
@tests/vm/need $(BENCH_PACKAGES)
+@$(MAKE) --no-print-directory -s $(BENCH_PROGRAM)
@$(bench_tool) run --program $(BENCH_PROGRAM) --output $(BENCH_RESULTS) $(1) \
	--workloads '$(WORKLOAD)' --peers '$(PEER)' --sizes '$(SIZES)' --modes '$(MODE)' \
	--kernel '$(KERNEL)'
endef

bench:
	$(call run-bench)

bench-smoke:
	$(call run-bench,--smoke --output $(BUILD)/bench-smoke)

bench-docs:
	@$(bench_tool) publish --output $(BENCH_RESULTS) docs/performance.md README.md \
		docs/time-limits.md

.PHONY: bench bench-smoke bench-docs
