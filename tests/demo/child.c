// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Starting a program under test, and reading what it prints. */
#include <err.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "child.h"

void child_start(struct child *child, char *const argv[])
{
	int input[2], output[2];

	if (pipe2(input, O_CLOEXEC) || pipe2(output, O_CLOEXEC))
		err(1, "pipe");
	child->pid = fork();
	if (child->pid < 0)
		err(1, "fork");
	if (!child->pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(input[0], STDIN_FILENO);
		dup2(output[1], STDOUT_FILENO);
		execvp(argv[0], argv);
		warn("%s", argv[0]);
		_exit(127);
	}
	close(input[0]);
	close(output[1]);
	child->input = input[1];
	child->output = fdopen(output[0], "r");
}

const char *child_line(struct child *child)
{
	if (!fgets(child->line, sizeof(child->line), child->output))
		return "";
	child->line[strcspn(child->line, "\n")] = '\0';
	return child->line;
}

uint16_t child_port(struct child *child)
{
	static const char prefix[] = "listening on 127.0.0.1:";
	const char *line = child_line(child);

	if (strncmp(line, prefix, strlen(prefix)) != 0)
		return 0;
	return strtoul(line + strlen(prefix), NULL, 10);
}

int child_finish(struct child *child, int signal)
{
	int status = -1;

	close(child->input);
	if (signal)
		kill(child->pid, signal);
	waitpid(child->pid, &status, 0);
	fclose(child->output);
	return status;
}
