/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The memory of a wheel's timers. Each timer owns one index of the wheel's array.
 *
 * A "slab" holds 4,096 timers, and a timer's "position" is its place in the slab. The timeouts,
 * flags, callbacks and keys are in four separate arrays, so that a start or refresh touches few
 * cache lines. A slab is aligned to KTW_SLAB_ALIGN, so a timer's address gives its slab and
 * position. The CPU can therefore load the timer's word without waiting for the timeout.
 *
 * The wheel's lock guards everything but the timeouts, which are atomic, and the fields from @words
 * to @first_index, which are set when the slab is created.
 */
#ifndef KTW_POOL_H
#define KTW_POOL_H

#include "array/words.h"

#define KTW_SLAB_TIMERS		4096U
#define KTW_SLAB_ALIGN		(256U * 1024)

/*
 * ktwheel_timer.timeout holds a one-shot's timeout, or one of these. Both are too large for
 * ktw_plain_sum(), so a refresh of such a timer takes the lock.
 */
#define KTW_PERIODIC		(1ULL << 63)	/* and the other bits are the period */
#define KTW_NO_TIMEOUT		UINT64_MAX	/* an absolute one-shot */

/*
 * A timer's flags, which are zero while it is free. A timer whose word is pending has neither
 * KTW_DUE nor KTW_FIRED, except that it keeps KTW_DUE after ktw_buffer_return().
 */
#define KTW_OBJECT		0x01
#define KTW_KEYED		0x02
#define KTW_RETIRED		0x04	/* freed during its callback; dispatch frees it later */
#define KTW_DUE			0x08	/* its index waits in the wheel's buffer */
#define KTW_FIRED		0x10	/* a one-shot whose callback was claimed */
#define KTW_SET_LATE		0x20	/* keyed: its deadline had passed when it was set */
/* A word's deadline is rounded up to a multiple of 4 ns. The top two bits hold what was added. */
#define KTW_ROUNDING_SHIFT	6

struct ktwheel_timer {
	u64 timeout;		/* atomic. In a free timer, the next value of ktw_slab.free. */
};

struct ktw_callback {
	u64 id;
	ktwheel_fn *fn;
	void *arg;
	ktwheel_release_fn *release;
};

/* Only keyed timers touch these, so in a wheel of objects their pages are never allocated. */
struct ktw_key {
	u32 next;		/* in its id's bucket: an index plus one, or zero */
	u32 order;		/* sequence number of the add or set; it wraps */
};

struct ktw_slab {
	struct ktwheel_timer timers[KTW_SLAB_TIMERS];

	u64 *words;		/* this slab's part of the array's words */
	u64 *bounds;		/* and of its bounds; NULL unless the engine shares words */
	struct ktwheel *wheel;
	struct ktwheel_array *array;
	struct ktw_segment *segment;
	unsigned int generation;	/* the wheel's, for the lock-free calls */
	u32 first_index;
	u32 reserved;		/* timers that the engine has room for */
	u32 used;		/* timers ever handed out */
	u32 live;		/* timers handed out and not yet put back */
	u32 free;		/* head of the free list: a position plus one, or zero */

	u8 flags[KTW_SLAB_TIMERS] __attribute__((__aligned__(64)));
	struct ktw_callback callbacks[KTW_SLAB_TIMERS];
	struct ktw_key keys[KTW_SLAB_TIMERS];
};

/* New timers come from the lowest slab with room, so that the high ones can empty. */
struct ktw_pool {
	struct ktw_slab **slabs;	/* NULL where there is none */
	u64 *has_room;			/* a bit for each slab */
	struct ktw_slab *lowest;	/* of those with room, or NULL */
	/* One freed timer, kept for quick reuse. It still counts in its slab's @live. */
	struct ktwheel_timer *spare;
	u32 end;			/* no slab has this number or a higher one */
	u32 next_to_grow;		/* every slab below this number is fully reserved */
	u32 reserved;			/* the sum of the slabs' @reserved */
	struct ktwheel_array *array;
};

int ktw_pool_init(struct ktw_pool *pool, struct ktwheel_array *array);
void ktw_pool_destroy(struct ktw_pool *pool);
int ktw_pool_grow(struct ktw_pool *pool, struct ktwheel *wheel);
u32 ktw_pool_extent_for(const struct ktw_pool *pool, u32 count);
int ktw_pool_trim_slab(struct ktw_pool *pool, u32 number, u32 keep);
void ktw_pool_note_room(struct ktw_pool *pool, struct ktw_slab *slab);
void ktw_pool_note_full(struct ktw_pool *pool);

static inline size_t ktw_position(const struct ktwheel_timer *timer)
{
	return (uintptr_t)timer % KTW_SLAB_ALIGN / sizeof(*timer);
}

static inline struct ktw_slab *ktw_slab_of(const struct ktwheel_timer *timer)
{
	return (struct ktw_slab *)((char *)timer - (uintptr_t)timer % KTW_SLAB_ALIGN);
}

static inline u32 ktw_index_of(const struct ktwheel_timer *timer)
{
	return ktw_slab_of(timer)->first_index + ktw_position(timer);
}

static inline u64 *ktw_word_of(const struct ktwheel_timer *timer)
{
	/* A word is as large as a timer, so their offsets are the same. */
	return (u64 *)((char *)ktw_slab_of(timer)->words + (uintptr_t)timer % KTW_SLAB_ALIGN);
}

static inline u8 *ktw_flags_of(const struct ktwheel_timer *timer)
{
	return &ktw_slab_of(timer)->flags[ktw_position(timer)];
}

static inline struct ktw_callback *ktw_callback_of(const struct ktwheel_timer *timer)
{
	return &ktw_slab_of(timer)->callbacks[ktw_position(timer)];
}

static inline struct ktw_key *ktw_key_of(const struct ktwheel_timer *timer)
{
	return &ktw_slab_of(timer)->keys[ktw_position(timer)];
}

static inline u64 ktw_timeout_of(const struct ktwheel_timer *timer)
{
	return __atomic_load_n(&timer->timeout, __ATOMIC_RELAXED);
}

static inline void ktw_set_timeout(struct ktwheel_timer *timer, u64 timeout)
{
	__atomic_store_n(&timer->timeout, timeout, __ATOMIC_RELAXED);
}

/* For an index whose slab is known to exist. */
static inline struct ktwheel_timer *ktw_pool_at(const struct ktw_pool *pool, u32 index)
{
	return &pool->slabs[index / KTW_SLAB_TIMERS]->timers[index % KTW_SLAB_TIMERS];
}

/* Accepts any index, and returns NULL if its slab is missing. */
static inline struct ktw_slab *ktw_pool_find_slab(const struct ktw_pool *pool, u32 index)
{
	u32 number = index / KTW_SLAB_TIMERS;

	return likely(number < pool->end) ? pool->slabs[number] : NULL;
}

/* Accepts any index, and returns NULL unless it has a timer with one of @flags. */
static inline struct ktwheel_timer *ktw_pool_find(const struct ktw_pool *pool, u32 index, u8 flags)
{
	struct ktw_slab *slab = ktw_pool_find_slab(pool, index);
	u32 position = index % KTW_SLAB_TIMERS;

	return slab && (slab->flags[position] & flags) ? &slab->timers[position] : NULL;
}

static inline bool ktw_pool_has_room(const struct ktw_pool *pool)
{
	return pool->spare || pool->lowest;
}

/* There must be room. @kind is KTW_OBJECT or KTW_KEYED. */
static __always_inline struct ktwheel_timer *ktw_pool_take(struct ktw_pool *pool, u8 kind)
{
	struct ktwheel_timer *timer = pool->spare;
	struct ktw_slab *slab = pool->lowest;

	if (timer) {
		pool->spare = NULL;
	} else {
		if (slab->free) {
			timer = &slab->timers[slab->free - 1];
			slab->free = ktw_timeout_of(timer);
		} else {
			timer = &slab->timers[slab->used++];
		}
		if (unlikely(++slab->live >= slab->reserved))
			ktw_pool_note_full(pool);
	}
	*ktw_flags_of(timer) = kind;
	return timer;
}

/* Makes @timer the spare, unless there is one already or a lower slab has room. */
static __always_inline bool ktw_pool_try_spare(struct ktw_pool *pool, struct ktwheel_timer *timer)
{
	if (pool->spare ||
	    (pool->lowest && pool->lowest->first_index < ktw_slab_of(timer)->first_index))
		return false;
	*ktw_flags_of(timer) = 0;
	pool->spare = timer;
	return true;
}

static __always_inline void ktw_pool_put_in_slab(struct ktw_pool *pool, struct ktwheel_timer *timer)
{
	struct ktw_slab *slab = ktw_slab_of(timer);

	*ktw_flags_of(timer) = 0;
	ktw_set_timeout(timer, slab->free);
	slab->free = ktw_position(timer) + 1;
	if (unlikely(slab->live-- == slab->reserved))
		ktw_pool_note_room(pool, slab);
}

/* @timer must not be pending. */
static __always_inline void ktw_pool_put(struct ktw_pool *pool, struct ktwheel_timer *timer)
{
	if (!ktw_pool_try_spare(pool, timer))
		ktw_pool_put_in_slab(pool, timer);
}

#endif
