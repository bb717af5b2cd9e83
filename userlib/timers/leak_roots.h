/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * LeakSanitizer does not search a slab's mapping for pointers unless it is told to, and would
 * report the callbacks' arguments as leaked. The two functions are weak, so they are NULL in a
 * program that is built without LeakSanitizer.
 */
#ifndef KTW_LEAK_ROOTS_H
#define KTW_LEAK_ROOTS_H

#include <stddef.h>

#pragma weak __lsan_register_root_region
#pragma weak __lsan_unregister_root_region
void __lsan_register_root_region(const void *start, size_t size);
void __lsan_unregister_root_region(const void *start, size_t size);

#endif
