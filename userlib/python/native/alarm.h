/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Alarms: objects that an event loop calls at a deadline, through one array for each loop. */
#ifndef KTW_PYTHON_ALARM_H
#define KTW_PYTHON_ALARM_H

#include "convert.h"

struct loop_alarms;

/* The start of an object with a method _on_alarm(). The loop keeps it alive while it is set. */
struct alarm {
	PyObject base;
	struct loop_alarms *alarms;	/* from alarm_open() until alarm_close() */
	PyObject *handle;		/* the loop's own timer, if the alarm is set there */
	bool in_array;			/* or else the two below are unused */
	uint32_t index;
	uint64_t deadline_ns;
};

extern PyTypeObject loop_alarms_type;

int alarm_open(struct alarm *alarm, PyObject *loop);
int alarm_set(struct alarm *alarm, PyObject *when);
int alarm_close(struct alarm *alarm);
void alarms_after_fork(void);

#endif
