// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A program outside the tree that uses both libraries. It is valid as strict C11 and as C++. */
#include <ktwheel-cron.h>
#include <ktwheel.h>
#include <linux/ktwheel.h>
#include <stdio.h>

static void fired(struct ktwheel *wheel, uint64_t id, uint64_t count, void *arg)
{
	(void)wheel;
	printf("%s %s fired %d x%d\n", (const char *)arg, ktwheel_version(), (int)id, (int)count);
}

int main(void)
{
	char name[] = KTW_DEVICE_NAME;
	struct ktwheel_schedule *schedule;
	struct ktwheel *wheel;
	int result;

	if (ktwheel_schedule_parse(&schedule, "@daily", NULL) || ktwheel_open(&wheel, NULL))
		return 1;
	result = ktwheel_add(wheel, 7, KTWHEEL_MSEC, fired, name);
	if (!result)
		result = ktwheel_dispatch(wheel, -1);
	ktwheel_close(wheel);
	ktwheel_schedule_free(schedule);
	return result != 1;
}
