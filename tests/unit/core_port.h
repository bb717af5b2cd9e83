/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The library's port of the core, with a hook before each access to a word. */
#ifndef KTW_TEST_CORE_PORT_H
#define KTW_TEST_CORE_PORT_H

#include "../../userlib/engine/core_port.h"

extern void (*before_word_access)(void);

#define HOOKED(access)	(before_word_access ? before_word_access() : (void)0, access)

#define ktw_word_load(...)	HOOKED(ktw_word_load(__VA_ARGS__))
#define ktw_word_store(...)	HOOKED(ktw_word_store(__VA_ARGS__))
#define ktw_word_swap(...)	HOOKED(ktw_word_swap(__VA_ARGS__))
#define ktw_word_cas(...)	HOOKED(ktw_word_cas(__VA_ARGS__))

#endif
