# SPDX-License-Identifier: GPL-2.0-only OR MIT
"""Choosing the measurements of a run."""

import os
import resource
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .catalog import (COUNTED, METRICS, NATIVE, PEERS, SCENARIOS, SIZES, WORKLOADS, Scenario,
                      most_timers)
from .targets import TARGETS

SMOKE_TIMERS = 200
SPARE_DESCRIPTORS = 2048


class Job(NamedTuple):
    """The arguments of the measuring program."""

    mode: str
    peer: str
    scenario: str
    timers: int

    def __str__(self) -> str:
        return " ".join(map(str, self))


def module_is_loaded() -> bool:
    return os.access("/dev/ktwheel", os.R_OK | os.W_OK)


def default_modes() -> list[str]:
    return [NATIVE] if module_is_loaded() else [COUNTED, NATIVE]


def obstacle(job: Job) -> str:
    """Why a measurement cannot be made here, if it cannot."""
    most = most_timers(job.peer, job.scenario)
    descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if job.timers > most:
        return f"{job.peer} stops at {most:,} timers"
    if job.mode == NATIVE and PEERS[job.peer].needs_module and not module_is_loaded():
        return f"{job.peer} is timed natively only where /dev/ktwheel can be opened"
    if job.mode == NATIVE and job.peer == "timerfd" and \
            job.timers + SPARE_DESCRIPTORS > descriptors:
        return f"timerfd is limited natively to {descriptors:,} descriptors"
    return ""


def usual_jobs(mode: str, scenario: Scenario, peers: Sequence[str],
               sizes: Sequence[int]) -> Iterator[Job]:
    for name in peers or scenario.peers:
        capped = sorted({min(size, most_timers(name, scenario.name)) for size in scenario.sizes})
        for timers in sizes or capped:
            yield Job(mode, name, scenario.name, timers)


def benchmark_jobs(modes: Sequence[str], workloads: Sequence[str], peers: Sequence[str],
                   sizes: Sequence[int]) -> list[Job]:
    """An empty choice means all. Unasked, a native run repeats only what caches affect."""
    jobs: list[Job] = []
    for mode in modes:
        costs_only = mode == NATIVE and COUNTED in modes and not workloads
        for scenario in dict.fromkeys(WORKLOADS[name] for name in workloads or WORKLOADS):
            if not costs_only or scenario.sizes == SIZES:
                jobs += usual_jobs(mode, scenario, peers, sizes)
    return jobs


def target_jobs(modes: Sequence[str], rows: Sequence[str]) -> list[Job]:
    jobs = [Job(mode, figure.peer, METRICS[figure.metric].scenario, figure.timers)
            for target in TARGETS if target.row in rows
            for mode in [each for each in target.modes if each in modes][:1]
            for figure in target.figures]
    return list(dict.fromkeys(jobs))


def smoke_jobs(modes: Sequence[str]) -> list[Job]:
    """Every peer, and every scenario. Waiting is free only in the guest, so most run there."""
    jobs: list[Job] = []
    for mode in modes:
        sample = ("ktwheel-object" if mode == COUNTED else "ktwheel-user-object", "libev")
        for scenario in SCENARIOS.values():
            is_cost = scenario.sizes == SIZES
            if is_cost or mode == COUNTED:
                peers = () if is_cost and mode == COUNTED else sample
                jobs += usual_jobs(mode, scenario, peers, [SMOKE_TIMERS])
    return jobs
