// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Any text as a line of a crontab, and as the argument of --from. */
#include <stdlib.h>
#include <string.h>

#include "../../userlib/tool/crontab.h"
#include "../../userlib/tool/instant.h"
#include "cron_times.h"

static void try_line(const uint8_t *data, size_t size, const struct ktwheel_zone *zone)
{
	const struct ktw_text text = { (const char *)data, (const char *)data + size };
	struct ktwheel_cron_error error = { .size = sizeof(error) };
	struct crontab_line line;

	if (parse_crontab_line(&line, text, &error)) {
		require(*error.message);
	} else if (line.kind == CRONTAB_JOB) {
		require(text.at < line.text.at && line.text.at < line.text.end &&
			line.text.end <= text.end);
		if (line.schedule)
			check_times(line.schedule, zone, start_for(data, size));
	}
	ktwheel_schedule_free(line.schedule);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *from = strndup((const char *)data, size);
	static struct ktwheel_zone *zone;
	struct ktwheel_cron_time time;

	if (!zone)
		require(!ktwheel_zone_open(&zone, "America/Havana", NULL));
	try_line(data, size, zone);
	if (!parse_instant(&time, from, zone, size % 2))
		require(time.sec >= KTWHEEL_CRON_MIN_SEC && time.sec <= KTWHEEL_CRON_MAX_SEC &&
			time.nsec >= 0 && time.nsec < (int64_t)KTWHEEL_SEC);
	free(from);
	return 0;
}
