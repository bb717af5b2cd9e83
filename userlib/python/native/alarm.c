// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Alarms, and the array that each event loop keeps them in.
 *
 * The loop's own timers serve where the array cannot: for a deadline that has passed, which must
 * fire in the loop's very next iteration; on a loop with a clock of its own; and on a loop that a
 * forked child has inherited. The GIL guards everything here.
 */
#include "alarm.h"

#include <fcntl.h>
#include <sys/eventfd.h>

#define FIRST_COUNT	1024
#define READ_BATCH	256

struct slot {
	struct alarm *alarm;	/* a strong reference, or NULL if the index is free */
	uint32_t next_free;
};

/*
 * The alarms of one event loop. The loop's reference to this object is the on_readable callback
 * given to loop.add_reader(), so the object is freed when the loop is closed or collected.
 */
struct loop_alarms {
	PyObject base;
	struct loop_alarms *next;
	PyObject *loop;
	struct ktwheel_array *array;	/* or NULL */
	int placeholder_fd;		/* see leave_array_to_parent() */
	struct slot *slots;
	uint32_t count;
	uint32_t first_free;		/* @count if none is free */
};

/* A list of every struct loop_alarms. It does not keep them alive. */
static struct loop_alarms *all_loops;

static int grow(struct loop_alarms *alarms)
{
	uint32_t index, count = alarms->count ? 2 * alarms->count : FIRST_COUNT;
	int err = ktwheel_array_grow(alarms->array, count);
	struct slot *slots;

	if (err)
		return err;
	slots = PyMem_Realloc(alarms->slots, count * sizeof(*slots));
	if (!slots)
		return -ENOMEM;
	for (index = alarms->count; index < count; index++)
		slots[index] = (struct slot) { .next_free = index + 1 };
	alarms->slots = slots;
	alarms->count = count;
	return 0;
}

static int take_index(struct alarm *alarm)
{
	struct loop_alarms *alarms = alarm->alarms;
	int err = alarms->first_free == alarms->count ? grow(alarms) : 0;

	if (err)
		return err;
	alarm->index = alarms->first_free;
	alarm->in_array = true;
	alarms->first_free = alarms->slots[alarm->index].next_free;
	alarms->slots[alarm->index].alarm = (struct alarm *)Py_NewRef(alarm);
	return 0;
}

/* Drops the slot's reference, which may be the last. */
static void free_index(struct loop_alarms *alarms, uint32_t index)
{
	struct alarm *alarm = alarms->slots[index].alarm;

	if (alarms->array)
		ktwheel_array_clear(alarms->array, index);
	alarms->slots[index] = (struct slot) { .next_free = alarms->first_free };
	alarms->first_free = index;
	alarm->in_array = false;
	Py_DECREF(alarm);
}

static int cancel_handle(struct alarm *alarm)
{
	PyObject *result;

	if (!alarm->handle)
		return 0;
	result = PyObject_CallMethod(alarm->handle, "cancel", NULL);
	Py_CLEAR(alarm->handle);
	Py_XDECREF(result);
	return result ? 0 : -1;
}

static int unset(struct alarm *alarm)
{
	if (alarm->in_array)
		free_index(alarm->alarms, alarm->index);
	return cancel_handle(alarm);
}

static int set_in_loop(struct alarm *alarm, PyObject *when)
{
	if (unset(alarm))
		return -1;
	alarm->handle = call_hook("set_in_loop", "(OOO)", alarm->alarms->loop, when, alarm);
	return alarm->handle ? 0 : -1;
}

/* @when is in seconds on the loop's clock, or None for never. */
int alarm_set(struct alarm *alarm, PyObject *when)
{
	struct ktwheel_array *array = alarm->alarms->array;
	uint64_t deadline;
	int err;

	if (when == Py_None)
		return unset(alarm);
	if (seconds_to_ns(when, &deadline))
		return -1;
	if (!array || deadline <= monotonic_ns())
		return set_in_loop(alarm, when);

	err = alarm->in_array ? 0 : take_index(alarm);
	if (!err)
		err = ktwheel_array_set(array, alarm->index, deadline);
	if (err) {
		raise_error(err);
		return -1;
	}
	alarm->deadline_ns = deadline;
	return cancel_handle(alarm);
}

/*
 * Fires the alarm at @index, which was read as expired at @read_ns. An earlier alarm of the same
 * read ran Python code, which may have moved this alarm, or reused its index for another. Either
 * way the deadline is now later than @read_ns, since alarm_set() puts no past deadline in the
 * array.
 */
static void ring(struct loop_alarms *alarms, uint32_t index, uint64_t read_ns)
{
	struct alarm *alarm = alarms->slots[index].alarm;
	PyObject *result;

	if (!alarm || alarm->deadline_ns > read_ns)
		return;
	Py_INCREF(alarm);
	free_index(alarms, index);
	result = PyObject_CallMethod(&alarm->base, "_on_alarm", NULL);
	/* The other alarms have been read, and must still ring. */
	if (!result)
		PyErr_WriteUnraisable(&alarm->base);
	Py_XDECREF(result);
	Py_DECREF(alarm);
}

static PyObject *on_readable(struct loop_alarms *alarms, PyObject *unused)
{
	uint32_t indexes[READ_BATCH];
	int i, count = READ_BATCH;

	while (alarms->array && count == READ_BATCH) {
		uint64_t read_ns;

		count = ktwheel_array_read(alarms->array, indexes, READ_BATCH, 0);
		if (count < 0)
			return raise_error(count);
		read_ns = monotonic_ns();
		for (i = 0; i < count; i++)
			ring(alarms, indexes[i], read_ns);
	}
	Py_RETURN_NONE;
}

static int open_array(struct loop_alarms *alarms)
{
	struct ktwheel_options options = default_options();
	PyObject *result = call_hook("can_use_array", "(O)", alarms->loop);
	bool usable = result == Py_True;
	int err;

	Py_XDECREF(result);
	if (!usable)
		return result ? 0 : -1;
	err = ktwheel_array_open(&alarms->array, FIRST_COUNT, &options);
	if (err) {
		raise_error(err);
		return -1;
	}
	result = call_hook("watch", "(OiO)", alarms->loop, ktwheel_array_fd(alarms->array), alarms);
	Py_XDECREF(result);
	return result ? 0 : -1;
}

/* Returns a new reference. */
static struct loop_alarms *alarms_of(PyObject *loop)
{
	struct loop_alarms *alarms;

	for (alarms = all_loops; alarms; alarms = alarms->next) {
		if (alarms->loop == loop)
			return (struct loop_alarms *)Py_NewRef(alarms);
	}
	alarms = (struct loop_alarms *)PyType_GenericAlloc(&loop_alarms_type, 0);
	if (!alarms)
		return NULL;
	alarms->loop = Py_NewRef(loop);
	alarms->placeholder_fd = -1;
	if (open_array(alarms)) {
		Py_DECREF(alarms);
		return NULL;
	}
	alarms->next = all_loops;
	all_loops = alarms;
	return alarms;
}

int alarm_open(struct alarm *alarm, PyObject *loop)
{
	alarm->alarms = alarms_of(loop);
	return alarm->alarms ? 0 : -1;
}

int alarm_close(struct alarm *alarm)
{
	int err = unset(alarm);

	Py_CLEAR(alarm->alarms);
	return err;
}

/* In a forked child, which has no array: moves every alarm to the loop's own timers. */
static PyObject *move_to_loop(struct loop_alarms *alarms, PyObject *unused)
{
	uint32_t index;
	int err = 0;

	for (index = 0; index < alarms->count && !err; index++) {
		struct alarm *alarm = (struct alarm *)Py_XNewRef(alarms->slots[index].alarm);
		PyObject *when;

		if (!alarm)
			continue;
		when = ns_to_seconds(alarm->deadline_ns);
		err = when ? set_in_loop(alarm, when) : -1;
		Py_XDECREF(when);
		Py_DECREF(alarm);
	}
	return err ? NULL : Py_NewRef(Py_None);
}

/*
 * The child shares the loop's epoll instance with its parent, so loop.remove_reader() here would
 * stop the parent from watching the array too. The loop therefore keeps the descriptor's number. An
 * eventfd that is never readable takes that number, so that no new file can get it.
 */
static void leave_array_to_parent(struct loop_alarms *alarms)
{
	int fd = ktwheel_array_fd(alarms->array), idle;

	ktwheel_array_close(alarms->array);
	alarms->array = NULL;
	idle = eventfd(0, EFD_CLOEXEC);
	alarms->placeholder_fd = idle == fd ? fd : dup3(idle, fd, O_CLOEXEC);
	if (idle != fd)
		close(idle);
}

void alarms_after_fork(void)
{
	struct loop_alarms *alarms, *next;

	for (alarms = all_loops; alarms; alarms = alarms->next) {
		if (alarms->array)
			leave_array_to_parent(alarms);
	}
	/* The hook may run the garbage collector, so hold a reference to the current item. */
	for (alarms = (struct loop_alarms *)Py_XNewRef(all_loops); alarms; alarms = next) {
		PyObject *result = call_hook("inherit", "(OO)", alarms->loop, alarms);

		if (!result)
			PyErr_WriteUnraisable(alarms->loop);
		Py_XDECREF(result);
		next = (struct loop_alarms *)Py_XNewRef(alarms->next);
		Py_DECREF(alarms);
	}
}

static int loop_alarms_traverse(PyObject *self, visitproc visit, void *arg)
{
	struct loop_alarms *alarms = (struct loop_alarms *)self;
	uint32_t index;

	Py_VISIT(alarms->loop);
	for (index = 0; index < alarms->count; index++)
		Py_VISIT(alarms->slots[index].alarm);
	return 0;
}

static int loop_alarms_clear(PyObject *self)
{
	struct loop_alarms **link, *alarms = (struct loop_alarms *)self;
	uint32_t index;

	for (link = &all_loops; *link && *link != alarms; link = &(*link)->next)
		;
	if (*link)
		*link = alarms->next;
	for (index = 0; index < alarms->count; index++) {
		if (alarms->slots[index].alarm)
			free_index(alarms, index);
	}
	Py_CLEAR(alarms->loop);
	return 0;
}

static void loop_alarms_dealloc(PyObject *self)
{
	struct loop_alarms *alarms = (struct loop_alarms *)self;

	PyObject_GC_UnTrack(self);
	loop_alarms_clear(self);
	ktwheel_array_close(alarms->array);
	if (alarms->placeholder_fd >= 0)
		close(alarms->placeholder_fd);
	PyMem_Free(alarms->slots);
	PyObject_GC_Del(self);
}

static PyMethodDef loop_alarms_methods[] = {
	{ "on_readable", METHOD(on_readable), METH_NOARGS, NULL },
	{ "move_to_loop", METHOD(move_to_loop), METH_NOARGS, NULL },
	{}
};

PyTypeObject loop_alarms_type = {
	.ob_base	= TYPE_HEAD,
	.tp_name	= "ktwheel._native.LoopAlarms",
	.tp_basicsize	= sizeof(struct loop_alarms),
	.tp_flags	= Py_TPFLAGS_DEFAULT | Py_TPFLAGS_HAVE_GC,
	.tp_dealloc	= loop_alarms_dealloc,
	.tp_traverse	= loop_alarms_traverse,
	.tp_clear	= loop_alarms_clear,
	.tp_methods	= loop_alarms_methods,
};
