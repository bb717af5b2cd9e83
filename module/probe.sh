#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Asks the compiler what this kernel's headers offer, and prints the answers for compat.h.
# A version number cannot tell, because distributions backport.
#
# Usage, from Kbuild: probe.sh COMPILER [FLAG...]
set -eu

# To add a probe, add a line: NAME, a header, and C that compiles only if the kernel has the
# feature. KTW_HAVE_NAME is then 1 or 0.
PROBES='
FS_SEQLOCK	linux/fs_struct.h	read_seqlock_excl(&((struct fs_struct *)NULL)->seq)
HRTIMER_SETUP	linux/hrtimer.h	hrtimer_setup(NULL, NULL, CLOCK_MONOTONIC, HRTIMER_MODE_ABS)
VM_FLAGS_SET	linux/mm.h	vm_flags_set(NULL, VM_DONTDUMP)
'

# compiles HEADER CODE COMPILER...: a warning is no answer, unless it is about a missing function
# or a different signature.
compiles() {
	source=$(printf '#include <%s>\nstatic inline void probe(void) { %s; }' "$1" "$2")
	shift 2
	printf '%s\n' "$source" | "$@" -Wno-error -Werror=implicit-function-declaration \
		-Werror=incompatible-pointer-types -Werror=int-conversion -fsyntax-only -x c -
}

# Otherwise a broken compiler would pass for a kernel that has nothing.
compiles linux/kernel.h '' "$@"

echo '/* Written by module/probe.sh. */'
printf '%s\n' "$PROBES" | while read -r name header code; do
	[ -n "$name" ] || continue
	if compiles "$header" "$code" "$@" 2>/dev/null; then
		echo "#define KTW_HAVE_$name 1"
	else
		echo "#define KTW_HAVE_$name 0"
	fi
done
