// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The examples that need the module: a job queue, and an upgrade in place. */
#include <sys/mman.h>

#include "../demo/load.h"
#include "client.h"
#include "examples.h"

#define LEASES_WORKERS		4
#define LEASES_HOLD_NS		SEC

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

/* The worker in the next line, if that says that @event happened to @job; else 0. */
static pid_t worker_in_line(struct child *queue, int job, const char *event)
{
	const char *line = child_line(queue);
	char start[32];
	size_t length = snprintf(start, sizeof(start), "job %d %s by ", job, event);

	return strncmp(line, start, length) ? 0 : strtol(line + length, NULL, 10);
}

/* More workers die than there are, so the job ends up with a replacement. */
TEST_KERNEL_EXAMPLE(leases_passes_a_job_on_each_time_that_its_worker_is_killed)
{
	uint64_t start = now_ns();
	pid_t worker;

	child_start(&self->child, (char *[]) { built("examples/leases"), "30", NULL });
	for (int killed = 0; killed <= LEASES_WORKERS; killed++) {
		worker = worker_in_line(&self->child, 0, "taken");
		ASSERT_GT(worker, 0);
		ASSERT_EQ(0, kill(worker, SIGKILL));
	}
	worker = worker_in_line(&self->child, 0, "taken");
	ASSERT_GT(worker, 0);
	EXPECT_GE(now_ns() - start, (LEASES_WORKERS + 1) * LEASES_HOLD_NS);
	EXPECT_EQ(worker, worker_in_line(&self->child, 0, "done"));
	EXPECT_STREQ("", child_line(&self->child));
	EXPECT_EQ(0, child_finish(&self->child, 0));
}

TEST_KERNEL_EXAMPLE(leases_tells_a_stalled_worker_that_its_job_has_passed_on)
{
	pid_t stalled, successor;

	child_start(&self->child, (char *[]) { built("examples/leases"), "30", NULL });
	stalled = worker_in_line(&self->child, 0, "taken");
	ASSERT_GT(stalled, 0);
	ASSERT_EQ(0, kill(stalled, SIGSTOP));
	successor = worker_in_line(&self->child, 0, "taken");
	ASSERT_EQ(0, kill(stalled, SIGCONT));
	ASSERT_GT(successor, 0);
	EXPECT_EQ(stalled, worker_in_line(&self->child, 0, "lost"));
	EXPECT_EQ(successor, worker_in_line(&self->child, 0, "done"));
	EXPECT_EQ(0, child_finish(&self->child, 0));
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

TEST_HARNESS_MAIN
