/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * A load on an echo server with an idle timeout, and what its clients see of that timeout.
 * A failure of the load itself, such as a refused connection, ends the program.
 */
#ifndef KTWHEEL_DEMO_LOAD_H
#define KTWHEEL_DEMO_LOAD_H

#include <stdbool.h>
#include <stdint.h>

struct load {
	struct peer *peers;
	uint64_t idle_ns;
	uint64_t round_start_ns;
	int epoll;
	int connections;
	int silent;		/* connections that have stopped talking */

	int echoed;		/* messages */
	int idle_closed;	/* silent connections that the server closed */
	int wrongly_closed;	/* talking ones that it closed */
	int early;		/* closed less than the timeout after the last message was sent */
	uint64_t *lateness_ns;	/* of each idle close; it includes the trip both ways */
};

/* Opens @connections to a server on the loopback address, and talks once on each. */
void load_connect(struct load *load, uint16_t port, uint64_t idle_ns, int connections);

/* Sends one message on each talking connection, waiting for each echo. */
void load_round(struct load *load);

/* Only listens, until it is time for the next round: 0.4 timeouts after the last began. */
void load_pause(struct load *load);

/* Silences every third connection, and keeps the rest talking until those have been closed. */
void load_go_silent(struct load *load);

/* The lateness that @percent of the idle closes did not exceed. */
uint64_t load_lateness_ns(struct load *load, int percent);

/* Prints the results, and returns whether they are right. */
bool load_report(struct load *load);

#endif /* KTWHEEL_DEMO_LOAD_H */
