// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Checks an echo server's idle timeout: echo-client PORT IDLE_MS CONNECTIONS
 *
 * A third of the connections go silent. Exits with 0 if the server closes exactly those, and
 * none early. IDLE_MS must be long enough to talk on every connection twice.
 */
#include <err.h>
#include <stdlib.h>

#include "load.h"

static int positive(const char *text, int most)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (*end || number < 1 || number > most)
		errx(2, "\"%s\" is not a number from 1 to %d", text, most);
	return (int)number;
}

int main(int argc, char **argv)
{
	static struct load load;

	if (argc != 4)
		errx(2, "usage: echo-client PORT IDLE_MS CONNECTIONS");
	load_connect(&load, positive(argv[1], UINT16_MAX),
		     positive(argv[2], INT32_MAX) * UINT64_C(1000000),
		     positive(argv[3], UINT16_MAX));
	load_go_silent(&load);
	return !load_report(&load);
}
