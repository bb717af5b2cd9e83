# SPDX-License-Identifier: GPL-2.0-only OR MIT
# shellcheck shell=bash
# What the rig's scripts share: paths, messages and the cache. Sourced, not run.

# shellcheck disable=SC2034 # the variables are for the scripts that source this
set -euo pipefail
shopt -s inherit_errexit nullglob

VM=$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd -P)
TOP=${VM%/tests/vm}
CACHE=$(realpath -m "${KTWHEEL_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ktwheel}")

# For QEMU's -cpu. In 7.2, cmpxchg16b can leave an operand's bits in the flags. The slab allocator
# uses it all the time, so an interrupt in the wrong place crashes the guest.
X86_WITHOUT=cx16=off

# Standard output is for results, such as the path that a caller asked for.
progress() {
	printf '  %-7s %s\n' "$1" "${*:2}" >&2
}

die() {
	echo "${0##*/}: $*" >&2
	exit 1
}

# Prints the calling script's opening comment.
usage() {
	sed -n '3,/^$/s/^# \?//p' "$0" >&2
	exit 2
}

# Runs a command and shows its output only if it fails.
quietly() {
	local output

	output=$("$@" 2>&1) && return
	echo "$output" | tail -n 40 >&2
	die "failed: $*"
}

# A short name for whatever is on standard input.
digest() {
	sha256sum | cut -c1-12
}

# Holds the lock on PATH until the calling shell exits.
lock() {
	local fd

	mkdir -p "$(dirname "$1")"
	exec {fd}>"$1.lock"
	flock -n "$fd" && return
	progress WAIT "for another process to finish with $1"
	flock "$fd"
}

# cached DIR COMMAND...: unless DIR exists, runs COMMAND in an empty directory and renames
# that to DIR. So an entry is whole or absent, whoever else is using the cache.
cached() (
	local entry=$1

	[[ -d $entry ]] && return
	lock "$entry"
	[[ -d $entry ]] && return
	rm -rf "$entry.new"
	mkdir "$entry.new"
	cd "$entry.new"
	"${@:2}" >&2
	mv "$entry.new" "$entry"
)

# A kernel build must not inherit the variables and the job server of a calling make.
kbuild() {
	env -u MAKEFLAGS -u MAKELEVEL -u MFLAGS -u CC -u CFLAGS -u LDFLAGS make -s -j"$(nproc)" "$@"
}

# For a script that make runs, and that gives its own makes a number of jobs.
leave_job_server() {
	MAKEFLAGS=$(sed -E 's/ (-j[0-9]*|--jobserver-[^ ]*)//g' <<<"${MAKEFLAGS-}")
}

# Sets AS_ROOT to what must precede a privileged command; fails if there is no such thing.
can_be_root() {
	AS_ROOT=()
	((EUID == 0)) && return
	AS_ROOT=(sudo -n)
	"${AS_ROOT[@]}" true 2>/dev/null
}

# Debian's kernel packages are fetched only where their compiler and libraries match.
is_debian_12() {
	grep -qsx 'ID=debian' /etc/os-release && grep -qsx 'VERSION_ID="12"' /etc/os-release
}

default_kernel() {
	if [[ ! ${KIMAGE-} ]] && is_debian_12; then
		echo 6.12
	else
		echo local
	fi
}
