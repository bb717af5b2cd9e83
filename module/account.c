// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The module's parameters, and each user's account against them. */
#include <linux/cred.h>
#include <linux/hashtable.h>
#include <linux/ktwheel.h>
#include <linux/moduleparam.h>
#include <linux/percpu.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>

#include "account.h"

/* Guards @accounts, each account's used[], and @live. Nests inside a grow_lock. */
static DEFINE_MUTEX(accounts_lock);
static DEFINE_HASHTABLE(accounts, 6);

static unsigned int caps[KTW_RESOURCES] = {
	[KTW_WHEELS] = 1024,
	[KTW_TIMERS] = KTW_CAPACITY_DEFAULT,
	[KTW_TARGETS] = 65536,
};

module_param_named(max_user_wheels, caps[KTW_WHEELS], uint, 0644);
MODULE_PARM_DESC(max_user_wheels, "Wheels that one user may have open");
module_param_named(max_user_timers, caps[KTW_TIMERS], uint, 0644);
MODULE_PARM_DESC(max_user_timers, "Timers that one user may have allocated");
module_param_named(max_user_targets, caps[KTW_TARGETS], uint, 0644);
MODULE_PARM_DESC(max_user_targets, "Signal targets that one user's wheels may have");

static int set_percent(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, 1, 100);
}

static const struct kernel_param_ops percent_ops = {
	.set = set_percent,
	.get = param_get_uint,
};

static unsigned int max_user_cpu_percent = 5;
module_param_cb(max_user_cpu_percent, &percent_ops, &max_user_cpu_percent, 0644);
MODULE_PARM_DESC(max_user_cpu_percent,
		 "Share of each CPU that one user's interrupts may take from others; 100 is no limit");

static int set_min_tick(const char *text, const struct kernel_param *param)
{
	return param_set_uint_minmax(text, param, KTW_TICK_MIN_NS, KTW_TICK_MAX_NS);
}

static const struct kernel_param_ops min_tick_ops = {
	.set = set_min_tick,
	.get = param_get_uint,
};

static unsigned int min_tick_ns = KTW_TICK_MIN_NS;
module_param_cb(min_tick_ns, &min_tick_ops, &min_tick_ns, 0644);
MODULE_PARM_DESC(min_tick_ns, "Smallest tick of a new wheel, from 1000 to 1000000000");

/* The live_* parameters are read-only, but a mode of 0444 alone would let insmod set them. */
static int refuse_to_set(const char *text, const struct kernel_param *param)
{
	return -EPERM;
}

static const struct kernel_param_ops count_ops = {
	.set = refuse_to_set,
	.get = param_get_ulong,
};

static unsigned long live[KTW_RESOURCES];

module_param_cb(live_wheels, &count_ops, &live[KTW_WHEELS], 0444);
MODULE_PARM_DESC(live_wheels, "Wheels open now (read-only)");
module_param_cb(live_timers, &count_ops, &live[KTW_TIMERS], 0444);
MODULE_PARM_DESC(live_timers, "Timers allocated now (read-only)");

u32 ktw_min_tick_ns(void)
{
	return READ_ONCE(min_tick_ns);
}

u32 ktw_default_tick_ns(void)
{
	return max(ktw_min_tick_ns(), KTW_TICK_DEFAULT_NS);
}

u32 ktw_max_user_cpu_percent(void)
{
	return READ_ONCE(max_user_cpu_percent);
}

/*
 * The user whose account the current task uses: normally its effective user.
 *
 * Inside a user namespace it is the user who made the namespace, so that a range of subordinate
 * ids does not bring a quota for each id. If root made the namespace, it is the user that the
 * namespace's uid 0 maps to, so that each container has one account. Of nested namespaces, the
 * outermost that gives a user other than root decides.
 */
kuid_t ktw_current_account_uid(void)
{
	struct user_namespace *ns;
	kuid_t uid = current_euid();

	for (ns = current_user_ns(); ns->parent; ns = ns->parent) {
		kuid_t payer = uid_eq(ns->owner, GLOBAL_ROOT_UID) ? make_kuid(ns, 0) : ns->owner;

		if (uid_valid(payer) && !uid_eq(payer, GLOBAL_ROOT_UID))
			uid = payer;
	}
	return uid;
}

static struct ktw_account *find_or_add_account(kuid_t uid)
{
	struct ktw_account *account;

	hash_for_each_possible(accounts, account, node, __kuid_val(uid)) {
		if (uid_eq(account->uid, uid))
			return account;
	}

	account = kzalloc(sizeof(*account), GFP_KERNEL);
	if (!account)
		return NULL;
	account->cpus = alloc_percpu(struct ktw_cpu_use);
	if (!account->cpus) {
		kfree(account);
		return NULL;
	}
	account->uid = uid;
	hash_add(accounts, &account->node, __kuid_val(uid));
	return account;
}

static void free_account_if_unused(struct ktw_account *account)
{
	if (account->used[KTW_WHEELS])
		return;
	WARN_ON_ONCE(account->used[KTW_TIMERS] || account->used[KTW_TARGETS]);
	hash_del(&account->node);
	free_percpu(account->cpus);
	kfree(account);
}

/* The budget reads the count of wheels without the lock. */
static void add_use(struct ktw_account *account, enum ktw_resource resource, long count)
{
	lockdep_assert_held(&accounts_lock);

	WRITE_ONCE(account->used[resource], account->used[resource] + count);
	live[resource] += count;
}

static int charge_locked(struct ktw_account *account, enum ktw_resource resource, u32 count)
{
	if ((u64)account->used[resource] + count > READ_ONCE(caps[resource]))
		return -EDQUOT;
	add_use(account, resource, count);
	return 0;
}

/* Charges a wheel to the caller's account, and returns that. */
struct ktw_account *ktw_charge_wheel(void)
{
	struct ktw_account *account;
	int err = -ENOMEM;

	mutex_lock(&accounts_lock);
	account = find_or_add_account(ktw_current_account_uid());
	if (account) {
		err = charge_locked(account, KTW_WHEELS, 1);
		free_account_if_unused(account);
	}
	mutex_unlock(&accounts_lock);
	return err ? ERR_PTR(err) : account;
}

void ktw_uncharge_wheel(struct ktw_account *account)
{
	mutex_lock(&accounts_lock);
	add_use(account, KTW_WHEELS, -1);
	free_account_if_unused(account);
	mutex_unlock(&accounts_lock);
}

int ktw_charge(struct ktw_account *account, enum ktw_resource resource, u32 count)
{
	int err;

	mutex_lock(&accounts_lock);
	err = charge_locked(account, resource, count);
	mutex_unlock(&accounts_lock);
	return err;
}

void ktw_uncharge(struct ktw_account *account, enum ktw_resource resource, u32 count)
{
	mutex_lock(&accounts_lock);
	add_use(account, resource, -(long)count);
	mutex_unlock(&accounts_lock);
}
