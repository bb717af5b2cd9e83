#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Usage: cron_spec_seeds.sh DIR
# Seeds from the specs of the cron vectors, valid and not.
set -eu

count=0
cut -f 1 "$(dirname "$0")"/../cron/vectors/*.tsv | sort -u | while IFS= read -r spec; do
	count=$((count + 1))
	printf '%b' "$spec" >"$1/seed-$count"
done
