// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* Finding or making a process's registry. */
#include <stdlib.h>

#include "fork.h"
#include "registry.h"

static struct ktw_registry *find_or_make(struct ktw_registry **slot)
{
	struct ktw_registry *new, *found = __atomic_load_n(slot, __ATOMIC_ACQUIRE);

	if (found && !ktw_is_inherited(found->generation))
		return found;
	if (ktw_watch_forks())
		return NULL;
	new = calloc(1, sizeof(*new));
	if (!new)
		return NULL;
	pthread_mutex_init(&new->lock, NULL);
	new->generation = ktw_this_generation();
	new->parents = found;
	if (__atomic_compare_exchange_n(slot, &found, new, false, __ATOMIC_ACQ_REL,
					__ATOMIC_ACQUIRE))
		return new;
	free(new);
	return found;
}

struct ktw_registry *ktw_registry_lock(struct ktw_registry **slot)
{
	struct ktw_registry *registry = find_or_make(slot);

	if (registry) {
		pthread_mutex_lock(&registry->lock);
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &registry->cancel_state);
	}
	return registry;
}

void ktw_registry_unlock(struct ktw_registry *registry)
{
	int cancel_state = registry->cancel_state;

	pthread_mutex_unlock(&registry->lock);
	pthread_setcancelstate(cancel_state, NULL);
}
