// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * hold NAME: something for `ktwheel ls` to find. Under that process name, it holds an untouched
 * wheel and a busy one, prints their descriptors, and waits for the end of its input.
 */
#include <err.h>
#include <ktwheel.h>
#include <stdio.h>
#include <sys/prctl.h>

static void check(int result)
{
	if (result < 0)
		errx(1, "%s", ktwheel_strerror(result));
}

int main(int argc, char **argv)
{
	const struct ktwheel_options options = {
		.size = sizeof(options),
		.clock = KTWHEEL_CLOCK_BOOTTIME,
		.tick_ns = 250 * KTWHEEL_USEC,
		.capacity = 4096,
	};
	struct ktwheel *untouched, *busy;
	uint64_t id = 0;

	if (argc != 2 || prctl(PR_SET_NAME, argv[1]))
		errx(2, "usage: hold NAME");
	check(ktwheel_open(&untouched, NULL));
	check(ktwheel_open(&busy, &options));

	/* Five armed, one fired and read, two fired and unread. */
	while (id < 5)
		check(ktwheel_add(busy, id++, KTWHEEL_SEC * 86400, NULL, NULL));
	check(ktwheel_add(busy, id++, KTWHEEL_MSEC, NULL, NULL));
	check(ktwheel_dispatch(busy, -1));
	while (id < 8) {
		const struct ktwheel_setting past = {
			.size = sizeof(past),
			.flags = KTWHEEL_ABSOLUTE,
		};

		check(ktwheel_set(busy, id++, &past));
	}

	printf("%d %d\n", ktwheel_fd(untouched), ktwheel_fd(busy));
	fflush(stdout);
	getchar();
	ktwheel_close(busy);
	ktwheel_close(untouched);
	return 0;
}
