// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The base class of ktwheel.Array. _array.py adds default arguments, Lease and pickling. */
#include "array.h"

#include <limits.h>

/* The most that one call returns, so that its buffer fits on the stack. */
#define WAIT_BATCH	1024

struct array {
	PyObject base;
	struct ktwheel_array *handle;
	unsigned int waiters;	/* threads that are using @handle without the GIL */
	bool closed;		/* @handle stays open until no thread waits */
};

/* A read, or a claim if @leases is set. */
struct wait {
	uint32_t *indexes;
	struct ktwheel_lease *leases;
	Py_ssize_t max;
	uint64_t hold_ns;
};

/* The converters are for PyArg_ParseTuple()'s "O&". */
static int to_time(PyObject *seconds, void *ns)
{
	return !seconds_to_ns(seconds, ns);
}

static int to_timeout(PyObject *seconds, void *ns)
{
	*(uint64_t *)ns = KTWHEEL_NEVER;
	return seconds == Py_None || to_time(seconds, ns);
}

/* A number that does not fit becomes one that the library refuses. */
static int to_index(PyObject *number, void *index)
{
	Py_ssize_t value = PyNumber_AsSsize_t(number, NULL);

	*(uint32_t *)index = value >= 0 && value <= INT32_MAX ? (uint32_t)value : UINT32_MAX;
	return !PyErr_Occurred();
}

static PyObject *none_or_error(int result)
{
	return result < 0 ? raise_error(result) : Py_NewRef(Py_None);
}

static PyObject *wrap(PyTypeObject *type, struct ktwheel_array *handle)
{
	struct array *self = (struct array *)type->tp_alloc(type, 0);

	if (self)
		self->handle = handle;
	else
		ktwheel_array_close(handle);
	return (PyObject *)self;
}

static PyObject *array_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
	static char *names[] = { "count", "tick", NULL };
	struct ktwheel_options options = default_options();
	struct ktwheel_array *handle;
	uint32_t count;
	int err;

	options.tick_ns = KTWHEEL_MSEC;
	if (!PyArg_ParseTupleAndKeywords(args, keywords, "O&|$O&:Array", names, to_index, &count,
					 to_time, &options.tick_ns))
		return NULL;
	/* To the library, a tick of 0 means the default. */
	err = options.tick_ns ? ktwheel_array_open(&handle, count, &options) : -EINVAL;
	return err ? raise_error(err) : wrap(type, handle);
}

static PyObject *array_attach(PyTypeObject *type, PyObject *args)
{
	struct ktwheel_array *handle;
	int fd, err;

	if (!PyArg_ParseTuple(args, "i:attach", &fd))
		return NULL;
	err = ktwheel_array_attach(&handle, fd);
	return err ? raise_error(err) : wrap(type, handle);
}

static void finish_closing(struct array *self)
{
	if (self->closed && !self->waiters) {
		ktwheel_array_close(self->handle);
		self->handle = NULL;
	}
}

static PyObject *array_close(struct array *self, PyObject *unused)
{
	self->closed = true;
	finish_closing(self);
	Py_RETURN_NONE;
}

static void array_dealloc(PyObject *self)
{
	ktwheel_array_close(((struct array *)self)->handle);
	Py_TYPE(self)->tp_free(self);
}

static PyObject *array_fileno(struct array *self, PyObject *unused)
{
	return self->closed ? raise_error(-EBADF) : PyLong_FromLong(ktwheel_array_fd(self->handle));
}

static PyObject *array_check_shareable(struct array *self, PyObject *unused)
{
	struct ktwheel_options options = { .size = sizeof(options) };
	int err = self->closed ? -EBADF : ktwheel_array_get_options(self->handle, &options);

	return none_or_error(!err && options.engine != KTWHEEL_ENGINE_KERNEL ? -EOPNOTSUPP : err);
}

static Py_ssize_t array_length(PyObject *object)
{
	struct array *self = (struct array *)object;
	int count = self->closed ? -EBADF : ktwheel_array_count(self->handle);

	if (count >= 0)
		return count;
	raise_error(count);
	return -1;
}

static PyObject *array_grow(struct array *self, PyObject *number)
{
	uint32_t count;

	if (!to_index(number, &count))
		return NULL;
	return none_or_error(self->closed ? -EBADF : ktwheel_array_grow(self->handle, count));
}

static PyObject *array_set(struct array *self, PyObject *args)
{
	uint64_t when;
	uint32_t index;

	if (!PyArg_ParseTuple(args, "O&O&:set", to_index, &index, to_time, &when))
		return NULL;
	return none_or_error(self->closed ? -EBADF : ktwheel_array_set(self->handle, index, when));
}

static PyObject *array_clear(struct array *self, PyObject *number)
{
	uint32_t index;
	int err;

	if (!to_index(number, &index))
		return NULL;
	err = self->closed ? -EBADF : ktwheel_array_clear(self->handle, index);
	return err && err != -ENOENT ? raise_error(err) : PyBool_FromLong(!err);
}

static PyObject *array_deadline(struct array *self, PyObject *number)
{
	uint64_t when;
	uint32_t index;
	int err;

	if (!to_index(number, &index))
		return NULL;
	err = self->closed ? -EBADF : ktwheel_array_deadline(self->handle, index, &when);
	if (err == -ENOENT)
		Py_RETURN_NONE;
	return err ? raise_error(err) : ns_to_seconds(when);
}

static int milliseconds_until(uint64_t end_ns)
{
	uint64_t now = monotonic_ns(), ms;

	if (end_ns <= now)
		return 0;
	ms = (end_ns - now - 1) / KTWHEEL_MSEC + 1;
	return ms < INT_MAX ? (int)ms : INT_MAX;
}

static int wait_without_gil(struct array *self, const struct wait *wait, int timeout_ms)
{
	size_t max = Py_MIN(Py_MAX(wait->max, 0), WAIT_BATCH);
	PyThreadState *thread;
	int count;

	if (self->closed)
		return -EBADF;
	self->waiters++;
	thread = PyEval_SaveThread();
	if (wait->leases)
		count = ktwheel_lease_claim(self->handle, wait->leases, max, wait->hold_ns,
					    timeout_ms);
	else
		count = ktwheel_array_read(self->handle, wait->indexes, max, timeout_ms);
	PyEval_RestoreThread(thread);
	self->waiters--;
	finish_closing(self);
	return count;
}

static PyObject *list_results(const struct wait *wait, int count)
{
	PyObject *list = PyList_New(count);
	int i;

	for (i = 0; list && i < count; i++) {
		PyObject *item = wait->leases ?
			Py_BuildValue("IK", wait->leases[i].index,
				      (unsigned long long)wait->leases[i].ticket) :
			PyLong_FromUnsignedLong(wait->indexes[i]);

		if (item)
			PyList_SET_ITEM(list, i, item);
		else
			Py_CLEAR(list);
	}
	return list;
}

/* As in Python's own calls, a signal ends the wait only if its handler raises. */
static PyObject *wait_for_list(struct array *self, const struct wait *wait, uint64_t timeout_ns)
{
	uint64_t end = deadline_after(timeout_ns);

	while (!PyErr_CheckSignals()) {
		int timeout_ms = milliseconds_until(end);
		int count = wait_without_gil(self, wait, timeout_ms);

		if (count < 0 && count != -EINTR)
			return raise_error(count);
		/* Wait again if the timeout was capped at INT_MAX ms, and so ended before @end. */
		if (count > 0 || (!count && timeout_ms < INT_MAX))
			return list_results(wait, count);
	}
	return NULL;
}

static PyObject *array_read(struct array *self, PyObject *args, PyObject *keywords)
{
	static char *names[] = { "timeout", "max", NULL };
	uint32_t indexes[WAIT_BATCH];
	struct wait wait = { .indexes = indexes, .max = WAIT_BATCH };
	uint64_t timeout = KTWHEEL_NEVER;

	if (!PyArg_ParseTupleAndKeywords(args, keywords, "|O&$n:read", names, to_timeout, &timeout,
					 &wait.max))
		return NULL;
	return wait_for_list(self, &wait, timeout);
}

static PyObject *array_claim(struct array *self, PyObject *args)
{
	struct ktwheel_lease leases[WAIT_BATCH];
	struct wait wait = { .leases = leases };
	uint64_t timeout;

	if (!PyArg_ParseTuple(args, "O&O&n", to_time, &wait.hold_ns, to_timeout, &timeout,
			      &wait.max))
		return NULL;
	return wait_for_list(self, &wait, timeout);
}

static PyObject *array_start(struct array *self, PyObject *args)
{
	struct ktwheel_lease lease;
	uint32_t index;
	uint64_t when;
	int err;

	if (!PyArg_ParseTuple(args, "O&O&", to_index, &index, to_time, &when))
		return NULL;
	err = self->closed ? -EBADF : ktwheel_lease_start(self->handle, index, when, &lease);
	return err ? raise_error(err) : PyLong_FromUnsignedLongLong(lease.ticket);
}

static int to_lease(PyObject *pair, void *result)
{
	struct ktwheel_lease *lease = result;
	unsigned long long ticket;

	*lease = (struct ktwheel_lease) {};
	if (!PyArg_Parse(pair, "(O&K);expected a Lease", to_index, &lease->index, &ticket))
		return 0;
	lease->ticket = ticket;
	return 1;
}

static PyObject *array_renew(struct array *self, PyObject *args)
{
	struct ktwheel_lease lease;
	uint64_t when;
	int err;

	if (!PyArg_ParseTuple(args, "O&O&", to_lease, &lease, to_time, &when))
		return NULL;
	err = self->closed ? -EBADF : ktwheel_lease_renew(self->handle, &lease, when);
	return err ? raise_error(err) : PyLong_FromUnsignedLongLong(lease.ticket);
}

static PyObject *array_end(struct array *self, PyObject *pair)
{
	struct ktwheel_lease lease;

	if (!to_lease(pair, &lease))
		return NULL;
	return none_or_error(self->closed ? -EBADF : ktwheel_lease_end(self->handle, &lease));
}

static PyMethodDef array_methods[] = {
	{ "attach", METHOD(array_attach), METH_VARARGS | METH_CLASS,
	  "attach($type, fd, /)\n--\n\nUse a live array. On success the new object owns fd." },
	{ "close", METHOD(array_close), METH_NOARGS,
	  "close($self)\n--\n\nLet go of the array. Other holders keep its timers." },
	{ "fileno", METHOD(array_fileno), METH_NOARGS,
	  "fileno($self)\n--\n\nA descriptor that is readable when read() has work." },
	{ "grow", METHOD(array_grow), METH_O,
	  "grow($self, count, /)\n--\n\nRaise the number of indexes, for every holder." },
	{ "set", METHOD(array_set), METH_VARARGS,
	  "set($self, index, when, /)\n--\n\nStart or move a timer." },
	{ "clear", METHOD(array_clear), METH_O,
	  "clear($self, index, /)\n--\n\nStop a timer. Return whether it was pending." },
	{ "deadline", METHOD(array_deadline), METH_O,
	  "deadline($self, index, /)\n--\n\nA timer's deadline, or None if it is not pending." },
	{ "read", METHOD(array_read), METH_VARARGS | METH_KEYWORDS,
	  "read($self, timeout=None, *, max=1024)\n--\n\nWait for expiries, and list their indexes." },
	{ "_check_shareable", METHOD(array_check_shareable), METH_NOARGS, NULL },
	{ "_start", METHOD(array_start), METH_VARARGS, NULL },
	{ "_renew", METHOD(array_renew), METH_VARARGS, NULL },
	{ "_end", METHOD(array_end), METH_O, NULL },
	{ "_claim", METHOD(array_claim), METH_VARARGS, NULL },
	{}
};

static PySequenceMethods array_sequence = {
	.sq_length	= array_length,
};

PyTypeObject array_type = {
	.ob_base	= TYPE_HEAD,
	.tp_name	= "ktwheel._native.Array",
	.tp_basicsize	= sizeof(struct array),
	.tp_flags	= Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
	.tp_new		= array_new,
	.tp_dealloc	= array_dealloc,
	.tp_as_sequence	= &array_sequence,
	.tp_methods	= array_methods,
};
