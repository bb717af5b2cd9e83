// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Converting times, errors and arguments between Python and the library, and calling _hooks.py. */
#include "convert.h"

#include <math.h>
#include <stdarg.h>
#include <time.h>

/* Raises OSError for a negative result of the library. Returns NULL. */
PyObject *raise_error(int error)
{
	PyObject *args = Py_BuildValue("is", -error, ktwheel_strerror(error));

	if (args)
		PyErr_SetObject(PyExc_OSError, args);
	Py_XDECREF(args);
	return NULL;
}

/* Rounds up, so that nothing is early. A negative time gives 0, and a huge one KTWHEEL_NEVER. */
int seconds_to_ns(PyObject *seconds, uint64_t *ns)
{
	double value = PyFloat_AsDouble(seconds);

	if (value == -1.0 && PyErr_Occurred())
		return -1;
	if (isnan(value)) {
		PyErr_SetString(PyExc_ValueError, "a time cannot be NaN");
		return -1;
	}
	value = ceil(value * (double)KTWHEEL_SEC);
	if (value >= (double)KTWHEEL_NEVER)
		*ns = KTWHEEL_NEVER;
	else
		*ns = value > 0 ? (uint64_t)value : 0;
	return 0;
}

PyObject *ns_to_seconds(uint64_t ns)
{
	double seconds = (double)ns / (double)KTWHEEL_SEC;

	return PyFloat_FromDouble(ns == KTWHEEL_NEVER ? INFINITY : seconds);
}

uint64_t monotonic_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * KTWHEEL_SEC + now.tv_nsec;
}

uint64_t deadline_after(uint64_t timeout_ns)
{
	uint64_t now = monotonic_ns();

	return timeout_ns < KTWHEEL_NEVER - now ? now + timeout_ns : KTWHEEL_NEVER;
}

/*
 * By default the library needs the kernel module, which a user of pip may not have. So let it fall
 * back to the user engine, unless $KTWHEEL_ENGINE chooses one.
 */
struct ktwheel_options default_options(void)
{
	const char *engine = getenv("KTWHEEL_ENGINE");
	bool chosen = engine && engine[strspn(engine, " \t\r\n")];

	return (struct ktwheel_options) {
		.size = sizeof(struct ktwheel_options),
		.engine = chosen ? KTWHEEL_ENGINE_DEFAULT : KTWHEEL_ENGINE_AUTO,
	};
}

/*
 * The argument of a METH_FASTCALL function that takes one, by position or as @name. Python's own
 * parser needs a tuple, which would double the cost of a reschedule.
 */
PyObject *only_argument(const char *name, PyObject *const *args, Py_ssize_t count, PyObject *names)
{
	Py_ssize_t named = names ? PyTuple_GET_SIZE(names) : 0;

	if (count + named != 1 ||
	    (named && PyUnicode_CompareWithASCIIString(PyTuple_GET_ITEM(names, 0), name)))
		return PyErr_Format(PyExc_TypeError, "expected exactly one argument, '%s'", name);
	return args[0];
}

/* Does "raise TimeoutError(text) from cause". @text may be NULL. Returns NULL. */
PyObject *raise_timeout_from(const char *text, PyObject *cause)
{
	PyObject *error = PyObject_CallFunction(PyExc_TimeoutError, text ? "s" : NULL, text);

	if (!error)
		return NULL;
	if (PyExceptionInstance_Check(cause))
		PyException_SetCause(error, Py_NewRef(cause));
	PyErr_SetObject(PyExc_TimeoutError, error);
	Py_DECREF(error);
	return NULL;
}

/* Calls a function of _hooks.py. @format is Py_BuildValue()'s, and must give a tuple. */
PyObject *call_hook(const char *name, const char *format, ...)
{
	PyObject *hooks = PyImport_ImportModule("ktwheel._hooks");
	PyObject *args, *result;
	va_list values;

	if (!hooks)
		return NULL;
	va_start(values, format);
	args = Py_VaBuildValue(format, values);
	va_end(values);
	/* A lone tuple is taken as the list of arguments. */
	result = args ? PyObject_CallMethod(hooks, name, "O", args) : NULL;
	Py_XDECREF(args);
	Py_DECREF(hooks);
	return result;
}
