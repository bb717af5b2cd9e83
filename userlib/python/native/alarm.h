/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Alarms: objects that an event loop calls at a deadline, through one array for each loop. */
#ifndef KTW_PYTHON_ALARM_H
#define KTW_PYTHON_ALARM_H

#include "convert.h"

struct loop_alarms;

/*
 * The first member of an object that has a method _on_alarm(). While the alarm is set, the loop
 * holds a reference to the object.
 */
struct alarm {
	PyObject base;
	struct loop_alarms *alarms;	/* from alarm_open() until alarm_close() */
	PyObject *handle;		/* the loop's own timer, if the alarm is set there */
	bool in_array;			/* @index and @deadline_ns are valid only if set */
	uint32_t index;
	uint64_t deadline_ns;
};

extern PyTypeObject loop_alarms_type;

int alarm_open(struct alarm *alarm, PyObject *loop);
int alarm_set(struct alarm *alarm, PyObject *when);
int alarm_close(struct alarm *alarm);
void alarms_after_fork(void);

#endif
