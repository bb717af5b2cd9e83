#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Usage: crontab_seeds.sh DIR
# Seeds from the lines of the sample crontab, and from the forms of --from.
set -eu

printf '%s\n' '2024-03-31T03:00:00.5+02:00 Sun' '2024-03-10 00:30' @-0.25 '@every 1h 30m a' |
	cat - "$(dirname "$0")/../cron/sample.crontab" | split -l 1 - "$1/seed-"
