// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The shortest useful program: three timeouts, of which one is cancelled and one refreshed. */
#include <err.h>
#include <stdio.h>
#include <ktwheel.h>

static void timed_out(struct ktwheel *wheel, uint64_t id, uint64_t count, void *arg)
{
	printf("request %d timed out\n", (int)id);
}

int main(void)
{
	struct ktwheel *wheel;
	int error = ktwheel_open(&wheel, NULL);

	for (uint64_t id = 1; id <= 3 && !error; id++)
		error = ktwheel_add(wheel, id, id * 100 * KTWHEEL_MSEC, timed_out, NULL);
	if (error)
		errx(1, "%s", ktwheel_strerror(error));
	ktwheel_cancel(wheel, 2);			/* answered in time */
	ktwheel_refresh(wheel, 3);			/* its timeout starts again */
	while (ktwheel_query(wheel, 3, NULL) == 0)	/* until the last one has fired */
		ktwheel_dispatch(wheel, -1);
	ktwheel_close(wheel);
	return 0;
}
