// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Many connections to an echo server, from one thread, with every close timed. */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#include "load.h"
#include "report.h"

#define NSEC_PER_MSEC	1000000
#define MAX_EVENTS	64
/* Four timeouts: a server that has not closed a silent connection by then never will. */
#define SILENT_ROUNDS	10
#define ECHO_WAIT_MS	60000

struct peer {
	uint64_t sent_ns;	/* just before the last message, which is also its content */
	int fd;			/* -1 once closed */
	bool awaits_echo;
	bool silent;
};

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * UINT64_C(1000000000) + now.tv_nsec;
}

static void record_close(struct load *load, struct peer *peer)
{
	uint64_t quiet_ns = now_ns() - peer->sent_ns;
	bool early = quiet_ns < load->idle_ns;

	load->early += early;
	if (peer->silent)
		load->lateness_ns[load->idle_closed++] = early ? 0 : quiet_ns - load->idle_ns;
	else
		load->wrongly_closed++;
	close(peer->fd);
	peer->fd = -1;
	peer->awaits_echo = false;
}

static void receive(struct load *load, struct peer *peer)
{
	uint64_t message;
	ssize_t size = recv(peer->fd, &message, sizeof(message), MSG_WAITALL);

	if (size <= 0) {
		record_close(load, peer);
		return;
	}
	if (!peer->awaits_echo || size != sizeof(message) || message != peer->sent_ns)
		errx(1, "the server sent something other than the echo");
	peer->awaits_echo = false;
	load->echoed++;
}

/* Returns false if nothing happened in time. */
static bool handle_events(struct load *load, int timeout_ms)
{
	struct epoll_event events[MAX_EVENTS];
	int count = epoll_wait(load->epoll, events, MAX_EVENTS, timeout_ms);

	if (count < 0 && errno != EINTR)
		err(1, "epoll_wait");
	for (int i = 0; i < count; i++)
		receive(load, events[i].data.ptr);
	return count != 0;
}

static void talk(struct load *load, struct peer *peer)
{
	uint64_t message = now_ns();

	if (send(peer->fd, &message, sizeof(message), MSG_NOSIGNAL) < 0) {
		record_close(load, peer);
		return;
	}
	peer->sent_ns = message;
	peer->awaits_echo = true;
	while (peer->awaits_echo)
		if (!handle_events(load, ECHO_WAIT_MS))
			errx(1, "the server does not answer");
}

void load_connect(struct load *load, uint16_t port, uint64_t idle_ns, int connections)
{
	struct sockaddr_in address = {
		.sin_family = AF_INET,
		.sin_addr.s_addr = htonl(INADDR_LOOPBACK),
		.sin_port = htons(port),
	};

	*load = (struct load) {
		.peers = calloc(connections, sizeof(*load->peers)),
		.lateness_ns = calloc(connections, sizeof(*load->lateness_ns)),
		.epoll = epoll_create1(EPOLL_CLOEXEC),
		.round_start_ns = now_ns(),
		.connections = connections,
		.idle_ns = idle_ns,
	};
	if (!load->peers || !load->lateness_ns || load->epoll < 0)
		err(1, "cannot prepare %d connections", connections);

	for (int i = 0; i < connections; i++) {
		struct peer *peer = &load->peers[i];
		struct epoll_event event = { .events = EPOLLIN, .data.ptr = peer };

		peer->fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
		if (peer->fd < 0 ||
		    connect(peer->fd, (struct sockaddr *)&address, sizeof(address)) ||
		    epoll_ctl(load->epoll, EPOLL_CTL_ADD, peer->fd, &event))
			err(1, "connection %d to port %u", i + 1, port);
		talk(load, peer);
	}
}

void load_round(struct load *load)
{
	load->round_start_ns = now_ns();
	for (int i = 0; i < load->connections; i++)
		if (load->peers[i].fd >= 0 && !load->peers[i].silent)
			talk(load, &load->peers[i]);
}

void load_pause(struct load *load)
{
	uint64_t end = load->round_start_ns + load->idle_ns / 5 * 2;

	for (uint64_t now = now_ns(); now < end; now = now_ns())
		handle_events(load, (int)((end - now) / NSEC_PER_MSEC) + 1);
}

void load_go_silent(struct load *load)
{
	for (int i = 2; i < load->connections; i += 3) {
		load->peers[i].silent = true;
		load->silent++;
	}
	for (int round = 0; round < SILENT_ROUNDS && load->idle_closed < load->silent; round++) {
		load_pause(load);
		load_round(load);
	}
}

static int compare_times(const void *left, const void *right)
{
	uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;

	return (a > b) - (a < b);
}

uint64_t load_lateness_ns(struct load *load, int percent)
{
	if (!load->idle_closed)
		return 0;
	qsort(load->lateness_ns, load->idle_closed, sizeof(*load->lateness_ns), compare_times);
	return load->lateness_ns[(load->idle_closed - 1) * percent / 100];
}

bool load_report(struct load *load)
{
	bool right = true;

	report(true, "connections", "%d", load->connections);
	report(true, "messages echoed", "%d", load->echoed);
	right &= report(load->idle_closed == load->silent, "idle connections closed", "%d of %d",
			load->idle_closed, load->silent);
	right &= report(!load->wrongly_closed, "live connections wrongly closed", "%d",
			load->wrongly_closed);
	right &= report(!load->early, "early expiries", "%d", load->early);
	report(true, "median lateness at the client", "%.2f ms",
	       (double)load_lateness_ns(load, 50) / NSEC_PER_MSEC);
	return right;
}
