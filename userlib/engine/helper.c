// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Starting and ending the helper thread, and its loop. */
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "alarm.h"
#include "common/thread.h"
#include "fork.h"
#include "helper.h"
#include "registry.h"

/* What the thread sleeps on: a timerfd for each clock, and an eventfd. */
enum { MONOTONIC, BOOTTIME, CLOCKS, WAKE = CLOCKS, DESCRIPTORS };

struct ktw_helper {
	pthread_t thread;
	unsigned int generation;
	unsigned int members;
	int fds[DESCRIPTORS];
	pthread_mutex_t lock;	/* guards the two below, and is held while a client is driven */
	struct ktw_helper_client *clients;
	bool stopping;
};

/* Its content is the helper, if one runs. Its lock orders joining and leaving. */
static struct ktw_registry *running;

/* Lowers each clock's entry of @next to its earliest client's. Returns false to stop. */
static bool drive_clients(struct ktw_helper *helper, u64 *next)
{
	struct ktw_helper_client *client;
	bool stopping;

	pthread_mutex_lock(&helper->lock);
	for (client = helper->clients; client; client = client->next) {
		u64 *earliest = &next[client->clock == CLOCK_BOOTTIME ? BOOTTIME : MONOTONIC];

		*earliest = ktw_earlier(*earliest, client->drive(client));
	}
	stopping = helper->stopping;
	pthread_mutex_unlock(&helper->lock);
	return !stopping;
}

/*
 * A new thread has its creator's priority, and a real-time thread is never interrupted by
 * one of the same priority. This fails, harmlessly, under the ordinary policies.
 */
static void outrank_creator(pthread_t thread)
{
	struct sched_param param;
	int policy;

	if (!pthread_getschedparam(thread, &policy, &param))
		pthread_setschedprio(thread, param.sched_priority + 1);
}

static void *run(void *arg)
{
	u64 set_for[CLOCKS] = { KTW_NEVER, KTW_NEVER };
	struct pollfd watched[DESCRIPTORS];
	struct ktw_helper *helper = arg;
	eventfd_t wakes;
	int i;

	prctl(PR_SET_NAME, "ktwheel-helper");
	for (i = 0; i < DESCRIPTORS; i++)
		watched[i] = (struct pollfd) { .fd = helper->fds[i], .events = POLLIN };
	for (;;) {
		u64 next[CLOCKS] = { KTW_NEVER, KTW_NEVER };

		if (!drive_clients(helper, next))
			return NULL;
		/* A timerfd that has fired stays readable until it is set again. */
		for (i = 0; i < CLOCKS; i++) {
			if (next[i] != set_for[i])
				ktw_set_timerfd(helper->fds[i], next[i]);
			set_for[i] = next[i];
		}
		poll(watched, DESCRIPTORS, -1);
		if (watched[WAKE].revents)
			eventfd_read(helper->fds[WAKE], &wakes);
	}
}

/* Not write(), which is a cancellation point. */
static void wake(const struct ktw_helper *helper)
{
	const eventfd_t one = 1;

	syscall(SYS_write, helper->fds[WAKE], &one, sizeof(one));
}

static void free_helper(struct ktw_helper *helper, int descriptors)
{
	while (descriptors--)
		close(helper->fds[descriptors]);
	free(helper);
}

static int open_descriptor(int which)
{
	if (which == WAKE)
		return eventfd(0, EFD_NONBLOCK | EFD_CLOEXEC);
	return timerfd_create(which == BOOTTIME ? CLOCK_BOOTTIME : CLOCK_MONOTONIC, TFD_CLOEXEC);
}

static int start(struct ktw_registry *registry)
{
	struct ktw_helper *helper = calloc(1, sizeof(*helper));
	int err, opened;

	if (!helper)
		return -ENOMEM;
	helper->generation = registry->generation;
	pthread_mutex_init(&helper->lock, NULL);
	for (opened = 0; opened < DESCRIPTORS; opened++) {
		helper->fds[opened] = open_descriptor(opened);
		if (helper->fds[opened] < 0)
			break;
	}
	err = opened < DESCRIPTORS ? -errno : ktw_thread_create(&helper->thread, run, helper);
	if (err) {
		free_helper(helper, opened);
		return err;
	}
	outrank_creator(helper->thread);
	registry->content = helper;
	return 0;
}

static void add_client(struct ktw_helper *helper, struct ktw_helper_client *client)
{
	pthread_mutex_lock(&helper->lock);
	client->helper = helper;
	client->next = helper->clients;
	helper->clients = client;
	helper->members++;
	pthread_mutex_unlock(&helper->lock);
}

int ktw_helper_join(struct ktw_helper_client *client)
{
	struct ktw_registry *registry = ktw_registry_lock(&running);
	int err;

	if (!registry)
		return -ENOMEM;
	err = registry->content ? 0 : start(registry);
	if (!err && !client->helper)
		add_client(registry->content, client);
	ktw_registry_unlock(registry);
	return err;
}

/* Returns whether the client was the last. */
static bool remove_client(struct ktw_helper *helper, const struct ktw_helper_client *client)
{
	struct ktw_helper_client **link = &helper->clients;

	pthread_mutex_lock(&helper->lock);
	while (*link != client)
		link = &(*link)->next;
	*link = client->next;
	helper->stopping = !--helper->members;
	pthread_mutex_unlock(&helper->lock);
	return !helper->members;
}

void ktw_helper_leave(struct ktw_helper_client *client)
{
	struct ktw_helper *helper = client->helper;
	struct ktw_registry *registry;

	if (!helper)
		return;
	/* A forked child has its parent's descriptors, but not the thread. */
	if (ktw_is_inherited(helper->generation)) {
		if (!__atomic_sub_fetch(&helper->members, 1, __ATOMIC_ACQ_REL))
			free_helper(helper, DESCRIPTORS);
		return;
	}
	registry = ktw_registry_lock(&running);
	if (remove_client(helper, client)) {
		wake(helper);
		pthread_join(helper->thread, NULL);
		free_helper(helper, DESCRIPTORS);
		registry->content = NULL;
	}
	ktw_registry_unlock(registry);
}

void ktw_helper_wake(const struct ktw_helper_client *client)
{
	wake(client->helper);
}
