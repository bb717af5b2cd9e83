// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* ktwheel: millions of timers behind one descriptor. Loading and unloading. */
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "context.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

static struct miscdevice ktw_device = {
	.minor	= MISC_DYNAMIC_MINOR,
	.name	= KTW_DEVICE_NAME,
	.fops	= &ktw_fops,
	.mode	= 0600,
};

static int __init ktw_init(void)
{
	int err;

	err = ktw_drive_init();
	if (err)
		return err;

	err = misc_register(&ktw_device);
	if (err)
		ktw_drive_exit();
	return err;
}
module_init(ktw_init);

static void __exit ktw_exit(void)
{
	misc_deregister(&ktw_device);
	ktw_drive_exit();
}
module_exit(ktw_exit);

MODULE_DESCRIPTION("Hierarchical timing wheels for userspace");
MODULE_VERSION(KTWHEEL_VERSION);
MODULE_LICENSE("Dual MIT/GPL");
