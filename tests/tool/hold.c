// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * hold NAME [COUNT]: something for `ktwheel ls` to find. Under that process name, it holds an idle
 * wheel, on which it has started and stopped COUNT timers, and a busy one. It prints the busy
 * and the idle descriptor. Each line of input then makes it dispatch and answer, until an
 * empty one.
 */
#include <err.h>
#include <ktwheel.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

static void check(int result)
{
	if (result < 0)
		errx(1, "%s", ktwheel_strerror(result));
}

static void start_and_stop(struct ktwheel *wheel, int count)
{
	while (count--) {
		struct ktwheel_timer *timer;

		check(ktwheel_timer_new(&timer, wheel, count, NULL, NULL, NULL));
		check(ktwheel_timer_start(timer, KTWHEEL_SEC * 86400));
		check(ktwheel_timer_stop(timer));
	}
}

int main(int argc, char **argv)
{
	const struct ktwheel_options options = {
		.size = sizeof(options),
		.clock = KTWHEEL_CLOCK_BOOTTIME,
		.tick_ns = 250 * KTWHEEL_USEC,
		.capacity = 4096,
	};
	struct ktwheel_stats stats = { .size = sizeof(stats) };
	struct ktwheel *idle, *busy;
	uint64_t id = 0;
	char line[16];

	if (argc < 2 || prctl(PR_SET_NAME, argv[1]))
		errx(2, "usage: hold NAME [COUNT]");
	check(ktwheel_open(&idle, NULL));
	start_and_stop(idle, argc == 3 ? (int)strtol(argv[2], NULL, 10) : 0);
	check(ktwheel_open(&busy, &options));

	/* Five armed, one fired and read, two fired and unread. */
	while (id < 5)
		check(ktwheel_add(busy, id++, KTWHEEL_SEC * 86400, NULL, NULL));
	check(ktwheel_add(busy, id++, KTWHEEL_MSEC, NULL, NULL));
	check(ktwheel_dispatch(busy, -1));
	/* A timer that is set while an expiry is unread may not fire until the next read. */
	while (id < 8)
		check(ktwheel_add(busy, id++, 100 * KTWHEEL_MSEC, NULL, NULL));
	for (int waits = 0; stats.fired < 3; waits++) {
		if (waits == 200)
			errx(1, "the timers did not fire");
		poll(NULL, 0, 50);
		check(ktwheel_get_stats(busy, &stats));
	}

	printf("%d %d\n", ktwheel_fd(busy), ktwheel_fd(idle));
	fflush(stdout);
	while (fgets(line, sizeof(line), stdin) && *line != '\n') {
		printf("%d\n", ktwheel_dispatch(busy, 0));
		fflush(stdout);
	}
	ktwheel_close(busy);
	ktwheel_close(idle);
	return 0;
}
