// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * End to end: an echo server with an idle timeout, under the demo's load. The server is the
 * same for every peer, and the client checks that exactly the silent connections are closed.
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../../demo/load.h"
#include "workloads.h"

#define LISTENER	UINT32_MAX

static int listener, sockets_epoll, *sockets;
static uint32_t capacity, accepted, closed, messages;
static struct timeout idle;

static void watch(int fd, uint32_t id)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u32 = id };

	if (fd < 0 || epoll_ctl(sockets_epoll, EPOLL_CTL_ADD, fd, &event))
		err(1, "a socket of the echo server");
}

static void accept_connection(void)
{
	uint32_t id = accepted++;

	if (id == capacity)
		errx(1, "a stranger connected to the echo server");
	sockets[id] = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
	watch(sockets[id], id);
	apply(peer->create, &id, 1, &idle);
	arm(peer->start, &id, 1, &idle);
}

static void echo(uint32_t id)
{
	char buffer[64];
	ssize_t size = recv(sockets[id], buffer, sizeof(buffer), 0);

	/* The client has finished. Its remaining timers still have to fire. */
	if (size <= 0) {
		epoll_ctl(sockets_epoll, EPOLL_CTL_DEL, sockets[id], NULL);
		return;
	}
	arm(peer->refresh, &id, 1, &idle);
	if (send(sockets[id], buffer, size, MSG_NOSIGNAL) != size)
		err(1, "send");
	messages++;
}

static void serve(void)
{
	struct epoll_event events[TURN_LENGTH];
	int count = epoll_wait(sockets_epoll, events, TURN_LENGTH, 0);

	for (int i = 0; i < count; i++) {
		if (events[i].data.u32 == LISTENER)
			accept_connection();
		else
			echo(events[i].data.u32);
	}
}

static void close_idle(uint32_t id, uint64_t late_ns)
{
	close(sockets[id]);
	closed++;
}

static uint16_t listen_on_loopback(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET };
	struct sockaddr *name = (struct sockaddr *)&address;
	socklen_t length = sizeof(address);

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	listener = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	if (listener < 0 || bind(listener, name, length) || getsockname(listener, name, &length) ||
	    listen(listener, SOMAXCONN))
		err(1, "cannot listen");
	return ntohs(address.sin_port);
}

static void be_client(uint16_t port)
{
	struct load load;

	close(listener);
	load_connect(&load, port, idle.ns - peer->early_ns, (int)capacity);
	load_go_silent(&load);
	if (load.idle_closed != load.silent || load.wrongly_closed || load.early) {
		load_report(&load);
		exit(1);
	}
	exit(0);
}

void run_echo(uint32_t connections)
{
	uint16_t port = listen_on_loopback();
	uint64_t start;
	pid_t client;
	int status;

	capacity = connections;
	idle = timeout_of(1000 + connections / 2);
	client = fork();
	if (client < 0)
		err(1, "fork");
	if (!client)
		be_client(port);

	sockets = allocate(capacity, sizeof(*sockets));
	sockets_epoll = epoll_create1(EPOLL_CLOEXEC);
	watch(listener, LISTENER);
	loop_open((struct peer_setup) {
		.timers = capacity,
		.traffic_fd = sockets_epoll,
		.usual = idle,
		.refreshes = true,
	});
	on_traffic = serve;
	tally.observer = close_idle;

	start = thread_time_ns();
	while (closed < capacity)
		peer->run_once();
	result("echo", (double)(thread_time_ns() - start) / messages);
	tally_verify();
	if (waitpid(client, &status, 0) < 0 || status)
		errx(1, "the client saw the wrong connections closed");
}
