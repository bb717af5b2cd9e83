# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Functions that the C extension calls, through call_hook(), for work that need not be fast."""

from __future__ import annotations

import contextlib
import contextvars
import signal
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop, Handle

    from ._native import LoopAlarms, Timeout


def can_use_array(loop: AbstractEventLoop) -> bool:
    """Whether the loop's clock is time.monotonic(). A loop for tests may have another."""
    from asyncio import BaseEventLoop

    return (getattr(loop.time, "__func__", None) is BaseEventLoop.time
            or type(loop).__module__ == "uvloop")


def watch(loop: AbstractEventLoop, fd: int, alarms: LoopAlarms) -> None:
    # add_reader() keeps the current context for good. An empty one is used, so that the context
    # variables of the first task with a timeout are not kept alive.
    contextvars.Context().run(loop.add_reader, fd, alarms.on_readable)


def set_in_loop(loop: AbstractEventLoop, when: float, alarm: Timeout) -> Handle:
    if when <= loop.time():
        return loop.call_soon(alarm._on_alarm)
    return loop.call_at(when, alarm._on_alarm)


def inherit(loop: AbstractEventLoop, alarms: LoopAlarms) -> None:
    """In a forked child: move the alarms to the loop's own timers, if the loop runs again.

    Most children never run their parent's loop, so the move waits for its next iteration.
    """
    with contextlib.suppress(RuntimeError):  # The loop is closed, or its thread has gone.
        loop.call_soon(alarms.move_to_loop)


def describe_active(when: float | None) -> str:
    return f"<Timeout [active] when={None if when is None else round(when, 3)}>"


def take_signal(signo: int, handler: Callable[[int, object], None]) -> None:
    if threading.current_thread() is not threading.main_thread():
        raise RuntimeError("time_limit works only in the main thread, "
                           "since Python runs signal handlers in no other")
    if signal.getsignal(signo) not in (signal.SIG_DFL, signal.SIG_IGN, handler):
        raise RuntimeError(f"time_limit needs signal {signo}, which has another handler")
    signal.signal(signo, handler)
