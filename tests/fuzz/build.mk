# SPDX-License-Identifier: GPL-2.0-only OR MIT
# `make fuzz`: each NAME_fuzz.c is a libFuzzer target, linked with the static libraries and
# with any objects that are added to its prerequisites. TEST=NAME picks one.

FUZZ_SECONDS ?= 30
FUZZERS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/fuzz/*_fuzz.c))

$(BUILD)/obj/tests/fuzz/%.o: WARNINGS += -Wno-missing-prototypes
$(FUZZERS): LDLIBS += -fsanitize=fuzzer
$(FUZZERS): $(BUILD)/%: $(BUILD)/obj/%.o $(sort $(filter %.a,$(USERLIB)))
	$(link-program)

$(BUILD)/tests/fuzz/crontab_fuzz: \
	$(call objects,$(addprefix userlib/tool/,crontab.c instant_parse.c))

fuzz:
	$(call run-tests,fuzz)

fuzzers = $(call selected,$(FUZZERS))

fuzz-suites:
	@tests/vm/need clang libclang-rt-dev
	+@$(if $(fuzzers),$(MAKE) $(fuzzers))
	@$(if $(fuzzers),tests/check-ktap $(RUN_RESULTS)/programs \
		env TIME_LIMIT=$$(($(FUZZ_SECONDS) + 600)) \
		WRAPPER='tests/fuzz/run-fuzzer $(FUZZ_SECONDS)' tests/run-programs $(fuzzers))

.PHONY: fuzz fuzz-suites
