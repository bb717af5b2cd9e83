// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Calls nothing of libktwheel, so the linker may leave it to libktwheel-cron to load that. */
#include <ktwheel-cron.h>

int main(void)
{
	struct ktwheel_schedule *schedule;

	if (ktwheel_schedule_parse(&schedule, "@daily", NULL))
		return 1;
	ktwheel_schedule_free(schedule);
	return 0;
}
