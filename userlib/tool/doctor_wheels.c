// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* `ktwheel doctor`, on the wheels in use: why a program gets its timers late. */

#include <inttypes.h>
#include <ktwheel.h>
#include <stdio.h>
#include <stdlib.h>

#include "doctor.h"
#include "wheels.h"

/* Warn from this wait on. A healthy program on a busy machine reads an expiry sooner. */
#define STALL_NS	KTWHEEL_SEC
/* Warn if the CPU budget has delayed a wheel by this much in all. Less explains no lateness. */
#define HELD_BACK_NS	(10 * KTWHEEL_MSEC)

static void warn(const struct wheel_use *use, const char *what, uint64_t ns)
{
	char name[ESCAPED_NAME_SIZE];

	say(WARNING, "wheel %" PRIu64 " of process %d (%s) %s %.3f s", use->field[FIELD_ID],
	    use->pid, ktw_escape_name(name, use->command), what, (double)ns / KTWHEEL_SEC);
}

static bool warn_of_stall(const struct wheel_use *use)
{
	const uint64_t *field = use->field;

	if (field[FIELD_OLDEST_UNREAD] >= STALL_NS)
		warn(use, "is not being read: an expiry has waited for", field[FIELD_OLDEST_UNREAD]);
	else if (field[FIELD_WORST_READ] >= STALL_NS)
		warn(use, "was not read for a while: an expiry waited for", field[FIELD_WORST_READ]);
	else
		return false;
	return true;
}

static bool warn_of_budget(const struct wheel_use *use)
{
	if (use->field[FIELD_HELD_BACK] < HELD_BACK_NS)
		return false;
	warn(use, "has been held back by its user's CPU budget for a total of",
	     use->field[FIELD_HELD_BACK]);
	return true;
}

static void warn_of_each(const struct wheel_list *list, bool (*test)(const struct wheel_use *use),
			 const char *fix)
{
	bool any = false;

	for (size_t i = 0; i < list->count; i++)
		any |= !list->uses[i].repeated && test(&list->uses[i]);
	if (any)
		say(FIX, "%s", fix);
}

void examine_wheels(void)
{
	struct wheel_list list;

	/* Stay silent if a sandbox has no /proc. note_old_module() reports an old module. */
	if (!find_wheels(&list) && !list.module_is_old) {
		warn_of_each(&list, warn_of_stall,
			     "look for what stops the process or blocks its event loop; the kernel had the expiry ready");
		warn_of_each(&list, warn_of_budget,
			     "have a thread wait on the wheel, or raise max_user_cpu_percent in " MODULE_SYSFS "/parameters");
	}
	free(list.uses);
}
