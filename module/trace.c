// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Defines the tracepoints that trace.h declares, and that the core calls. */
#define CREATE_TRACE_POINTS
#include "trace.h"
