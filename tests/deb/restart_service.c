// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A service that gives its array to systemd's descriptor store, sets two timers and crashes. */
#include <err.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/un.h>
#include <unistd.h>

#include <ktwheel.h>

#include "../support/pass_descriptor.h"

/* Where systemd puts the first descriptor that it hands to a service. */
#define STORED_FD	3

enum { DUE_WHILE_DOWN, DUE_TOMORROW, TIMERS };

static struct ktwheel_array *array;

static int check(int result)
{
	if (result < 0)
		errx(1, "%s", ktwheel_strerror(result));
	return result;
}

/* What sd_pid_notify_with_fds() does. The guest has no libsystemd-dev. */
static void store(int fd)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int systemd = socket(AF_UNIX, SOCK_DGRAM, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", getenv("NOTIFY_SOCKET") ?: "");
	if (systemd < 0 || connect(systemd, (struct sockaddr *)&address, sizeof(address)) ||
	    !send_descriptor(systemd, fd, "FDSTORE=1\nFDPOLL=0"))
		err(1, "cannot reach systemd");
}

static void list_pending(const char *label)
{
	uint64_t deadline;

	for (uint32_t index = 0; check(ktwheel_array_find(array, &index, &deadline)); index++)
		printf("%s %" PRIu32 " %" PRIu64 "\n", label, index, deadline);
}

static void set_timers_and_crash(void)
{
	uint64_t now;

	check(ktwheel_array_open(&array, TIMERS, NULL));
	store(ktwheel_array_fd(array));
	now = ktwheel_array_now(array);
	check(ktwheel_array_set(array, DUE_WHILE_DOWN, now + KTWHEEL_SEC));
	check(ktwheel_array_set(array, DUE_TOMORROW, now + 86400 * KTWHEEL_SEC));
	list_pending("set");
	raise(SIGKILL);
}

static void take_over(void)
{
	uint32_t index;

	check(ktwheel_array_attach(&array, STORED_FD));
	list_pending("found");
	if (check(ktwheel_array_read(array, &index, 1, -1)))
		printf("expired %" PRIu32 "\n", index);
	list_pending("left");
}

int main(void)
{
	setlinebuf(stdout);
	if (getenv("LISTEN_FDS"))
		take_over();
	else
		set_timers_and_crash();
	return 0;
}
