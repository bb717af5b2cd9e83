# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The Python package. pip builds it, through setup.py; this is for the tests and the benchmark.

# Debian's, since its packages provide pip, setuptools and uvloop.
PYTHON ?= /usr/bin/python3
PYTHON_PACKAGES := python3-dev python3-pip python3-setuptools python3-uvloop python3-wheel
# A directory for PYTHONPATH.
PYTHON_SITE := $(BUILD)/python

python_sources := $(wildcard $(addprefix userlib/python/,*.py *.toml native/* ktwheel/*.py*))

$(PYTHON_SITE): $(python_sources) $(BUILD)/lib/libktwheel.a
	$(call step,PIP)
	$(Q)rm -rf $@ userlib/python/build
	$(Q)MAKEFLAGS= CC='$(CC)' KTWHEEL_BUILD=$(BUILD) $(PYTHON) -m pip install --quiet --no-index \
		--no-build-isolation --root-user-action=ignore --target $@ userlib/python

# For setup.py.
print-static-ldlibs:
	@echo -pthread $(ATOMIC_LDLIBS)

# For `make lint`, which compiles every C file.
$(BUILD)/obj/userlib/python/%.o: KTW_CPPFLAGS += -isystem \
	$(shell $(PYTHON) -c 'import sysconfig; print(sysconfig.get_path("include"))')
$(BUILD)/obj/userlib/python/native/module.o: WARNINGS += -Wno-missing-prototypes

.PHONY: print-static-ldlibs
