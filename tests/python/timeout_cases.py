# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""ktwheel.timeout and timeout_at, on asyncio's loop and on uvloop."""

import asyncio
import contextlib
import contextvars
import functools
import gc
import math
import threading
import time
import unittest
import weakref

import uvloop

import ktwheel
from support import HOUR, SOON, expect_child_passes, needs_counted_guest, open_arrays


def in_loop(case):
    @functools.wraps(case)
    def run(self):
        with asyncio.Runner(loop_factory=self.new_loop, debug=False) as runner:
            errors = []
            runner.get_loop().set_exception_handler(lambda loop, error: errors.append(error))
            runner.run(case(self, runner.get_loop()))
            self.assertEqual(errors, [])

    return run


def forever():
    return asyncio.get_running_loop().create_future()


async def time_out(delay=SOON, wait=forever):
    """Returns when a timeout has expired. Every earlier deadline has then had its turn."""
    try:
        async with ktwheel.timeout(delay) as timeout:
            await wait()
    except TimeoutError:
        return timeout
    raise AssertionError("no timeout")


class AsyncioLoop(unittest.TestCase):
    new_loop = staticmethod(asyncio.new_event_loop)

    @in_loop
    async def test_expires_and_is_never_early(self, loop):
        start = loop.time()
        with self.assertRaises(TimeoutError) as caught:
            async with ktwheel.timeout(delay=SOON) as timeout:
                self.assertFalse(timeout.expired())
                await forever()
        self.assertGreaterEqual(timeout.when(), start + SOON)
        self.assertGreaterEqual(time.monotonic(), timeout.when())
        self.assertTrue(timeout.expired())
        self.assertIsInstance(caught.exception.__cause__, asyncio.CancelledError)
        self.assertEqual(asyncio.current_task().cancelling(), 0)

    @needs_counted_guest
    @in_loop
    async def test_is_late_by_little_more_than_a_tick(self, loop):
        timeout = await time_out(0.05)
        self.assertLess(time.monotonic() - timeout.when(), 0.003)

    @in_loop
    async def test_block_that_ended_is_not_cancelled_later(self, loop):
        async with ktwheel.timeout(SOON) as timeout:
            pass
        await time_out(2 * SOON)
        self.assertFalse(timeout.expired())

    @in_loop
    async def test_none_and_infinity_never_expire(self, loop):
        async with ktwheel.timeout(None) as none, ktwheel.timeout_at(when=math.inf) as infinite:
            await time_out()
        self.assertEqual((none.when(), infinite.when()), (None, math.inf))

    @in_loop
    async def test_reschedule_moves_sets_and_removes_the_deadline(self, loop):
        for first in -1, SOON:
            for later in None, loop.time() + HOUR:
                async with ktwheel.timeout(first) as timeout:
                    timeout.reschedule(later)
                    await time_out(2 * SOON)
                self.assertIs(timeout.when(), later)
        for first in None, -1, HOUR:
            for delay in -1, SOON:
                with self.assertRaises(TimeoutError):
                    async with ktwheel.timeout(first) as timeout:
                        timeout.reschedule(when=loop.time() + delay)
                        await forever()
                self.assertGreaterEqual(time.monotonic(), timeout.when())

    @in_loop
    async def test_past_deadline_expires_at_the_first_suspension(self, loop):
        for delay in 0, -HOUR, -math.inf:
            await time_out(delay, lambda: asyncio.sleep(0))

    @in_loop
    async def test_nested_timeout_raises_at_the_block_that_expired(self, loop):
        for outer_delay, inner_delay in (SOON, HOUR), (0, 0):
            with self.assertRaises(TimeoutError):
                async with ktwheel.timeout(outer_delay):
                    with contextlib.suppress(TimeoutError):
                        async with ktwheel.timeout(inner_delay) as inner:
                            await forever()
            self.assertEqual(inner.expired(), inner_delay == 0)

    @in_loop
    async def test_cancellation_from_outside_stays_a_cancellation(self, loop):
        for delay in HOUR, 0:
            task = asyncio.create_task(time_out(delay))
            await asyncio.sleep(0)
            task.cancel()
            await asyncio.wait([task])
            self.assertTrue(task.cancelled())

    @in_loop
    async def test_works_in_the_clean_up_of_a_cancelled_task(self, loop):
        asyncio.current_task().cancel()
        with self.assertRaises(asyncio.CancelledError):
            await forever()
        await time_out()
        self.assertEqual(asyncio.current_task().uncancel(), 0)

    @in_loop
    async def test_other_exception_passes_through(self, loop):
        with self.assertRaises(KeyError):
            async with ktwheel.timeout(0):
                try:
                    await forever()
                finally:
                    raise KeyError

    @in_loop
    async def test_misuse_gives_asyncios_errors(self, loop):
        def refuses(text):
            return self.assertRaisesRegex(RuntimeError, text)

        timeout = ktwheel.Timeout(None)
        self.assertEqual(repr(timeout), "<Timeout [created]>")
        with refuses("has not been entered"):
            timeout.reschedule(1)
        async with timeout:
            self.assertEqual(repr(timeout), "<Timeout [active] when=None>")
            with refuses("has already been entered"):
                await timeout.__aenter__()
            with refuses("no running event loop"):
                await asyncio.to_thread(timeout.reschedule, 1)
        with refuses("Cannot change state of finished Timeout"):
            timeout.reschedule(1)
        with refuses("Cannot change state of expired Timeout"):
            (await time_out()).reschedule(1)
        with refuses("no running event loop"):
            await asyncio.to_thread(ktwheel.timeout, 1)

        def outside_a_task(entering):
            with refuses("should be used inside a task"):
                entering.send(None)

        loop.call_soon(outside_a_task, ktwheel.timeout(1).__aenter__())
        await asyncio.sleep(0)

    @in_loop
    async def test_bad_time_is_refused_and_changes_nothing(self, loop):
        self.assertRaises(TypeError, ktwheel.timeout, "1")
        self.assertRaises(TypeError, ktwheel.timeout)
        self.assertRaises(TypeError, ktwheel.timeout, when=1)
        with self.assertRaises(ValueError):
            await time_out(math.nan)
        with self.assertRaises(TimeoutError):
            async with ktwheel.timeout(SOON) as timeout:
                self.assertRaises(ValueError, timeout.reschedule, math.nan)
                await forever()

    @in_loop
    async def test_works_in_an_exit_stack(self, loop):
        with self.assertRaises(TimeoutError):
            async with contextlib.AsyncExitStack() as stack:
                await stack.enter_async_context(ktwheel.timeout(SOON))
                await forever()

    @in_loop
    async def test_entering_and_leaving_are_coroutines(self, loop):
        timeout = ktwheel.timeout(None)
        timeout.__aenter__().close()
        self.assertRaises(KeyError, timeout.__aenter__().throw, KeyError())
        entering = timeout.__aenter__()
        self.assertTrue(asyncio.iscoroutine(entering))
        for step, result in (entering, timeout), (timeout.__aexit__(None, None, None), None):
            with self.assertRaises(StopIteration) as stop:
                step.send(None)
            self.assertIs(stop.exception.value, result)
        with self.assertRaisesRegex(RuntimeError, "already awaited"):
            await entering

    @in_loop
    async def test_each_of_a_crowd_expires_once(self, loop):
        timeouts = [ktwheel.timeout(HOUR) for _ in range(1500)]
        for timeout in timeouts:
            await timeout.__aenter__()
        for timeout in timeouts[::3]:
            timeout.reschedule(loop.time() + SOON)
        while not all(timeout.expired() for timeout in timeouts[::3]):
            with contextlib.suppress(asyncio.CancelledError):
                await forever()
        self.assertEqual(asyncio.current_task().cancelling(), 500)
        for timeout in timeouts:
            await timeout.__aexit__(None, None, None)

    @in_loop
    async def test_index_that_is_reused_within_one_read_cancels_nobody(self, loop):
        """Two expire together. Cancelling either hands the other's index to a third."""
        timeouts, third = [], ktwheel.timeout(None)

        class Meddling(asyncio.Future):
            def cancel(self, msg=None):
                for timeout in timeouts:
                    if not timeout.expired():
                        timeout.reschedule(None)
                        third.reschedule(loop.time() + HOUR)
                return super().cancel(msg)

        async def wait():
            with contextlib.suppress(TimeoutError):
                async with ktwheel.timeout(None) as timeout:
                    timeouts.append(timeout)
                    await Meddling()

        async with third:
            tasks = [asyncio.create_task(wait()) for _ in range(2)]
            await asyncio.sleep(0)
            when = time.monotonic() + SOON
            for timeout in timeouts:
                timeout.reschedule(when)
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        self.assertFalse(third.expired())
        self.assertEqual(sum(timeout.expired() for timeout in timeouts), 1)
        timeouts.clear()

    @in_loop
    async def test_pending_timeout_keeps_its_task_alive(self, loop):
        done = forever()
        asyncio.create_task(time_out()).add_done_callback(done.set_result)
        await asyncio.sleep(0)
        gc.collect()
        await done

    @in_loop
    async def test_loop_does_not_keep_the_first_callers_context(self, loop):
        async def request():
            value = threading.Event()
            contextvars.ContextVar("value").set(value)
            await time_out()
            return weakref.ref(value)

        value = await asyncio.create_task(request())
        await asyncio.sleep(0)
        gc.collect()
        self.assertIsNone(value())

    def test_each_loop_has_one_array_until_it_is_closed(self):
        gc.collect()
        before = open_arrays()
        loops = [self.new_loop(), self.new_loop()]
        for loop in loops * 2:
            loop.run_until_complete(time_out())
        for expected in 2, 1:
            self.assertEqual(open_arrays() - before, expected)
            loops[expected - 1].close()
        self.assertEqual(open_arrays(), before)

    def test_array_goes_with_a_loop_that_is_closed_while_a_timeout_is_pending(self):
        gc.collect()
        before = open_arrays()
        loop = self.new_loop()
        loop.set_exception_handler(lambda loop, error: None)
        loop.create_task(time_out(HOUR))
        loop.run_until_complete(time_out())
        loop.close()
        del loop
        gc.collect()
        self.assertEqual(open_arrays(), before)

    @in_loop
    async def test_forked_child_has_its_own_timeouts(self, loop):
        def child():
            timeout.reschedule(None)
            self.new_loop().run_until_complete(time_out())

        with self.assertRaises(TimeoutError):
            async with ktwheel.timeout(SOON) as timeout:
                expect_child_passes(child)
                await forever()


class Uvloop(AsyncioLoop):
    new_loop = staticmethod(uvloop.new_event_loop)


class UnusualLoops(unittest.TestCase):
    def test_child_and_parent_can_both_go_on_with_one_loop(self):
        async def start():
            task = asyncio.create_task(time_out())
            await asyncio.sleep(0)
            loop.stop()
            await task
            await time_out()

        with contextlib.closing(asyncio.new_event_loop()) as loop:
            task = loop.create_task(start())
            loop.run_forever()
            expect_child_passes(lambda: loop.run_until_complete(task))
            loop.run_until_complete(task)

    def test_loop_with_its_own_clock_is_followed(self):
        class Tomorrow(asyncio.SelectorEventLoop):
            def time(self):
                return super().time() + 24 * HOUR

        with contextlib.closing(Tomorrow()) as loop:
            self.assertTrue(loop.run_until_complete(time_out()).expired())

    def test_loops_on_several_threads(self):
        results = []
        threads = [threading.Thread(target=lambda: results.append(asyncio.run(time_out())))
                   for _ in range(3)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        self.assertEqual([timeout.expired() for timeout in results], [True] * 3)
