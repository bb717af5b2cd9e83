# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""What the cases share."""

import os
import traceback
import unittest

SOON = 0.003
HOUR = 3600
ON_MODULE = "KTWHEEL_TEST_GUEST" in os.environ
# The checker kernel is many times slower than the others.
TIME_IS_BOUNDED = (os.environ.get("KTWHEEL_TEST_MODE") == "counted"
                   and os.environ.get("KTWHEEL_TEST_KERNEL") != "checker")

needs_module = unittest.skipUnless(ON_MODULE, "needs the module")
needs_counted_guest = unittest.skipUnless(
    TIME_IS_BOUNDED, "bounds a time: needs counted time on an ordinary kernel")


def open_arrays():
    """How many arrays this process has open, on the engine that the run is for."""
    target = "/dev/ktwheel" if ON_MODULE else "anon_inode:[timerfd]"
    return sum(os.readlink(entry) == target for entry in os.scandir("/proc/self/fd"))


def start_child(function):
    pid = os.fork()
    if pid == 0:
        try:
            function()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    return pid


def expect_passed(pid):
    assert os.waitpid(pid, 0)[1] == 0, "the child failed"


def expect_child_passes(function):
    expect_passed(start_child(function))
