// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The shortest time limit: a loop that would never end is stopped after 200 us. */
#include <err.h>
#include <stdio.h>
#include <ktwheel.h>

int main(void)
{
	struct ktwheel_limit *limit;
	unsigned long steps = 0;
	int error = ktwheel_limit_open(&limit, NULL);

	if (!error)
		error = ktwheel_limit_set(limit, ktwheel_limit_now(limit) + 200 * KTWHEEL_USEC);
	if (error)
		errx(1, "%s", ktwheel_strerror(error));
	while (!ktwheel_limit_reached(limit))	/* tests one word */
		steps++;
	printf("stopped after %lu steps\n", steps);
	ktwheel_limit_close(limit);
	return 0;
}
