#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Usage: tzif_seeds.sh DIR
# Seeds from tzdata: zones with odd rules, compiled both fat and slim.
set -eu

compiled=$(mktemp -d)
trap 'rm -r "$compiled"' EXIT

for form in fat slim; do
	/usr/sbin/zic -b $form -d "$compiled/$form" /usr/share/zoneinfo/tzdata.zi
	for zone in Etc/UTC Europe/Dublin America/Nuuk America/Santiago Asia/Jerusalem \
		Asia/Kathmandu Australia/Lord_Howe Antarctica/Troll Pacific/Apia Pacific/Chatham; do
		cp "$compiled/$form/$zone" "$1/seed-$form-${zone#*/}"
	done
done
