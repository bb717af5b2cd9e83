# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# Laying out a guest's files. Sourced after lib.sh; each function takes the root directory.

# add_libraries ROOT PATH: whatever the programs at or under PATH are linked with.
add_libraries() {
	{ find -L "$2" -type f -perm -u+x -exec ldd {} + 2>/dev/null || true; } |
		sed -n 's|^\t\(.* => \)\?\(/.*\) (0x.*|\2|p' | sort -u |
		xargs -r -d '\n' realpath -s | xargs -r -d '\n' cp -Lu --parents -t "$1"
}

# add_file ROOT SOURCE[:DESTINATION]
add_file() {
	local source=${2%%:*} destination=${2#*:}

	[[ -e $source ]] || die "cannot copy $source into the guest: no such file"
	[[ $destination == /* ]] || destination=/checkout/$destination
	mkdir -p "$(dirname "$1$destination")"
	cp -RLT --remove-destination --preserve=mode "$source" "$1$destination"
	add_libraries "$1" "$source"
}

add_base() {
	mkdir -p "$1"/{bin,checkout,dev,etc,proc,result/out,rig,run,sys,tmp}
	chmod 1777 "$1/tmp"
	ln -s result/out "$1/out"
	echo '127.0.0.1 localhost' >"$1/etc/hosts"
	printf '%s\n' root:x:0:0::/tmp:/bin/sh nobody:x:65534:65534::/:/bin/sh >"$1/etc/passwd"
	printf '%s\n' root:x:0: nogroup:x:65534: >"$1/etc/group"
	cp "$VM/init" "$1"
	ln -s busybox "$1/bin/sh"
}

add_host_shells() {
	local busybox

	busybox=$(command -v busybox) || die "the guest needs busybox: please install it"
	add_file "$1" "$busybox:/bin/busybox"
	add_file "$1" "$BASH:/bin/bash"
	# The C library loads this one by itself, when a thread exits or is cancelled.
	add_file "$1" "$(realpath "$(gcc -print-file-name=libgcc_s.so.1)")"
}

# pack ROOT: writes the archive to standard output.
pack() {
	chmod -R a+rX "$1"
	(cd "$1" && find . | cpio -o -H newc -R 0:0 --quiet)
}
