// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * ktwheel.time_limit. A "block" is the body of a "with time_limit(...)", and blocks may nest. The
 * main thread has one struct ktwheel_limit, set to the earliest deadline of the blocks that the
 * thread is in. Python runs no signal handler inside a C function, so entering and leaving a block
 * are never interrupted.
 */
#include "time_limit.h"

#include <signal.h>

/* Programs that use real-time signals count up from SIGRTMIN, and Valgrind takes SIGRTMAX. */
#define LIMIT_SIGNAL	(SIGRTMAX - 2)
#define RESEND_NS	(10 * KTWHEEL_MSEC)
#define REACHED		"the time limit was reached"

struct time_limit {
	PyObject base;
	struct time_limit *outer;
	uint64_t timeout_ns;
	uint64_t deadline_ns;
	bool expired;
};

static struct ktwheel_limit *limit;
static unsigned long main_thread;
/* The blocks that the main thread is in, linked by @outer. Holds a reference to each. */
static struct time_limit *innermost;
/*
 * Raised in an inner block when an outer block's time is up, so that an "except TimeoutError"
 * around the inner block does not catch it. The outer block's __exit__ turns it into TimeoutError.
 */
static PyObject *outer_limit_reached;

static int set_to_earliest(void)
{
	uint64_t earliest = KTWHEEL_NEVER;
	struct time_limit *block;

	for (block = innermost; block; block = block->outer) {
		if (!block->expired && block->deadline_ns < earliest)
			earliest = block->deadline_ns;
	}
	if (earliest != KTWHEEL_NEVER)
		return ktwheel_limit_set(limit, earliest);
	ktwheel_limit_clear(limit);
	return 0;
}

static bool any_expired(const struct time_limit *block)
{
	while (block && !block->expired)
		block = block->outer;
	return block;
}

/*
 * The C signal handler. A signal that comes just before a blocking system call does not interrupt
 * the call. So this sets the limit to signal again, until Python has run raise_if_reached().
 */
static void on_signal(int signo)
{
	int saved_errno = errno;

	PyErr_SetInterruptEx(signo);
	if (limit && PyThread_get_thread_ident() == main_thread)
		ktwheel_limit_set(limit, deadline_after(RESEND_NS));
	errno = saved_errno;
}

/* The Python signal handler. It checks the clock, since the signal may be for an ended block. */
static PyObject *raise_if_reached(PyObject *module, PyObject *args)
{
	struct time_limit *block, *outermost_due = NULL;
	uint64_t now = monotonic_ns();
	int err;

	for (block = innermost; block; block = block->outer) {
		if (!block->expired && block->deadline_ns <= now) {
			block->expired = true;
			outermost_due = block;
		}
	}
	err = limit ? set_to_earliest() : 0;
	if (outermost_due)
		return PyErr_Format(outermost_due == innermost ? PyExc_TimeoutError :
				    outer_limit_reached, REACHED);
	return err ? raise_error(err) : Py_NewRef(Py_None);
}

/* Fails on any thread but the main one. */
static int open_limit(void)
{
	static PyMethodDef handler = { "raise_if_reached", raise_if_reached, METH_VARARGS, NULL };
	struct sigaction action = { .sa_handler = on_signal, .sa_flags = SA_ONSTACK };
	struct ktwheel_limit *new;
	PyObject *result;
	int err;

	result = call_hook("take_signal", "(iN)", LIMIT_SIGNAL, PyCFunction_New(&handler, NULL));
	if (!result)
		return -1;
	Py_DECREF(result);
	/* Replace the C handler that signal.signal() installed. The Python handler stays. */
	sigaction(LIMIT_SIGNAL, &action, NULL);

	err = ktwheel_limit_open(&new, NULL);
	if (!err) {
		err = ktwheel_limit_signal(new, LIMIT_SIGNAL);
		if (err)
			ktwheel_limit_close(new);
	}
	if (err) {
		raise_error(err);
		return -1;
	}
	main_thread = PyThread_get_thread_ident();
	limit = new;
	return 0;
}

/* Returns the link that points to @block, or to NULL if the main thread is not in it. */
static struct time_limit **find(struct time_limit *block)
{
	struct time_limit **link = &innermost;

	while (*link && *link != block)
		link = &(*link)->outer;
	return link;
}

static PyObject *time_limit_enter(struct time_limit *self, PyObject *unused)
{
	int err;

	if ((!limit || PyThread_get_thread_ident() != main_thread) && open_limit())
		return NULL;
	if (*find(self))
		return PyErr_Format(PyExc_RuntimeError, "this time_limit has already been entered");
	if (any_expired(innermost))
		return PyErr_Format(outer_limit_reached, REACHED);

	self->deadline_ns = deadline_after(self->timeout_ns);
	self->expired = false;
	self->outer = innermost;
	innermost = self;
	err = set_to_earliest();
	if (err) {
		innermost = self->outer;
		return raise_error(err);
	}
	Py_INCREF(self);
	return Py_NewRef(self);
}

static PyObject *time_limit_exit(struct time_limit *self, PyObject *args)
{
	struct time_limit **link = find(self);
	PyObject *type, *value, *traceback;
	int err;

	if (!PyArg_UnpackTuple(args, "__exit__", 3, 3, &type, &value, &traceback))
		return NULL;
	/* In a forked child, time_limits_after_fork() has ended the block already. */
	if (!*link)
		Py_RETURN_NONE;
	*link = self->outer;
	Py_DECREF(self);
	err = set_to_earliest();
	if (type == outer_limit_reached && self->expired && !any_expired(self->outer))
		return raise_timeout_from(REACHED, value);
	return err ? raise_error(err) : Py_NewRef(Py_None);
}

/*
 * Ends every block in the child. A worker process that is forked inside a block never leaves it,
 * and would otherwise get a TimeoutError in unrelated work.
 */
void time_limits_after_fork(void)
{
	struct ktwheel_limit *parents = limit;

	limit = NULL;
	ktwheel_limit_close(parents);
	while (innermost)
		Py_SETREF(innermost, innermost->outer);
}

static PyObject *time_limit_expired(struct time_limit *self, PyObject *unused)
{
	return PyBool_FromLong(self->expired);
}

static PyObject *time_limit_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
	static char *names[] = { "seconds", NULL };
	uint64_t timeout_ns = KTWHEEL_NEVER;
	struct time_limit *self;
	PyObject *seconds;

	if (!PyArg_ParseTupleAndKeywords(args, keywords, "O:time_limit", names, &seconds) ||
	    (seconds != Py_None && seconds_to_ns(seconds, &timeout_ns)))
		return NULL;
	self = (struct time_limit *)type->tp_alloc(type, 0);
	if (self)
		self->timeout_ns = timeout_ns;
	return (PyObject *)self;
}

static PyMethodDef time_limit_methods[] = {
	{ "__enter__", METHOD(time_limit_enter), METH_NOARGS, NULL },
	{ "__exit__", METHOD(time_limit_exit), METH_VARARGS, NULL },
	{ "expired", METHOD(time_limit_expired), METH_NOARGS,
	  "expired($self)\n--\n\nWhether this limit has raised." },
	{}
};

PyTypeObject time_limit_type = {
	.ob_base	= TYPE_HEAD,
	.tp_name	= "ktwheel.time_limit",
	.tp_doc		= "time_limit(seconds)\n--\n\nRaise TimeoutError in a block that runs too long.",
	.tp_basicsize	= sizeof(struct time_limit),
	.tp_flags	= Py_TPFLAGS_DEFAULT,
	.tp_new		= time_limit_new,
	.tp_methods	= time_limit_methods,
};

int time_limits_init(void)
{
	outer_limit_reached = PyErr_NewException("ktwheel._native.OuterLimitReached",
						 PyExc_BaseException, NULL);
	return outer_limit_reached ? 0 : -1;
}
