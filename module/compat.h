/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The rest of the module is written for the newest kernel; this serves those back to 6.1. */
#ifndef KTW_COMPAT_H
#define KTW_COMPAT_H

#include <linux/hrtimer.h>
#include <linux/mm.h>
#include <linux/version.h>

/* Macros, so that a kernel with the real function backported builds too. */
#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 13, 0)
static inline void ktw_hrtimer_setup(struct hrtimer *timer,
				     enum hrtimer_restart (*function)(struct hrtimer *),
				     clockid_t clock, enum hrtimer_mode mode)
{
	hrtimer_init(timer, clock, mode);
	timer->function = function;
}

#define hrtimer_setup ktw_hrtimer_setup
#endif

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 3, 0)
#define vm_flags_set(vma, flags) ((vma)->vm_flags |= (flags))
#endif

#ifndef __uninitialized
#define __uninitialized
#endif

#endif
