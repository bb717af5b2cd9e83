// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* A user's budget of interrupt time: what is charged to it, and what happens when it is spent. */
#include <linux/aio_abi.h>
#include <sys/syscall.h>

#include "delivery.h"
#include "spin.h"
#include "storm.h"
#include "users.h"

#define TRACE		"/sys/kernel/tracing/instances/ktwheel_test/"
#define BUSY_WHEELS	32
/* What a task may do in one hold of a wheel's lock. */
#define TASK_BATCH	512

/* The test runs as root, who is a bystander until it makes an ioctl on one of USER's wheels. */
FIXTURE(budget) {
	struct mapped_wheel wheel;	/* USER's */
};

static struct storm storm;

FIXTURE_SETUP(budget)
{
	REQUIRE_GUEST();
	REQUIRE_DEVICE();
	REQUIRE_TIME_TO_PREPARE();
	ASSERT_EQ(0, admit_all_users());
	ASSERT_EQ(DEFAULT_PERCENT, read_number(PERCENT));
	ASSERT_EQ(0, write_file(PERCENT, "1"));
	ASSERT_EQ(0, AS_USER(USER, open_mapped(&self->wheel, KTW_SETUP_POSTS, 0, 0)));
}

FIXTURE_TEARDOWN(budget)
{
	rmdir(TRACE);
	restore_access_and_budget();
}

TEST_F(budget, parameter_takes_1_to_100)
{
	EXPECT_EQ(-EINVAL, write_file(PERCENT, "0"));
	EXPECT_EQ(-EINVAL, write_file(PERCENT, "101"));
	EXPECT_EQ(1, read_number(PERCENT));
	EXPECT_EQ(0, write_file(PERCENT, "100"));
}

static int start_busy_wheels(uint64_t first, uint64_t duration)
{
	return AS_USER(USER, open_storm(&storm, BUSY_WHEELS, 100 * USEC) ?:
			     start_storm(&storm, first, duration));
}

static int64_t total(const char *counter)
{
	int64_t sum = 0;

	for (uint32_t i = 0; i < storm.count; i++)
		sum += fdinfo(storm.wheels[i].fd, counter);
	return sum;
}

TEST_F_TIMEOUT(budget, once_spent_it_delays_timers_and_loses_none, LONG_TEST_S)
{
	const uint64_t duration = 30 * MSEC;
	uint64_t first = after_preparing();

	ASSERT_EQ(0, start_busy_wheels(first, duration));
	spin_between(first - MSEC, first + duration);
	EXPECT_GT(BUSY_WHEELS * storm.timers / 2, total("fired"));
	EXPECT_LT(0, total("handovers"));

	/* With no call from their owner, the wheels catch up by themselves. */
	sleep_ns(SEC);
	EXPECT_EQ(BUSY_WHEELS * storm.timers, total("fired"));
	EXPECT_LT(0, total("held-back-ns"));
	EXPECT_EQ(0, drain_storm(&storm));
}

enum company { IDLE_CPU, OWN_TASK, LAST_CALLERS_TASK };

/* A backlog several times the size of the budget, which nobody waits on. Returns its length. */
static uint64_t time_a_backlog(const struct mapped_wheel *wheel, enum company company,
			       uint64_t *interrupts_ns)
{
	const uint32_t lines = 40000, last = lines * KTW_LINE_TIMERS;
	uint64_t tick = after_preparing(), took;

	if (AS_USER(company == LAST_CALLERS_TASK ? 0 : USER,
		    pile_up(wheel, lines, tick) ?: start_at(wheel, last, tick + MSEC)) ||
	    seteuid(company == OWN_TASK ? USER : 0))
		return UINT64_MAX;
	sleep_until(tick - 50 * MSEC);
	*interrupts_ns = fdinfo(wheel->fd, "cpu-us") * USEC;
	sleep_until(tick - MSEC);
	while (state_of(wheel, last) != KTW_STATE_HELD && now_ns() < tick + SEC) {
		if (company == IDLE_CPU)
			sleep_ns(MSEC);
		else
			run_instructions(20 * USEC);
	}
	took = now_ns() - tick;
	*interrupts_ns = fdinfo(wheel->fd, "cpu-us") * USEC - *interrupts_ns;
	return seteuid(0) ? UINT64_MAX : took;
}

TEST_F(budget, idle_cpu_is_free)
{
	uint64_t took, interrupts;

	REQUIRE_COUNTED_TIME();
	took = time_a_backlog(&self->wheel, IDLE_CPU, &interrupts);
	TH_LOG("the backlog took %" PRIu64 " us", took / 1000);
	EXPECT_GT(25 * MSEC, took);
}

TEST_F(budget, own_task_is_free_but_keeps_half_of_its_cpu)
{
	uint64_t took, interrupts;

	REQUIRE_COUNTED_TIME();
	REQUIRE_SIGHT_OF_THE_INTERRUPTED_TASK();
	took = time_a_backlog(&self->wheel, OWN_TASK, &interrupts);
	TH_LOG("the backlog took %" PRIu64 " us, of which %" PRIu64 " in interrupts", took / 1000,
	       interrupts / 1000);
	EXPECT_GT(25 * MSEC, took);
	EXPECT_LT(interrupts, took / 2 + MSEC);
}

TEST_F(budget, task_of_a_user_who_was_handed_the_wheel_is_free)
{
	uint64_t interrupts;

	REQUIRE_COUNTED_TIME();
	REQUIRE_SIGHT_OF_THE_INTERRUPTED_TASK();
	EXPECT_GT(25 * MSEC, time_a_backlog(&self->wheel, LAST_CALLERS_TASK, &interrupts));
}

static int probe_until(int fd, uint64_t start, uint64_t end, uint64_t *late)
{
	sleep_until(start);
	*late = probe(fd, 0, end);
	return 0;
}

TEST_F_TIMEOUT(budget, waiting_owner_and_other_users_are_on_time_past_it, LONG_TEST_S)
{
	uint64_t first = after_preparing(), end = first + 60 * MSEC, *late = shared_page();
	int others = open_as(OTHER_USER);
	pid_t owner, other;

	REQUIRE_COUNTED_TIME();
	ASSERT_EQ(0, start_busy_wheels(first, end - first));
	owner = START_CHILD(become_real_time(1) ?: become_user(USER) ?:
			    probe_until(self->wheel.fd, first, end, &late[0]));
	other = START_CHILD(become_real_time(1) ?: become_user(OTHER_USER) ?:
			    probe_until(others, first, end, &late[1]));
	spin_between(first - MSEC, end);
	ASSERT_EQ(0, child_result(owner) ?: child_result(other));

	TH_LOG("the owner is %" PRIu64 " us late, another user %" PRIu64 " us", late[0] / 1000,
	       late[1] / 1000);
	EXPECT_GE(2 * MSEC + WAKE_UP, late[0]);
	/* A tick, and what docs/safety.md lets busy wheels add to any sleep on their CPU. */
	EXPECT_GE(MSEC + 6 * MSEC, late[1]);
	EXPECT_EQ(0, fdinfo(others, "held-back-ns"));
}

static int read_busily(uint64_t start, uint64_t end)
{
	uint32_t indexes[64];

	sleep_until(start);
	for (int i = 0; now_ns() < end; i++) {
		if (read(storm.wheels[i % BUSY_WHEELS].fd, indexes, sizeof(indexes)) < 0)
			run_instructions(10 * USEC);
	}
	return 0;
}

TEST_F_TIMEOUT(budget, busy_owner_runs_up_no_debt, LONG_TEST_S)
{
	uint64_t first = after_preparing(), end = first + 60 * MSEC;
	pid_t reader;

	REQUIRE_COUNTED_TIME();
	ASSERT_EQ(0, start_busy_wheels(first, end - first));
	reader = START_CHILD(become_user(USER) ?: read_busily(first, end));
	spin_between(first, end);
	ASSERT_EQ(0, child_result(reader));
	close_storm(&storm);

	/* A few interrupts in a row, on a bystander, once the budget has had time to refill. */
	first = from_now(200 * MSEC);
	ASSERT_EQ(0, AS_USER(USER, start_series(&self->wheel, 10, first, MSEC)));
	spin_until(first + 11 * MSEC);
	EXPECT_EQ(10, fdinfo(self->wheel.fd, "fired"));
}

/* aio calls ->poll from a kernel worker, which must not work off a backlog for free. */
TEST_F_TIMEOUT(budget, aio_poll_does_not_get_round_it, LONG_TEST_S)
{
	struct iocb request = { .aio_lio_opcode = IOCB_CMD_POLL, .aio_buf = POLLIN };
	struct timespec patience = { .tv_sec = PATIENCE_MS / 1000 };
	const uint32_t lines = 40000, last = lines * KTW_LINE_TIMERS;
	uint64_t tick = after_preparing();
	aio_context_t aio = 0;
	struct io_event event;

	REQUIRE_COUNTED_TIME();
	ASSERT_EQ(0, AS_USER(USER, pile_up(&self->wheel, lines, tick) ?:
				   start_at(&self->wheel, last, tick + 2 * MSEC)));
	request.aio_fildes = self->wheel.fd;
	ASSERT_EQ(0, syscall(SYS_io_setup, 1, &aio));
	ASSERT_EQ(1, syscall(SYS_io_submit, aio, 1, &(struct iocb *){ &request }));

	spin_between(tick - MSEC, tick + 30 * MSEC);
	EXPECT_EQ(KTW_STATE_ARMED, state_of(&self->wheel, last));
	EXPECT_EQ(1, syscall(SYS_io_getevents, aio, 1, 1, &event, &patience));
	EXPECT_EQ(KTW_STATE_HELD, state_of(&self->wheel, last));
	EXPECT_EQ(0, syscall(SYS_io_destroy, aio));
}

/* Has an hrtimer due at almost every instant, which shows in a trace when interrupts come on. */
static int tick_between(uint64_t start, uint64_t end)
{
	sleep_until(start);
	while (now_ns() < end)
		sleep_ns(30 * USEC);
	return 0;
}

/* The trace's runs of refiles, each with no other event in it. */
struct runs {
	int full;	/* runs of one batch, or nearly */
	int extra;	/* batches that came in the same run as an earlier one */
};

static struct runs count_runs_of_refiles(void)
{
	FILE *trace = fopen(TRACE "trace", "re");
	struct runs runs = {};
	char line[256];
	int run = 0;

	while (trace && fgets(line, sizeof(line), trace)) {
		if (strstr(line, "ktwheel_refile")) {
			run++;
			runs.extra += run > TASK_BATCH && run % TASK_BATCH == 1;
			continue;
		}
		runs.full += run > TASK_BATCH / 2 && run <= TASK_BATCH;
		run = 0;
	}
	if (trace)
		fclose(trace);
	return runs;
}

TEST_F_TIMEOUT(budget, read_past_it_holds_the_lock_for_one_batch, LONG_TEST_S)
{
	uint64_t tick = after_preparing(), read_at = tick + 6 * MSEC;
	struct ktw_expiry record;
	struct runs runs;
	pid_t ticker;

	REQUIRE_COUNTED_TIME();
	SKIP_UNLESS(!on_preempt_rt(), "on PREEMPT_RT the lock leaves interrupts on");
	ASSERT_EQ(0, AS_USER(USER, pile_up(&self->wheel, 20000, tick)));
	ASSERT_EQ(0, mkdir(TRACE, 0700) ?: write_file(TRACE "buffer_size_kb", "256") ?:
		     write_file(TRACE "options/context-info", "0") ?:
		     write_file(TRACE "events/ktwheel/ktwheel_refile/enable", "1") ?:
		     write_file(TRACE "events/sched/sched_switch/enable", "1") ?:
		     write_file(TRACE "events/timer/hrtimer_expire_entry/enable", "1") ?:
		     write_file(TRACE "events/timer/hrtimer_expire_exit/enable", "1"));
	ticker = START_CHILD(become_real_time(1) ?: tick_between(read_at - MSEC, read_at + SEC));

	spin_between(tick - MSEC, read_at);
	EXPECT_EQ(-EAGAIN, ktw_read(self->wheel.fd, &record, 1));
	EXPECT_EQ(0, write_file(TRACE "tracing_on", "0"));
	kill(ticker, SIGKILL);
	EXPECT_EQ(-SIGKILL, child_result(ticker));

	/* Now and then no interrupt is due between two holds, and the trace shows them as one. */
	runs = count_runs_of_refiles();
	TH_LOG("%d holds of one batch, and %d batches beyond that", runs.full, runs.extra);
	EXPECT_LT(runs.extra, runs.full);
}

TEST_HARNESS_MAIN
