# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""The project's performance targets, and how a run measures up to them."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from .catalog import COUNTED, METRICS, NATIVE, unit_of
from .results import Key, Results, figure

KEYED, OBJECT = "ktwheel-keyed", "ktwheel-object"
MILLION = 10**6


class Figure(NamedTuple):
    peer: str
    metric: str
    timers: int = 10**5


class Verdict(NamedTuple):
    measured: str
    ratio: str
    met: bool


@dataclass(frozen=True)
class Target:
    row: str
    title: str
    goal: str
    figures: tuple[Figure, ...]
    judge: Callable[..., Verdict]
    # Counted figures come first; these are the modes that can settle the target.
    modes: tuple[str, ...] = (COUNTED, NATIVE)

    def keys(self, mode: str) -> list[Key]:
        return [Key(mode, *each) for each in self.figures]


def cheaper(row: str, title: str, ours: Figure, rival: str, times: int,
            modes: tuple[str, ...] = (COUNTED, NATIVE)) -> Target:
    def judge(cost: float, theirs: float) -> Verdict:
        return Verdict(f"{figure(cost)} against {figure(theirs)}", f"{theirs / cost:.2f}×",
                       cost * times <= theirs and cost < theirs)

    goal = f"{times}× cheaper than {rival}" if times > 1 else f"cheaper than {rival}"
    return Target(row, title, goal, (ours, ours._replace(peer=rival)), judge, modes)


def bounded(row: str, title: str, limit: int, *parts: Figure, strictly: bool = False) -> Target:
    def judge(*values: float) -> Verdict:
        total = sum(values)
        return Verdict(figure(total), f"{total / limit:.2f} of the limit" if limit else "",
                       total < limit if strictly else total <= limit)

    goal = f"{'under' if strictly else 'at most'} {limit:,}"
    # A limit in instructions says nothing about nanoseconds.
    modes = (COUNTED, NATIVE) if METRICS[parts[0].metric].unit else (COUNTED,)
    return Target(row, title, goal, parts, judge, modes)


def scales(peer: str, metric: str) -> Target:
    def judge(large: float, small: float) -> Verdict:
        return Verdict(f"{figure(large)} against {figure(small)}", f"{large / small:.2f}×",
                       large <= 1.25 * small)

    title = f"{peer.removeprefix('ktwheel-')} {METRICS[metric].title}, 10⁷ timers"
    return Target("scale", title, "within 1.25× of 10⁴",
                  (Figure(peer, metric, 10**7), Figure(peer, metric, 10**4)), judge, (COUNTED,))


TARGETS = (
    cheaper("keyed-add", "keyed add", Figure(KEYED, "add"), "timerfd", 5),
    cheaper("keyed-refresh", "keyed refresh", Figure(KEYED, "refresh"), "timerfd", 8),
    cheaper("keyed-cancel", "keyed add + cancel", Figure(KEYED, "cancel"), "timerfd", 6),
    bounded("refresh", "object refresh, cached time", 30, Figure(OBJECT, "refresh")),
    cheaper("refresh", "object refresh, cached time", Figure(OBJECT, "refresh"), "libev", 2),
    cheaper("start-stop", "object start + stop", Figure(OBJECT, "cancel"), "libev", 2),
    bounded("start-many", "start many, per new timer", 200, Figure("ktwheel-many", "first-start")),
    # Natively, the process's clock misses the module's share.
    *(cheaper("expiry", f"{kind} expiry, kernel and dispatch", Figure(f"ktwheel-{kind}", "expiry"),
              "libev", 1, (COUNTED,)) for kind in ("object", "keyed")),
    bounded("memory", "memory per keyed timer", 112,
            Figure(KEYED, "user-bytes"), Figure(KEYED, "kernel-bytes")),
    bounded("memory", "of which in the kernel", 48, Figure(KEYED, "kernel-bytes")),
    *(scales(peer, metric) for peer in (KEYED, OBJECT)
      for metric in ("add", "refresh", "cancel", "expiry")),
    bounded("cascade", "lateness of a probe while a million cascade on its wheel", 2000,
            Figure(OBJECT, "late-cascade", MILLION), strictly=True),
    bounded("neighbour", "lateness of a probe on another wheel while a million expire", 2000,
            Figure(OBJECT, "late-unread", MILLION), strictly=True),
    bounded("neighbour", "the same while their owner dispatches them", 2000,
            Figure(OBJECT, "late-neighbour", MILLION), strictly=True),
    bounded("growth", "longest keyed add on the way to a million", 200_000,
            Figure(KEYED, "longest-add", MILLION), strictly=True),
    bounded("wakeups", "wake-ups while every timer is kept alive", 0, Figure(OBJECT, "wakeups")),
    cheaper("native-refresh", "object refresh, a million timers, user engine",
            Figure("ktwheel-user-object", "refresh", MILLION), "libev", 1, (NATIVE,)),
)

ROWS = tuple(dict.fromkeys(target.row for target in TARGETS))


def target_rows(results: Results) -> list[list[str]]:
    """A heading, then each target that the results can settle."""
    rows = [["", "target", "measured", "unit", "ratio", ""]]
    for target in TARGETS:
        for mode in target.modes:
            keys = target.keys(mode)
            if all(key in results for key in keys):
                verdict = target.judge(*(results[key] for key in keys))
                rows.append([target.title, target.goal, verdict.measured,
                             f"{unit_of(keys[0].metric, mode)}, {mode}", verdict.ratio,
                             "met" if verdict.met else "**missed**"])
                break
    return rows
