/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Filling in a struct ktwheel_cron_error. If @error is NULL, these calls store nothing. */
#ifndef KTW_CRON_ERROR_H
#define KTW_CRON_ERROR_H

#include <errno.h>

#include <ktwheel-cron.h>

#include "quote.h"

/* What a message calls @part, such as "day of month". */
const char *ktw_cron_part_name(unsigned int part);

/* Whether the caller gave an @error that can be written. */
bool ktw_cron_error_is_wanted(const struct ktwheel_cron_error *error);
/* Stores @part and a message. Wrap any argument that is the user's text in QUOTE(). */
__attribute__((format(printf, 3, 4)))
void ktw_cron_explain(struct ktwheel_cron_error *error, unsigned int part, const char *format, ...);
/*
 * Replaces what ktw_cron_explain() stored with a message that blames no single field. The part
 * becomes KTWHEEL_CRON_PART_COUNT, unless it is the descriptor or the duration.
 */
__attribute__((format(printf, 2, 3)))
void ktw_cron_explain_whole(struct ktwheel_cron_error *error, const char *format, ...);
/* Appends to the message that ktw_cron_explain() stored. */
__attribute__((format(printf, 2, 3)))
void ktw_cron_explain_more(struct ktwheel_cron_error *error, const char *format, ...);
/* For a failure that is not the fault of the user's text. Returns @err. */
int ktw_cron_explain_errno(struct ktwheel_cron_error *error, int err);

/* Like ktw_cron_explain(), and evaluates to -EINVAL for the caller to return. */
#define refuse(...) (ktw_cron_explain(__VA_ARGS__), -EINVAL)

#endif
