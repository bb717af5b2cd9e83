/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* ktwheel.Timeout, timeout() and timeout_at(). */
#ifndef KTW_PYTHON_TIMEOUT_H
#define KTW_PYTHON_TIMEOUT_H

#include "convert.h"

extern PyTypeObject timeout_type;
extern PyMethodDef timeout_functions[];

int timeouts_init(void);

#endif
