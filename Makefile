# SPDX-License-Identifier: GPL-2.0-only OR MIT
# An index of targets. Each folder's build.mk holds the work.

.DEFAULT_GOAL := all

include userlib/rules.mk
include $(wildcard module/build.mk userlib/build.mk userlib/*/build.mk tests/build.mk tests/*/build.mk)

all: userlib module		## Build the libraries, the tool and ktwheel.ko
userlib: $(USERLIB)		## Build the libraries and the tool only
module:				## Build ktwheel.ko for the running kernel, or KDIR=DIR
examples:			## Build the examples
clean: clean-module		## Remove what was built
	$(Q)rm -rf $(BUILD)

demo:				## Show timeouts, time limits and leases on the module, in a guest
test:				## Run the tests, natively and in a guest; TEST=NAME runs one
test-all:			## Also on other kernels, under every checker, and the packages
kselftest:			## Run the kselftest suite on this machine's kernel
test-deb:			## Install the packages in a Debian guest and check them
lint:				## Run the linters and type checkers
coverage:			## Report the suite's line coverage of the module
fuzz:				## Run each fuzz target for FUZZ_SECONDS
bench:				## Compare with timerfd, libev and others
bench-smoke:			## Run the benchmark at a tiny size
bench-docs:			## Put the last benchmark run into the docs
bench-cron:			## Measure the cron library
bench-python:			## Measure the Python package
record-abi:			## Record the ABI that later versions must keep

install:			## Install everything; honours PREFIX, LIBDIR and DESTDIR
install-userlib:		## Install the libraries, headers, tool and manual only
install-dkms:			## Install the module's source for DKMS
uninstall:			## Remove what was installed
deb:				## Build the Debian packages

help:				## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F'|' '{ printf "  %-18s%s\n", $$1, $$2 }'

.PHONY: $(shell sed -n 's/^\([a-z-]*\):.*\#\# .*/\1/p' Makefile)
