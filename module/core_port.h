/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * What the core needs from its host, which is the code that it is compiled into: here, the
 * module.
 */
#ifndef KTW_CORE_PORT_H
#define KTW_CORE_PORT_H

#include <linux/atomic.h>
#include <linux/bitops.h>
#include <linux/errno.h>
#include <linux/math64.h>
#include <linux/nospec.h>
#include <linux/prefetch.h>
#include <linux/types.h>
#include <asm/page.h>

#include "trace.h"

/* A chunk's words, of 8 bytes each, fill one page. */
#define KTW_CHUNK_SHIFT		(PAGE_SHIFT - 3)

static inline unsigned int ktw_lowest_bit(u64 bits)
{
	return __ffs64(bits);
}

static inline u64 ktw_word_load(const u64 *word)
{
	return READ_ONCE(*word);
}

#ifdef CONFIG_64BIT
static inline void ktw_word_store(u64 *word, u64 value)
{
	/* A thread that acquires the word must see what the caller wrote before its ioctl. */
	smp_store_release(word, value);
}

/* Fully ordered: this is the fence that core/posts.c relies on. */
static inline u64 ktw_word_swap(u64 *word, u64 value)
{
	return xchg(word, value);
}

static inline bool ktw_word_cas(u64 *word, u64 old, u64 value)
{
	return try_cmpxchg(word, &old, value);
}
#else
/* The words cannot be mapped here, so the wheel's lock covers them. */
static inline void ktw_word_store(u64 *word, u64 value)
{
	*word = value;
}

static inline u64 ktw_word_swap(u64 *word, u64 value)
{
	u64 old = *word;

	*word = value;
	return old;
}

static inline bool ktw_word_cas(u64 *word, u64 old, u64 value)
{
	*word = value;
	return true;
}
#endif

#endif
