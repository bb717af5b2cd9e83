# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Arrays of timers, and leases on them."""

import os
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

from . import _native

_Array = TypeVar("_Array", bound="Array")


class Lease(NamedTuple):
    """The ownership of one timer. A plain value, which may be sent to another process."""

    index: int  # type: ignore[assignment]  # hides tuple.index
    ticket: int


class Array(_native.Array):
    """Array(count, *, tick=0.001): timers named by the indexes below count.

    A deadline is in seconds on time.monotonic().
    """

    def start_lease(self, index: int, when: float) -> Lease:
        """Start a timer that only the holder of the result can renew or end."""
        return Lease(index, self._start(index, when))

    def renew_lease(self, lease: Lease, when: float) -> Lease:
        """Move the deadline. The result replaces the lease, which must not be used again."""
        ticket = self._renew(lease, when)
        return Lease(lease[0], ticket)

    def end_lease(self, lease: Lease) -> None:
        """Stop the timer. Like renew_lease(), fails with ESTALE if the lease has been lost."""
        self._end(lease)

    def claim_leases(self, hold: float, timeout: float | None = None, *,
                     max: int = 1) -> list[Lease]:
        """Wait for leases to expire, and own them for the next hold seconds."""
        return [Lease(*pair) for pair in self._claim(hold, timeout, max)]

    def __enter__(self: _Array) -> _Array:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Callable[..., "Array"], tuple[object, ...]]:
        """Lets multiprocessing send the array to another process."""
        from multiprocessing.reduction import DupFd

        self._check_shareable()
        return _receive, (type(self), DupFd(self.fileno()))


def _receive(cls: type[Array], sent: Any) -> Array:
    fd = sent.detach()
    try:
        os.set_inheritable(fd, False)
        return cls.attach(fd)
    except OSError:
        os.close(fd)
        raise
