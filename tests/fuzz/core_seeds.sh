#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Usage: core_seeds.sh DIR
# Any bytes are a valid run of operations, so the seeds are just long and varied.

RANDOM=1
for seed in {1..16}; do
	for ((i = 0; i < 256 * seed; i++)); do
		printf -v byte '\\x%02x' $((RANDOM % 256))
		printf %b "$byte"
	done >"$1/seed-$seed"
done
