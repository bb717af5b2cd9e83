// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * ktwheel: millions of timers behind one descriptor. This file registers the device.
 *
 * docs/architecture.md explains the design and its terms. context.h lists the other files, and
 * core/ holds the timing wheel itself.
 */
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "context.h"

static struct miscdevice ktw_device = {
	.minor	= MISC_DYNAMIC_MINOR,
	.name	= KTW_DEVICE_NAME,
	.fops	= &ktw_fops,
	.mode	= 0600,
};
module_misc_device(ktw_device);

MODULE_DESCRIPTION("Hierarchical timing wheels for userspace");
MODULE_VERSION(KTWHEEL_VERSION);
MODULE_LICENSE("Dual MIT/GPL");
