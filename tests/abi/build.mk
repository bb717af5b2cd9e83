# SPDX-License-Identifier: GPL-2.0-only OR MIT
# The record of the released ABI, and its check.

PLAIN_TESTS += tests/abi/abi_test.sh tests/abi/manual_test.sh
TEST_PACKAGES += abigail-tools python3 rsync

# The C examples of docs/abi.md, as a program. An example may declare what only the text uses.
GUEST_TESTS += $(BUILD)/tests/abi/abi_examples_test
$(BUILD)/tests/abi/abi_examples_test: tests/abi/examples.awk docs/abi.md tests/abi/examples.h \
				      uapi/linux/ktwheel.h
	$(call step,CC)
	$(Q)awk -f $< docs/abi.md | $(CC) -D_GNU_SOURCE -Iuapi -Itests/abi $(CFLAGS) $(LDFLAGS) \
		-Wall -Werror -Wno-unused -o $@ -x c - $(ATOMIC_LDLIBS)

record-abi:
	@tests/vm/need abigail-tools
	@tests/abi/dump $(BUILD)/abi tests/abi

.PHONY: record-abi
