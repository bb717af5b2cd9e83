// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The corners of the grammar, its error messages, and the schedules that are not specs. */
#include <pthread.h>

#include "common.h"

#define START 1700000000

static const struct ktwheel_cron_time start = { .sec = START };

TEST(spellings_that_mean_the_same)
{
	static const char *const pairs[][2] = {
		{ "0 22-2 * * *", "0 0,1,2,22,23 * * *" },
		{ "58-1 0 0 * * *", "0,1,58,59 0 0 * * *" },
		{ "0 0 30-2 * *", "0 0 1,2,30,31 * *" },
		{ "0 0 1 NOV-FEB *", "0 0 1 1,2,11,12 *" },
		{ "0 0 * * FRI-MON", "0 0 * * 0,1,5,6" },
		{ "0 0 * * 5-7", "0 0 * * 0,5,6" },
		{ "0 0 * * 7-1", "0 0 * * 0,1" },
		{ "0 0 * * 1/2", "0 0 * * 1,3,5" },
		{ "0 0 * * 1-7/2", "0 0 * * 0,1,3,5" },
		{ "0 0 * * 7/2", "0 0 * * 0" },
		{ "0 0 * * 7L", "0 0 * * sunl" },
		{ "0 0 L-0 * *", "0 0 l * *" },
		{ "0 0 */1 * MON", "0 0 ? * MON" },
		{ "0 0 1-31 * MON", "@daily" },
		{ "0 0 *,5 * MON", "@daily" },
		{ "0 0 13 * 0-6", "@daily" },
		{ "5/99999999999 * * * *", "5 * * * *" },
		{ " \t0  0\t1 jAn *\r\n", "@YEARLY\r" },
		{ "cron_tz=Asia/Tokyo\t@daily\n", "0 15 * * *" },
		{ "@EVERY  1H30M\r\n", "@every 1.5h" },
		{ "@every 1W\u00a01D \t12h\r", "@every 204h" },
		{ "@every 1000000\u00b5s 1000000\u03bcs 1000000\u039cS", "@every 3s" },
		{ "\u00a00\u202f0\u2007* * *\u00a0", "@daily" },
		{ "0 0 30-4/2 * *", "0 0 30,1,3 * *" },
		{ "0 0 * * FRI-TUE/2", "0 0 * * 5,0,2" },
		{ "50-10/7 * * * *", "50,57,4 * * * *" },
		{ "0 0 * * 7#1,SATURDAYl", "0 0 * * 6L,sun#1" },
		{ "0 0 0 1 1 * */4", "0 0 0 1 1 * 2026,2030,2034,2038,2042" },
		{ "0 0 0 1 1 * ?", "@yearly" },
		{ "0 0 0 1 1 * 1970-2025,2027/1", "0 0 0 1 1 * 2024,2025,2027-2029" },
	};

	FOR_EACH(pair, pairs) {
		char expected[256];

		snprintf(expected, sizeof(expected), "%s", five_times((*pair)[1], "UTC", START));
		EXPECT_EQ('1', expected[0]);
		EXPECT_STREQ(expected, five_times((*pair)[0], "UTC", START))
			TH_LOG("%s", (*pair)[0]);
	}
}

TEST(impossible_specs_never_fire)
{
	static const char *const specs[] = {
		"0 0 30 2 *", "* * * 31 4,6,9,11 ?", "0 0 30W 2 *", "0 0 L-29 2 *",
	};

	FOR_EACH(spec, specs)
		EXPECT_STREQ("never", five_times(*spec, "Europe/Berlin", START));
}

/* Santiago went from 24:00 back to 23:00 on 6 April 2019. From 23:45, that day is not over. */
TEST(a_repeated_hour_at_the_end_of_the_only_day)
{
	EXPECT_STREQ("1554606000,1554607800,1586145600,1586147400,1586149200",
		     five_times("*/30 * 6 4 *", "America/Santiago", 1554606000 - 900));
}

TEST(years_far_ahead_are_found_and_then_run_out)
{
	/* The first spec of each pair selects all 24 hours, which has a search of its own. */
	EXPECT_STREQ("253370761200,253370764800,253370768400,253370772000,253370775600",
		     five_times("0 0 * 1 1 * 9999", "Europe/Berlin", START));
	EXPECT_STREQ("253370761200,never", five_times("0 0 0 1 1 * 9999", "Europe/Berlin", START));
	EXPECT_STREQ("never", five_times("* * * 29 2 * 1971/2", "Europe/Berlin", START));
	EXPECT_STREQ("never", five_times("0 0 0 29 2 * 1971/2", "Europe/Berlin", START));
	EXPECT_STREQ("0,1,2,3,4", five_times("* * * * * * *", "UTC", KTWHEEL_CRON_MIN_SEC));
}

/* At 00:30 on 1 January these clocks go back to 23:30, so 2023 returns for half an hour. */
TEST(a_year_that_has_ended_can_return)
{
	setenv("TZ", "AAA0BBB,J200,J1/0:30", 1);
	EXPECT_STREQ("1704066300,never", five_times("0 45 * * * * 2023", NULL, 1704064500));
}

TEST(errors_name_the_field_the_text_and_the_range)
{
	static const char *const cases[][2] = {
		{ "0 24 * * *", "hour: 24 is outside 0-23" },
		{ "1,,2 * * * *", "minute: 1,,2 lacks a value in 0-59" },
		{ "*-5 * * * *", "minute: * is not a value in 0-59" },
		{ "0 0 32W * *", "day of month: 32 is outside 1-31" },
		{ "0 0 1,L-31 * *", "day of month: L-31 must end in a number in 0-30" },
		{ "0 0 * * 1#6", "weekday: 1#6 must end in a number in 1-5" },
		{ "0 0 * * 1-2#1", "weekday: 1-2#1 must start with one value in 0-7 or SUN-SAT" },
		{ "0 0 * * L", "weekday: L must start with one value in 0-7 or SUN-SAT" },
		{ "0 0 * %s\033%n *", "month: %s\\x1b%n is not a value in 1-12 or JAN-DEC" },
		/* Not UTF-8: a stray byte, an overlong form, and a sequence that is cut short. */
		{ "0 \xa0\xc0\xaf\xe2\x80 * * *",
		  "hour: \\xa0\\xc0\\xaf\\xe2\\x80 is not a value in 0-23" },
		{ "@daily 5", "descriptor: 5 follows @daily, which stands alone" },
		{ "@every", "duration: @every needs one, such as 1h30m" },
		{ "@every 0.9ns", "duration: 0.9ns is under 1ns" },
		{ "@every -1s",
		  "duration: -1s is not like 1h30m, with units w, d, h, m, s, ms, us or ns" },
		{ "@every 9223372036854775807ns1ns",
		  "duration: 9223372036854775807ns1ns is over the limit of 2^63-1 ns (292 years)" },
		{ "@every 2562048h",
		  "duration: 2562048h is over the limit of 2^63-1 ns (292 years)" },
		{ "TZ= @daily", "timezone: the name is empty" },
	};

	FOR_EACH(item, cases)
		EXPECT_STREQ((*item)[1], five_times((*item)[0], "UTC", START));
}

TEST(a_long_quote_leaves_room_for_the_reason)
{
	char spec[600], expected[128];

	sprintf(spec, "1%0500d * * * *", 0);
	sprintf(expected, "minute: 1%060d... is outside 0-59", 0);
	EXPECT_STREQ(expected, five_times(spec, "UTC", START));

	/* An escape is never cut in half. */
	sprintf(spec, "%058d\u00d7\u00d7 * * * *", 0);
	sprintf(expected, "minute: %058d... is not a value in 0-59", 0);
	EXPECT_STREQ(expected, five_times(spec, "UTC", START));
}

TEST(length_is_limited)
{
	char spec[KTWHEEL_CRON_MAX_SPEC + 2];

	sprintf(spec, "%*s", KTWHEEL_CRON_MAX_SPEC, "0 0 30 2 *");
	EXPECT_STREQ("never", five_times(spec, "UTC", START));
	sprintf(spec, "%*s", KTWHEEL_CRON_MAX_SPEC + 1, "0 0 30 2 *");
	EXPECT_STREQ("length: the spec is over the limit of 1024 bytes",
		     five_times(spec, "UTC", START));
}

TEST(durations_are_exact)
{
	static const struct {
		const char *spec;
		int64_t ns;
	} cases[] = {
		{ "@every 1ns", 1 },
		{ "@every 1h1m1s1ms1us1ns", 3661001001001 },
		{ "@every .5s", 500000000 },
		{ "@every 2.s", 2000000000 },
		{ "@every 0.3333333333333333333333333334h", 1200000000000 },
		{ "@every 2562047h47m16.854775807s", INT64_MAX },
	};

	FOR_EACH(item, cases) {
		struct ktwheel_schedule *schedule;
		struct ktwheel_cron_time next;

		ASSERT_EQ(0, ktwheel_schedule_parse(&schedule, item->spec, NULL));
		EXPECT_EQ(1, ktwheel_schedule_next(schedule, NULL, &start, &next));
		EXPECT_EQ(item->ns, (next.sec - START) * (int64_t)SEC + next.nsec);
		ktwheel_schedule_free(schedule);
	}
}

TEST(every_carries_nanoseconds)
{
	struct ktwheel_cron_time time = { START, 900 * MSEC };
	struct ktwheel_schedule *schedule;

	EXPECT_EQ(-EINVAL, ktwheel_schedule_every(&schedule, 0));
	EXPECT_EQ(-EINVAL, ktwheel_schedule_every(&schedule, UINT64_C(1) << 63));
	ASSERT_EQ(0, ktwheel_schedule_every(&schedule, 250 * MSEC));
	EXPECT_EQ(1, ktwheel_schedule_next(schedule, NULL, &time, &time));
	EXPECT_EQ(START + 1, time.sec);
	EXPECT_EQ(150 * MSEC, time.nsec);
	ktwheel_schedule_free(schedule);
}

TEST(once_fires_once)
{
	struct ktwheel_cron_time when = { START, 1 }, next;
	struct ktwheel_schedule *schedule;

	ASSERT_EQ(0, ktwheel_schedule_once(&schedule, &when));
	EXPECT_EQ(1, ktwheel_schedule_next(schedule, NULL, &start, &next));
	EXPECT_EQ(0, memcmp(&when, &next, sizeof(next)));
	EXPECT_EQ(0, ktwheel_schedule_next(schedule, NULL, &when, &next));
	ktwheel_schedule_free(schedule);

	when.nsec = SEC;
	EXPECT_EQ(-EINVAL, ktwheel_schedule_once(&schedule, &when));
}

struct stepper {
	int step;
	int result;
	int released;
};

static int step_forward(const struct ktwheel_cron_time *after, struct ktwheel_cron_time *next,
			void *arg)
{
	struct stepper *stepper = arg;

	next->sec = after->sec + stepper->step;
	return stepper->result;
}

static void release_stepper(void *arg)
{
	((struct stepper *)arg)->released++;
}

TEST(custom_function_must_advance)
{
	struct stepper stepper = { .step = 7, .result = 1 };
	struct ktwheel_cron_time time = start;
	struct ktwheel_schedule *schedule;

	ASSERT_EQ(0, ktwheel_schedule_custom(&schedule, step_forward, &stepper, release_stepper));
	EXPECT_EQ(1, ktwheel_schedule_next(schedule, NULL, &time, &time));
	stepper.step = 0;
	EXPECT_EQ(-EINVAL, ktwheel_schedule_next(schedule, NULL, &time, &time));
	stepper.result = -EIO;
	EXPECT_EQ(-EIO, ktwheel_schedule_next(schedule, NULL, &time, &time));
	stepper.result = 0;
	EXPECT_EQ(0, ktwheel_schedule_next(schedule, NULL, &time, &time));
	EXPECT_EQ(START + 7, time.sec);
	ktwheel_schedule_free(schedule);
	EXPECT_EQ(1, stepper.released);
}

TEST(fields_need_a_zone_from_somewhere)
{
	struct ktwheel_schedule *bare, *zoned;
	struct ktwheel_cron_time next;

	ASSERT_EQ(0, ktwheel_schedule_parse(&bare, "@daily", NULL));
	ASSERT_EQ(0, ktwheel_schedule_parse(&zoned, "TZ=Asia/Tokyo @daily", NULL));
	EXPECT_EQ(NULL, ktwheel_schedule_zone(bare));
	EXPECT_STREQ("Asia/Tokyo", ktwheel_zone_name(ktwheel_schedule_zone(zoned)));
	EXPECT_EQ(-EINVAL, ktwheel_schedule_next(bare, NULL, &start, &next));
	EXPECT_EQ(1, ktwheel_schedule_next(zoned, NULL, &start, &next));
	ktwheel_schedule_free(bare);
	ktwheel_schedule_free(zoned);
}

/* Returns its argument if a year of daily runs ends on the right second. */
static void *count_a_year(void *schedule)
{
	struct ktwheel_cron_time time = start;

	for (int day = 0; day < 366; day++)
		ktwheel_schedule_next(schedule, NULL, &time, &time);
	return time.sec == 1731547800 ? schedule : NULL;
}

TEST(threads_share_a_schedule_and_its_zone)
{
	struct ktwheel_schedule *schedule;
	pthread_t threads[4];
	void *result;

	ASSERT_EQ(0, ktwheel_schedule_parse(&schedule, "TZ=Europe/Berlin 30 2 * * *", NULL));
	FOR_EACH(thread, threads)
		ASSERT_EQ(0, pthread_create(thread, NULL, count_a_year, schedule));
	FOR_EACH(thread, threads) {
		pthread_join(*thread, &result);
		EXPECT_EQ(schedule, result);
	}
	ktwheel_schedule_free(schedule);
}

TEST(times_run_from_year_1_to_9999)
{
	char expected[128];

	EXPECT_STREQ("-62135596799,-62135596798,-62135596797,-62135596796,-62135596795",
		     five_times("* * * * * *", "Europe/Dublin", KTWHEEL_CRON_MIN_SEC));
	EXPECT_STREQ("-2,-1,0,1,2", five_times("* * * * * *", "UTC", -3));
	sprintf(expected, "253402300799,%s", strerror(ERANGE));
	EXPECT_STREQ(expected,
		     five_times("* * * * * *", "Europe/Dublin", KTWHEEL_CRON_MAX_SEC - 1));
	EXPECT_STREQ(strerror(ERANGE), five_times("@daily", "UTC", INT64_MIN));
}

TEST_HARNESS_MAIN
