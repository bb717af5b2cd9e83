// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Testing a one-hour session timeout without waiting: the manual clock moves only when told. */
#include <err.h>
#include <stdio.h>

#include <ktwheel.h>

#define MINUTE	(60 * KTWHEEL_SEC)
#define SESSION	7

static void on_expiry(struct ktwheel *wheel, uint64_t id, uint64_t count, void *arg)
{
	printf("session expired at minute %d\n", (int)(ktwheel_now(wheel) / MINUTE));
}

static void pass_minutes(struct ktwheel *wheel, int minutes)
{
	while (minutes--) {
		ktwheel_advance(wheel, MINUTE);
		while (ktwheel_dispatch(wheel, 0) > 0)
			;
	}
}

int main(void)
{
	struct ktwheel_options options = { .size = sizeof(options), .clock = KTWHEEL_CLOCK_MANUAL };
	struct ktwheel *wheel;
	int error = ktwheel_open(&wheel, &options);

	if (!error)
		error = ktwheel_add(wheel, SESSION, 60 * MINUTE, on_expiry, NULL);
	if (error)
		errx(1, "%s", ktwheel_strerror(error));

	pass_minutes(wheel, 45);
	ktwheel_refresh(wheel, SESSION);
	pass_minutes(wheel, 120);
	ktwheel_close(wheel);
	return 0;
}
