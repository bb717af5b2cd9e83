# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The project's performance targets, and how a run measures up to them."""

from collections.abc import Callable
from dataclasses import dataclass

from .catalog import COUNTED, LIMIT_COSTS, MILLION, NATIVE, SCALE_METRICS, USUAL_TIMERS
from .results import Key, Results


@dataclass(frozen=True)
class Target:
    """A limit on a figure, or on the figure as a multiple of a rival's."""

    ours: Key
    limit: float
    rival: Key | None = None
    # Whether the limit itself is a miss.
    strict: bool = True
    # Whether the rival's figure is subtracted, rather than divided by.
    difference: bool = False

    def value(self, results: Results) -> float | None:
        if self.ours not in results or (self.rival and self.rival not in results):
            return None
        if self.rival and self.difference:
            return results[self.ours] - results[self.rival]
        return results[self.ours] / (results[self.rival] if self.rival else 1)

    def is_met_by(self, value: float) -> bool:
        return value < self.limit if self.strict else value <= self.limit

    def goal(self) -> str:
        return f"{'<' if self.strict else '≤'} {float(f'{self.limit:.3g}'):,g}"


def counted(peer: str, metric: str, timers: int = USUAL_TIMERS[COUNTED]) -> Key:
    return Key(COUNTED, peer, metric, timers)


def native(peer: str, metric: str) -> Key:
    return Key(NATIVE, peer, metric, USUAL_TIMERS[NATIVE])


def cheaper(ours: Key, rival: str, times: int = 1) -> Target:
    return Target(ours, 1 / times, ours._replace(peer=rival), strict=times == 1)


# Each server workload has these targets: by table, then by column.
SERVER_TARGETS: dict[str, dict[str, Callable[[str], Target]]] = {
    "targets-counted": {
        "objects ÷ libev": lambda metric: cheaper(counted("object", metric), "libev",
                                                  2 if metric.startswith("keepalive") else 1),
        "arrays ÷ libev": lambda metric: cheaper(counted("array", metric), "libev",
                                                 1 if metric == "retransmit" else 2),
        "arrays ÷ bare wheel": lambda metric: cheaper(counted("array", metric), "wheel"),
    },
    "targets-native": {
        "objects ÷ libev": lambda metric: cheaper(native("user-object", metric), "libev"),
        "arrays ÷ libev": lambda metric: cheaper(native("user-array", metric), "libev", 2),
        "arrays ÷ bare wheel": lambda metric: cheaper(native("user-array", metric), "wheel"),
    },
    "targets-calls": {
        "objects' calls": lambda metric: Target(counted("object", f"{metric}-calls"), 2),
        "arrays' calls": lambda metric: Target(counted("array", f"{metric}-calls"), 2),
    },
}

OTHER_TARGETS = {
    "bytes per object": Target(counted("object", "bytes"), 64, strict=False),
    "bytes per timer of an array": Target(counted("array", "bytes"), 24, strict=False),
    "bytes per keyed timer": Target(counted("keyed", "bytes"), 80, strict=False),
    "keyed add ÷ timerfd": cheaper(counted("keyed", "add"), "timerfd", 12),
    "keyed refresh (keep-alive, random) ÷ timerfd":
        cheaper(counted("keyed", "keepalive-random"), "timerfd", 9),
    "keyed start + stop ÷ timerfd": cheaper(counted("keyed", "start-stop"), "timerfd", 6),
    "keyed refresh among a million ÷ libev, native":
        Target(native("user-keyed", "keepalive-random"), 2.5, native("libev", "keepalive-random"),
               strict=False),
    "keyed expiry, in order ÷ libev": cheaper(counted("keyed", "expiry-ordered"), "libev"),
    "keyed expiry, random ÷ libev": cheaper(counted("keyed", "expiry-random"), "libev"),
    "object start + stop ÷ libev": cheaper(counted("object", "start-stop"), "libev", 2),
    "an array's read with nothing due": Target(counted("array", "idle-read", 1000), 150),
    "a dispatch with nothing due": Target(counted("keyed", "idle-read", 1000), 200),
    "the next timeout": Target(counted("keyed", "idle-timeout", 1000), 200),
    "two threads on their own indexes: an array ÷ a locked bare wheel, native":
        cheaper(native("user-array", "threads-own"), "wheel", 2),
    "wake-ups while objects are kept alive": Target(counted("object", "wakeups"), 0, strict=False),
    "wake-ups while an array is kept alive": Target(counted("array", "wakeups"), 0, strict=False),
    **{f"{peer} {metric.title}: `scale` at 10⁷ ÷ at 10⁴":
       Target(counted(peer, name, 10**7), 1.25, counted(peer, name, 10**4), strict=False)
       for peer in ("object", "keyed") for name, metric in SCALE_METRICS.items()},
    "a lone expiry with 32 claimers ÷ with 1":
        Target(counted("leases", "lease-wake-many", 1000), 2,
               counted("leases", "lease-wake-one", 1000)),
    "a probe while a million cascade": Target(counted("object", "late-cascade", MILLION), 2),
    "a probe behind a million pushed back": Target(counted("object", "late-pushback", MILLION), 25),
    "the longest dispatch meanwhile":
        Target(counted("object", "longest-dispatch", MILLION), 25, strict=False),
    "a real-time owner's probe": Target(counted("object", "late-realtime", 5000), 3),
    "a polling owner's probe": Target(counted("object", "late-weighted"), 6),
    "a bystander beside 32 busy wheels": Target(counted("object", "slowdown", 320_000), 1.15),
    "a limit's flag, median lateness": Target(counted("limit", "limit-late-median", 1000), 4),
    "a limit's flag, 99th percentile": Target(counted("limit", "limit-late-99", 1000), 40),
    **{f"a request under a {LIMIT_COSTS[name].title} limit ÷ lazy POSIX timer":
       Target(counted("limit", name, 1), 0.6, counted("lazy-timer", name, 1), strict=False)
       for name in ("limit-50us", "limit-200us")},
    "a limit's set + clear": Target(counted("limit", "limit-set-clear", 1), 35, strict=False),
    "64 threads' limits ÷ lazy POSIX timer":
        Target(counted("limit", "limit-threads", 64), 1, counted("lazy-timer", "limit-threads", 64),
               strict=False),
    "a CPU limit's overshoot": Target(counted("limit", "limit-cpu", 100), 50),
    "a read at a 1 µs tick − timerfd's":
        Target(counted("array", "fine-read", 1000), 3.5, counted("timerfd", "fine-read", 1000),
               strict=False, difference=True),
    "interrupts, kept alive at a 1 µs tick": Target(counted("array", "fine-interrupts"), 1000),
    "`restart`, per timer: an array ÷ libev":
        Target(counted("array", "restart", MILLION), 1 / 10, counted("libev", "restart", MILLION)),
}
