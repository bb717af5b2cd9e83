#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Builds the source that DKMS gets against the oldest kernel's headers, and then against a copy
# of them with backports, as an enterprise kernel has. The cases run in order, in one tree.

. tests/tap.sh

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
tree=$work/usr/src/ktwheel-$(<VERSION)
unset MAKEFLAGS MAKELEVEL

# build_for HEADERS: leaves the probes' answers in $output.
build_for() {
	make -s -j"$(nproc)" -C "$1" M="$tree" KCFLAGS=-Werror CONFIG_DEBUG_INFO_BTF_MODULES=
	[[ -f $tree/ktwheel.ko ]]
	output=$(<"$tree/ktwheel-probes.h")
}

# edit FILE SED_SCRIPT: the edit must change something.
edit() {
	sed -i.before "$2" "$1"
	! cmp -s "$1" "$1.before" || fail "'$2' changes nothing in $1"
}

# backport INCLUDE_DIRECTORY: each change also takes the old way away, so a module that goes by
# the version number cannot compile.
backport() {
	edit "$1/linux/mm_types.h" 's/^\tunsigned long vm_flags;/\tunion {\
		const unsigned long vm_flags;\
		unsigned long __vm_flags;\
	};/'
	edit "$1/linux/mm.h" '/^static inline void vma_init(/i\
static inline void vm_flags_set(struct vm_area_struct *vma, unsigned long flags)\
{\
	vma->__vm_flags |= flags;\
}'
	edit "$1/linux/mm.h" 's/vma->vm_flags &= /vma->__vm_flags \&= /'
	edit "$1/linux/hrtimer.h" 's/^extern void hrtimer_init(.*/\
extern void hrtimer_setup(struct hrtimer *timer,\
	enum hrtimer_restart (*function)(struct hrtimer *), clockid_t which_clock,/
		s/^\thrtimer_init(timer, /\thrtimer_setup(timer, NULL, /'
}

test_builds_for_the_oldest_kernel() {
	make -s install-dkms DESTDIR="$work"
	build_for "$(tests/vm/kernel 5.10)/build"
	expect_output 'FS_SEQLOCK 0$' 'HRTIMER_SETUP 0$' 'VM_FLAGS_SET 0$'
}

test_builds_for_the_same_version_with_backports() {
	local debian copy=$work/enterprise

	debian=$(tests/vm/kernel 5.10)
	cp -a "$debian" "$copy"
	edit "$copy/build/Makefile" "s|$debian|$copy|"
	backport "$copy"/usr/src/*-common/include
	edit "$copy/build/Module.symvers" 's/\thrtimer_init\t/\thrtimer_setup\t/'
	build_for "$copy/build"
	expect_output 'HRTIMER_SETUP 1$' 'VM_FLAGS_SET 1$'
}

test_broken_compiler_gives_no_answers() {
	expect_status 1 module/probe.sh cc -nostdinc
	expect_equal "$(grep KTW_HAVE <<<"$output" || true)" ""
}

test_dkms_takes_every_kernel_from_the_oldest_on() {
	local old=(4.19.0-27-amd64 5.4.0-200-generic 5.9.16)
	local new=(5.10.0-32-amd64 5.14.0-503.el9.x86_64 5.15.0-1-generic 6.0.1 6.12.1 7.0.0 10.1.0)

	# shellcheck source=userlib/install/dkms.conf
	. "$tree/dkms.conf"
	expect_equal "$(printf '%s\n' "${old[@]}" "${new[@]}" | grep -E "$BUILD_EXCLUSIVE_KERNEL" |
		xargs)" "${new[*]}"
}

run_cases "$@"
