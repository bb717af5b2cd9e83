#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Installs userspace with one compiler after another from one copy of the source, never cleaned,
# and links a program to each result through pkg-config.

. tests/tap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir "$work/source"
cp -R ./*.md Kbuild Makefile VERSION docs module uapi userlib "$work/source"
prefix=$work/prefix
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig KTWHEEL_ENGINE=user
unset MAKEFLAGS MAKELEVEL BUILD SANITIZE PREFIX LIBDIR DESTDIR

# install_with COMPILER [FLAG...]
install_with() {
	rm -rf "$prefix"
	make -s -C "$work/source" -j"$(nproc)" install-userlib PREFIX="$prefix" CC="$1" \
		CFLAGS="-O0 ${*:2}" WERROR=1 KDIR=/nonexistent >/dev/null
}

# wrap NAME COMPILER: makes $work/NAME, which logs its arguments and runs the compiler.
wrap() {
	printf '#!/bin/sh\necho "$*" >>%s.log\nexec %s "$@"\n' "$work/$1" "$2" >"$work/$1"
	chmod +x "$work/$1"
}

# link_with COMPILER [FLAG...]: makes $work/shared and $work/static.
# shellcheck disable=SC2046 # split on purpose
link_with() {
	"$@" tests/install/consumer.c -o "$work/shared" $(pkg-config --cflags --libs ktwheel-cron)
	"$@" tests/install/consumer.c -o "$work/static" -static \
		$(pkg-config --static --cflags --libs ktwheel-cron)
}

# This CPU has no 64-bit atomics, like some ARM, MIPS and PowerPC ones.
test_i486_links_libatomic() {
	install_with i686-linux-gnu-gcc -march=i486
	output=$(readelf -d "$prefix/lib/libktwheel.so")
	expect_output 'NEEDED.*libatomic'
	link_with i686-linux-gnu-gcc -march=i486
}

test_musl_programs_run_whatever_the_compiler_is_called() {
	local fired

	fired="ktwheel $(<VERSION) fired 7 x1"
	wrap my-cc musl-gcc
	install_with "$work/my-cc"
	# The program also includes the device's header, which needs the kernel's.
	link_with musl-gcc -idirafter "$work/source/build/kernel-headers"
	expect_equal "$(LD_LIBRARY_PATH=$prefix/lib "$work/shared")" "$fired"
	expect_equal "$("$work/static")" "$fired"
	expect_equal "$("$prefix/bin/ktwheel" next --zone UTC --from @0 --count 1 --unix @hourly)" 3600
	expect_equal "$(readelf -d "$prefix"/lib/*.so "$prefix/bin/ktwheel" |
		grep -e 'libc\.so\.6' -e libatomic || true)" ""
	expect_equal "$(pkg-config --static --libs-only-l ktwheel | xargs)" -lktwheel
}

# A whole musl toolchain has such a name, and an unwinder that links.
test_exceptions_pass_whatever_the_compiler_is_called() {
	wrap x86_64-linux-musl-gcc cc
	install_with "$work/x86_64-linux-musl-gcc"
	output=$(nm -u "$prefix/lib/libktwheel.a")
	expect_output _Unwind_Resume
}

test_cc_and_cflags_reached_every_step() {
	local log=$work/x86_64-linux-musl-gcc.log

	grep -q -e '-soname' "$log"
	expect_equal "$(grep -e ' -o ' "$log" | grep -v -e '-O0 ' || true)" ""
}

test_module_installs_for_its_kernel_and_uninstalls() {
	local kernel where=(-s -C "$work/source" DESTDIR="$work/stage")

	kernel=$(tests/vm/kernel "$(bash -c '. tests/vm/lib.sh; default_kernel')")
	make "${where[@]}" -j"$(nproc)" --old-file=userlib install KDIR="$kernel/build"
	ls "$work"/stage/lib/modules/*/updates/ktwheel.ko
	make "${where[@]}" uninstall
	expect_equal "$(find "$work/stage" ! -type d)" ""
}

run_cases "$@"
