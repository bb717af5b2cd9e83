# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Cheap asyncio timeouts, time limits on running code, and timers that processes share."""

import os

# The extension needs _hooks in a child just after a fork, when loading a module may deadlock.
from . import _hooks, _native  # noqa: F401
from ._array import Array, Lease
from ._native import Timeout, time_limit, timeout, timeout_at

__all__ = ["Array", "Lease", "Timeout", "time_limit", "timeout", "timeout_at"]
__version__ = _native.version

os.register_at_fork(after_in_child=_native.after_fork)
