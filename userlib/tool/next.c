// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* `ktwheel next`: its command line. It prints when a cron spec, or each job of a crontab, fires. */
#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "instant.h"
#include "next.h"
#include "tool.h"

#define DEFAULT_SPEC_COUNT 5

static const char usage[] =
	"Usage: ktwheel next [OPTION]... SPEC\n"
	"       ktwheel next [OPTION]... --crontab FILE\n"
	"Print the next times at which a cron spec fires, one a line, or 'never'.\n"
	"\n"
	"  -c, --crontab FILE  check a crontab (- for standard input), and print each job's\n"
	"                      line number, next time and command\n"
	"  -z, --zone ZONE     read and show times in ZONE, such as Europe/Berlin or +05:30\n"
	"                      (default: the local zone; CRON_TZ= overrides both)\n"
	"  -f, --from TIME     start after TIME: 2030-01-31, '2030-01-31 09:30', a time as\n"
	"                      printed, or @UNIX (default: now)\n"
	"  -n, --count N       print N times (default: 5, or 1 for each job of a crontab)\n"
	"  -u, --unix          print Unix seconds, not ISO 8601 and the weekday\n"
	"  -j, --json          print JSON\n"
	"  -h, --help          print this help\n"
	"\n"
	"SPEC is one argument, so quote it:\n"
	"  '30 9 * * MON-FRI'      minute, hour, day of month, month, weekday\n"
	"  '*/10 * * * * *'        the same, after a field of seconds\n"
	"  '0 0 12 1 1 * 2030'     seconds first, and a year last\n"
	"  '0 18 LW * ?'           days also take L, L-n, nW, LW, dL and d#n\n"
	"  '@every 1h30m'          or @hourly, @daily, @weekly, @monthly, @yearly\n"
	"  'CRON_TZ=Asia/Tokyo @daily'\n"
	"\n"
	"A valid SPEC that is probably a mistake gets a warning on stderr.\n";

struct arguments {
	struct next_request request;
	const char *spec;
	const char *crontab;
	const char *zone;
	const char *from;
	bool help;
};

static int parse_option(struct arguments *arguments, int option)
{
	switch (option) {
	case 'c':
		arguments->crontab = optarg;
		return 0;
	case 'z':
		arguments->zone = optarg;
		return 0;
	case 'f':
		arguments->from = optarg;
		return 0;
	case 'n':
		if (!ktw_parse_positive(optarg, &arguments->request.count))
			return ktw_fail(EXIT_USAGE, "--count: '%s' is not a number in 1-%d", optarg,
					INT32_MAX);
		return 0;
	case 'u':
		arguments->request.unix_seconds = true;
		return 0;
	case 'j':
		arguments->request.json = true;
		return 0;
	case 'h':
		arguments->help = true;
		return 0;
	default:
		return ktw_suggest_help();
	}
}

static int parse_arguments(struct arguments *arguments, int argc, char **argv)
{
	static const struct option options[] = {
		{ "crontab", required_argument, NULL, 'c' },
		{ "zone", required_argument, NULL, 'z' },
		{ "from", required_argument, NULL, 'f' },
		{ "count", required_argument, NULL, 'n' },
		{ "unix", no_argument, NULL, 'u' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	int option;

	while ((option = getopt_long(argc, argv, "c:z:f:n:ujh", options, NULL)) != -1) {
		int status = parse_option(arguments, option);

		if (status || arguments->help)
			return status;
	}
	if (!arguments->request.count)
		arguments->request.count = arguments->crontab ? 1 : DEFAULT_SPEC_COUNT;
	if (arguments->crontab)
		return optind < argc ? ktw_refuse_argument(argv[optind]) : 0;
	if (argc - optind != 1) {
		ktw_fail(EXIT_USAGE, "expected one SPEC, in quotes, but got %d arguments",
			 argc - optind);
		return ktw_suggest_help();
	}
	arguments->spec = argv[optind];
	return 0;
}

static int report(const struct ktwheel_cron_error *error)
{
	return ktw_fail(error->part == KTWHEEL_CRON_PART_NONE ? EXIT_FAILURE : EXIT_USAGE, "%s",
			error->message);
}

static int choose_start(struct arguments *arguments, const struct ktwheel_zone *zone)
{
	struct next_request *request = &arguments->request;
	struct timespec now;
	const char *cause;

	if (arguments->from) {
		cause = parse_instant(&request->from, arguments->from, zone, request->unix_seconds);
		return cause ? ktw_fail(EXIT_USAGE, "--from: '%s' %s", arguments->from, cause) : 0;
	}
	/* time() lags by up to a kernel tick, so the first time printed could be in the past. */
	clock_gettime(CLOCK_REALTIME, &now);
	request->from.sec = now.tv_sec;
	request->passed_ns = now.tv_nsec;
	return 0;
}

/* @schedule is NULL for a crontab. */
static int print_all(struct arguments *arguments, const struct ktwheel_schedule *schedule,
		     const struct ktwheel_zone *zone)
{
	const struct next_job job = { .schedule = schedule, .zone = zone };
	int status = choose_start(arguments, zone);
	const char *cause;

	if (status)
		return status;
	if (arguments->crontab)
		return check_crontab(&arguments->request, arguments->crontab, zone);

	if (ktwheel_schedule_warning(schedule))
		ktw_warn("warning: %s", ktwheel_schedule_warning(schedule));
	cause = print_job(&arguments->request, &job);
	if (arguments->request.json)
		putchar('\n');
	return cause ? ktw_fail(EXIT_FAILURE, "%s", cause) : EXIT_SUCCESS;
}

static int run_next(int argc, char **argv)
{
	struct ktwheel_cron_error error = { .size = sizeof(error) };
	struct ktwheel_schedule *schedule = NULL;
	struct ktwheel_zone *default_zone = NULL;
	const struct ktwheel_zone *zone = NULL;
	struct arguments arguments = { 0 };
	int status = parse_arguments(&arguments, argc, argv);

	if (arguments.help)
		fputs(usage, stdout);
	if (status || arguments.help)
		return status;

	if (arguments.spec) {
		if (ktwheel_schedule_parse(&schedule, arguments.spec, &error))
			return report(&error);
		zone = ktwheel_schedule_zone(schedule);
	}
	/* A wrong --zone is always an error, but a wrong TZ only if the spec has no zone. */
	if ((arguments.zone || !zone) && ktwheel_zone_open(&default_zone, arguments.zone, &error))
		status = report(&error);
	else
		status = print_all(&arguments, schedule, zone ? zone : default_zone);
	ktwheel_zone_close(default_zone);
	ktwheel_schedule_free(schedule);
	return status;
}

const struct ktw_command ktw_next_command = {
	.name = "next",
	.summary = "print when a cron spec fires, or check a crontab",
	.run = run_next,
};
