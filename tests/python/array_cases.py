# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""ktwheel.Array, and its leases."""

import errno
import math
import multiprocessing
import os
import pickle
import select
import signal
import threading
import unittest
from time import monotonic

from ktwheel import Array
from support import (HOUR, ON_MODULE, SOON, expect_child_passes, needs_counted_guest, needs_module,
                     open_arrays)


def renew_and_abandon(array, lease):
    array.renew_lease(lease, monotonic() + SOON)


class ArrayCase(unittest.TestCase):
    def setUp(self):
        self.array = self.enterContext(Array(10))

    def expect_error(self, number, function, *arguments, **keywords):
        with self.assertRaises(OSError) as caught:
            function(*arguments, **keywords)
        self.assertEqual(caught.exception.errno, number)
        return caught.exception.strerror


class Timers(ArrayCase):
    def test_expires_once_and_is_never_early(self):
        when = monotonic() + SOON
        self.array.set(3, when)
        self.assertAlmostEqual(self.array.deadline(3), when)
        self.assertEqual(self.array.read(), [3])
        self.assertGreaterEqual(monotonic(), when)
        self.assertIsNone(self.array.deadline(3))
        self.assertEqual(self.array.read(0), [])

    def test_clear_withdraws_a_timer(self):
        self.array.set(1, -math.inf)
        self.array.set(2, math.inf)
        self.assertEqual(self.array.deadline(2), math.inf)
        self.assertEqual([self.array.clear(1), self.array.clear(1)], [True, False])
        start = monotonic()
        self.assertEqual(self.array.read(timeout=SOON), [])
        self.assertGreaterEqual(monotonic(), start + SOON)

    def test_read_takes_at_most_max(self):
        for index in range(3):
            self.array.set(index, 0)
        reads = [self.array.read(max=1) for _ in range(3)]
        self.assertEqual(sorted(reads), [[0], [1], [2]])
        self.expect_error(errno.EINVAL, self.array.read, max=-1)

    def test_select_sees_an_expiry(self):
        self.array.set(0, 0)
        self.assertEqual(select.select([self.array], [], [])[0], [self.array])

    @needs_counted_guest
    def test_tick_can_be_finer(self):
        with Array(1, tick=0.0001) as array:
            for _ in range(5):
                when = monotonic() + SOON + 0.0003
                array.set(0, when)
                array.read()
                self.assertLess(monotonic() - when, 0.0003)

    def test_errors_have_the_librarys_text(self):
        for index in 10, -1, 2**32, 2**70:
            self.assertIn("count", self.expect_error(errno.ERANGE, self.array.set, index, 0))
        self.array.grow(11)
        self.array.set(10, 0)
        self.assertEqual(len(self.array), 11)
        self.assertRaises(OSError, Array, -1)
        self.expect_error(errno.EINVAL, Array, 1, tick=0)
        self.assertRaises(TypeError, self.array.set, 1.0, 0)

    def test_nan_is_a_value_error(self):
        lease = self.array.start_lease(0, math.inf)
        for function, *arguments in [(self.array.set, 1), (self.array.read,),
                                     (self.array.start_lease, 1), (self.array.renew_lease, lease),
                                     (self.array.claim_leases,), (self.array.claim_leases, 1)]:
            self.assertRaises(ValueError, function, *arguments, math.nan)

    def test_closed_array_refuses_and_its_descriptor_is_gone(self):
        before = open_arrays()
        self.array.close()
        Array(1)
        self.assertEqual(open_arrays(), before - 1)
        for function, *arguments in [
                (self.array.set, 0, 0), (self.array.clear, 0), (self.array.read,),
                (self.array.deadline, 0), (self.array.grow, 20), (self.array.fileno,),
                (len, self.array), (pickle.dumps, self.array), (self.array.start_lease, 0, 0),
                (self.array.renew_lease, (0, 0), 0), (self.array.end_lease, (0, 0)),
                (self.array.claim_leases, 1)]:
            self.expect_error(errno.EBADF, function, *arguments)

    def test_environment_chooses_the_engine(self):
        def child():
            os.environ["KTWHEEL_ENGINE"] = " "
            Array(1)
            os.environ["KTWHEEL_ENGINE"] = "quantum"
            self.expect_error(errno.EINVAL, Array, 1)
            os.environ["KTWHEEL_ENGINE"] = "user"
            self.expect_error(errno.EOPNOTSUPP, pickle.dumps, Array(1))

        expect_child_passes(child)


class Waits(ArrayCase):
    def waits(self):
        return self.array.read, lambda: [lease.index for lease in self.array.claim_leases(HOUR)]

    def on_alarm(self, handler):
        self.addCleanup(signal.signal, signal.SIGALRM, signal.signal(signal.SIGALRM, handler))
        signal.setitimer(signal.ITIMER_REAL, SOON, SOON)
        self.addCleanup(signal.setitimer, signal.ITIMER_REAL, 0)

    def test_other_threads_run_meanwhile(self):
        for wait in self.waits():
            thread = threading.Timer(SOON, self.array.set, (4, 0))
            thread.start()
            self.assertEqual(wait(), [4])
            thread.join()

    def test_handler_that_raises_ends_the_wait(self):
        def interrupt(signo, frame):
            if frame.f_code.co_name in ("read", "claim_leases"):
                raise KeyboardInterrupt

        def read():
            self.array.read()

        self.on_alarm(interrupt)
        self.assertRaises(KeyboardInterrupt, read)
        self.assertRaises(KeyboardInterrupt, self.array.claim_leases, HOUR)

    def test_other_handler_neither_ends_the_wait_nor_restarts_it(self):
        self.on_alarm(lambda signo, frame: None)
        start = monotonic()
        self.assertEqual(self.array.read(4 * SOON) + self.array.claim_leases(1, 4 * SOON), [])
        self.assertGreaterEqual(monotonic(), start + 8 * SOON)

    @needs_counted_guest
    def test_close_waits_for_a_thread_that_is_reading(self):
        before, results = open_arrays(), []
        thread = threading.Thread(target=lambda: results.append(self.array.read()))
        self.array.set(5, monotonic() + 2)
        thread.start()
        thread.join(1)
        self.array.close()
        thread.join()
        self.assertEqual((results, open_arrays()), ([[5]], before - 1))


class Leases(ArrayCase):
    def test_owner_renews_and_ends(self):
        lease = self.array.start_lease(2, monotonic() + HOUR)
        self.expect_error(errno.EBUSY, self.array.start_lease, 2, 0)
        when = monotonic() + 2 * HOUR
        self.array.end_lease(pickle.loads(pickle.dumps(self.array.renew_lease(lease, when))))
        self.assertIsNone(self.array.deadline(2))
        self.assertRaises(TypeError, self.array.end_lease, 2)

    def test_expired_lease_passes_from_claimer_to_claimer(self):
        first = self.array.start_lease(7, monotonic() + SOON)
        second, = self.array.claim_leases(SOON)
        third, = self.array.claim_leases(HOUR, max=5)
        self.expect_error(errno.ESTALE, self.array.renew_lease, first, math.inf)
        self.expect_error(errno.ESTALE, self.array.end_lease, second)
        self.assertEqual(third.index, 7)
        self.array.end_lease(third)


class Processes(ArrayCase):
    @needs_module
    def test_child_of_multiprocessing_shares_the_array(self):
        for method in "fork", "spawn":
            lease = self.array.start_lease(1, math.inf)
            child = multiprocessing.get_context(method).Process(target=renew_and_abandon,
                                                                args=(self.array, lease))
            child.start()
            child.join()
            self.assertEqual(child.exitcode, 0)
            self.array.end_lease(*self.array.claim_leases(HOUR))

    @needs_module
    def test_array_can_be_sent_through_a_pipe(self):
        def child():
            received = ours.recv()
            self.assertFalse(os.get_inheritable(received.fileno()))
            received.set(6, 0)

        ours, theirs = multiprocessing.Pipe()
        with ours, theirs:
            theirs.send(self.array)
            expect_child_passes(child)
        self.assertEqual(self.array.read(), [6])

    @unittest.skipIf(ON_MODULE, "is about the user engine")
    def test_user_engine_refuses_a_forked_child(self):
        expect_child_passes(lambda: self.expect_error(errno.ECHILD, self.array.set, 0, 0))
