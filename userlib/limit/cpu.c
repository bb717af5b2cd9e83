// SPDX-License-Identifier: GPL-2.0-only OR MIT
/*
 * Limits on CPU time. A thread cannot use more CPU time than passes, so the word is armed
 * for the CPU time that remains. When the word expires, the next test of the flag reads the
 * thread's CPU clock, and arms the word again if some time is left.
 */
#include "limit.h"

/* The two clocks, the array's read first: a deadline made from them can only be too early. */
struct readings {
	u64 now;
	u64 cpu;
};

/* Fails if the opening thread has ended. */
static bool read_clocks(const struct ktw_limit *self, struct readings *readings)
{
	int saved_errno = errno;
	struct timespec used;

	readings->now = ktwheel_limit_now(&self->head);
	/* The clock is named by the thread's id, which a later thread may have. */
	if (clock_gettime(self->cpu_clock, &used) || ktw_identity_has_ended(self->opener)) {
		errno = saved_errno;
		return false;
	}
	readings->cpu = (u64)used.tv_sec * KTWHEEL_SEC + (u64)used.tv_nsec;
	return true;
}

static u64 armed_for(u64 deadline)
{
	return ktwheel_limit_round(deadline) | KTW_LIMIT_ON_CPU | KTW_STATE_ARMED;
}

int ktwheel_limit_set_cpu(struct ktwheel_limit *limit, uint64_t cpu_ns)
{
	struct ktw_limit *self = ktw_limit_of(limit);
	struct readings readings;
	u64 deadline, end;

	if (ktwheel_limit_is_inherited(limit))
		return -ECHILD;
	if (__atomic_load_n(&self->signo, __ATOMIC_RELAXED))
		return -EINVAL;
	if (!read_clocks(self, &readings))
		return -ESRCH;
	deadline = ktw_time_add(readings.now, cpu_ns);
	end = ktw_time_add(readings.cpu, cpu_ns);

	/* If two of these calls race, the word and the end must come from the same one. */
	do {
		ktw_word_swap(&self->cpu_end_ns, end);
		ktw_word_swap(ktw_limit_word(self), armed_for(deadline));
	} while (ktw_word_load(&self->cpu_end_ns) != end);
	return ktw_limit_finish_set(self, armed_for(deadline), deadline, KTW_STATE_IDLE);
}

static bool cpu_time_is_spent(struct ktw_limit *self, u64 held)
{
	u64 deadline, end = ktw_word_load(&self->cpu_end_ns);
	struct readings readings;

	if (!end)
		return true;
	if (!read_clocks(self, &readings) || readings.cpu >= end) {
		/* Later tests then need no system call. */
		ktw_word_cas(&self->cpu_end_ns, end, 0);
		return true;
	}

	/* A set or clear meanwhile wins. If the post fails, the next test tries again. */
	deadline = ktw_time_add(readings.now, end - readings.cpu);
	if (ktw_word_cas(ktw_limit_word(self), held, armed_for(deadline)))
		ktw_limit_finish_set(self, armed_for(deadline), deadline, held);
	return false;
}

bool ktwheel_limit_confirm(struct ktwheel_limit *limit)
{
	struct ktw_limit *self = ktw_limit_of(limit);
	u64 word = ktw_word_load(ktw_limit_word(self));

	if (ktwheel_limit_is_inherited(limit) || ktw_word_state(word) != KTW_STATE_HELD)
		return false;
	return !ktw_limit_is_on_cpu(word) || cpu_time_is_spent(self, word);
}
