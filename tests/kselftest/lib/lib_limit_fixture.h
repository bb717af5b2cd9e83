/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The fixture "limits": an open time limit on each engine, and a handler that counts signals. */
#ifndef KTWHEEL_TEST_LIB_LIMIT_FIXTURE_H
#define KTWHEEL_TEST_LIB_LIMIT_FIXTURE_H

#include <dirent.h>
#include <pthread.h>
#include <sys/syscall.h>

#include "lib_helpers.h"

FIXTURE(limits) {
	struct ktwheel_options options;
	struct ktwheel_limit *limit;
};

FIXTURE_VARIANT(limits) {
	enum ktwheel_engine engine;
};

FIXTURE_VARIANT_ADD(limits, kernel) { KTWHEEL_ENGINE_KERNEL };
FIXTURE_VARIANT_ADD(limits, user) { KTWHEEL_ENGINE_USER };

#define ON_MODULE	(variant->engine == KTWHEEL_ENGINE_KERNEL)

FIXTURE_SETUP(limits)
{
	if (ON_MODULE)
		REQUIRE_DEVICE();
	self->options = OPTIONS(.engine = variant->engine);
	ASSERT_EQ(0, ktwheel_limit_open(&self->limit, &self->options));
}

FIXTURE_TEARDOWN(limits)
{
	ktwheel_limit_close(self->limit);
}

/* The signals that the calling thread has caught. */
static _Thread_local atomic_int signals_here;

static inline void count_signal(int signo)
{
	signals_here++;
}

/* Without SA_RESTART. */
static inline int signal_with(struct ktwheel_limit *limit, int signo, void (*handler)(int))
{
	sigaction(signo, &(struct sigaction) { .sa_handler = handler }, NULL);
	return ktwheel_limit_signal(limit, signo);
}

/* Sets @limit for a moment ahead. Returns whether it was then reached, and not early. */
static inline bool runs_out(struct ktwheel_limit *limit)
{
	uint64_t deadline = ktwheel_limit_now(limit) + SOON;

	return !ktwheel_limit_set(limit, deadline) && EVENTUALLY(ktwheel_limit_reached(limit)) &&
	       ktwheel_limit_now(limit) >= deadline;
}

/* Runs @fn on a new thread, and returns its result. */
static inline void *on_new_thread(void *(*fn)(void *), void *arg)
{
	pthread_t thread;
	void *result;

	if (pthread_create(&thread, NULL, fn, arg) || pthread_join(thread, &result))
		abort();
	return result;
}

/* Such as "/proc/self/fd". Only differences mean anything. */
static inline int count_entries(const char *path)
{
	DIR *folder = opendir(path);
	int count = 0;

	while (readdir(folder))
		count++;
	closedir(folder);
	return count;
}

#endif /* KTWHEEL_TEST_LIB_LIMIT_FIXTURE_H */
