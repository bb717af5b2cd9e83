// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Error messages: the part at fault, then the cause. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "../../common/sized.h"
#include "error.h"

const char *ktw_cron_part_name(unsigned int part)
{
	static const char *const names[] = {
		[KTWHEEL_CRON_PART_NONE] = "",
		[KTWHEEL_CRON_PART_LENGTH] = "length",
		[KTWHEEL_CRON_PART_COUNT] = "field count",
		[KTWHEEL_CRON_PART_SECOND] = "second",
		[KTWHEEL_CRON_PART_MINUTE] = "minute",
		[KTWHEEL_CRON_PART_HOUR] = "hour",
		[KTWHEEL_CRON_PART_DAY] = "day of month",
		[KTWHEEL_CRON_PART_MONTH] = "month",
		[KTWHEEL_CRON_PART_WEEKDAY] = "weekday",
		[KTWHEEL_CRON_PART_DESCRIPTOR] = "descriptor",
		[KTWHEEL_CRON_PART_DURATION] = "duration",
		[KTWHEEL_CRON_PART_ZONE] = "timezone",
		[KTWHEEL_CRON_PART_YEAR] = "year",
	};

	return names[part];
}

bool ktw_cron_error_is_wanted(const struct ktwheel_cron_error *error)
{
	return ktw_sized_check(error, KTW_CRON_ERROR_SIZE) > 0;
}

void ktw_cron_explain(struct ktwheel_cron_error *error, unsigned int part, const char *format, ...)
{
	va_list args;
	int used;

	if (!ktw_cron_error_is_wanted(error))
		return;
	error->part = part;
	used = snprintf(error->message, sizeof(error->message), "%s%s", ktw_cron_part_name(part),
			part == KTWHEEL_CRON_PART_NONE ? "" : ": ");
	va_start(args, format);
	vsnprintf(error->message + used, sizeof(error->message) - used, format, args);
	va_end(args);
}

void ktw_cron_explain_whole(struct ktwheel_cron_error *error, const char *format, ...)
{
	va_list args;

	if (!ktw_cron_error_is_wanted(error))
		return;
	if (error->part != KTWHEEL_CRON_PART_DESCRIPTOR &&
	    error->part != KTWHEEL_CRON_PART_DURATION)
		error->part = KTWHEEL_CRON_PART_COUNT;
	va_start(args, format);
	vsnprintf(error->message, sizeof(error->message), format, args);
	va_end(args);
}

void ktw_cron_explain_more(struct ktwheel_cron_error *error, const char *format, ...)
{
	va_list args;
	size_t used;

	if (!ktw_cron_error_is_wanted(error))
		return;
	used = strlen(error->message);
	va_start(args, format);
	vsnprintf(error->message + used, sizeof(error->message) - used, format, args);
	va_end(args);
}

int ktw_cron_explain_errno(struct ktwheel_cron_error *error, int err)
{
	ktw_cron_explain(error, KTWHEEL_CRON_PART_NONE, "%s", strerror(-err));
	return err;
}
