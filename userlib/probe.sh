#!/bin/sh
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Prints "yes" if the compiler has a feature. A compiler's name cannot tell: a wrapper can be called
# anything.
#
# Usage, from rules.mk: probe.sh FEATURE COMPILER [FLAG...]
set -eu

feature=$1
shift

compiles() {
	"$@" -w -fsyntax-only -x c -
}

# Some 32-bit CPUs have no 64-bit atomics, and the compiler calls libatomic for them.
has_atomics() {
	echo '_Static_assert(__GCC_ATOMIC_LLONG_LOCK_FREE == 2, "");' | compiles "$@"
}

has_glibc() {
	printf '#include <stdio.h>\nint version = __GLIBC__;\n' | compiles "$@"
}

# musl-gcc hides /usr/include, and so the kernel's headers too.
has_kernel_headers() {
	echo '#include <linux/types.h>' | compiles "$@"
}

# musl-gcc accepts -fexceptions, but its unwinder was built for glibc and does not link.
has_unwinder() {
	program=$(mktemp)
	trap 'rm -f "$program"' EXIT
	"$@" -w -fexceptions -o "$program" -x c - <<-'END'
		void (*volatile call)(void);
		static void clean_up(int *unused) { call(); }
		int main(void) { int guard __attribute__((cleanup(clean_up))); call(); return 0; }
	END
}

if "has_$feature" "$@" >/dev/null 2>&1; then
	echo yes
fi
