// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A coroutine that calls one C function and never suspends. */
#include "deferred.h"

struct deferred {
	PyObject base;
	ternaryfunc fn;		/* NULL once it has run */
	PyObject *self, *first, *second;
};

PyObject *defer(ternaryfunc fn, PyObject *self, PyObject *first, PyObject *second)
{
	struct deferred *call = PyObject_New(struct deferred, &deferred_type);

	if (call) {
		call->fn = fn;
		call->self = Py_NewRef(self);
		call->first = Py_NewRef(first);
		call->second = Py_NewRef(second);
	}
	return (PyObject *)call;
}

/* The am_send slot. "await" prefers it, since it returns a result without StopIteration. */
static PySendResult deferred_run(PyObject *object, PyObject *sent, PyObject **result)
{
	struct deferred *call = (struct deferred *)object;
	ternaryfunc fn = call->fn;

	call->fn = NULL;
	*result = fn ? fn(call->self, call->first, call->second) :
		       PyErr_Format(PyExc_RuntimeError, "cannot reuse already awaited coroutine");
	return *result ? PYGEN_RETURN : PYGEN_ERROR;
}

static PyObject *deferred_next(PyObject *object)
{
	PyObject *result;

	/* An iterator that ends with no exception has returned None. */
	if (deferred_run(object, Py_None, &result) == PYGEN_RETURN && result != Py_None)
		PyErr_SetObject(PyExc_StopIteration, result);
	Py_XDECREF(result);
	return NULL;
}

static PyObject *deferred_send(PyObject *object, PyObject *sent)
{
	deferred_next(object);
	if (!PyErr_Occurred())
		PyErr_SetNone(PyExc_StopIteration);
	return NULL;
}

static PyObject *deferred_close(struct deferred *call, PyObject *unused)
{
	call->fn = NULL;
	Py_RETURN_NONE;
}

static PyObject *deferred_throw(struct deferred *call, PyObject *error)
{
	call->fn = NULL;
	if (PyExceptionClass_Check(error))
		PyErr_SetNone(error);
	else
		PyErr_SetObject((PyObject *)Py_TYPE(error), error);
	return NULL;
}

static void deferred_dealloc(PyObject *object)
{
	struct deferred *call = (struct deferred *)object;

	Py_DECREF(call->self);
	Py_DECREF(call->first);
	Py_DECREF(call->second);
	PyObject_Free(object);
}

static PyAsyncMethods deferred_async = {
	.am_await	= PyObject_SelfIter,
	.am_send	= deferred_run,
};

static PyMethodDef deferred_methods[] = {
	{ "send", deferred_send, METH_O, NULL },
	{ "throw", METHOD(deferred_throw), METH_O, NULL },
	{ "close", METHOD(deferred_close), METH_NOARGS, NULL },
	{}
};

PyTypeObject deferred_type = {
	.ob_base	= TYPE_HEAD,
	.tp_name	= "ktwheel._native.Deferred",
	.tp_basicsize	= sizeof(struct deferred),
	.tp_flags	= Py_TPFLAGS_DEFAULT,
	.tp_dealloc	= deferred_dealloc,
	.tp_as_async	= &deferred_async,
	.tp_iter	= PyObject_SelfIter,
	.tp_iternext	= deferred_next,
	.tp_methods	= deferred_methods,
};
