/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Between Python's values and the library's. A function that fails has set an exception. */
#ifndef KTW_PYTHON_CONVERT_H
#define KTW_PYTHON_CONVERT_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <ktwheel.h>
#include <stdbool.h>

/* For a method table, which holds functions of several types under one. */
#define METHOD(function)	((PyCFunction)(void (*)(void))(function))

/* PyVarObject_HEAD_INIT() without its trailing comma. */
#define TYPE_HEAD		{ PyObject_HEAD_INIT(NULL) 0 }

PyObject *raise_error(int error);
int seconds_to_ns(PyObject *seconds, uint64_t *ns);
PyObject *ns_to_seconds(uint64_t ns);
uint64_t monotonic_ns(void);
uint64_t deadline_after(uint64_t timeout_ns);
struct ktwheel_options default_options(void);
PyObject *only_argument(const char *name, PyObject *const *args, Py_ssize_t count, PyObject *names);
PyObject *raise_timeout_from(const char *text, PyObject *cause);
PyObject *call_hook(const char *name, const char *format, ...);

#endif
