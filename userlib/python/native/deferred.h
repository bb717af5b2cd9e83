/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* A coroutine that calls one C function and never suspends, which is cheaper than Python's own. */
#ifndef KTW_PYTHON_DEFERRED_H
#define KTW_PYTHON_DEFERRED_H

#include "convert.h"

extern PyTypeObject deferred_type;

/* @fn must not return a tuple or an exception, which StopIteration would misread. */
PyObject *defer(ternaryfunc fn, PyObject *self, PyObject *first, PyObject *second);

#endif
