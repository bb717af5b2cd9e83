# SPDX-License-Identifier: GPL-2.0-only OR MIT
# `make lint`, or `make lint FILES='FILE-OR-FOLDER...'`.

lint:
	@tests/vm/need $(TEST_PACKAGES) $(BENCH_PACKAGES)
	@BUILD=$(BUILD) KERNEL=$(test_kernel) tests/lint/run $(FILES)

.PHONY: lint
