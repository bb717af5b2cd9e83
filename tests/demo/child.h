/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A program under test, with pipes to its standard input and output. */
#ifndef KTWHEEL_DEMO_CHILD_H
#define KTWHEEL_DEMO_CHILD_H

#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

struct child {
	pid_t pid;
	int input;
	FILE *output;
	char line[256];
};

/* Runs @argv, searching PATH. The child does not outlive the caller. */
void child_start(struct child *child, char *const argv[]);

/* The next line of output, without its newline; empty at the end. */
const char *child_line(struct child *child);

/* The port in a server's next line, "listening on 127.0.0.1:PORT", or 0. */
uint16_t child_port(struct child *child);

/* Ends the input, sends @signal unless it is 0, and returns the status of waitpid(). */
int child_finish(struct child *child, int signal);

#endif /* KTWHEEL_DEMO_CHILD_H */
