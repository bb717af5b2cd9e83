// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Learning that a thread has ended. A thread that identifies itself reports its own end, from
 * a destructor, so thousands can do so at no cost in the kernel. Any other thread is watched
 * through a timer on its CPU clock, which the kernel ties to the thread and not to its id.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "fork.h"
#include "identity.h"

#define NO_TIMER	(-1)

/* The kernel's name for a thread's CPU clock. libc gives it only for a pthread_t. */
#define CPU_CLOCK_OF(id)	((clockid_t)(~(unsigned int)(id) << 3 | 6))

/* The timer calls are made directly, since glibc before 2.34 keeps them in librt. */
#ifndef SYS_timer_settime
#define SYS_timer_settime	SYS_timer_settime64
#endif

/* Its value is the thread's identity, of which the thread itself is one holder. */
static pthread_key_t own_key;
static bool has_key;

static void report_end(void *value)
{
	struct ktw_identity *own = value;

	/* Wait for the second round of destructors: the program's own may still use a limit. */
	if (!own->exiting) {
		own->exiting = true;
		if (!pthread_setspecific(own_key, own))
			return;
	}
	__atomic_store_n(&own->ended, true, __ATOMIC_SEQ_CST);
	ktw_identity_put(own);
}

static void create_key(void)
{
	has_key = !pthread_key_create(&own_key, report_end);
}

/* A plugin that links the static library may be unloaded before its threads end. */
static __attribute__((__destructor__)) void delete_key(void)
{
	if (has_key)
		pthread_key_delete(own_key);
}

static struct ktw_identity *new_identity(pid_t id)
{
	struct ktw_identity *new = ktw_watch_forks() ? NULL : malloc(sizeof(*new));

	if (new)
		*new = (struct ktw_identity) {
			.id = id,
			.generation = ktw_this_generation(),
			.holders = 1,
			.timer = NO_TIMER,
		};
	return new;
}

static int get_own(struct ktw_identity **identity, pid_t id)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	struct ktw_identity *own, *parents;

	pthread_once(&once, create_key);
	if (!has_key)
		return -EAGAIN;
	own = pthread_getspecific(own_key);
	if (!own || ktw_is_inherited(own->generation)) {
		parents = own;
		own = new_identity(id);
		if (!own || pthread_setspecific(own_key, own)) {
			free(own);
			return -ENOMEM;
		}
		ktw_identity_put(parents);
	}
	__atomic_fetch_add(&own->holders, 1, __ATOMIC_RELAXED);
	*identity = own;
	return 0;
}

static int get_other(struct ktw_identity **identity, pid_t id)
{
	struct sigevent no_signal = { .sigev_notify = SIGEV_NONE };
	struct ktw_identity *other;
	int err;

	/* Not every number fits into the name of a clock. */
	if (syscall(SYS_tgkill, getpid(), id, 0))
		return -errno;
	other = new_identity(id);
	if (!other)
		return -ENOMEM;
	if (syscall(SYS_timer_create, CPU_CLOCK_OF(id), &no_signal, &other->timer)) {
		err = errno == EINVAL ? -ESRCH : -errno;
		free(other);
		return err;
	}
	*identity = other;
	return 0;
}

int ktw_identity_get(struct ktw_identity **identity, pid_t id)
{
	pid_t caller = (pid_t)syscall(SYS_gettid);

	return id && id != caller ? get_other(identity, id) : get_own(identity, caller);
}

void ktw_identity_put(struct ktw_identity *identity)
{
	if (!identity || __atomic_sub_fetch(&identity->holders, 1, __ATOMIC_ACQ_REL))
		return;
	/* A child inherits no timer, and may have one of its own with this number. */
	if (identity->timer != NO_TIMER && !ktw_is_inherited(identity->generation))
		syscall(SYS_timer_delete, identity->timer);
	free(identity);
}

bool ktw_identity_has_ended(const struct ktw_identity *identity)
{
	/* A zeroed struct itimerspec, for either width of time_t. */
	static const uint64_t disarmed[4];

	if (ktw_is_inherited(identity->generation))
		return true;
	if (identity->timer == NO_TIMER)
		return __atomic_load_n(&identity->ended, __ATOMIC_SEQ_CST);
	return syscall(SYS_timer_settime, identity->timer, 0, disarmed, NULL) && errno == ESRCH;
}
