// SPDX-License-Identifier: GPL-2.0-only OR MIT
/* The harness ends each test with _exit(), which skips LeakSanitizer. This puts the check back. */
#include <sanitizer/lsan_interface.h>
#include <stdlib.h>
#include <unistd.h>

typeof(_exit) __real__exit, __wrap__exit;

void __wrap__exit(int status)
{
	/* A test leads its process group; one with a fixture is the leader's child. */
	if (!status && (getpid() == getpgrp() || getppid() == getpgrp()) &&
	    __lsan_do_recoverable_leak_check())
		status = EXIT_FAILURE;
	__real__exit(status);
}
