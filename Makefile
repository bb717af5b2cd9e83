# SPDX-License-Identifier: GPL-2.0-only OR MIT
# An index of targets. Each folder's build.mk holds the work.

.DEFAULT_GOAL := all

include userlib/rules.mk
include $(wildcard module/build.mk userlib/build.mk userlib/*/build.mk tests/build.mk tests/*/build.mk)

all: userlib module		## Build the libraries, the tool and ktwheel.ko
userlib: $(USERLIB)		## Build the libraries and the tool only

help:				## List these targets
	@sed -n 's/^\([a-z-]*\):.*## /\1|/p' Makefile | awk -F'|' '{ printf "  %-18s%s\n", $$1, $$2 }'

.PHONY: $(shell sed -n 's/^\([a-z-]*\):.*\#\# .*/\1/p' Makefile)
