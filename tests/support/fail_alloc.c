// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The allocator's wrappers, for the linker's --wrap. */
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "fail_alloc.h"
#include "wrap.h"

DECLARE_WRAP(malloc);
DECLARE_WRAP(calloc);
DECLARE_WRAP(realloc);
DECLARE_WRAP(aligned_alloc);
DECLARE_WRAP(free);
DECLARE_WRAP(pthread_create);

static atomic_long countdown, live;
static atomic_bool failed;

void fail_alloc_arm(long nth)
{
	failed = false;
	countdown = nth;
}

bool fail_alloc_disarm(void)
{
	countdown = 0;
	return failed;
}

long fail_alloc_live(void)
{
	return live;
}

static bool must_fail(void)
{
	if (atomic_fetch_sub(&countdown, 1) != 1)
		return false;
	failed = true;
	errno = ENOMEM;
	return true;
}

static void *counted(void *block)
{
	if (block)
		live++;
	return block;
}

void *wrap_malloc(size_t size)
{
	return must_fail() ? NULL : counted(real_malloc(size));
}

void *wrap_calloc(size_t count, size_t size)
{
	return must_fail() ? NULL : counted(real_calloc(count, size));
}

void *wrap_realloc(void *block, size_t size)
{
	if (!block)
		return wrap_malloc(size);
	return must_fail() ? NULL : real_realloc(block, size);
}

void *wrap_aligned_alloc(size_t alignment, size_t size)
{
	return must_fail() ? NULL : counted(real_aligned_alloc(alignment, size));
}

void wrap_free(void *block)
{
	if (block)
		live--;
	real_free(block);
}

/* A thread's stack is an allocation too, and its failure is reported as EAGAIN. */
int wrap_pthread_create(pthread_t *thread, const pthread_attr_t *attr, void *(*fn)(void *),
			void *arg)
{
	return must_fail() ? EAGAIN : real_pthread_create(thread, attr, fn, arg);
}
