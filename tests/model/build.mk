# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The models of the protocols. One verifier serves all of a model's cases: see LEFT_OUT in it.

# spin writes its files into the current directory.
$(BUILD)/tests/model/%/verifier: tests/model/%.pml
	@tests/vm/need spin
	@mkdir -p $(@D)
	cd $(@D) && spin -d $(abspath $<) >symbols && spin -a $(abspath $<) && \
		gcc -O1 -w -DSAFETY -DNOFAIR -o $(@F) pan.c

PLAIN_TESTS += tests/model/protocol_test.sh tests/model/lease_protocol_test.sh

# $(call verifier,TEST,MODEL)
verifier = $(if $(call selected,tests/model/$(1)_test.sh),$(BUILD)/tests/model/$(2)/verifier)

plain-suites: $(call verifier,protocol,posts) $(call verifier,lease_protocol,leases)
