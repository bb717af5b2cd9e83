// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The extension ktwheel._native. */
#include "alarm.h"
#include "array.h"
#include "time_limit.h"
#include "timeout.h"

static PyObject *after_fork(PyObject *module, PyObject *unused)
{
	time_limits_after_fork();
	alarms_after_fork();
	Py_RETURN_NONE;
}

static PyMethodDef functions[] = {
	{ "after_fork", after_fork, METH_NOARGS, NULL },
	{}
};

static struct PyModuleDef definition = {
	.m_base		= PyModuleDef_HEAD_INIT,
	.m_name		= "ktwheel._native",
	.m_size		= -1,
	.m_methods	= functions,
};

PyMODINIT_FUNC PyInit__native(void)
{
	PyObject *module = PyModule_Create(&definition);

	if (module && (timeouts_init() || time_limits_init() ||
		       PyModule_AddStringConstant(module, "version", ktwheel_version()) ||
		       PyModule_AddFunctions(module, timeout_functions) ||
		       PyModule_AddType(module, &array_type) ||
		       PyModule_AddType(module, &loop_alarms_type) ||
		       PyModule_AddType(module, &time_limit_type) ||
		       PyModule_AddType(module, &timeout_type)))
		Py_CLEAR(module);
	return module;
}
