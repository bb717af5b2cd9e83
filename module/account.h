/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/* Each user's use of wheels, timers, targets and CPU time. A container counts as one user. */
#ifndef KTW_ACCOUNT_H
#define KTW_ACCOUNT_H

#include <linux/types.h>
#include <linux/uidgid.h>

/* An account's use of one CPU in interrupts: budget.c explains these times. */
struct ktw_cpu_use {
	u64 ceiling_paid_until;
	u64 budget_paid_until;
};

enum ktw_resource {
	KTW_WHEELS,
	KTW_TIMERS,
	KTW_TARGETS,
	KTW_RESOURCES
};

/* One user's account, which exists while that user has a wheel open. */
struct ktw_account {
	struct hlist_node node;
	kuid_t uid;
	unsigned int used[KTW_RESOURCES];
	struct ktw_cpu_use __percpu *cpus;
};

u32 ktw_min_tick_ns(void);
u32 ktw_default_tick_ns(void);
u32 ktw_max_user_cpu_percent(void);

kuid_t ktw_current_account_uid(void);
struct ktw_account *ktw_charge_wheel(void);
void ktw_uncharge_wheel(struct ktw_account *account);
int ktw_charge(struct ktw_account *account, enum ktw_resource resource, u32 count);
void ktw_uncharge(struct ktw_account *account, enum ktw_resource resource, u32 count);

#endif
