/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* What the environment asks of the library. */
#ifndef KTW_ENVIRONMENT_H
#define KTW_ENVIRONMENT_H

/* The enum ktwheel_engine that $KTWHEEL_ENGINE names, or -EINVAL. */
int ktw_engine_from_environment(void);

#endif
