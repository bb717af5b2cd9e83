# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The Python package's tests: natively on the user engine, and in a guest on the module.

PYTHON_TEST := tests/python/python_test.sh
PYTHON_FOR_GUEST := $(BUILD)/python-for-guest

PLAIN_TESTS += $(PYTHON_TEST)
GUEST_TESTS += $(PYTHON_TEST)
TEST_PACKAGES += $(PYTHON_PACKAGES)

# Only the runs that have this test pay for these.
plain-suites: TEST_DEPS += $(if $(filter $(PYTHON_TEST),$(plain_tests)),$(PYTHON_SITE))
GUEST_FILES += $(if $(filter $(PYTHON_TEST),$(guest_tests)), \
	       $(PYTHON_SITE) $(PYTHON_FOR_GUEST) $(wildcard tests/python/*.py))

$(PYTHON_FOR_GUEST): tests/python/copy_python.py
	$(call step,PYTHON)
	$(Q)rm -rf $@ && $(PYTHON) $< $@

bench-python:
	@tests/vm/need $(PYTHON_PACKAGES)
	+@$(MAKE) --no-print-directory -s $(PYTHON_SITE)
	@PYTHONPATH=$(PYTHON_SITE) $(PYTHON) -B tests/bench/python_timeouts.py

# A whole run of the benchmark includes it.
bench: $(if $(WORKLOAD)$(PEER)$(SIZES)$(filter-out native,$(MODE)),,bench-python)

.PHONY: bench-python
