// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The examples that need the module: shared timers, an upgrade in place and a signal on expiry. */
#include <sys/mman.h>

#include "../demo/load.h"
#include "client.h"
#include "examples.h"

#define PREFORK_WORKERS		4
#define PREFORK_REQUEST_NS	(500 * MSEC)
#define JOB_NS			(200 * MSEC)

#define CONNECTIONS		60
#define UPGRADES_PER_TIMEOUT	8

FIXTURE(sharing) {
	struct child child;
};

FIXTURE_SETUP(sharing)
{
	REQUIRE_DEVICE();
	REQUIRE_COUNTED_TIME();
	setenv("KTWHEEL_ENGINE", "kernel", 1);
}

FIXTURE_TEARDOWN(sharing)
{
}

#define TEST_KERNEL_EXAMPLE(name)	TEST_F(sharing, name)

/* How often a process has gone to sleep. */
static int64_t sleeps_of(pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/status", pid);
	return read_labelled(path, "voluntary_ctxt_switches:");
}

/* Returns the process id of the worker that answered, or 0. */
static pid_t ask(uint16_t port, const char *request)
{
	int fd = connect_to(port);

	return say(fd, request) ? strtol(rest_of(fd), NULL, 10) : 0;
}

TEST_KERNEL_EXAMPLE(prefork_supervisor_sleeps_while_the_workers_answer)
{
	uint16_t port = start_server(&self->child, "examples/prefork");
	int64_t sleeps;

	sleep_ns(PREFORK_REQUEST_NS);
	sleeps = sleeps_of(self->child.pid);
	ASSERT_GT(sleeps, 0);
	for (int i = 0; i < 30; i++) {
		ASSERT_GT(ask(port, "hello"), 0);
		sleep_ns(PREFORK_REQUEST_NS / 10);
	}
	sleep_ns(2 * PREFORK_REQUEST_NS);
	EXPECT_EQ(sleeps, sleeps_of(self->child.pid));
}

/* Every worker hangs, twice over, so the last answer can come only from a replacement. */
TEST_KERNEL_EXAMPLE(prefork_replaces_each_worker_that_hangs)
{
	uint16_t port = start_server(&self->child, "examples/prefork");
	pid_t original = ask(port, "hello");

	ASSERT_GT(original, 0);
	for (int round = 0; round < 2; round++) {
		uint64_t start = now_ns();
		int fds[PREFORK_WORKERS];

		for (int i = 0; i < PREFORK_WORKERS; i++) {
			fds[i] = connect_to(port);
			ASSERT_TRUE(say(fds[i], "hang"));
		}
		for (int i = 0; i < PREFORK_WORKERS; i++) {
			EXPECT_STREQ("", rest_of(fds[i]));
			EXPECT_TOOK(start, PREFORK_REQUEST_NS);
			EXPECT_TRUE(strstr(child_line(&self->child), "replaced worker"));
		}
	}
	EXPECT_EQ(-1, kill(original, 0));
	EXPECT_GT(ask(port, "hello"), 0);
}

/* Upgrades the server over and over, until its output ends. */
static pid_t keep_upgrading(struct child *server, uint64_t interval_ns, int *upgrades)
{
	pid_t pid = fork();

	if (pid)
		return pid;
	while (!kill(server->pid, SIGHUP) && !strcmp(child_line(server), "upgraded")) {
		++*upgrades;
		sleep_ns(interval_ns);
	}
	_exit(0);
}

/* A server that started its timers afresh at each upgrade would never close a connection. */
TEST_KERNEL_EXAMPLE(echo_upgraded_under_load_closes_the_silent_connections_on_time)
{
	char idle_ms[] = "1000";
	uint64_t idle_ns = strtoull(idle_ms, NULL, 10) * MSEC;
	int *upgrades = mmap(NULL, sizeof(*upgrades), PROT_READ | PROT_WRITE,
			     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	uint16_t port = start_echo(&self->child, idle_ms);
	pid_t upgrader = keep_upgrading(&self->child, idle_ns / UPGRADES_PER_TIMEOUT, upgrades);
	struct load load;

	load_connect(&load, port, idle_ns, CONNECTIONS);
	load_go_silent(&load);
	kill(upgrader, SIGKILL);
	waitpid(upgrader, NULL, 0);

	EXPECT_GE(*upgrades, 2);
	EXPECT_EQ(CONNECTIONS / 3, load.idle_closed);
	EXPECT_EQ(0, load.wrongly_closed);
	EXPECT_EQ(0, load.early);
	/* A tick, and the exec that a deadline may fall into. */
	EXPECT_LE(load_lateness_ns(&load, 100), 5 * MSEC);
	EXPECT_EQ(0, child_finish(&self->child, SIGTERM));
}

TEST_KERNEL_EXAMPLE(echo_carries_on_if_its_new_program_cannot_be_executed)
{
	char link[] = "/tmp/echo-to-be-removed", program[PATH_MAX];
	uint16_t port;
	int fd;

	ASSERT_TRUE(realpath(built("examples/echo"), program));
	ASSERT_EQ(0, symlink(program, link));
	child_start(&self->child, (char *[]) { link, "0", "500", NULL });
	port = child_port(&self->child);
	ASSERT_EQ(0, unlink(link));
	ASSERT_EQ(0, kill(self->child.pid, SIGHUP));
	fd = connect_to(port);
	ASSERT_TRUE(say(fd, "still there"));
	EXPECT_STREQ("still there", rest_of(fd));
	EXPECT_EQ(0, child_finish(&self->child, SIGTERM));
}

TEST_KERNEL_EXAMPLE(job_deadline_abandons_only_the_jobs_that_loop)
{
	uint64_t start = now_ns();

	child_start(&self->child,
		    (char *[]) { built("examples/job_deadline"), "27", "0", "6", "0", "97", NULL });
	EXPECT_STREQ("27: 111 steps", child_line(&self->child));
	EXPECT_STREQ("0: abandoned", child_line(&self->child));
	EXPECT_STREQ("6: 8 steps", child_line(&self->child));
	EXPECT_STREQ("0: abandoned", child_line(&self->child));
	EXPECT_STREQ("97: 118 steps", child_line(&self->child));
	EXPECT_TOOK(start, 2 * JOB_NS);
	EXPECT_EQ(0, child_finish(&self->child, 0));
}

TEST_HARNESS_MAIN
