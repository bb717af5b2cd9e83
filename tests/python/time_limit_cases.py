# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""ktwheel.time_limit."""

import contextlib
import math
import re
import signal
import time
import unittest
from concurrent.futures import ThreadPoolExecutor

from ktwheel import time_limit
from support import HOUR, SOON, expect_child_passes, expect_passed, needs_counted_guest, start_child


def spin():
    while True:
        pass


def block():
    time.sleep(HOUR)


def backtrack(pattern=re.compile("(a+)+$")):
    pattern.match("a" * 100 + "b")


class TimeLimit(unittest.TestCase):
    def expect_interrupted(self, work, seconds=SOON):
        """Returns how late the exception was."""
        start = time.monotonic()
        with self.assertRaises(TimeoutError), time_limit(seconds) as limit:
            work()
        late = time.monotonic() - start - seconds
        self.assertGreaterEqual(late, 0)
        self.assertTrue(limit.expired())
        return late

    def test_interrupts_a_loop_a_sleep_and_a_regular_expression(self):
        for work in spin, block, backtrack:
            self.expect_interrupted(work)

    @needs_counted_guest
    def test_is_late_by_under_a_millisecond(self):
        self.expect_interrupted(block)
        for work in spin, block, backtrack:
            self.assertLess(self.expect_interrupted(work), 0.001)

    def test_signal_just_before_a_sleep_still_ends_it(self):
        for nanoseconds in range(-1000, 30_000, 250):
            self.expect_interrupted(block, nanoseconds / 1e9)

    def test_limit_that_has_ended_never_raises(self):
        for nanoseconds in range(0, 30_000, 250):
            with contextlib.suppress(TimeoutError), time_limit(nanoseconds / 1e9):
                pass
        with contextlib.suppress(TimeoutError, KeyError), time_limit(SOON):
            raise KeyError
        time.sleep(2 * SOON)

    def test_raises_once_so_that_clean_up_can_run(self):
        raised = 0
        with contextlib.suppress(TimeoutError), time_limit(SOON):
            for seconds in HOUR, 10 * SOON:
                try:
                    time.sleep(seconds)
                except TimeoutError:
                    raised += 1
        self.assertLessEqual(raised, 1)

    def test_inner_limit_leaves_the_outer_one_running(self):
        for seconds in HOUR, None, math.inf:
            with time_limit(seconds) as outer:
                self.expect_interrupted(block)
            self.assertFalse(outer.expired())

        def work():
            with time_limit(HOUR):
                pass
            block()

        self.expect_interrupted(work)

    def test_outer_limit_passes_the_handler_of_an_inner_one(self):
        def retry_for_ever():
            while True:
                with contextlib.suppress(TimeoutError), time_limit(HOUR):
                    block()

        self.expect_interrupted(retry_for_ever)

    def test_new_limit_does_not_extend_one_that_has_expired(self):
        def work():
            with contextlib.suppress(TimeoutError):
                block()
            with time_limit(HOUR):
                block()

        self.expect_interrupted(work)

    def test_alarm_works_beside_it(self):
        def on_alarm(signo, frame):
            raise KeyError

        self.addCleanup(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, on_alarm))
        with self.assertRaises(KeyError), time_limit(HOUR):
            signal.setitimer(signal.ITIMER_REAL, SOON)
            block()
        self.expect_interrupted(block)

    def test_refuses_another_thread_a_second_entry_and_nan(self):
        with ThreadPoolExecutor() as pool, self.assertRaisesRegex(RuntimeError, "main thread"):
            pool.submit(time_limit(HOUR).__enter__).result()
        with time_limit(HOUR) as limit, self.assertRaisesRegex(RuntimeError, "already"):
            limit.__enter__()
        self.assertRaises(ValueError, time_limit, math.nan)
        self.assertRaises(TypeError, time_limit, "1")

    def test_refuses_to_take_its_signal_from_another_handler(self):
        def child():
            signal.signal(signal.SIGRTMAX - 2, print)
            self.assertRaisesRegex(RuntimeError, "another handler", time_limit(1).__enter__)

        expect_child_passes(child)

    def test_works_in_a_forked_child_and_stays_in_its_parent(self):
        def child():
            self.expect_interrupted(block, 4 * SOON)
            limit.__exit__(None, None, None)

        with time_limit(HOUR) as limit:
            expect_child_passes(child)
            self.expect_interrupted(block)

    def test_works_in_a_child_that_another_thread_forked(self):
        self.expect_interrupted(block)
        with ThreadPoolExecutor() as pool:
            pool.submit(expect_child_passes, lambda: self.expect_interrupted(block)).result()

    @needs_counted_guest
    def test_forked_child_is_free_of_its_parents_limit(self):
        def child():
            with time_limit(HOUR):
                time.sleep(1)

        with time_limit(0.5):
            pid = start_child(child)
        expect_passed(pid)
