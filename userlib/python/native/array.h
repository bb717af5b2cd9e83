/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The base class of ktwheel.Array. */
#ifndef KTW_PYTHON_ARRAY_H
#define KTW_PYTHON_ARRAY_H

#include "convert.h"

extern PyTypeObject array_type;

#endif
