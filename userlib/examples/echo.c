// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A TCP echo server on epoll that closes idle connections: echo PORT IDLE_MS
 *
 * Each connection owns a timer object. Traffic refreshes it with no system call, and the wheel's
 * descriptor wakes the server only when a connection really has gone idle.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE	/* for accept4() */
#endif

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <ktwheel.h>

#define MAX_EVENTS	256
#define ACCEPT_RETRY_NS	(100 * KTWHEEL_MSEC)

struct server {
	struct ktwheel *wheel;
	uint64_t idle_ns;
	int epoll, listener, signals;
};

struct connection {
	struct ktwheel_timer *idle;
	int fd;
	size_t sent, received;	/* buffer[sent..received) is still to be echoed */
	char buffer[2048];
};

static int watch(struct server *server, int operation, int fd, uint32_t events, void *source)
{
	struct epoll_event event = { .events = events, .data.ptr = source };

	return epoll_ctl(server->epoll, operation, fd, &event);
}

/* The timer owns the connection, so freeing the timer or closing the wheel ends it. */
static void release_connection(void *arg)
{
	struct connection *connection = arg;

	close(connection->fd);
	free(connection);
}

static void on_idle(struct ktwheel *wheel, uint64_t id, uint64_t count, void *arg)
{
	struct connection *connection = arg;

	ktwheel_timer_free(connection->idle);
}

static void open_connection(struct server *server, int fd)
{
	struct connection *connection = calloc(1, sizeof(*connection));
	int error = -ENOMEM;

	if (connection)
		error = ktwheel_timer_new(&connection->idle, server->wheel, fd, on_idle,
					  connection, release_connection);
	if (error) {
		warnx("connection refused: %s", ktwheel_strerror(error));
		free(connection);
		close(fd);
		return;
	}
	connection->fd = fd;
	if (ktwheel_timer_start(connection->idle, server->idle_ns) ||
	    watch(server, EPOLL_CTL_ADD, fd, EPOLLIN, connection))
		ktwheel_timer_free(connection->idle);
}

static void resume_accepting(struct ktwheel *wheel, uint64_t id, uint64_t count, void *arg)
{
	struct server *server = arg;

	watch(server, EPOLL_CTL_MOD, server->listener, EPOLLIN, &server->listener);
}

static void accept_connection(struct server *server)
{
	int fd = accept4(server->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);

	if (fd >= 0) {
		open_connection(server, fd);
	} else if (errno == EMFILE || errno == ENFILE) {
		/* The listener stays readable, so look away for a while rather than spin. */
		warn("accept");
		if (!ktwheel_add(server->wheel, 0, ACCEPT_RETRY_NS, resume_accepting, server))
			watch(server, EPOLL_CTL_MOD, server->listener, 0, &server->listener);
	}
}

/* Returns false once the connection is over. A peer that does not read is not read from. */
static bool echo(struct server *server, struct connection *connection)
{
	bool was_blocked = connection->sent < connection->received;
	bool blocked;
	ssize_t size;

	if (!was_blocked) {
		size = recv(connection->fd, connection->buffer, sizeof(connection->buffer), 0);
		if (size <= 0)
			return size < 0 && errno == EAGAIN;
		connection->sent = 0;
		connection->received = size;
	}

	size = send(connection->fd, connection->buffer + connection->sent,
		    connection->received - connection->sent, MSG_NOSIGNAL);
	if (size >= 0)
		connection->sent += size;
	else if (errno != EAGAIN)
		return false;

	blocked = connection->sent < connection->received;
	return blocked == was_blocked ||
	       !watch(server, EPOLL_CTL_MOD, connection->fd, blocked ? EPOLLOUT : EPOLLIN,
		      connection);
}

static void serve_connection(struct server *server, struct connection *connection, uint64_t now)
{
	if (!echo(server, connection) || ktwheel_timer_refresh_from(connection->idle, now))
		ktwheel_timer_free(connection->idle);
}

static void serve(struct server *server)
{
	for (;;) {
		struct epoll_event events[MAX_EVENTS];
		int count = epoll_wait(server->epoll, events, MAX_EVENTS, -1);
		uint64_t now = ktwheel_now(server->wheel);
		bool timers_due = false;

		if (count < 0 && errno != EINTR)
			err(1, "epoll_wait");
		for (int i = 0; i < count; i++) {
			void *source = events[i].data.ptr;

			if (source == &server->signals)
				return;
			if (source == &server->listener)
				accept_connection(server);
			else if (source == server->wheel)
				timers_due = true;
			else
				serve_connection(server, source, now);
		}
		/* Last, since a callback may free a connection that events[] points to. */
		if (timers_due) {
			int ran = ktwheel_dispatch(server->wheel, 0);

			if (ran < 0)
				errx(1, "dispatch: %s", ktwheel_strerror(ran));
		}
	}
}

static int listen_on_loopback(uint16_t port)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
		.sin_port = htons(port),
	};
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	socklen_t length = sizeof(address);
	int on = 1;

	if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &on, sizeof(on)) ||
	    bind(fd, (struct sockaddr *)&address, length) || listen(fd, SOMAXCONN) ||
	    getsockname(fd, (struct sockaddr *)&address, &length))
		err(1, "port %u", port);
	printf("listening on 127.0.0.1:%u\n", ntohs(address.sin_port));
	fflush(stdout);
	return fd;
}

static int open_stop_signals(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGTERM);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	return signalfd(-1, &signals, SFD_CLOEXEC);
}

static long parse_number(const char *name, const char *text, long least, long most)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (end == text || *end || number < least || number > most)
		errx(2, "%s must be a number from %ld to %ld, not \"%s\"", name, least, most, text);
	return number;
}

int main(int argc, char **argv)
{
	struct server server;
	uint16_t port;
	int error;

	if (argc != 3)
		errx(2, "usage: echo PORT IDLE_MS (port 0 picks a free one)");
	port = parse_number("PORT", argv[1], 0, UINT16_MAX);
	server.idle_ns = parse_number("IDLE_MS", argv[2], 1, INT32_MAX) * KTWHEEL_MSEC;

	error = ktwheel_open(&server.wheel, NULL);
	if (error)
		errx(1, "%s", ktwheel_strerror(error));
	server.signals = open_stop_signals();
	server.epoll = epoll_create1(EPOLL_CLOEXEC);
	server.listener = listen_on_loopback(port);
	if (watch(&server, EPOLL_CTL_ADD, server.signals, EPOLLIN, &server.signals) ||
	    watch(&server, EPOLL_CTL_ADD, server.listener, EPOLLIN, &server.listener) ||
	    watch(&server, EPOLL_CTL_ADD, ktwheel_fd(server.wheel), EPOLLIN, server.wheel))
		err(1, "epoll");

	serve(&server);
	ktwheel_close(server.wheel);
	return 0;
}
