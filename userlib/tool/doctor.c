// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* `ktwheel doctor`: fires a timer on the kernel engine, or says why it cannot. */

#include <errno.h>
#include <fcntl.h>
#include <getopt.h>
#include <ktwheel.h>
#include <stdlib.h>
#include <unistd.h>

#include "doctor.h"

#define TRIAL_TIMEOUT_MS	10
#define TRIAL_WAIT_MS		10000

static int fire_timer(struct ktwheel *wheel)
{
	struct ktwheel_expiry expiry = { .size = sizeof(expiry) };
	struct ktwheel_options options = { .size = sizeof(options) };
	int result;

	result = ktwheel_get_options(wheel, &options);
	if (!result)
		result = ktwheel_add(wheel, 0, TRIAL_TIMEOUT_MS * KTWHEEL_MSEC, NULL, NULL);
	if (result)
		return result;

	result = ktwheel_read(wheel, &expiry, 1, TRIAL_WAIT_MS);
	if (result <= 0)
		return result ? result : -ETIMEDOUT;

	say(OK, "a %d ms timer fired on the kernel engine, %.3f ms late (the tick is %g ms)",
	    TRIAL_TIMEOUT_MS, (double)(int64_t)(ktwheel_now(wheel) - expiry.deadline_ns) / 1e6,
	    (double)options.tick_ns / 1e6);
	return 0;
}

static int try_library(void)
{
	const struct ktwheel_options options = {
		.size = sizeof(options),
		.engine = KTWHEEL_ENGINE_KERNEL,
	};
	struct ktwheel *wheel;
	int error;

	error = ktwheel_open(&wheel, &options);
	if (error)
		return error;
	error = fire_timer(wheel);
	ktwheel_close(wheel);
	return error;
}

/* Tries the device directly, since ktwheel_open() gives one error for several causes. */
static bool device_answers(const struct module_versions *versions)
{
	int fd = open(DEVICE_PATH, O_RDWR | O_CLOEXEC), error = errno;

	if (fd >= 0) {
		bool denied = explain_if_ioctl_denied(fd);

		close(fd);
		return !denied;
	}

	if (ktw_module_is_absent())
		explain_not_loaded(versions);
	else
		explain_refusal(error);
	return false;
}

static bool examine_device(void)
{
	struct module_versions versions;
	int error;

	find_module_versions(&versions);
	if (!device_answers(&versions))
		return false;

	error = try_library();
	if (!error)
		note_old_module(&versions);
	else if ((error == -ENOTTY || error == -EINVAL || error == -EOPNOTSUPP) &&
		 library_is_newer(&versions))
		explain_library_too_new(&versions, error);
	else
		explain_refusal(-error);
	return !error;
}

static const char usage[] =
	"Usage: ktwheel doctor [--json]\n"
	"Fire a timer on " DEVICE_PATH ", or say why that fails and how to fix it.\n"
	"Also name the wheels that are not being read, or that the CPU budget holds back.\n"
	"Run it as the user, and in the sandbox, of the program that needs the device.\n"
	"\n"
	"  -j, --json  print the findings as JSON\n"
	"  -h, --help  print this help\n";

static int run_doctor(int argc, char **argv)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ 0 },
	};
	bool json = false, usable;
	int option;

	while ((option = getopt_long(argc, argv, "jh", options, NULL)) != -1) {
		if (option != 'j')
			return ktw_help_or_misuse(option, usage);
		json = true;
	}
	if (optind < argc)
		return ktw_refuse_argument(argv[optind]);

	begin_report(json);
	usable = examine_device();
	examine_wheels();
	end_report(usable);
	return usable ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct ktw_command ktw_doctor_command = {
	.name = "doctor",
	.summary = "check that the device works, and say why timers are late",
	.run = run_doctor,
};
