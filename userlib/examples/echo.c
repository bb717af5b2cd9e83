// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * A TCP echo server on epoll that closes idle connections: echo PORT IDLE_MS
 *
 * The timers are a ktwheel array, indexed by each connection's descriptor. Traffic moves the
 * deadline with no system call, and the timers wake the server only when a connection is idle.
 *
 * On SIGHUP the server upgrades in place by calling exec. The new program inherits the array's
 * descriptor, so every connection keeps its deadline. Upgrading needs the kernel engine.
 */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE	/* for accept4() */
#endif

#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

#include <ktwheel.h>

#define BATCH		256
#define GROWTH		1024
#define ACCEPT_RETRY_NS	(100 * KTWHEEL_MSEC)

static struct ktwheel_array *timers;
static int epoll, listener, signals;
static uint64_t idle_ns;

static int check(int result)
{
	if (result < 0)
		errx(1, "%s", ktwheel_strerror(result));
	return result;
}

static int watch(int operation, int fd, uint32_t events)
{
	return epoll_ctl(epoll, operation, fd, &(struct epoll_event) { events, { .fd = fd } });
}

/* Growing costs nothing if the array is large enough already. */
static int set_timer(int fd, uint64_t deadline_ns)
{
	int error = ktwheel_array_grow(timers, (fd / GROWTH + 1) * GROWTH);

	return error ? error : ktwheel_array_set(timers, fd, deadline_ns);
}

static void disconnect(int fd)
{
	ktwheel_array_clear(timers, fd);
	close(fd);
}

static void accept_connection(uint64_t now)
{
	int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK);

	if (fd >= 0) {
		if (set_timer(fd, now + idle_ns) || watch(EPOLL_CTL_ADD, fd, EPOLLIN))
			disconnect(fd);
	} else if (errno == EMFILE || errno == ENFILE) {
		/* The listener stays readable, so stop watching it for a while rather than spin. */
		warn("accept");
		if (!set_timer(listener, now + ACCEPT_RETRY_NS))
			watch(EPOLL_CTL_MOD, listener, 0);
	}
}

/*
 * Returns false once the connection is over. Peeking leaves unsent bytes in the socket, so the
 * server needs no buffer per connection.
 */
static bool echo(int fd, uint32_t events)
{
	char buffer[4096];
	ssize_t sent, size = recv(fd, buffer, sizeof(buffer), MSG_PEEK);
	uint32_t awaited;

	if (size <= 0)
		return size < 0 && errno == EAGAIN;
	sent = send(fd, buffer, size, MSG_NOSIGNAL);
	if (sent < 0 ? errno != EAGAIN : recv(fd, buffer, sent, 0) != sent)
		return false;
	awaited = sent < size ? EPOLLOUT : EPOLLIN;
	return awaited == events || !watch(EPOLL_CTL_MOD, fd, awaited);
}

static void handle_expiries(void)
{
	uint32_t expired[BATCH];
	int count = check(ktwheel_array_read(timers, expired, BATCH, 0));

	for (int i = 0; i < count; i++) {
		if ((int)expired[i] == listener)
			watch(EPOLL_CTL_MOD, listener, EPOLLIN);
		else
			close(expired[i]);
	}
}

static int read_signal(void)
{
	struct signalfd_siginfo info;

	return read(signals, &info, sizeof(info)) < 0 ? 0 : info.ssi_signo;
}

/* Serves until a signal comes, and returns it. */
static int serve(void)
{
	int caught = 0;

	while (!caught) {
		struct epoll_event events[BATCH];
		int count = epoll_wait(epoll, events, BATCH, -1);
		uint64_t now = ktwheel_array_now(timers);
		bool timers_due = false;

		if (count < 0 && errno != EINTR)
			err(1, "epoll_wait");
		for (int i = 0; i < count; i++) {
			int fd = events[i].data.fd;

			if (fd == signals)
				caught = read_signal();
			else if (fd == listener)
				accept_connection(now);
			else if (fd == ktwheel_array_fd(timers))
				timers_due = true;
			else if (!echo(fd, events[i].events) || set_timer(fd, now + idle_ns))
				disconnect(fd);
		}
		/* Expiries close connections, so handle them after this batch's other events. */
		if (timers_due)
			handle_expiries();
	}
	return caught;
}

static void start_afresh(uint16_t port)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
		.sin_port = htons(port),
	};
	socklen_t length = sizeof(address);

	check(ktwheel_array_open(&timers, GROWTH, NULL));
	epoll = epoll_create1(0);
	listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);
	if (listener < 0 ||
	    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int) { 1 }, sizeof(int)) ||
	    bind(listener, (struct sockaddr *)&address, length) || listen(listener, SOMAXCONN) ||
	    getsockname(listener, (struct sockaddr *)&address, &length))
		err(1, "port %u", port);
	if (watch(EPOLL_CTL_ADD, listener, EPOLLIN) ||
	    watch(EPOLL_CTL_ADD, ktwheel_array_fd(timers), EPOLLIN))
		err(1, "epoll");
	printf("listening on 127.0.0.1:%u\n", ntohs(address.sin_port));
}

/* Returns only if exec fails, in which case this program keeps serving. */
static void upgrade(char **argv)
{
	char descriptors[48];

	snprintf(descriptors, sizeof(descriptors), "%d %d %d", ktwheel_array_fd(timers), epoll,
		 listener);
	setenv("ECHO_DESCRIPTORS", descriptors, 1);
	/* Clear close-on-exec, so that the new program inherits the array. */
	fcntl(ktwheel_array_fd(timers), F_SETFD, 0);
	execvp(argv[0], argv);
	warn("%s", argv[0]);
}

static void take_over(const char *descriptors)
{
	int fd;

	if (sscanf(descriptors, "%d %d %d", &fd, &epoll, &listener) != 3)
		errx(1, "ECHO_DESCRIPTORS must hold three numbers");
	check(ktwheel_array_attach(&timers, fd));
	puts("upgraded");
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
	const char *inherited = getenv("ECHO_DESCRIPTORS");
	sigset_t handled;

	if (argc != 3)
		errx(2, "usage: echo PORT IDLE_MS (port 0 picks a free one)");
	idle_ns = parse_number("IDLE_MS", argv[2], 1, INT32_MAX) * KTWHEEL_MSEC;
	sigemptyset(&handled);
	sigaddset(&handled, SIGHUP);
	sigaddset(&handled, SIGINT);
	sigaddset(&handled, SIGTERM);
	sigprocmask(SIG_BLOCK, &handled, NULL);
	signals = signalfd(-1, &handled, SFD_CLOEXEC);

	if (inherited)
		take_over(inherited);
	else
		start_afresh(parse_number("PORT", argv[1], 0, UINT16_MAX));
	if (watch(EPOLL_CTL_ADD, signals, EPOLLIN))
		err(1, "signals");
	fflush(stdout);

	while (serve() == SIGHUP)
		upgrade(argv);
	ktwheel_array_close(timers);
	return 0;
}
