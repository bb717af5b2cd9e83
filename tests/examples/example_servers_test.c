// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The echo and HTTP servers, against clients that behave and clients that stall. */
#include <glob.h>
#include <poll.h>
#include <sys/resource.h>

#include "client.h"
#include "examples.h"

#define HTTP		"examples/http"
#define HTTP_IDLE_NS	(400 * MSEC)
#define HTTP_REQUEST_NS	(800 * MSEC)

TEST_EXAMPLE(echo_closes_only_the_silent_connections)
{
	char port[8], idle_ms[] = "100";
	struct child client;

	REQUIRE_COUNTED_TIME();
	snprintf(port, sizeof(port), "%u", start_echo(&self->child, idle_ms));
	child_start(&client, (char *[]) { built("tests/echo-client"), port, idle_ms, "30", NULL });
	while (*child_line(&client))
		TH_LOG("%s", client.line);
	EXPECT_EQ(0, child_finish(&client, 0));
	EXPECT_EQ(0, child_finish(&self->child, SIGTERM));
}

TEST_EXAMPLE(echo_loses_nothing_when_the_client_is_slow_to_read)
{
	enum { BYTE_CYCLE = 251 };
	int fd = connect_to(start_echo(&self->child, "3600000"));
	struct pollfd room = { .fd = fd, .events = POLLOUT };
	static uint8_t pattern[257 * BYTE_CYCLE], buffer[256 * BYTE_CYCLE];
	size_t sent = 0;
	ssize_t size;

	for (size_t i = 0; i < sizeof(pattern); i++)
		pattern[i] = i % BYTE_CYCLE;
	/* Until the server, with nowhere to send, has stopped reading. */
	while (poll(&room, 1, 200) == 1) {
		size = send(fd, pattern + sent % BYTE_CYCLE, sizeof(buffer), MSG_DONTWAIT);
		ASSERT_GT(size, 0);
		sent += size;
	}
	for (size_t received = 0; received < sent; received += size) {
		size = recv(fd, buffer, sizeof(buffer), 0);
		ASSERT_GT(size, 0);
		ASSERT_EQ(0, memcmp(buffer, pattern + received % BYTE_CYCLE, size));
	}
	EXPECT_EQ(0, child_finish(&self->child, SIGINT));
}

static size_t count_descriptors(pid_t pid)
{
	char pattern[32];
	glob_t found = {};
	size_t count;

	snprintf(pattern, sizeof(pattern), "/proc/%d/fd/*", pid);
	count = glob(pattern, 0, NULL, &found) ? 0 : found.gl_pathc;
	globfree(&found);
	return count;
}

TEST_EXAMPLE(echo_outlasts_a_shortage_of_descriptors)
{
	struct rlimit few;
	uint16_t port;
	int fds[12];

	REQUIRE_COUNTED_TIME();
	port = start_echo(&self->child, "200");
	/* The server also has whatever descriptors this test inherited. */
	few.rlim_max = count_descriptors(self->child.pid) + 4;
	few.rlim_cur = few.rlim_max;
	ASSERT_EQ(0, prlimit(self->child.pid, RLIMIT_NOFILE, &few, NULL));
	for (size_t i = 0; i < ARRAY_SIZE(fds); i++) {
		fds[i] = connect_to(port);
		ASSERT_GE(fds[i], 0);
	}
	ASSERT_TRUE(say(fds[ARRAY_SIZE(fds) - 1], "last"));
	EXPECT_STREQ("last", rest_of(fds[ARRAY_SIZE(fds) - 1]));
	EXPECT_EQ(0, child_finish(&self->child, SIGTERM));
}

TEST_EXAMPLE(echo_refuses_a_bad_command_line)
{
	EXPECT_EQ(0, start_echo(&self->child, "5s"));
	EXPECT_EQ(2, WEXITSTATUS(child_finish(&self->child, 0)));
}

/* Returns whether curl got two answers on one connection, the second to a request with a body. */
static bool curl_is_served(uint16_t port)
{
	struct child curl;
	char url[32], output[32] = "";

	snprintf(url, sizeof(url), "http://127.0.0.1:%u/", port);
	child_start(&curl, (char *[]) {
		"curl", "-q", "-sS", "--noproxy", "*", url, "--next",
		"--noproxy", "*", "--data", "body", "--write-out", "%{num_connects}\\n", url, NULL
	});
	fread(output, 1, sizeof(output) - 1, curl.output);
	return !child_finish(&curl, 0) && !strcmp(output, "hello\nhello\n0\n");
}

TEST_EXAMPLE(http_serves_curl)
{
	REQUIRE_COUNTED_TIME();
	EXPECT_TRUE(curl_is_served(start_server(&self->child, HTTP)));
}

TEST_EXAMPLE(http_closes_a_connection_that_sends_nothing)
{
	uint16_t port = start_server(&self->child, HTTP);
	uint64_t start = now_ns();

	EXPECT_STREQ("", rest_of(connect_to(port)));
	EXPECT_TOOK(start, HTTP_IDLE_NS);
	EXPECT_STREQ("idle deadline passed", child_line(&self->child));
}

static int begin_request(uint16_t port, const char *request, uint64_t *start)
{
	int fd;

	*start = now_ns();
	fd = connect_to(port);
	return say(fd, request) ? fd : -1;
}

TEST_EXAMPLE(http_closes_a_kept_alive_connection_once_idle)
{
	static const char whole[] = "GET / HTTP/1.1\r\nHost: a\r\n\r\n";
	uint64_t start;
	int fd;

	REQUIRE_COUNTED_TIME();
	fd = begin_request(start_server(&self->child, HTTP), whole, &start);
	EXPECT_TRUE(strstr(rest_of(fd), "\r\n\r\nhello\n"));
	EXPECT_TOOK(start, HTTP_IDLE_NS);
	EXPECT_STREQ("idle deadline passed", child_line(&self->child));
}

TEST_EXAMPLE(http_cuts_off_a_request_that_stalls)
{
	static const char half[] = "POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\nhalf";
	uint64_t start;
	int fd;

	REQUIRE_COUNTED_TIME();
	fd = begin_request(start_server(&self->child, HTTP), half, &start);
	EXPECT_STREQ("", rest_of(fd));
	EXPECT_TOOK(start, HTTP_REQUEST_NS);
	EXPECT_STREQ("request deadline passed", child_line(&self->child));
}

TEST_EXAMPLE(http_cuts_off_a_request_that_trickles)
{
	static const char endless[] = "GET / HTTP/1.1\r\nSlow: ";
	struct pollfd closed = { .events = POLLIN };
	uint64_t start;

	REQUIRE_COUNTED_TIME();
	closed.fd = begin_request(start_server(&self->child, HTTP), endless, &start);
	while (!poll(&closed, 1, 100))
		say(closed.fd, "z");
	EXPECT_STREQ("", rest_of(closed.fd));
	EXPECT_TOOK(start, HTTP_REQUEST_NS);
	EXPECT_STREQ("request deadline passed", child_line(&self->child));
}

TEST_HARNESS_MAIN
