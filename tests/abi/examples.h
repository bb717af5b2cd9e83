/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What examples.awk puts before the examples of docs/abi.md: their headers, and the checks. */
#include <errno.h>
#include <fcntl.h>
#include <linux/ktwheel.h>
#include <poll.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

/* An example that waits for ever fails after this long. */
#define PATIENCE_S	120

static int checks, failures;

static void check(bool passed, int line, const char *what)
{
	checks++;
	failures += !passed;
	if (!passed)
		printf("# docs/abi.md:%d: failed: %s (%m)\n", line, what);
}

static long check_call(long result, int line, const char *name)
{
	check(result != -1, line, name);
	return result;
}

/* The page leaves out the handling of errors, so each of these calls must succeed. */
#define open(...)	check_call(open(__VA_ARGS__), __LINE__, "open")
#define ioctl(...)	check_call(ioctl(__VA_ARGS__), __LINE__, "ioctl")
#define poll(...)	check_call(poll(__VA_ARGS__), __LINE__, "poll")
#define read(...)	check_call(read(__VA_ARGS__), __LINE__, "read")
#define mmap(...)	((void *)check_call((long)mmap(__VA_ARGS__), __LINE__, "mmap"))

static void run_examples(void);

int main(void)
{
	bool passed;

	alarm(PATIENCE_S);
	puts("TAP version 13\n1..1");
	run_examples();
	passed = checks && !failures;
	printf("# %d checks\n%sok 1 examples_run_as_the_page_says\n", checks, passed ? "" : "not ");
	return !passed;
}
