// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* ktwheel.Timeout, which behaves as asyncio.Timeout does, down to the text of its errors. */
#include "timeout.h"

#include "alarm.h"
#include "deferred.h"

enum state { CREATED, ACTIVE, EXPIRING, EXPIRED, FINISHED };

static const char *const state_names[] = { "created", "active", "expiring", "expired", "finished" };

struct timeout {
	struct alarm alarm;
	enum state state;
	PyObject *when;
	PyObject *task;
	PyThreadState *thread;	/* the task's */
	long cancelling;	/* requests to cancel the task that came before the block */
};

/* Found at the first use, since importing asyncio is slow and time limits do not need it. */
static PyObject *get_running_loop, *current_task, *cancelled_error;
static PyObject *name_time, *name_cancelling, *name_uncancel;

static PyObject *running_loop(void)
{
	if (!cancelled_error) {
		PyObject *asyncio = PyImport_ImportModule("asyncio");

		if (!asyncio)
			return NULL;
		get_running_loop = PyObject_GetAttrString(asyncio, "get_running_loop");
		if (get_running_loop)
			current_task = PyObject_GetAttrString(asyncio, "current_task");
		if (current_task)
			cancelled_error = PyObject_GetAttrString(asyncio, "CancelledError");
		Py_DECREF(asyncio);
	}
	return cancelled_error ? PyObject_CallNoArgs(get_running_loop) : NULL;
}

/* Calls a method of the task that returns a count. Gives -1 on failure. */
static long ask_task(PyObject *task, PyObject *method)
{
	PyObject *result = PyObject_CallMethodNoArgs(task, method);
	long count = result ? PyLong_AsLong(result) : -1;

	Py_XDECREF(result);
	return count;
}

static PyObject *new_timeout(PyObject *when)
{
	struct timeout *self = (struct timeout *)PyType_GenericAlloc(&timeout_type, 0);

	if (self)
		self->when = Py_NewRef(when);
	return (PyObject *)self;
}

static PyObject *timeout_at(PyObject *module, PyObject *const *args, Py_ssize_t count,
			    PyObject *names)
{
	PyObject *when = only_argument("when", args, count, names);

	return when ? new_timeout(when) : NULL;
}

static PyObject *timeout_after(PyObject *module, PyObject *const *args, Py_ssize_t count,
			       PyObject *names)
{
	PyObject *delay = only_argument("delay", args, count, names);
	PyObject *loop = delay ? running_loop() : NULL;
	PyObject *now, *when, *result;

	if (!loop)
		return NULL;
	if (delay == Py_None) {
		when = Py_NewRef(Py_None);
	} else {
		now = PyObject_CallMethodNoArgs(loop, name_time);
		when = now ? PyNumber_Add(now, delay) : NULL;
		Py_XDECREF(now);
	}
	result = when ? new_timeout(when) : NULL;
	Py_XDECREF(when);
	Py_DECREF(loop);
	return result;
}

static PyObject *timeout_new(PyTypeObject *type, PyObject *args, PyObject *keywords)
{
	static char *names[] = { "when", NULL };
	PyObject *when;

	if (!PyArg_ParseTupleAndKeywords(args, keywords, "O:Timeout", names, &when))
		return NULL;
	return new_timeout(when);
}

static int start(struct timeout *self, PyObject *loop)
{
	Py_XSETREF(self->task, PyObject_CallOneArg(current_task, loop));
	if (!self->task)
		return -1;
	if (self->task == Py_None) {
		PyErr_SetString(PyExc_RuntimeError, "Timeout should be used inside a task");
		return -1;
	}
	self->cancelling = ask_task(self->task, name_cancelling);
	if (self->cancelling < 0 || alarm_open(&self->alarm, loop))
		return -1;
	if (alarm_set(&self->alarm, self->when)) {
		alarm_close(&self->alarm);
		return -1;
	}
	self->thread = PyThreadState_Get();
	self->state = ACTIVE;
	return 0;
}

static PyObject *enter(PyObject *object, PyObject *unused, PyObject *also_unused)
{
	struct timeout *self = (struct timeout *)object;
	PyObject *loop;
	int err;

	if (self->state != CREATED)
		return PyErr_Format(PyExc_RuntimeError, "Timeout has already been entered");
	loop = running_loop();
	if (!loop)
		return NULL;
	err = start(self, loop);
	Py_DECREF(loop);
	return err ? NULL : Py_NewRef(object);
}

static PyObject *leave(PyObject *object, PyObject *error_type, PyObject *error)
{
	struct timeout *self = (struct timeout *)object;
	long still_cancelling;

	if (self->state != ACTIVE && self->state != EXPIRING)
		return PyErr_Format(PyExc_AssertionError, "Cannot leave %s Timeout",
				    state_names[self->state]);
	self->state = self->state == ACTIVE ? FINISHED : EXPIRED;
	if (alarm_close(&self->alarm))
		return NULL;
	if (self->state == FINISHED)
		Py_RETURN_NONE;

	still_cancelling = ask_task(self->task, name_uncancel);
	if (still_cancelling < 0)
		return NULL;
	/* If someone else has cancelled the task too, the cancellation goes on. */
	if (still_cancelling <= self->cancelling && error_type == cancelled_error)
		return raise_timeout_from(NULL, error);
	Py_RETURN_NONE;
}

static PyObject *timeout_enter(PyObject *self, PyObject *unused)
{
	return defer(enter, self, Py_None, Py_None);
}

static PyObject *timeout_exit(PyObject *self, PyObject *const *args, Py_ssize_t count)
{
	if (count != 3)
		return PyErr_Format(PyExc_TypeError, "__aexit__() takes three arguments");
	return defer(leave, self, args[0], args[1]);
}

static PyObject *timeout_on_alarm(struct timeout *self, PyObject *unused)
{
	if (self->state != ACTIVE)
		Py_RETURN_NONE;
	self->state = EXPIRING;
	return PyObject_CallMethod(self->task, "cancel", NULL);
}

static PyObject *timeout_reschedule(struct timeout *self, PyObject *const *args, Py_ssize_t count,
				    PyObject *names)
{
	PyObject *when = only_argument("when", args, count, names);

	if (!when)
		return NULL;
	if (self->state == CREATED)
		return PyErr_Format(PyExc_RuntimeError, "Timeout has not been entered");
	if (self->state != ACTIVE)
		return PyErr_Format(PyExc_RuntimeError, "Cannot change state of %s Timeout",
				    state_names[self->state]);
	if (self->thread != PyThreadState_Get())
		return PyErr_Format(PyExc_RuntimeError, "no running event loop");
	if (alarm_set(&self->alarm, when))
		return NULL;
	Py_SETREF(self->when, Py_NewRef(when));
	Py_RETURN_NONE;
}

static PyObject *timeout_when(struct timeout *self, PyObject *unused)
{
	return Py_NewRef(self->when);
}

static PyObject *timeout_expired(struct timeout *self, PyObject *unused)
{
	return PyBool_FromLong(self->state == EXPIRING || self->state == EXPIRED);
}

static PyObject *timeout_repr(PyObject *object)
{
	struct timeout *self = (struct timeout *)object;

	if (self->state == ACTIVE)
		return call_hook("describe_active", "(O)", self->when);
	return PyUnicode_FromFormat("<Timeout [%s]>", state_names[self->state]);
}

/* No tp_clear is needed: any cycle runs through the task, handle or alarms, which have one. */
static int timeout_traverse(PyObject *object, visitproc visit, void *arg)
{
	struct timeout *self = (struct timeout *)object;

	Py_VISIT(self->alarm.alarms);
	Py_VISIT(self->alarm.handle);
	Py_VISIT(self->when);
	Py_VISIT(self->task);
	return 0;
}

static void timeout_dealloc(PyObject *object)
{
	struct timeout *self = (struct timeout *)object;

	PyObject_GC_UnTrack(object);
	Py_XDECREF(self->alarm.alarms);
	Py_XDECREF(self->alarm.handle);
	Py_XDECREF(self->when);
	Py_XDECREF(self->task);
	PyObject_GC_Del(object);
}

static PyMethodDef timeout_methods[] = {
	{ "__aenter__", METHOD(timeout_enter), METH_NOARGS, NULL },
	{ "__aexit__", METHOD(timeout_exit), METH_FASTCALL, NULL },
	{ "_on_alarm", METHOD(timeout_on_alarm), METH_NOARGS, NULL },
	{ "reschedule", METHOD(timeout_reschedule), METH_FASTCALL | METH_KEYWORDS,
	  "reschedule($self, when)\n--\n\nMove the deadline. None takes it away." },
	{ "when", METHOD(timeout_when), METH_NOARGS,
	  "when($self)\n--\n\nThe deadline on the loop's clock, or None." },
	{ "expired", METHOD(timeout_expired), METH_NOARGS,
	  "expired($self)\n--\n\nWhether the deadline came while the block ran." },
	{}
};

PyTypeObject timeout_type = {
	.ob_base	= TYPE_HEAD,
	.tp_name	= "ktwheel.Timeout",
	.tp_doc		= "Timeout(when)\n--\n\nAs asyncio.Timeout.",
	.tp_basicsize	= sizeof(struct timeout),
	.tp_flags	= Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
	.tp_new		= timeout_new,
	.tp_dealloc	= timeout_dealloc,
	.tp_traverse	= timeout_traverse,
	.tp_repr	= timeout_repr,
	.tp_methods	= timeout_methods,
};

PyMethodDef timeout_functions[] = {
	{ "timeout", METHOD(timeout_after), METH_FASTCALL | METH_KEYWORDS,
	  "timeout(delay)\n--\n\nAs asyncio.timeout()." },
	{ "timeout_at", METHOD(timeout_at), METH_FASTCALL | METH_KEYWORDS,
	  "timeout_at(when)\n--\n\nAs asyncio.timeout_at()." },
	{}
};

int timeouts_init(void)
{
	name_time = PyUnicode_InternFromString("time");
	name_cancelling = PyUnicode_InternFromString("cancelling");
	name_uncancel = PyUnicode_InternFromString("uncancel");
	return !name_time || !name_cancelling || !name_uncancel || PyType_Ready(&deferred_type);
}
