/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * libktwheel: millions of timers behind one descriptor.
 *
 * Calls return 0 or a count, else -errno. Times are nanoseconds, and sums
 * saturate. A timer never fires early, and is due within one tick. It is
 * pending from its start until dispatch claims its callback, which means that the
 * callback will run and no stop can prevent it.
 *
 * Any thread may call anything, and so may a callback, but close and free must
 * not race other uses of their object, and close is not for callbacks. A
 * callback may exit by an exception or a thread's cancellation, but not by longjmp().
 * In a forked child a wheel's calls give -ECHILD, until ktwheel_after_fork().
 *
 * Where a struct begins with its size, set that to sizeof, and zero what you omit.
 */
#ifndef KTWHEEL_H
#define KTWHEEL_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The version of this header; ktwheel_version() gives the library's. */
#define KTWHEEL_VERSION_MAJOR	2
#define KTWHEEL_VERSION_MINOR	0
#define KTWHEEL_VERSION_PATCH	0

#define KTWHEEL_USEC	UINT64_C(1000)
#define KTWHEEL_MSEC	UINT64_C(1000000)
#define KTWHEEL_SEC	UINT64_C(1000000000)
/* As a timeout or a deadline: pending, but never due. */
#define KTWHEEL_NEVER	UINT64_MAX

struct ktwheel;
struct ktwheel_array;
struct ktwheel_timer;

/* Runs with no lock held. @count is 1, or the periods elapsed. May be NULL. */
typedef void ktwheel_fn(struct ktwheel *wheel, uint64_t id, uint64_t count, void *arg);

/* Runs exactly once, after the timer's last callback has returned. May be NULL. */
typedef void ktwheel_release_fn(void *arg);

/* Wheels */

enum ktwheel_engine {
	KTWHEEL_ENGINE_DEFAULT = 0,	/* $KTWHEEL_ENGINE (kernel, user, auto), else kernel */
	KTWHEEL_ENGINE_KERNEL = 1,	/* /dev/ktwheel, or fail with the cause */
	KTWHEEL_ENGINE_USER = 2,	/* in this process, over a timerfd */
	KTWHEEL_ENGINE_AUTO = 3,	/* user if the device is absent, forbidden or too old */
};

enum ktwheel_clock {
	KTWHEEL_CLOCK_MONOTONIC = 0,
	KTWHEEL_CLOCK_BOOTTIME = 1,	/* counts suspend */
	KTWHEEL_CLOCK_MANUAL = 2,	/* starts at 0; implies the user engine */
};

/* Use @fd, a fresh descriptor of the device. On success the wheel owns it. */
#define KTWHEEL_ADOPT_FD	(1U << 0)
/* Share no memory with the engine, so that each change is a call: an ioctl, with the module. */
#define KTWHEEL_NO_SHARED_WORD	(1U << 1)

struct ktwheel_options {
	uint32_t size;
	uint32_t flags;		/* KTWHEEL_ADOPT_FD, KTWHEEL_NO_SHARED_WORD */
	uint32_t engine;	/* enum ktwheel_engine */
	uint32_t clock;		/* enum ktwheel_clock */
	uint64_t tick_ns;	/* 1 us to 1 s; 0 for 1 ms */
	uint32_t capacity;	/* timers, up to 2^26; 0 for 2^24 */
	int32_t fd;
};

/*
 * ktwheel_open() - create a wheel; @options may be NULL
 *
 * -ENODEV: the module is not loaded. -EACCES: the device is not permitted.
 * -EOPNOTSUPP: the loaded module is too old. -EDQUOT: this user has too many
 * wheels. -EINVAL: a bad option or $KTWHEEL_ENGINE. -E2BIG: an option from a
 * newer library is set. An adopted descriptor gives -ENOTTY if it is not the
 * device, -EBUSY if it has been used, and -EXDEV if it was opened in another
 * time namespace.
 */
int ktwheel_open(struct ktwheel **wheel, const struct ktwheel_options *options);

/* Stops the library's thread and frees every timer, releasing each. NULL is fine. */
void ktwheel_close(struct ktwheel *wheel);

/* Fills @options with what is in effect: the engine is KERNEL or USER. */
int ktwheel_get_options(const struct ktwheel *wheel, struct ktwheel_options *options);

/* The wheel's clock, on which deadlines and cached times are measured. */
uint64_t ktwheel_now(const struct ktwheel *wheel);

/* Moves a manual clock forward; runs no callback. -EINVAL on any other clock. */
int ktwheel_advance(struct ktwheel *wheel, uint64_t delta_ns);

/*
 * Makes room for @count timers in all, objects and keyed ones together, so that
 * creating that many cannot fail. -ENOSPC, -EDQUOT, -ENOMEM: as ktwheel_add().
 */
int ktwheel_reserve(struct ktwheel *wheel, uint32_t count);

/* Frees the memory and quota of each unused block of 4096 timers, even if reserved. */
int ktwheel_trim(struct ktwheel *wheel);

/*
 * ktwheel_after_fork() - let a forked child take the wheel over, with its timers
 *
 * The parent must not have used the wheel since the fork, and must never again.
 * -EBUSY: the fork came during a callback, or while a thread had the wheel locked.
 * -EXDEV: the child is in another time namespace.
 */
int ktwheel_after_fork(struct ktwheel *wheel);

/* What a negative result of this library means, as static text. */
const char *ktwheel_strerror(int error);

/* The library's version, such as "1.2.3". */
const char *ktwheel_version(void);

/* Driving a wheel */

/*
 * Readable when there are expiries that no running dispatch has taken. Poll it, but
 * never read it. When edge-triggered, dispatch until that returns 0.
 */
int ktwheel_fd(const struct ktwheel *wheel);

/*
 * ktwheel_dispatch() - run a bounded number of due callbacks
 * @timeout_ms: how long to wait for the first; 0 polls, -1 waits. On the
 *	manual clock it never waits.
 *
 * Returns how many ran, 0 only if nothing was due, or -EINTR on a signal.
 */
int ktwheel_dispatch(struct ktwheel *wheel, int timeout_ms);

struct ktwheel_expiry {
	uint32_t size;
	uint32_t flags;			/* reads as zero */
	uint64_t id;
	uint64_t count;
	uint64_t deadline_ns;		/* the first that passed; may be up to 3 ns later */
	void *arg;
	struct ktwheel_timer *timer;	/* NULL for a keyed timer */
	ktwheel_release_fn *release;	/* if set, the timer is gone: call it with @arg */
	void *reserved;
};

/*
 * ktwheel_read() - like dispatch, but store up to @max expiries and call nothing
 *
 * Set expiries[0].size, which is the stride of @expiries. All are claimed at once,
 * so stopping or freeing a timer does not remove its entry, and a free releases
 * its @arg at once. Handle every entry before you free other timers.
 */
int ktwheel_read(struct ktwheel *wheel, struct ktwheel_expiry *expiries, size_t max,
		 int timeout_ms);

/*
 * How long you may sleep before dispatching, if you do not watch the fd. It may
 * wake you for nothing; ask again after starting a timer. With nothing to wait
 * for they give KTWHEEL_NEVER and -1. Milliseconds are rounded up.
 */
uint64_t ktwheel_next_timeout_ns(struct ktwheel *wheel);
int ktwheel_next_timeout_ms(struct ktwheel *wheel);

/* Dispatches until ktwheel_break(), through signals. -EBUSY: a loop is running. */
int ktwheel_run(struct ktwheel *wheel);

/* Makes the running loop return, or else the next one. Safe in a signal handler. */
void ktwheel_break(struct ktwheel *wheel);

/* Runs the loop on a new thread that blocks all signals but faults. -EBUSY: a loop is running. */
int ktwheel_thread_start(struct ktwheel *wheel);

/*
 * Ends that thread, waits for it and returns its loop's result. -ESRCH: there
 * is none. -EDEADLK: called on it; use ktwheel_break() there.
 */
int ktwheel_thread_stop(struct ktwheel *wheel);

/* Keyed timers: named by any 64-bit id */

/*
 * ktwheel_add() - start a one-shot timer; its id is free again when @fn starts
 *
 * -EEXIST: @id is pending. -ENOSPC: the wheel is at its capacity. -EDQUOT: this
 * user has too many timers. -ENOMEM.
 */
int ktwheel_add(struct ktwheel *wheel, uint64_t id, uint64_t timeout_ns, ktwheel_fn *fn,
		void *arg);

/* The time is a deadline, not a timeout. */
#define KTWHEEL_ABSOLUTE	(1U << 8)
/* Give -EEXIST rather than replace a pending timer. */
#define KTWHEEL_EXCLUSIVE	(1U << 9)

struct ktwheel_setting {
	uint32_t size;
	uint32_t flags;			/* KTWHEEL_ABSOLUTE, KTWHEEL_EXCLUSIVE */
	uint64_t time_ns;		/* of the first expiry */
	uint64_t period_ns;		/* 0 for a one-shot timer */
	ktwheel_fn *fn;
	void *arg;
	ktwheel_release_fn *release;	/* on final expiry, cancel, replacement or close */
	void *reserved;
};

/*
 * ktwheel_set() - start a timer, replacing any that is pending under @id
 *
 * Fails like ktwheel_add(), and then changes nothing. Each call that succeeds
 * gets one release, even if it repeats the @arg of the timer that it replaces.
 */
int ktwheel_set(struct ktwheel *wheel, uint64_t id, const struct ktwheel_setting *setting);

/* As ktwheel_timer_refresh(), but takes the lock, and gives -ENOENT unless @id is pending. */
int ktwheel_refresh(struct ktwheel *wheel, uint64_t id);

/* 0: no further callback will be claimed. -ENOENT: @id is not pending. */
int ktwheel_cancel(struct ktwheel *wheel, uint64_t id);

/*
 * Cancels, and waits for callbacks of @id that run on other threads. -EDEADLK:
 * it is cancelled, but one of them is waiting for the caller's own callback.
 */
int ktwheel_cancel_sync(struct ktwheel *wheel, uint64_t id);

struct ktwheel_status {
	uint32_t size;
	uint32_t flags;		/* reads as zero */
	uint64_t deadline_ns;	/* may be rounded up to a multiple of 4 */
	uint64_t timeout_ns;	/* a refresh sets now plus this; 0 if there is none */
	uint64_t period_ns;
	void *arg;
	void *reserved;
};

/* -ENOENT: @id is not pending. @status may be NULL. */
int ktwheel_query(struct ktwheel *wheel, uint64_t id, struct ktwheel_status *status);

/* Timer objects: the fast path */

/*
 * ktwheel_timer_new() - create a stopped timer
 * @id: passed to @fn; it need not be unique, and is unrelated to keyed ids
 * @release: runs on free or close
 *
 * The only call on an object that can give -ENOSPC, -EDQUOT or -ENOMEM.
 */
int ktwheel_timer_new(struct ktwheel_timer **timer, struct ktwheel *wheel, uint64_t id,
		      ktwheel_fn *fn, void *arg, ktwheel_release_fn *release);

/* Stops and frees. A running callback finishes before the release. NULL is fine. */
void ktwheel_timer_free(struct ktwheel_timer *timer);

/*
 * A start works from any state, replaces what was pending and never calls back
 * inline. The _from forms count from @now_ns, a cached ktwheel_now().
 */
int ktwheel_timer_start(struct ktwheel_timer *timer, uint64_t timeout_ns);
int ktwheel_timer_start_from(struct ktwheel_timer *timer, uint64_t timeout_ns, uint64_t now_ns);
int ktwheel_timer_start_at(struct ktwheel_timer *timer, uint64_t deadline_ns);

/*
 * Expires at @first_ns and then every @period_ns, without drift. @flags:
 * KTWHEEL_ABSOLUTE, for @first_ns. -EINVAL: a period of 0.
 */
int ktwheel_timer_start_periodic(struct ktwheel_timer *timer, uint64_t first_ns,
				 uint64_t period_ns, uint32_t flags);

/*
 * Starts timers[i] as a one-shot with times_ns[i], reading the clock once. @flags:
 * KTWHEEL_ABSOLUTE. -EINVAL, with none started: a timer is not of @wheel.
 */
int ktwheel_timer_start_many(struct ktwheel *wheel, struct ktwheel_timer *const *timers,
			     const uint64_t *times_ns, size_t count, uint32_t flags);

/*
 * ktwheel_timer_refresh() - push the deadline to one timeout (or period) from now
 *
 * Never moves it earlier, and restarts a timer that has fired. On a one-shot
 * that is not yet due it takes no lock and makes no system call, unless
 * KTWHEEL_NO_SHARED_WORD is in effect. -ENOENT: the timer is stopped. -EINVAL: an
 * absolute one-shot has no timeout.
 */
int ktwheel_timer_refresh(struct ktwheel_timer *timer);
int ktwheel_timer_refresh_from(struct ktwheel_timer *timer, uint64_t now_ns);

/* 0: no further callback will be claimed. -ENOENT: the timer was not pending. */
int ktwheel_timer_stop(struct ktwheel_timer *timer);

/*
 * Stops, and waits for its callbacks on other threads, undoing their restarts.
 * -EDEADLK: it is stopped, but one of them is waiting for the caller's own callback.
 */
int ktwheel_timer_stop_sync(struct ktwheel_timer *timer);

/* The next deadline, perhaps rounded up to a multiple of 4. -ENOENT: not pending. */
int ktwheel_timer_deadline(struct ktwheel_timer *timer, uint64_t *deadline_ns);

/* 1 if the timer is pending, else 0. */
int ktwheel_timer_pending(struct ktwheel_timer *timer);

/* As given to ktwheel_timer_new(). */
uint64_t ktwheel_timer_id(const struct ktwheel_timer *timer);
void *ktwheel_timer_arg(const struct ktwheel_timer *timer);
struct ktwheel *ktwheel_timer_wheel(const struct ktwheel_timer *timer);

/* What a wheel holds */

struct ktwheel_stats {
	uint32_t size;
	uint32_t flags;		/* reads as zero */
	uint64_t pending;
	uint64_t fired;		/* expiries so far, also those that were withdrawn unread */
	uint64_t worst_late_ns;	/* the longest time from a deadline to its expiry */
	uint64_t kernel_calls;	/* system calls that changed or read timers through this handle */
	uint64_t memory_bytes;	/* in the kernel and in this process */
};

/* Takes time in proportion to the timers. */
int ktwheel_get_stats(struct ktwheel *wheel, struct ktwheel_stats *stats);

struct ktwheel_pending {
	uint32_t size;
	uint32_t flags;			/* reads as zero */
	uint64_t id;
	uint64_t deadline_ns;		/* may be rounded up to a multiple of 4 */
	uint64_t period_ns;		/* 0 for a one-shot timer */
	void *arg;
	struct ktwheel_timer *timer;	/* NULL for a keyed timer */
};

/*
 * ktwheel_walk() - describe the next pending timer, in no particular order
 * @cursor: zero at first; each call moves it on
 *
 * Returns 1, or 0 at the end. Timers may be stopped and freed between calls.
 */
int ktwheel_walk(struct ktwheel *wheel, uint32_t *cursor, struct ktwheel_pending *pending);

/*
 * Arrays: deadlines named by index, with no object, callback or allocation each
 *
 * A timer of an array is pending from its set until it is read or cleared. On
 * the kernel engine an array works on both sides of a fork, and set, clear and a
 * read that does not wait are safe in a signal handler.
 */

/*
 * Creates an array with the indexes below @count. Fails like ktwheel_open() and
 * ktwheel_array_grow(), but a @count past the capacity is -EINVAL.
 */
int ktwheel_array_open(struct ktwheel_array **array, uint32_t count,
		       const struct ktwheel_options *options);

/*
 * ktwheel_array_attach() - use a live array through an inherited or passed @fd
 *
 * On success the array owns @fd. -ENOTTY: it is not an array's. -EXDEV: it was
 * opened in another time namespace. -EOPNOTSUPP: it is a user engine's.
 */
int ktwheel_array_attach(struct ktwheel_array **array, int fd);

/* Leaves the timers to any other holder of the descriptor. NULL is fine. */
void ktwheel_array_close(struct ktwheel_array *array);

/* Readable when a read has work: on the kernel engine, an expiry. Only poll it, or pass it on. */
int ktwheel_array_fd(const struct ktwheel_array *array);

/* Raises the count to @count, for every holder. -ENOSPC: past the capacity. -EDQUOT, -ENOMEM. */
int ktwheel_array_grow(struct ktwheel_array *array, uint32_t count);

/* Returns the count, which another holder may have raised. */
int ktwheel_array_count(struct ktwheel_array *array);

/* Works from any state, and withdraws an unread expiry. -ERANGE: @index is past the count. */
int ktwheel_array_set(struct ktwheel_array *array, uint32_t index, uint64_t deadline_ns);

/* Withdraws an unread expiry too. -ENOENT: the timer was not pending. -ERANGE. */
int ktwheel_array_clear(struct ktwheel_array *array, uint32_t index);

/* Stores the indexes of up to @max expired timers. Waits and returns like ktwheel_dispatch(). */
int ktwheel_array_read(struct ktwheel_array *array, uint32_t *indexes, size_t max, int timeout_ms);

/* The deadline, perhaps rounded up to a multiple of 4. -ENOENT: not pending. -ERANGE. */
int ktwheel_array_deadline(struct ktwheel_array *array, uint32_t index, uint64_t *deadline_ns);

/*
 * Finds the first pending timer from *@index up, and stores its index and
 * deadline. Returns 1, or 0 if there is none.
 */
int ktwheel_array_find(struct ktwheel_array *array, uint32_t *index, uint64_t *deadline_ns);

/*
 * ktwheel_array_signal() - send @signo when a timer expires; 0 turns that off
 * @tid: the thread to send it to, or 0 for this process
 *
 * An array has one target, and the last call wins. It ends with the target's exit
 * or exec, or when this handle is closed; only the target, or whoever chose it, can
 * turn it off. -EINVAL: no such signal. -ESRCH: no such thread. -EPERM: the caller
 * may not signal it. -EOPNOTSUPP: the module needs reloading.
 *
 * On the user engine a helper thread sends it, and set, clear and a read that does
 * not wait become safe in a signal handler.
 */
int ktwheel_array_signal(struct ktwheel_array *array, int signo, pid_t tid);

/* As the calls of the same names on a wheel. */
uint64_t ktwheel_array_now(const struct ktwheel_array *array);
int ktwheel_array_advance(struct ktwheel_array *array, uint64_t delta_ns);
int ktwheel_array_get_options(const struct ktwheel_array *array, struct ktwheel_options *options);
int ktwheel_array_get_stats(struct ktwheel_array *array, struct ktwheel_stats *stats);

/*
 * Leases: timers of an array that have one owner, whoever has the ticket
 *
 * An expired lease is claimed, again and again, until an owner ends it. A ticket
 * that has been lost gives -ESTALE and changes nothing. Do not use one that you
 * have renewed or ended. Start, renew and end are writes to memory, as a set is.
 * Each call gives -EOPNOTSUPP if KTWHEEL_NO_SHARED_WORD is in effect.
 */

/* A plain value, which may be copied or kept in shared memory. */
struct ktwheel_lease {
	uint32_t index;
	uint32_t reserved;	/* reads as zero */
	uint64_t ticket;
};

/* A past deadline is due within a tick. -EBUSY: @index is pending. -ERANGE. */
int ktwheel_lease_start(struct ktwheel_array *array, uint32_t index, uint64_t deadline_ns,
			struct ktwheel_lease *lease);

/* Moves the deadline, later or earlier, and updates the ticket in @lease. -ESTALE. */
int ktwheel_lease_renew(struct ktwheel_array *array, struct ktwheel_lease *lease,
			uint64_t deadline_ns);

/* Frees the index for another start. -ESTALE. */
int ktwheel_lease_end(struct ktwheel_array *array, const struct ktwheel_lease *lease);

/*
 * ktwheel_lease_claim() - become the owner of up to @max expired leases
 * @hold_ns: each expires again after this long, unless it is renewed or ended
 *
 * Waits and returns like ktwheel_array_read(). -EINVAL: @hold_ns is 0. -EOPNOTSUPP
 * also if the module is older than 2.0.
 */
int ktwheel_lease_claim(struct ktwheel_array *array, struct ktwheel_lease *leases, size_t max,
			uint64_t hold_ns, int timeout_ms);

/*
 * Time limits: a deadline on one thread's work, as a flag and optionally a signal
 *
 * Any thread may use a limit, and the last set or clear wins. All calls but open, close,
 * signal and advance are safe in a signal handler, and leave errno alone. In a forked child
 * an inherited limit gives -ECHILD, is never reached, and should only be closed.
 */

/* Without the alignment, a compiler for 32 bits may build the atomic operations on locks. */
typedef unsigned long long ktwheel_limit_word __attribute__((__aligned__(8)));

/* Only for the inline functions below. The library's own fields follow these. */
struct ktwheel_limit {
	ktwheel_limit_word *word;		/* shared with the engine */
	const ktwheel_limit_word *bound;	/* an earlier deadline needs ktwheel_limit_post() */
	const unsigned int *process;		/* holds @opener, except in a forked child */
	unsigned int opener;
};

/*
 * ktwheel_limit_open() - create a clear limit for the calling thread; @options may be NULL
 *
 * The default tick is 1 us, and the default engine is $KTWHEEL_ENGINE, else auto, which
 * takes the user engine whenever the module cannot serve. Fails like ktwheel_open().
 */
int ktwheel_limit_open(struct ktwheel_limit **limit, const struct ktwheel_options *options);

/* No signal is sent for the limit after this. NULL is fine. */
void ktwheel_limit_close(struct ktwheel_limit *limit);

/* These three are inline, and the library also exports them for other languages. */
#ifndef KTWHEEL_LINKAGE
#define KTWHEEL_LINKAGE static
#endif

/* Works from any state. A deadline of 0 is reached at once, which cancels the thread's work. */
KTWHEEL_LINKAGE inline int ktwheel_limit_set(struct ktwheel_limit *limit, uint64_t deadline_ns);
KTWHEEL_LINKAGE inline void ktwheel_limit_clear(struct ktwheel_limit *limit);
/* Never true early; then true until a set or clear. Until then it only tests one word. */
KTWHEEL_LINKAGE inline bool ktwheel_limit_reached(struct ktwheel_limit *limit);

/*
 * Allows the opening thread @cpu_ns more CPU time. -EINVAL: the limit has a signal.
 * -ESRCH: that thread has ended.
 */
int ktwheel_limit_set_cpu(struct ktwheel_limit *limit, uint64_t cpu_ns);

/*
 * Also sends @signo to the opening thread when the limit is reached, or now if it has been;
 * 0 turns that off. -EINVAL: no such signal, or the limit is on CPU time.
 */
int ktwheel_limit_signal(struct ktwheel_limit *limit, int signo);

/*
 * The deadline, reached or not, perhaps rounded up to a multiple of 8. -ENOENT: the limit
 * is clear. -EINVAL: it is on CPU time.
 */
int ktwheel_limit_deadline(struct ktwheel_limit *limit, uint64_t *deadline_ns);

/* As the calls of the same names on a wheel. Each limit on the manual clock has its own. */
uint64_t ktwheel_limit_now(const struct ktwheel_limit *limit);
int ktwheel_limit_advance(struct ktwheel_limit *limit, uint64_t delta_ns);
int ktwheel_limit_get_options(const struct ktwheel_limit *limit, struct ktwheel_options *options);

/* The rest serves the inline functions, and is not for programs to use. */
int ktwheel_limit_post(struct ktwheel_limit *limit, uint64_t deadline_ns);
bool ktwheel_limit_confirm(struct ktwheel_limit *limit);

/* A word is zero, or a deadline and these bits. Only a limit on CPU time has bit 2 set. */
#define KTWHEEL_LIMIT_ARMED	UINT64_C(1)
#define KTWHEEL_LIMIT_EXPIRED	UINT64_C(2)
#define KTWHEEL_LIMIT_LATEST	UINT64_C(0x7ffffffffffffff8)

static inline uint64_t ktwheel_limit_round(uint64_t deadline_ns)
{
	if (deadline_ns > KTWHEEL_LIMIT_LATEST)
		return KTWHEEL_LIMIT_LATEST;
	return (deadline_ns + 7) & ~UINT64_C(7);
}

static inline bool ktwheel_limit_is_inherited(const struct ktwheel_limit *limit)
{
	return __atomic_load_n(limit->process, __ATOMIC_RELAXED) != limit->opener;
}

KTWHEEL_LINKAGE inline int ktwheel_limit_set(struct ktwheel_limit *limit, uint64_t deadline_ns)
{
	const ktwheel_limit_word *bound = limit->bound;
	uint64_t rounded = ktwheel_limit_round(deadline_ns);

	if (__builtin_expect(!ktwheel_limit_is_inherited(limit), 1)) {
		__atomic_store_n(limit->word, rounded | KTWHEEL_LIMIT_ARMED, __ATOMIC_SEQ_CST);
		if (__builtin_expect(rounded >= __atomic_load_n(bound, __ATOMIC_SEQ_CST), 1))
			return 0;
	}
	return ktwheel_limit_post(limit, deadline_ns);
}

KTWHEEL_LINKAGE inline void ktwheel_limit_clear(struct ktwheel_limit *limit)
{
	if (__builtin_expect(!ktwheel_limit_is_inherited(limit), 1))
		__atomic_store_n(limit->word, 0, __ATOMIC_RELEASE);
}

KTWHEEL_LINKAGE inline bool ktwheel_limit_reached(struct ktwheel_limit *limit)
{
	bool expired = __atomic_load_n(limit->word, __ATOMIC_RELAXED) & KTWHEEL_LIMIT_EXPIRED;

	return __builtin_expect(expired, 0) && ktwheel_limit_confirm(limit);
}

#ifdef __cplusplus
}
#endif

#endif /* KTWHEEL_H */
