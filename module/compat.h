/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The rest of the module is written for the newest kernel; this serves those back to 5.10.
 * Each KTW_HAVE_* is a line of probe.sh.
 */
#ifndef KTW_COMPAT_H
#define KTW_COMPAT_H

#include <linux/hrtimer.h>
/* Older kernels declare kvzalloc() and kvfree() here, not in <linux/slab.h>. */
#include <linux/mm.h>

#include "ktwheel-probes.h"

#if !KTW_HAVE_HRTIMER_SETUP
static inline void hrtimer_setup(struct hrtimer *timer,
				 enum hrtimer_restart (*function)(struct hrtimer *),
				 clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}
#endif

#if !KTW_HAVE_VM_FLAGS_SET
static inline void vm_flags_set(struct vm_area_struct *vma, vm_flags_t flags)
{
	vma->vm_flags |= flags;
}
#endif

#if KTW_HAVE_FS_SEQLOCK
#define ktw_fs_lock(fs)	(&(fs)->seq.lock)
#else
#define ktw_fs_lock(fs)	(&(fs)->lock)
#endif

#ifndef __uninitialized
#define __uninitialized
#endif

#endif
