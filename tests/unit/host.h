/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A host for the core in which time is whatever the test says. */
#ifndef KTW_TEST_HOST_H
#define KTW_TEST_HOST_H

#include "core/wheel.h"

#define MSEC	1000000ULL
#define SEC	(1000 * MSEC)
#define DAY	(86400 * SEC)
#define YEAR	(365 * DAY)

/* It ends within a word of the header's bitmap, so that some bits there are past the table. */
#define HOST_CAPACITY	(KTW_CAPACITY_MAX - KTW_SEGMENT_TIMERS)

struct ktw_core *host_new(u64 tick_ns, u64 now, bool mappable);
void host_free(struct ktw_core *wheel);

/* Add and remove the chunk of @index. As in the module, a leaf goes with its last chunk. */
void host_reserve(struct ktw_core *wheel, u32 index);
bool host_trim(struct ktw_core *wheel, u32 index);

/* Submits, allocating whatever the core asks for. */
int host_submit(struct ktw_core *wheel, struct ktw_request request);
int host_add_at(struct ktw_core *wheel, u32 index, u64 deadline);
int host_replace_at(struct ktw_core *wheel, u32 index, u64 deadline);

/* Advances as a host must before a kick or a request returns. */
void host_catch_up(struct ktw_core *wheel);

/* Sets the time and does all the work that there is. */
void host_run_to(struct ktw_core *wheel, u64 now);

/* Wakes whenever the wheel asks to, until it has an expiry; false if it never will. */
bool host_next_expiry(struct ktw_core *wheel, struct ktw_expiry *record);

u64 *host_word(struct ktw_core *wheel, u32 index);
u64 *host_bound(struct ktw_core *wheel, u32 index);

/* When a timer must become readable, worked out without the wheel. */
u64 due_time(u64 deadline, u64 tick_ns);

/* What the protocol lets a process write in place of @word; @word itself if nothing. */
u64 word_armed(u64 word, u64 deadline);
u64 word_stopped(u64 word);

/* audit.c. Both say what is wrong and abort, which suits the harness and the fuzzer alike. */
#define REQUIRE(condition) require(condition, #condition, __FILE__, __LINE__)
void require(bool condition, const char *text, const char *file, int line);
void audit_wheel(struct ktw_core *wheel);

#endif
