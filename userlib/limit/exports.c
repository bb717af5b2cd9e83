// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The header's inline functions, compiled as ordinary ones for other languages to call. */
#define KTWHEEL_LINKAGE extern

#include <ktwheel.h>
