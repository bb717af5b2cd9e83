/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* The user engine's descriptor: a timerfd, or on the manual clock an eventfd. */
#ifndef KTW_ALARM_H
#define KTW_ALARM_H

#include "core/wheel.h"
#include "engine.h"

int ktw_alarm_open(const struct ktw_engine *engine);

/* Makes a timerfd unreadable until @time, which is not zero, and may be KTW_NEVER. */
void ktw_set_timerfd(int fd, u64 time);

/*
 * Makes the descriptor readable by the time that @wheel has work. *@readable_ns records
 * the time that the descriptor is set for, or KTW_NEVER.
 */
void ktw_alarm_update(struct ktw_engine *engine, const struct ktw_core *wheel, u64 *readable_ns);

#endif
