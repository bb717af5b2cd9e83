// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * crowd: work for the CPU budget to hold back. It sets many timers of an array to one deadline,
 * prints the array's descriptor just before then, and waits for a line of input without
 * reading the array.
 */
#include <err.h>
#include <ktwheel.h>
#include <signal.h>
#include <stdio.h>
#include <sys/ioctl.h>
#include <time.h>

#include <linux/ktwheel.h>

#define TIMERS 200000

int main(void)
{
	const struct ktw_target target = { .count = TIMERS, .signo = SIGURG };
	struct ktwheel_array *array;
	int error = ktwheel_array_open(&array, TIMERS, NULL);
	uint64_t deadline;

	if (error)
		errx(1, "%s", ktwheel_strerror(error));
	/* The default action of SIGURG is to ignore it. */
	if (ioctl(ktwheel_array_fd(array), KTW_IOC_TARGET, &target))
		err(1, "target");
	deadline = ktwheel_array_now(array) + 10 * KTWHEEL_SEC;
	for (uint32_t i = 0; i < TIMERS && !error; i++)
		error = ktwheel_array_set(array, i, deadline);
	if (error)
		errx(1, "%s", ktwheel_strerror(error));

	/* The reader of this line must be the one that runs when the timers expire. */
	deadline -= 50 * KTWHEEL_MSEC;
	clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &(struct timespec) {
		.tv_sec = (time_t)(deadline / KTWHEEL_SEC),
		.tv_nsec = (long)(deadline % KTWHEEL_SEC),
	}, NULL);
	printf("%d\n", ktwheel_array_fd(array));
	fflush(stdout);
	getchar();
	ktwheel_array_close(array);
	return 0;
}
