/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* ktwheel.time_limit. */
#ifndef KTW_PYTHON_TIME_LIMIT_H
#define KTW_PYTHON_TIME_LIMIT_H

#include "convert.h"

extern PyTypeObject time_limit_type;

int time_limits_init(void);
void time_limits_after_fork(void);

#endif
