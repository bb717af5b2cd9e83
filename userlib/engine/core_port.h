/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the core needs from its host, in a process. */
#ifndef KTW_CORE_PORT_H
#define KTW_CORE_PORT_H

#include <errno.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>
#include <linux/types.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
/* Aligned on 32-bit machines too, or atomic accesses could tear. */
typedef __u64 u64 __attribute__((__aligned__(8)));

#define noinline	__attribute__((__noinline__))
#define prefetch(x)	__builtin_prefetch(x)
#define likely(x)	__builtin_expect(!!(x), 1)
#define unlikely(x)	__builtin_expect(!!(x), 0)

#define KTW_CHUNK_SHIFT	9

/* The core and its caller are one process, so speculation can leak nothing. */
#define array_index_nospec(index, size)	((void)(size), (index))

#define trace_ktwheel_add(...)		((void)0)
#define trace_ktwheel_refresh(...)	((void)0)
#define trace_ktwheel_cancel(...)	((void)0)
#define trace_ktwheel_refile(...)	((void)0)
#define trace_ktwheel_expire(...)	((void)0)

static inline u64 div_u64(u64 dividend, u32 divisor)
{
	return dividend / divisor;
}

static inline u64 div64_u64(u64 dividend, u64 divisor)
{
	return dividend / divisor;
}

static inline unsigned int ktw_lowest_bit(u64 bits)
{
	return __builtin_ctzll(bits);
}

/*
 * Posting needs the load, swap and compare-and-swap to be sequentially consistent.
 * These operations also make a thread's writes before a start visible to the callback.
 */
static inline u64 ktw_word_load(const u64 *word)
{
	return __atomic_load_n(word, __ATOMIC_SEQ_CST);
}

static inline void ktw_word_store(u64 *word, u64 value)
{
	__atomic_store_n(word, value, __ATOMIC_RELEASE);
}

static inline u64 ktw_word_swap(u64 *word, u64 value)
{
	return __atomic_exchange_n(word, value, __ATOMIC_SEQ_CST);
}

static inline bool ktw_word_cas(u64 *word, u64 old, u64 value)
{
	return __atomic_compare_exchange_n(word, &old, value, false, __ATOMIC_SEQ_CST,
					   __ATOMIC_RELAXED);
}

#endif
