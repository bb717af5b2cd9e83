// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Copying structs that begin with their size. */
#include <errno.h>
#include <stdint.h>
#include <string.h>

#include "sized.h"

/* No struct will ever be this large, so a larger size was left uninitialised. */
#define SIZE_LIMIT	4096

/* Returns the size that the caller set, or -errno. @first_size is one of the KTW_*_SIZE. */
int ktw_sized_check(const void *given, size_t first_size)
{
	const uint32_t *size = given;

	if (!size || *size < first_size)
		return -EINVAL;
	return *size > SIZE_LIMIT ? -E2BIG : (int)*size;
}

/*
 * Copies the caller's struct @given to the library's own, @known. Fields missing from @given read
 * as zero. Fields unknown to the library must be zero.
 */
int ktw_sized_import(void *known, size_t known_size, const void *given, size_t first_size)
{
	int size = ktw_sized_check(given, first_size);

	if (size < 0)
		return size;
	for (; (size_t)size > known_size; size--) {
		if (((const char *)given)[size - 1])
			return -E2BIG;
	}
	memset(known, 0, known_size);
	memcpy(known, given, size);
	return 0;
}

/*
 * Copies @known to the caller's @given, whose @size is from ktw_sized_check(). Fields unknown to
 * the library are zeroed.
 */
void ktw_sized_export(void *given, size_t size, const void *known, size_t known_size)
{
	if (size > known_size)
		memset((char *)given + known_size, 0, size - known_size);
	memcpy(given, known, size < known_size ? size : known_size);
	*(uint32_t *)given = size;
}
