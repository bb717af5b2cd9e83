/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Recognising cron fields that were probably meant to say something else. */
#ifndef KTW_CRON_MISTAKES_H
#define KTW_CRON_MISTAKES_H

#include "grammar.h"

#define WARNING_SIZE 512

/* For valid fields. If they are probably a mistake, stores a line of advice and returns true. */
bool ktw_find_warning(char warning[WARNING_SIZE], const struct ktw_field_words *words);
/* For refused fields. If they seem to start with the minute, as AWS's do, adds that to @error. */
void ktw_explain_if_shifted(struct ktwheel_cron_error *error, const struct ktw_field_words *words);

#endif
