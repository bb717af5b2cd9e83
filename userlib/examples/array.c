// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* An array of timers: three sessions, of which one is kept alive and one is closed. */
#include <err.h>
#include <stdio.h>

#include <ktwheel.h>

#define SLOTS		3
#define IDLE_NS		(100 * KTWHEEL_MSEC)

static int check(int result)
{
	if (result < 0)
		errx(1, "%s", ktwheel_strerror(result));
	return result;
}

int main(void)
{
	struct ktwheel_array *sessions;
	uint32_t slot;
	uint64_t now;

	check(ktwheel_array_open(&sessions, SLOTS, NULL));
	now = ktwheel_array_now(sessions);
	for (slot = 0; slot < SLOTS; slot++)
		check(ktwheel_array_set(sessions, slot, now + IDLE_NS));
	check(ktwheel_array_set(sessions, 0, now + 2 * IDLE_NS));	/* kept alive */
	check(ktwheel_array_clear(sessions, 1));				/* closed */

	for (int left = SLOTS - 1; left > 0; left--) {
		check(ktwheel_array_read(sessions, &slot, 1, -1));
		printf("session %u timed out\n", slot);
	}
	ktwheel_array_close(sessions);
	return 0;
}
