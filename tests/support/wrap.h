/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Names for the two sides of the linker's --wrap. */
#ifndef KTW_TESTS_WRAP_H
#define KTW_TESTS_WRAP_H

/* Declares wrap_NAME(), which the test defines, and real_NAME(), with NAME's own type. */
#define DECLARE_WRAP(name)						\
	extern __typeof__(name) real_##name __asm__("__real_" #name),	\
		wrap_##name __asm__("__wrap_" #name)

#endif
