# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Usage: python_timeouts.py [PENDING]

Times ktwheel.timeout against asyncio.timeout, among PENDING others (100,000). docs/python.md gives
the method.
"""

import asyncio
import random
import sys
import time
from collections.abc import Awaitable, Callable
from typing import Any

import uvloop

import ktwheel

PER_ITERATION = 100
REPEATS = 3
LOOPS = {"asyncio": asyncio.new_event_loop, "uvloop": uvloop.new_event_loop}

Timeout = Callable[[float], Any]
Work = Callable[[Timeout, list[Any]], Awaitable[None]]


async def enter_and_leave(timeout: Timeout, others: list[Any]) -> None:
    for _ in others:
        async with timeout(600):
            pass


async def reschedule(timeout: Timeout, others: list[Any]) -> None:
    when = asyncio.get_running_loop().time() + 900
    for other in others:
        other.reschedule(when)


async def measure(timeout: Timeout, work: Work, count: int) -> float:
    """Nanoseconds of CPU time for each operation, in the best of the repeats."""
    pending = []

    async def hold(delay: float) -> None:
        async with timeout(delay) as entered:
            pending.append(entered)
            await asyncio.Future()

    chance = random.Random(1)
    tasks = [asyncio.create_task(hold(chance.uniform(600, 900))) for _ in range(count)]
    await asyncio.sleep(0)
    times = []
    for _ in range(REPEATS):
        # Enough for asyncio to sweep its cancelled timers out of the heap several times.
        batches = [chance.choices(pending, k=PER_ITERATION)
                   for _ in range(3 * count // PER_ITERATION)]
        start = time.process_time_ns()
        for batch in batches:
            await work(timeout, batch)
            await asyncio.sleep(0)
        times.append((time.process_time_ns() - start) / (len(batches) * PER_ITERATION))
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    return min(times)


def cells(work: Work, loop: Callable[[], asyncio.AbstractEventLoop], count: int) -> list[str]:
    times = []
    for timeout in asyncio.timeout, ktwheel.timeout:
        with asyncio.Runner(loop_factory=loop) as runner:
            times.append(runner.run(measure(timeout, work, count)))
    return [f"{times[0]:,.0f}", f"{times[1]:,.0f} ({times[1] / times[0]:.2f})"]


def main(count: int) -> None:
    print(f"Nanoseconds of CPU time, among {count:,} pending timeouts (native):\n")
    print("| |", *(f"{peer}.timeout on {loop} |" for loop in LOOPS
                   for peer in ("asyncio", "ktwheel")))
    print("|---|" + "---:|" * 2 * len(LOOPS))
    for name, work in ("`async with`", enter_and_leave), ("`reschedule`", reschedule):
        row = [cell for loop in LOOPS.values() for cell in cells(work, loop, count)]
        print("|", " | ".join([name, *row]), "|", flush=True)


main(int(sys.argv[1]) if len(sys.argv) > 1 else 100_000)
